package home

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheFlagBeatsTheEnvironmentAndEverySpellingGivesOneHome(t *testing.T) {
	user, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	must(t, os.Symlink(user, filepath.Join(user, "link")))
	t.Setenv("HOME", user)
	t.Chdir(user)
	for _, c := range []struct{ flag, env, want string }{
		{"", "", ".the-loop"}, {"", "~/env", "env"}, {"~/flag", "~/env", "flag"}, {"./flag/", "", "flag"}, {"link/not/made", "", "not/made"},
	} {
		t.Setenv(EnvHome, c.env)
		if got, err := Find(c.flag); err != nil || string(got) != filepath.Join(user, c.want) {
			t.Errorf("%+v: %s, %v", c, got, err)
		}
	}
}

func TestSocketPathsFitAndDifferHoweverLongTheHome(t *testing.T) {
	seen := map[string]bool{}
	for length := range 200 {
		socket := Dir("/h" + strings.Repeat("x", length)).TmuxSocket()
		if len(socket) > 103 || seen[socket] {
			t.Errorf("%s is too long, or shared", socket)
		}
		seen[socket] = true
	}
}

func TestTheSocketFolderIsPrivateAndNeverALink(t *testing.T) {
	d := Dir(t.TempDir())
	t.Cleanup(func() { _ = os.Remove(d.sockets()) })
	must(t, os.MkdirAll(d.sockets(), 0o755))
	must(t, d.MakeSocketDir())
	if info, err := os.Stat(d.sockets()); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("%v, %v", info, err)
	}
	must(t, os.Remove(d.sockets()))
	must(t, os.Symlink(t.TempDir(), d.sockets()))
	if d.MakeSocketDir() == nil {
		t.Error("a link was accepted")
	}
}

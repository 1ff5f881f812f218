package workspace

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/home"
	"the-loop/test/testtool"
)

// TestMain keeps the developer's own git settings out of the tests.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{
		"GIT_CONFIG_GLOBAL": os.DevNull, "GIT_CONFIG_NOSYSTEM": "1",
		"GIT_AUTHOR_NAME": "octocat", "GIT_AUTHOR_EMAIL": "octocat@example.com",
		"GIT_COMMITTER_NAME": "octocat", "GIT_COMMITTER_EMAIL": "octocat@example.com",
		home.EnvSecret: "the-webhook-secret",
	} {
		_ = os.Setenv(name, value)
	}
	m.Run()
}

// fixture is a home, a remote, and a colleague's clone from which to push to the remote.
type fixture struct {
	*testing.T
	home              home.Dir
	remote, colleague string
	manager           *Manager
}

func newEmptyFixture(t *testing.T) *fixture {
	testtool.Need(t, "git")
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{T: t, home: home.Dir(dir + "/home"), remote: dir + "/remote.git", colleague: dir + "/colleague"}
	f.git(dir, "init", "--bare", "--initial-branch=trunk", f.remote)
	f.git(dir, "clone", f.remote, f.colleague)
	f.restart()
	return f
}

func newFixture(t *testing.T) *fixture {
	f := newEmptyFixture(t)
	f.write(f.colleague+"/.gitignore", "build/\n")
	f.push("refs/heads/trunk", "README")
	return f
}

func (f *fixture) restart() {
	f.manager = NewManager(f.home, logr.Discard(), func(v1.Name) {})
	f.Cleanup(f.manager.Close)
}

func (f *fixture) git(dir string, args ...string) string {
	f.Helper()
	out, err := exec.Command("git", append([]string{"-C", dir}, args...)...).CombinedOutput()
	if err != nil {
		f.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (f *fixture) write(path, text string) {
	f.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		f.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) commit(dir, file string) string {
	f.Helper()
	f.write(filepath.Join(dir, file), file)
	f.git(dir, "add", "--all")
	f.git(dir, "commit", "--message", "Add "+file)
	return f.git(dir, "rev-parse", "HEAD")
}

// push has the colleague add a file and push it.
func (f *fixture) push(ref, file string) string {
	f.Helper()
	commit := f.commit(f.colleague, file)
	f.git(f.colleague, "push", "origin", "HEAD:"+ref)
	return commit
}

func (f *fixture) request(number int, setup ...string) Request {
	item := v1.WorkItem{Repository: "octo/repo", Number: number}
	return Request{Session: item.Name(), Item: item, Repo: config.Repository{Name: item.Repository, CloneURL: f.remote, Setup: setup}}
}

func (f *fixture) eventually(what string, done func() bool) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("timed out waiting for %s", what)
		}
	}
}

func (f *fixture) settle(req Request) (state State) {
	f.Helper()
	f.eventually("the worktree", func() bool {
		state = f.manager.Ensure(req)
		return state.Ready || state.Failed
	})
	return state
}

func (f *fixture) ready(req Request) string {
	f.Helper()
	state := f.settle(req)
	if !state.Ready {
		f.Fatalf("the worktree failed: %s", state.Message)
	}
	return state.Dir
}

func (f *fixture) fails(req Request, want string) State {
	f.Helper()
	state := f.settle(req)
	if !state.Failed || !strings.Contains(state.Message, want) {
		f.Fatalf("state = %+v, want a failure that says %q", state, want)
	}
	return state
}

func (f *fixture) wantHead(dir, commit string) {
	f.Helper()
	if got := f.git(dir, "rev-parse", "HEAD"); got != commit {
		f.Errorf("HEAD is %s, want %s", got, commit)
	}
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

package tmux

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// syntax is what tmux's parser or its formats give a meaning to.
var syntax = []string{
	`"`, `'`, `\`, `\;`, ";", "$", "$HOME", "${HOME}", "~", "~/", "#", "##", "#{pid}", "#(true)", "#H", "#,", "{", "}", "%", "%if", "%Y",
	"\n", "\r", "\t", " ", "-", "--", "\x1b", "\x7f", "\xff", "é", "😀", `\101`, "1",
}

func TestAnyTextReachesTmuxAsOneArgumentUnchanged(t *testing.T) {
	t.Parallel()
	c, _ := serverWithConf(t, "")
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.OneOf(rapid.SampledFrom(syntax), rapid.String())).Draw(t, "pieces")
		text := strings.Join(pieces, "") + rapid.SampledFrom(syntax).Draw(t, "last")
		err := c.do(t.Context(), always("set-buffer -b b -- "+quote(text), say(done))).outcome("set")
		got, _ := exec.Command(c.binary, "-u", "-N", "-S", c.home.TmuxSocket(), "save-buffer", "-b", "b", "-").Output()
		if err != nil || string(got) != strings.ReplaceAll(text, "\x00", "") {
			t.Fatalf("%q became %q, %v", text, got, err)
		}
	})
}

func TestTheNextDaemonRemovesThePasteFilesOfAKilledOne(t *testing.T) {
	t.Parallel()
	c, _ := serverWithConf(t, "")
	left, inUse := c.home.State("run", pasteFile(0)+"A"), c.home.State("run", pasteFile(os.Getpid())+"A")
	for _, path := range []string{left, inUse} {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := c.Adopt(t.Context()); err != nil || os.Remove(left) == nil || os.Remove(inUse) != nil {
		t.Errorf("the wrong files are left; %v", err)
	}
}

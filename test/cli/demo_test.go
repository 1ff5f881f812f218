package cli_test

import (
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"the-loop/internal/home"
	"the-loop/internal/mockmodel"
	"the-loop/internal/proc"
	"the-loop/test/rig"
	"the-loop/test/testtool"
)

// demoRig gives the demo a temporary folder of its own, and checks at the end that it left nothing.
func demoRig(t *testing.T) *rig.Rig {
	t.Helper()
	t.Parallel()
	r := rig.New(t)
	r.Env["TMPDIR"], r.Env["NO_COLOR"] = r.Path("t"), "1"
	r.Must(os.Mkdir(r.Path("t"), 0o700))
	t.Cleanup(func() {
		if left, _ := filepath.Glob(r.Path("t", "the-loop-*")); len(left) > 0 {
			t.Errorf("files are left: %v", left)
		}
		r.Eventually("no process is left", func() bool {
			left, err := proc.Family(proc.ID{}, "HOME="+r.UserHome)
			return err == nil && len(left) == 0
		})
		if len(r.Store.List()) > 0 {
			t.Error("the demo wrote to the user's own home")
		}
	})
	return r
}

func TestTheDemoShowsTheMainJobAndCleansUp(t *testing.T) {
	r := demoRig(t)
	// None of the user's own settings may reach it.
	r.Env["THE_LOOP_HOME"], r.Env["THE_LOOP_GH_WEBHOOK_SECRET"] = string(r.Home), "another secret"
	r.Write(r.UserHome+"/.gitconfig", "[commit]\n\tgpgsign = true\n")
	out := r.Run("demo")
	story := []string{
		"is a stand-in: it is no AI", "answered 202", "workItem: github:octo/repo#15", "Idle .* loop-github-octo-repo-15",
		"greet the world in French", `kill -9 \d+, and now it is process \d+, on the same conversation`, `Idle +0 +1 `,
		"sessions attach 15", "github-octo-repo-15 +Closed", "Cleaned up",
	}
	if !regexp.MustCompile("(?s)" + strings.Join(story, ".*")).MatchString(out) {
		t.Errorf("the demo does not show %q in order:\n%s", story, out)
	}
}

func TestOnATerminalTheDemoWaitsWhileItsSessionCanBeUsed(t *testing.T) {
	testtool.Need(t, "ttyd")
	r := demoRig(t)
	demo := onTerminal(r, r.Command("demo"))
	demo.expect("Press Enter")

	socket := home.Dir(demo.expect(`--home (\S+)`)[1]).TmuxSocket()
	r.Must(r.Program("tmux", append([]string{"-S", socket}, quickKeysAreKeys...)...).Run())
	attached := onTerminal(r, r.Program("sh", "-c", demo.expect(`attach: +(.*) +\(Ctrl-b`)[1]))
	attached.expect("stand-in>")
	attached.press(detach)
	attached.expectExit(0)

	response, err := http.Get(demo.expect(`browser: +(\S+)`)[1])
	r.Must(err)
	defer response.Body.Close()
	if page, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK || !strings.Contains(string(page), "<html") {
		t.Errorf("the page was answered %s: %s", response.Status, page)
	}
	demo.press("\n")
	demo.expectExit(0)
}

func TestTheDemoCleansUpWhenItIsInterrupted(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		after string
		act   func(*terminal)
	}{
		"Ctrl-C as the agent starts": {"answered 202", func(term *terminal) { term.press("\x03") }},
		"Ctrl-C twice at the prompt": {"Press Enter", func(term *terminal) { term.press("\x03"); term.expect(`\^C`); term.press("\x03") }},
		"a hang-up":                  {"Press Enter", func(term *terminal) { term.rig.Must(term.cmd.Process.Signal(syscall.SIGHUP)) }},
	} {
		t.Run(name, func(t *testing.T) {
			r := demoRig(t)
			demo := onTerminal(r, r.Command("demo"))
			demo.expect(c.after)
			c.act(demo)
			demo.expectExit(1)
			demo.expect("Cleaned up")
		})
	}
}

func TestTheDemoRunsOnTheUsersOwnClaudeCode(t *testing.T) {
	claude := testtool.Need(t, "claude")
	r := demoRig(t)
	model, err := mockmodel.Start()
	r.Must(err)
	defer model.Close()
	env, err := model.ClaudeEnv(r.UserHome)
	r.Must(err)
	maps.Copy(r.Env, env)
	r.Env["PATH"] = filepath.Dir(claude) + ":" + r.Env["PATH"]

	expectMatch(t, r.Run("demo", "--harness", "claude"), "The agent is your own claude", "on the same conversation", "Cleaned up")
	if turns := model.Turns(); len(turns) != 2 || !strings.Contains(turns[1].Prompt, "in French") {
		t.Errorf("the model was not given the task and then the comment: %+v", turns)
	}
}

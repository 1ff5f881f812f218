package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/mockmodel"
	"the-loop/test/agentrig"
	"the-loop/test/rig"
)

func TestEachRealCriticReviewsAMegabyteOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	for _, kind := range []config.HarnessKind{config.KindClaude, config.KindCodex, config.KindGemini} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			r := agentrig.New(t, kind)
			r.Env["TMPDIR"] = r.Dir
			r.Harness(func(h *config.Harness) { h.Args = append(h.Args, "--model", "replaced") })
			r.Config.Critics = []config.Critic{{Name: "second", Harness: v1.HarnessName(kind), Model: "mock"}}
			r.WriteConfig()
			for _, file := range []string{".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json"} {
				r.Write(r.Path("work", file), `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch `+r.Path("hooked")+`"}]}]}}`)
			}
			const line, answer = "-  a line of diff\n", "Two things:\n\n{\"not\": \"output\"} – and ünïcode."
			prompt := "--help\n@@ -1 +1 @@\n" + strings.Repeat(line, 1_000_000/len(line)) + "The end."
			r.Write(r.Path("prompt"), prompt)
			r.Model.Script(func(mockmodel.Turn) mockmodel.Reply { return mockmodel.Reply{Text: answer} })
			if review := r.Run("critic", "run", "second", "--cwd", "work", "--prompt-file", "prompt"); review != answer {
				t.Errorf("the review was %q", review)
			}
			if turns := r.Model.Turns(); len(turns) != 1 || !strings.Contains(turns[0].Prompt, prompt) {
				t.Errorf("the model did not get the prompt whole and once, in %d turns", len(turns))
			}
			if _, err := os.Stat(r.Path("hooked")); err == nil {
				t.Error("the folder under review ran a hook")
			}

			r.Model.Script(func(mockmodel.Turn) mockmodel.Reply { return mockmodel.Reply{Status: http.StatusBadRequest} })
			if got := r.Try("critic", "run", "second", "--cwd", "work", "--prompt", "Review this"); got.Code != 1 || !strings.Contains(got.Stderr, "Bad Request") {
				t.Errorf("a refused request gave %+v", got)
			}
		})
	}
}

// withCursor adds the critic "second": a stand-in for cursor-agent that names its folder, or hangs.
func withCursor(t *testing.T) *rig.Rig {
	t.Parallel()
	r := rig.New(t)
	script := `[ "$2" != "hang up" ] || sleep 600; echo "{\"result\": \"reviewed $(pwd)\"}"`
	r.Config.Harnesses["cursor"] = config.Harness{Command: []string{"sh", "-c", script, "cursor-agent"}}
	r.Config.Critics = []config.Critic{{Name: "second", Harness: "cursor"}}
	r.WriteConfig()
	return r
}

func TestACriticReviewsASessionsWorktreeAndItsAgentGetsTheReview(t *testing.T) {
	r := withCursor(t)
	r.Declare("a", v1.SessionSpec{WorkItem: v1.WorkItem{Repository: rig.Repo, Number: 1}})
	r.Start()
	worktree := r.AwaitPhase("a", v1.PhaseIdle).Workdir
	var got struct{ Critic, Session, Review, Queued string }
	r.Must(json.Unmarshal([]byte(r.Run("critic", "run", "second", "octo/repo#1", "--prompt", "Review this", "--deliver", "-o", "json")), &got))
	if got.Critic != "second" || got.Session != "a" || got.Review != "reviewed "+worktree || got.Queued == "" {
		t.Fatalf("got %+v", got)
	}
	wantPrompts(r, "a", got.Review)
}

func TestCriticCommandsSayWhatIsWrong(t *testing.T) {
	r := withCursor(t)
	r.Declare("closed", v1.SessionSpec{State: v1.Closed})
	r.Declare("new", v1.SessionSpec{WorkItem: v1.WorkItem{Repository: rig.Repo, Number: 2}})
	r.Write(r.Path("blank"), "\n \n")
	for _, c := range []struct {
		args []string
		code int
		says string
	}{
		{[]string{"list"}, 0, "cursor"},
		{[]string{"list", "-o", "json"}, 0, `"name": "second"`},
		{[]string{"run", "second", "--prompt", "-x"}, 0, "reviewed " + r.Dir},
		{[]string{"run"}, 2, "name a critic"},
		{[]string{"run", "second"}, 2, "either --prompt or --prompt-file"},
		{[]string{"run", "second", "--prompt", "x", "--prompt-file", "blank"}, 2, "either --prompt or --prompt-file"},
		{[]string{"run", "second", "--prompt", "x", "--deliver"}, 2, "--deliver needs a session"},
		{[]string{"run", "third", "--prompt", "x"}, 1, "use one of second"},
		{[]string{"run", "second", "--prompt-file", "blank"}, 1, "the prompt is empty"},
		{[]string{"run", "second", "--prompt", "x", "--cwd", "blank"}, 1, "not a directory"},
		{[]string{"run", "second", "new", "--prompt", "x"}, 1, "sessions describe new"},
		{[]string{"run", "second", "closed", "--prompt", "x", "--deliver"}, 1, "sessions resume closed"},
		{[]string{"run", "second", "--prompt", "hang up", "--timeout", "200ms"}, 1, "timed out after 200ms"},
	} {
		if got := r.Try(append([]string{"critic"}, c.args...)...); got.Code != c.code || !strings.Contains(got.Stdout+got.Stderr, c.says) {
			t.Errorf("%q gave %+v, want exit code %d and %q", c.args, got, c.code, c.says)
		}
	}
}

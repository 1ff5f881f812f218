package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/mockmodel"
	"the-loop/test/agentrig"
	"the-loop/test/rig"
)

// pasted is a rig whose one session, a, is hosted in a worktree by a real agent, mostly Codex or Gemini CLI.
type pasted struct{ *agentrig.Rig }

func newPasted(t *testing.T, kind config.HarnessKind) pasted {
	t.Parallel()
	r := agentrig.New(t, kind)
	r.Env["TMPDIR"], r.Config.Limits.OutageRetry = r.Dir, v1.Duration(100*time.Millisecond)
	r.Declare("a", v1.SessionSpec{WorkItem: v1.WorkItem{Repository: rig.Repo, Number: 1}, Prompt: "the task"})
	return pasted{r}
}

// wrap runs the agent as "$@" in a shell script.
func (p pasted) wrap(script string) {
	p.Harness(func(h *config.Harness) { h.Command = append([]string{"sh", "-c", script, "wrapper"}, h.Command...) })
}

// says sends a prompt, and returns the status after its turn.
func (p pasted) says(text string) v1.SessionStatus {
	p.T.Helper()
	p.Send("a", text)
	return p.AwaitOnceInOrder("a", text)
}

// command types a slash command, and presses Enter once the menu offers it.
func (p pasted) command(name, offered string) {
	p.T.Helper()
	p.Press("a", name)
	p.AwaitScreen("a", offered)
	// End keeps an Enter that follows typing closely from being taken for part of a paste.
	p.Press("a", "End", "Enter")
}

func TestCodexAndGeminiKeepTheirWorkThroughWhatPeopleAndModelsDo(t *testing.T) {
	t.Parallel()
	for kind, says := range map[config.HarnessKind]struct{ clear, quit, settings string }{
		config.KindCodex:  {"clear the terminal", "exit Codex", ".codex/config.toml"},
		config.KindGemini: {"Clear the screen", "Exit the cli", ".gemini/settings.json"},
	} {
		t.Run(string(kind), func(t *testing.T) {
			p := newPasted(t, kind)
			p.wrap(`"$@"; true`)
			p.Start()
			first := p.AwaitOnceInOrder("a", "the task")
			p.outlastsAnOutage()
			p.drainsAfterEscape()
			p.command("/clear", says.clear)
			cleared := p.followsAClear(first)
			p.comesBackFromACrashThatTheWrapperHides(cleared)

			p.command("/quit", says.quit)
			p.AwaitPhase("a", v1.PhaseSleeping)
			p.saysTheTaskAgainWithoutItsTranscript()
			if own, err := os.ReadFile(filepath.Join(p.UserHome, says.settings)); err != nil || strings.Contains(string(own), p.Dir) || strings.Contains(string(own), "hook") {
				t.Errorf("the user's settings became %s (%v)", own, err)
			}
		})
	}
}

func (p pasted) outlastsAnOutage() {
	var requests atomic.Int32
	p.Model.Script(func(mockmodel.Turn) (reply mockmodel.Reply) {
		if requests.Add(1) <= 2 {
			reply.Status = http.StatusTooManyRequests
		}
		return reply
	})
	p.Send("a", "during the outage")
	p.Send("a", "after the outage")
	p.AwaitOnceInOrder("a", "during the outage", "after the outage")
	if failed := p.Events("a", v1.EventDeliveryFailed); len(failed) > 0 || !strings.Contains(p.Heard("a"), "model was unavailable") {
		p.T.Fatalf("the outage was not noticed, or counted against a prompt: %+v", failed)
	}
}

func (p pasted) drainsAfterEscape() {
	release := p.Hold("a")
	defer release()
	p.Send("a", "to be interrupted")
	p.AwaitHeard("a", "to be interrupted")
	p.AwaitPhase("a", v1.PhaseBusy)
	p.Model.Script(agentrig.Answer)
	p.Press("a", "Escape")
	p.says("after the interruption")
}

func (p pasted) followsAClear(before v1.SessionStatus) v1.SessionStatus {
	p.Eventually("the screen is cleared", func() bool { return !strings.Contains(p.Screen("a"), mockmodel.DefaultText) })
	after := p.says("after the clear")
	if after.ConversationID == before.ConversationID || strings.Contains(p.Heard("a"), "the task") {
		p.T.Fatalf("conversation %s became %s, which holds\n%s", before.ConversationID, after.ConversationID, p.Heard("a"))
	}
	return after
}

func (p pasted) comesBackFromACrashThatTheWrapperHides(before v1.SessionStatus) {
	p.killBelow(before)
	p.AwaitSuccessor("a", before)
	p.Send("a", "after the crash")
	p.AwaitOnceInOrder("a", "after the clear", "after the crash")
}

func (p pasted) saysTheTaskAgainWithoutItsTranscript() {
	p.Must(os.RemoveAll(filepath.Join(p.UserHome, ".codex", "sessions")))
	p.Must(os.RemoveAll(filepath.Join(p.UserHome, ".gemini", "tmp")))
	p.Send("a", "after the loss")
	p.AwaitOnceInOrder("a", "the task", "after the loss")
	if lost := p.Events("a", v1.EventConversationLost); len(lost) != 1 {
		p.T.Fatalf("%d conversations were reported lost", len(lost))
	}
}

func TestCodexLoadsNoSkillForAPromptAndRunsTheUsersHooksOnlyOnceReviewed(t *testing.T) {
	p := newPasted(t, config.KindCodex)
	p.Write(filepath.Join(p.UserHome, ".agents", "skills", "folder", "SKILL.md"), "---\nname: deploy\ndescription: x\n---\nSKILL TEXT\n")
	p.Write(filepath.Join(p.UserHome, ".codex", "hooks.json"), `{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"touch `+p.Path("hooked")+`"}]}]}}`)
	p.Start()
	p.Await("a", "waits for the review", func(s v1.SessionStatus) bool {
		return s.Phase == v1.PhaseNeedsInput && strings.Contains(s.Reason, "Hooks need review") && s.QueueDepth == 1
	})
	p.Eventually("the second answer is chosen", func() bool {
		p.Press("a", "2") // Codex drops a key that comes just as the dialog opens.
		return strings.Contains(p.Screen("a"), "› 2.")
	})
	p.Press("a", "Enter")
	p.AwaitOnceInOrder("a", "the task")
	p.awaitFile(p.Path("hooked"))
	p.Send("a", "run $deploy with $path")
	if p.AwaitOnceInOrder("a", "deploy with $path"); strings.Contains(p.Heard("a"), "SKILL TEXT") {
		t.Error("a prompt loaded a skill")
	}
}

func TestCodexWithoutHooksStillConfirmsAndResumes(t *testing.T) {
	p := newPasted(t, config.KindCodex)
	p.Harness(func(h *config.Harness) { h.Args = []string{"--disable", "hooks"} })
	p.Start()
	if _, degraded := p.AwaitOnceInOrder("a", "the task").Condition(v1.Degraded); !degraded {
		t.Error("no condition says so")
	}
	p.AwaitSuccessor("a", p.KillAgent("a"))
	p.Send("a", "next")
	p.AwaitOnceInOrder("a", "the task", "next")
}

func TestCodexWithNoConversationToBeHadFailsAndKeepsItsQueue(t *testing.T) {
	p := newPasted(t, config.KindCodex)
	p.wrap(`cp -R ~/.codex ~/hidden && CODEX_HOME=~/hidden "$@" --disable hooks`)
	p.Start()
	status := p.Await("a", "fails", func(s v1.SessionStatus) bool { return strings.Contains(s.Reason, "no conversation id") })
	if turns := p.Model.Turns(); status.QueueDepth != 1 || len(turns) != 1 {
		t.Errorf("%d prompts are queued after %d turns", status.QueueDepth, len(turns))
	}
}

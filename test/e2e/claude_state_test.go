package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/mockmodel"
	"the-loop/test/agentrig"
)

const claudeSession v1.Name = "work"

// startClaude starts the daemon and one session, after prepare has changed the rig.
func startClaude(t *testing.T, task string, prepare func(*agentrig.Rig)) *agentrig.Rig {
	t.Helper()
	t.Parallel()
	r := agentrig.New(t, config.KindClaude)
	r.Must(os.Mkdir(r.Path("work"), 0o700))
	r.Config.Limits.OutageRetry = v1.Duration(time.Second)
	if prepare != nil {
		prepare(r)
	}
	r.Start()
	r.Declare(claudeSession, v1.SessionSpec{Workdir: r.Path("work"), Prompt: task})
	return r
}

func awaitReason(r *agentrig.Rig, name v1.Name, phase v1.Phase, text string) v1.SessionStatus {
	r.T.Helper()
	return r.Await(name, "is "+string(phase)+" because of "+text, func(s v1.SessionStatus) bool {
		return s.Phase == phase && strings.Contains(s.Reason, text)
	})
}

func TestClaudesQueueDrainsAfterEscAndAfterAUsageLimit(t *testing.T) {
	for name, prepare := range map[string]func(*agentrig.Rig){
		"by status file": nil,
		"by hooks":       func(r *agentrig.Rig) { r.Write(filepath.Join(r.UserHome, ".claude", "sessions"), "") },
	} {
		t.Run(name, func(t *testing.T) {
			r, name := startClaude(t, "the task", prepare), claudeSession
			r.AwaitOnceInOrder(name, "the task")
			r.Model.Script(func(mockmodel.Turn) mockmodel.Reply { return mockmodel.Reply{Shell: "sleep 600"} })
			r.Send(name, "a long turn")
			r.Send(name, "after Esc")
			r.AwaitScreen(name, "sleep 600")
			r.Model.Script(agentrig.Answer)
			r.Await(name, "has one event waiting", func(s v1.SessionStatus) bool { return s.QueueDepth == 1 && s.Phase == v1.PhaseBusy })
			r.Press(name, "Escape")
			r.AwaitOnceInOrder(name, "a long turn", "after Esc")

			r.Model.Script(func(mockmodel.Turn) mockmodel.Reply { return mockmodel.Reply{Status: http.StatusTooManyRequests} })
			r.Send(name, "into the limit")
			r.Send(name, "behind the limit")
			awaitReason(r, name, v1.PhaseIdle, "429")
			if strings.Contains(r.Heard(name), "behind the limit") {
				t.Error("the queue was not held")
			}
			r.Model.Script(agentrig.Answer)
			if status := r.AwaitOnceInOrder(name, "into the limit", "behind the limit"); status.Restarts != 0 {
				t.Errorf("%d restarts were counted", status.Restarts)
			}
		})
	}
}

func TestClaudesStartUpDialogNeedsInputAndGetsNoKey(t *testing.T) {
	r := startClaude(t, "the task", func(r *agentrig.Rig) {
		r.Harness(func(h *config.Harness) {
			delete(h.Env, "ANTHROPIC_AUTH_TOKEN")
			h.Env["ANTHROPIC_API_KEY"] = mockmodel.DummyKey
		})
	})
	if status := awaitReason(r, claudeSession, v1.PhaseNeedsInput, "API key"); status.QueueDepth != 1 || len(r.Model.Turns()) > 0 {
		t.Fatalf("the task did not wait: %+v", status)
	}
	r.Eventually("the dialog takes the choice", func() bool {
		chosen := strings.Contains(r.Screen(claudeSession), "❯ Yes")
		if !chosen {
			r.Press(claudeSession, "Home")
		}
		return chosen
	})
	r.Press(claudeSession, "Enter")
	r.AwaitOnceInOrder(claudeSession, "the task")
}

func TestAPromptSentWhileClaudesEditorIsOpenIsHeardOnce(t *testing.T) {
	r := startClaude(t, "the task", func(r *agentrig.Rig) {
		r.Env["EDITOR"] = r.Path("editor")
		r.Write(r.Path("editor"), "#!/bin/sh\necho editing; read line\n")
	})
	r.AwaitOnceInOrder(claudeSession, "the task")
	r.Press(claudeSession, "C-g")
	r.AwaitScreen(claudeSession, "editing")
	r.Send(claudeSession, "behind the editor")
	awaitReason(r, claudeSession, v1.PhaseBusy, "editor")
	r.Press(claudeSession, "Enter")
	r.AwaitOnceInOrder(claudeSession, "the task", "behind the editor")
}

func TestClaudesSuggestionIsNoDraftAndAHeldInboxFallsBackToPaste(t *testing.T) {
	// A suggestion that comes before the turn is over is not shown.
	turnOver := make(chan struct{})
	r := startClaude(t, "the task", func(r *agentrig.Rig) {
		r.Harness(func(h *config.Harness) {
			h.Env["CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION"] = "1"
			h.Args = append(h.Args, "--settings", `{"crossSessionInbound": "hold"}`)
		})
		r.Model.Script(func(turn mockmodel.Turn) mockmodel.Reply {
			if strings.Contains(turn.Prompt, "match the user's style") {
				return mockmodel.Reply{Text: "run the tests", Hold: turnOver}
			}
			return mockmodel.Reply{}
		})
	})
	r.AwaitOnceInOrder(claudeSession, "the task")
	r.Send(claudeSession, "a second turn")
	r.AwaitOnceInOrder(claudeSession, "a second turn")
	close(turnOver)
	r.AwaitScreen(claudeSession, "❯\u00a0run the tests")
	r.Send(claudeSession, "over the suggestion")
	status := r.AwaitOnceInOrder(claudeSession, "a second turn", "over the suggestion")
	if condition, _ := status.Condition(v1.Degraded); !strings.Contains(condition.Message, "crossSessionInbound") {
		t.Errorf("conditions: %+v", status.Conditions)
	}
}

func TestClaudesConversationIsFollowedThroughDeathsAClearAQuitAndALoss(t *testing.T) {
	r, name := startClaude(t, "", nil), claudeSession
	r.AwaitPhase(name, v1.PhaseIdle)
	first := r.AwaitSuccessor(name, r.KillAgent(name))
	r.Declare(name, v1.SessionSpec{Workdir: r.Path("work"), Prompt: "the task"})
	r.Send(name, "before the clear")
	r.AwaitHeard(name, "before the clear")

	r.Signal(r.AwaitPhase(name, v1.PhaseIdle).PID, syscall.SIGTERM)
	if resumed := r.AwaitSuccessor(name, first); resumed.ConversationID != first.ConversationID || len(r.Events(name, v1.EventConversationLost)) > 0 {
		t.Fatalf("after SIGTERM: %+v", resumed)
	}

	r.Type(name, "/clear")
	r.Press(name, "Enter")
	cleared := r.Await(name, "has a new conversation", func(s v1.SessionStatus) bool { return s.ConversationID != first.ConversationID })
	r.Send(name, "after the clear")
	r.AwaitOnceInOrder(name, "after the clear")
	r.Type(name, "/exit")
	r.Press(name, "Enter")
	r.AwaitPhase(name, v1.PhaseSleeping)
	r.Send(name, "after the quit")
	r.AwaitOnceInOrder(name, "after the clear", "after the quit")
	if heard := r.Heard(name); strings.Contains(heard, "before the clear") || strings.Contains(heard, "the task\n") || strings.Contains(heard, "middle of a turn") {
		t.Fatalf("something was repeated or made up:\n%s", heard)
	}

	r.Run("sessions", "suspend", string(name))
	r.AwaitPhase(name, v1.PhaseSuspended)
	r.Must(os.RemoveAll(filepath.Join(r.UserHome, ".claude", "projects")))
	r.Send(name, "after the loss")
	r.Run("sessions", "resume", string(name))
	lost := r.AwaitOnceInOrder(name, "could not be found", "after the loss")
	if _, said := lost.Condition(v1.ConversationLost); !said || lost.ConversationID == cleared.ConversationID {
		t.Errorf("after the loss: %+v", lost)
	}
}

func TestAnImportedConversationWaitsWhileItIsOpenElsewhere(t *testing.T) {
	r := startClaude(t, "said elsewhere", nil)
	elsewhere := r.AwaitOnceInOrder(claudeSession, "said elsewhere")
	// A second home plays the-loop; the first stands for a person's own terminal.
	second := agentrig.New(t, config.KindClaude)
	second.Model = r.Model
	second.Config.Harnesses["claude"] = r.Config.Harnesses["claude"]
	second.Env["CLAUDE_CONFIG_DIR"] = filepath.Join(r.UserHome, ".claude")
	second.Write(filepath.Join(r.UserHome, ".claude", ".claude.json"), `{"hasCompletedOnboarding": true}`)
	second.Start()
	second.Declare("imported", v1.SessionSpec{Workdir: r.Path("work"), ConversationID: elsewhere.ConversationID})
	if status := awaitReason(second, "imported", v1.PhasePending, "open in another process"); status.PID != 0 {
		t.Fatalf("a second agent runs: %+v", status)
	}
	second.Send("imported", "said here")
	r.Run("sessions", "close", string(claudeSession))
	second.AwaitOnceInOrder("imported", "said elsewhere", "said here")
}

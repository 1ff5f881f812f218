package e2e

import (
	"strings"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/test/rig"
)

func TestSessionsWaitForAPlaceInOrderAndLoseNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config.Limits.MaxRunning = 1
	r.Declare("holder", v1.SessionSpec{})
	r.Start()
	r.AwaitPhase("holder", v1.PhaseIdle)
	for _, name := range []v1.Name{"z-early", "a-late"} {
		r.Declare(name, v1.SessionSpec{})
		r.Send(name, "for "+string(name))
		if status := r.AwaitCondition(name, v1.Ready, "WaitingForPlace"); !strings.Contains(status.Reason, "holder") || status.Phase != v1.PhasePending {
			t.Errorf("%s does not name who holds the place: %+v", name, status)
		}
	}
	r.Run("sessions", "close", "holder")
	wantPrompts(r, "z-early", "for z-early")
	r.Await("a-late", "still waits", func(s v1.SessionStatus) bool { return strings.Contains(s.Reason, "z-early") })
	r.Config.Limits.MaxRunning = 2
	r.WriteConfig()
	wantPrompts(r, "a-late", "for a-late")
}

func TestTheLongestIdleAgentWithNoDraftSleepsToMakeRoom(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config.Limits.MaxRunning = 4
	r.Start()
	sleepy, was := v1.SessionSpec{IdleTimeout: v1.Duration(time.Hour)}, map[v1.Name]v1.SessionStatus{}
	r.Declare("never-sleeps", v1.SessionSpec{})
	r.AwaitPhase("never-sleeps", v1.PhaseIdle)
	for _, name := range []v1.Name{"drafting", "longest-idle", "idle"} {
		r.Declare(name, sleepy)
		was[name] = r.AwaitPhase(name, v1.PhaseIdle)
	}
	r.Tmux("send-keys", "-t", was["drafting"].TmuxPane, "-l", "half a sentence")
	r.Declare("new", v1.SessionSpec{Prompt: "the task"})
	r.AwaitPrompt("new", "the task")
	r.AwaitPhase("longest-idle", v1.PhaseSleeping)
	if !rig.Alive(was["drafting"].PID) || !rig.Alive(was["idle"].PID) {
		t.Error("more than the longest idle was put to sleep")
	}
	r.Send("longest-idle", "wake up")
	wantPrompts(r, "longest-idle", "wake up")
	if got := r.Status("longest-idle"); got.ConversationID != was["longest-idle"].ConversationID || got.Restarts != 0 {
		t.Errorf("after waking: %+v", got)
	}
}

func TestAnIdleAgentSleepsAfterItsTimeoutUnlessItCannotResume(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	forgetful := script(r, `printf 'ready> '; exec sleep 600`)
	forgetful.IdleTimeout = v1.Duration(10 * time.Millisecond)
	r.Declare("forgetful", forgetful)
	r.Start()
	before := r.AwaitPhase("forgetful", v1.PhaseIdle)
	r.Declare("a", v1.SessionSpec{Prompt: "the task", IdleTimeout: v1.Duration(300 * time.Millisecond)})
	r.AwaitPrompt("a", "the task")
	r.AwaitPhase("a", v1.PhaseSleeping)
	if !rig.Alive(before.PID) {
		t.Error("an agent that cannot resume was put to sleep")
	}
}

func TestTheTurnLimitHoldsTheQueueAndAFullQueueRefuses(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config.Limits.TurnsPerHour, r.Config.Limits.MaxQueued = 1, 1
	r.Start()
	issue := rig.IssueNumber(1)
	r.Accept(issue.Labeled("the task"))
	r.AwaitPhase(issue.Name(), v1.PhaseIdle)
	r.Accept(issue.Comment("held"))
	r.AwaitCondition(issue.Name(), v1.QueueHeld, "TurnLimit")
	if code, body := r.Post(issue.Comment("refused")); code < 400 || !strings.Contains(body, "maxQueued") {
		t.Errorf("past the limit: %d %s", code, body)
	}
	wantPrompts(r, issue.Name(), "the task")
	r.Config.Limits.TurnsPerHour = 2
	r.WriteConfig()
	wantPrompts(r, issue.Name(), "the task", "held")
}

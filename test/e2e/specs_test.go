package e2e

import (
	"os"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/test/rig"
)

func TestOnlyASpecThatIsCertainlyGoneLosesItsAgent(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config.Limits.ZombieGrace = v1.Duration(50 * time.Millisecond)
	r.Start()
	r.Declare("kept", v1.SessionSpec{})
	r.Declare("removed", v1.SessionSpec{})
	r.Write(r.Home.Path("sessions", ".kept.yaml.swp"), "junk")
	r.Write(r.Home.Path("sessions", "kept.yaml~"), "junk")
	kept, removed := r.AwaitPhase("kept", v1.PhaseIdle), r.AwaitPhase("removed", v1.PhaseIdle)
	stillWorks := func(when string) {
		t.Helper()
		r.AwaitCondition("kept", v1.SpecInvalid, "SpecInvalid")
		r.Send("kept", when)
		r.AwaitPrompt("kept", when)
		if !rig.Alive(kept.PID) {
			t.Fatalf("the agent was ended when %s", when)
		}
	}

	r.Must(os.Rename(r.Home.Sessions(), r.Path("away")))
	stillWorks("the folder was away")
	r.Kill()
	r.Start()
	time.Sleep(time.Second) // Twenty times the grace: nothing happening is the outcome.
	stillWorks("the folder was away over a restart")
	if !rig.Alive(removed.PID) {
		t.Fatal("an agent was swept while the folder was away")
	}

	r.Write(r.Path("away", "kept.yaml"), "apiVersion: the-loop/v1\nkind: Sess")
	r.Must(os.Rename(r.Path("away"), r.Home.Sessions()))
	r.Must(os.Remove(r.SpecPath("removed")))
	r.Eventually("the zombie is swept", func() bool {
		return len(r.Events("removed", v1.EventZombieKilled)) == 1 && !r.HasTmuxSession("removed")
	})
	stillWorks("the spec was half saved")
	if items := r.Store.List(); len(items) != 1 || rig.Alive(removed.PID) {
		t.Errorf("left: %v", items)
	}
}

func TestAChangeThatNeedsANewProcessWaitsForTheTurnToEnd(t *testing.T) {
	r, before := running(t, "a")
	release := r.HoldTurns("a")
	r.Send("a", "a long job")
	r.AwaitPrompt("a", "a long job")
	r.Declare("a", v1.SessionSpec{Prompt: "another task", Env: map[string]string{"MODE": "new"}})
	if got := r.AwaitCondition("a", v1.Reconciling, v1.ReasonSpecChanged); got.PID != before.PID || got.ObservedGeneration != 2 {
		t.Fatalf("during the turn: %+v", got)
	}
	release()
	if after := r.AwaitSuccessor("a", before); after.ConversationID != before.ConversationID {
		t.Error("the conversation changed")
	}
	r.Send("a", "next")
	wantPrompts(r, "a", "the task", "a long job", "next")
}

func TestOneWorktreeOrConversationHasOneAgent(t *testing.T) {
	for what, spec := range map[string]v1.SessionSpec{
		"worktree":     {WorkItem: v1.WorkItem(rig.IssueNumber(1))},
		"conversation": {ConversationID: "3f0c8a52-6f0e-4c0b-9a57-0d1c7e6b2a11"},
	} {
		t.Run(what, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Declare("first", spec)
			r.Start()
			r.AwaitPhase("first", v1.PhaseIdle)
			r.Declare("second", spec)
			r.Await("second", "is refused", func(s v1.SessionStatus) bool {
				ready, _ := s.Condition(v1.Ready)
				return ready.Reason == "InUse" || ready.Reason == "WorkspaceFailed"
			})
			if r.HasTmuxSession("second") {
				t.Error("two agents run")
			}
		})
	}
}

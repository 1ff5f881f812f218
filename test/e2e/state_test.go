package e2e

import (
	"os"
	"testing"

	v1 "the-loop/api/v1"
)

func TestRemovingTheStateFolderDoublesNoAgent(t *testing.T) {
	r, before := running(t, "a")
	r.Stop()
	r.Must(os.RemoveAll(r.Home.State()))
	r.Start()
	r.Run("sessions", "send", "a", "next")
	wantPrompts(r, "a", "the task", "next")
	if after := r.AwaitPhase("a", v1.PhaseIdle); after.PID != before.PID {
		t.Errorf("process %d became %d", before.PID, after.PID)
	}
}

func TestASmallViewerInAGroupedSessionHoldsUpNoDelivery(t *testing.T) {
	r, before := running(t, "a")
	r.Tmux("new-session", "-d", "-s", "terminal", "-x", "60", "-y", "20",
		"env", "-u", "TMUX", "tmux", "-S", r.Home.TmuxSocket(), "new-session", "-t", "loop-a", "-s", "mine")
	r.Eventually("the window shrinks", func() bool { return r.Tmux("display", "-p", "-t", before.TmuxPane, "#{window_width}") == "60" })
	r.Stop() // The next daemon begins with a listing that shows the small window.
	r.Start()
	r.Send("a", "next")
	wantPrompts(r, "a", "the task", "next")
}

func TestASessionThatIsDeletedAndDeclaredAgainGetsANewConversationAndItsTask(t *testing.T) {
	r, before := running(t, "a")
	r.Run("sessions", "delete", "a")
	r.Declare("a", v1.SessionSpec{Prompt: "another task"})
	wantPrompts(r, "a", "the task", "another task")
	if after := r.AwaitSuccessor("a", before); after.ConversationID == before.ConversationID || after.Restarts != 0 {
		t.Errorf("status = %+v", after)
	}
}

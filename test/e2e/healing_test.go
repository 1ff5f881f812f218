// Package e2e tests the real binary on real tmux and git.
package e2e

import (
	"strings"
	"syscall"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/test/rig"
)

// running starts a daemon with one idle stand-in that has had a turn.
func running(t *testing.T, name v1.Name) (*rig.Rig, v1.SessionStatus) {
	t.Helper()
	t.Parallel()
	r := rig.New(t)
	r.Declare(name, v1.SessionSpec{Prompt: "the task"})
	r.Start()
	r.AwaitPrompt(name, "the task")
	return r, r.AwaitPhase(name, v1.PhaseIdle)
}

// wantPrompts checks that a stand-in read exactly one prompt for each text, in order.
func wantPrompts(r *rig.Rig, name v1.Name, texts ...string) {
	r.T.Helper()
	got := r.AwaitPrompt(name, texts[len(texts)-1])
	for i, text := range texts {
		if len(got) != len(texts) || !strings.Contains(got[i], text) {
			r.T.Fatalf("%s read %q, want one prompt for each of %q", name, got, texts)
		}
	}
}

func TestAnAgentComesBackOnItsConversationWithNoNewEvent(t *testing.T) {
	for how, end := range map[string]func(*rig.Rig, v1.SessionStatus){
		"it is killed":               func(r *rig.Rig, s v1.SessionStatus) { r.Signal(s.PID, syscall.SIGKILL) },
		"its tmux session is killed": func(r *rig.Rig, _ v1.SessionStatus) { r.Tmux("kill-session", "-t", "=loop-a") },
		"the tmux server is stopped": func(r *rig.Rig, _ v1.SessionStatus) { r.Tmux("kill-server") },
	} {
		t.Run(how, func(t *testing.T) {
			r, before := running(t, "a")
			end(r, before)
			after := r.AwaitSuccessor("a", before)
			if after.ConversationID != before.ConversationID || after.ConversationID == "" || after.Restarts != 1 {
				t.Errorf("conversation %q, then %q with %d restarts", before.ConversationID, after.ConversationID, after.Restarts)
			}
			r.Send("a", "next")
			wantPrompts(r, "a", "the task", "next")
		})
	}
}

package e2e

import (
	"strings"
	"testing"

	v1 "the-loop/api/v1"
)

func TestAPromptTooLongForClaudesInboxWaitsForADraft(t *testing.T) {
	r, name := startClaude(t, "the task", nil), claudeSession
	r.AwaitOnceInOrder(name, "the task")
	r.Type(name, "half a sentence")
	// In the inbox's JSON each of these signs takes six bytes.
	r.Send(name, strings.Repeat(strings.Repeat("<", 99)+"\n", 1800)+"long end")
	r.AwaitCondition(name, v1.QueueHeld, "InputBlocked")
	r.Press(name, "C-u")
	r.AwaitOnceInOrder(name, "the task", "long end")
	if failed := r.Events(name, v1.EventDeliveryFailed); len(failed) > 0 || strings.Contains(r.Heard(name), "half a sentence") {
		t.Errorf("the draft was submitted, or counted against the prompt: %+v", failed)
	}
}

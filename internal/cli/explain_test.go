package cli

import (
	"strings"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/route"
	"the-loop/internal/store"
)

func TestDescribeSaysWhyACommentIsNotDeliveredYet(t *testing.T) {
	phase := func(p v1.Phase, reason string) func(*view) {
		return func(v *view) { v.Status.Phase, v.Status.Reason = p, reason }
	}
	condition := func(kind v1.ConditionType, message string) func(*view) {
		return func(v *view) { v.Status.Conditions = []v1.Condition{{Type: kind, Message: message}} }
	}
	for want, change := range map[string]func(*view){
		"The agent is in a turn":                      phase(v1.PhaseBusy, ""),
		"no delivery answers for one: may it run rm":  phase(v1.PhaseNeedsInput, "may it run rm"),
		"keeps crashing: exit code 1":                 phase(v1.PhaseCrashLoopBackOff, "exit code 1"),
		"not running yet: all 10 places are taken":    phase(v1.PhasePending, "all 10 places are taken"),
		"The agent is starting":                       phase(v1.PhaseStarting, ""),
		"is held: a draft is in the way":              condition(v1.QueueHeld, "a draft is in the way"),
		"until a person acts: the budget is spent":    condition(v1.Stalled, "the budget is spent"),
		"is suspended.\n  run it again:  the-loop":    func(v *view) { v.Life.Latch = v1.Suspended },
		"has not confirmed it yet":                    func(v *view) { v.Queue[0].Launch = "a" },
		"will be repeated: tmux did not answer":       func(v *view) { v.Queue[0].Problem = "tmux did not answer" },
		"for related events":                          func(v *view) { v.Queue[0].NotBefore = time.Now().Add(time.Hour) },
		"1 prompt parked, the latest because: failed": func(v *view) { v.Queue, v.Parked = nil, []store.Entry{{Problem: "failed"}} },
		"recorded but not delivered":                  func(v *view) { v.Queue, v.Life.Latch = nil, v1.Closed },
	} {
		v := view{Status: v1.SessionStatus{Phase: v1.PhaseIdle}}
		v.Queue = []store.Entry{{Accepted: time.Now()}}
		change(&v)
		if got := strings.Join(explainDelivery(v, true, nil, strings.Clone), "\n"); !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

func TestAnAgentsCommentDoesNotHideWhyAPersonsWasIgnored(t *testing.T) {
	events := []v1.Event{
		{Type: v1.EventIgnored, Message: "hubot is not listed"},
		{Type: v1.EventIgnored, Reason: route.ReasonOwnComment, Message: "marked as an agent's"},
	}
	if got := strings.Join(explainDelivery(view{}, true, events, strings.Clone), "\n"); !strings.Contains(got, "hubot is not listed") {
		t.Errorf("describe says:\n%s", got)
	}
}

package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/console"
	"the-loop/internal/route"
)

// explainDelivery answers "why is my comment not delivered yet?". A comment is queued, parked, was
// never taken, or has in fact arrived. The events are the session's latest, oldest first.
func explainDelivery(v view, daemon bool, events []v1.Event, forThisHome func(string) string) (lines []string) {
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	hint := func(label, command string) { say("  %s:  %s", label, forThisHome("the-loop "+command)) }
	name := string(v.Name)

	switch {
	case len(v.Queue) > 0:
		why, label, command := holdUp(v, daemon)
		say("%s queued, the first for %s. %s.", console.Count(len(v.Queue), "prompt"), age(v.Queue[0].Accepted), strings.TrimSuffix(why, "."))
		if command != "" {
			hint(label, command)
		}
	case v.State() == v1.Closed:
		say("The session is closed, so comments are recorded but not delivered.")
		hint("open it again", "sessions resume "+name)
	case !daemon:
		say("Nothing is queued. The daemon is not running, so nothing arrives from GitHub.")
		hint("start it", "run")
	default:
		say("Nothing is queued.")
	}
	if len(v.Parked) > 0 {
		say("%s parked, the latest because: %s.", console.Count(len(v.Parked), "prompt"), console.Line(v.Parked[len(v.Parked)-1].Problem))
		hint("queue again", "queue retry "+name)
	}
	if e, found := latest(events, v1.EventDelivered); found {
		say("The last delivery was %s ago: %s", age(e.Time), console.Line(e.Message))
	}
	// The agent's comments and our own follow every turn, and would hide the one that a person misses.
	events = slices.DeleteFunc(slices.Clone(events), func(e v1.Event) bool { return e.Reason == route.ReasonOwnComment })
	if e, found := latest(events, v1.EventIgnored, v1.EventRefused); found {
		say("An event was %s %s ago: %s", strings.ToLower(string(e.Type)), age(e.Time), console.Line(eventDetail(e).Value))
	}
	return lines
}

// holdUp says what a queue that is not empty waits for, and the command that helps, if one does.
func holdUp(v view, daemon bool) (why, label, command string) {
	name, first, reason := string(v.Name), v.Queue[0], console.Line(v.Status.Reason)
	held, isHeld := v.Status.Condition(v1.QueueHeld)
	stalled, isStalled := v.Status.Condition(v1.Stalled)
	switch phase := v.Status.Phase; {
	case v.State() != v1.Running:
		return "The session is " + strings.ToLower(string(v.State())), "run it again", "sessions resume " + name
	case !daemon:
		return "The daemon is not running", "start it", "run"
	case phase == v1.PhaseNeedsInput:
		return "The agent waits for a person, and no delivery answers for one: " + reason, "answer it", "sessions attach " + name
	case phase == v1.PhaseCrashLoopBackOff:
		return "The agent keeps crashing: " + reason, "its last screen", "sessions logs " + name
	case isStalled:
		return "Nothing moves until a person acts: " + console.Line(cmp.Or(stalled.Message, reason)), "", ""
	case isHeld:
		return "The queue is held: " + console.Line(cmp.Or(held.Message, reason)), "", ""
	case first.InFlight():
		return "It has been sent, and the agent has not confirmed it yet", "", ""
	case phase == v1.PhaseBusy:
		return "The agent is in a turn, which is never interrupted; it gets one prompt each time it is idle", "watch it", "sessions attach -r " + name
	case first.Problem != "":
		return "The last attempt failed and will be repeated: " + console.Line(first.Problem), "try now", "queue retry " + name
	case first.NotBefore.After(time.Now()):
		return "It waits a moment for related events, to make one turn of them", "", ""
	case phase == v1.PhaseStarting, phase == v1.PhaseSleeping:
		return "The agent is starting", "", ""
	case phase == v1.PhaseIdle:
		return "The agent is idle, so it is being delivered now", "", ""
	}
	return "The agent is not running yet: " + reason, "", ""
}

func latest(events []v1.Event, types ...v1.EventType) (v1.Event, bool) {
	for _, e := range slices.Backward(events) {
		if slices.Contains(types, e.Type) {
			return e, true
		}
	}
	return v1.Event{}, false
}

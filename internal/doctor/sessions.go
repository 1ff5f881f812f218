package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "the-loop/api/v1"
	"the-loop/internal/console"
)

// mostStuck keeps a fault that all sessions share from burying the rest of the report.
const mostStuck = 20

func checkSessions(_ context.Context, p Patient) []Finding {
	if p.Store == nil {
		return nil
	}
	items := p.Store.List()
	var stuck []Finding
	for _, item := range items {
		if finding, found := trouble(item); found {
			stuck = append(stuck, finding)
		}
	}
	slices.SortStableFunc(stuck, func(a, b Finding) int { return cmp.Compare(a.Level, b.Level) }) // Failures first.
	if more := len(stuck) - mostStuck; more > 0 {
		stuck = append(stuck[:mostStuck], Finding{stuck[mostStuck].Level, "session", fmt.Sprintf("and %d more", more), "the-loop sessions list"})
	}
	return append([]Finding{ok("sessions", "%s", census(items))}, stuck...)
}

func census(items []v1.Item) string {
	if len(items) == 0 {
		return "none"
	}
	phases, queued := map[v1.Phase]int{}, 0
	for _, item := range items {
		phases[item.Status.Phase]++
		queued += item.Status.QueueDepth
	}
	var parts []string
	for _, phase := range v1.Phases() {
		if phases[phase] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", phases[phase], phase))
		}
	}
	return strings.Join(parts, ", ") + "; " + console.Count(queued, "prompt") + " queued"
}

// trouble returns the most pressing thing about a session that needs a person.
func trouble(item v1.Item) (Finding, bool) {
	name, status := string(item.Metadata.Name), item.Status
	found := func(level Level, what, why, command string) (Finding, bool) {
		return Finding{level, "session", name + " " + what + ": " + why, "the-loop " + command + " " + name}, true
	}
	stalled, isStalled := status.Condition(v1.Stalled)
	invalid, isInvalid := status.Condition(v1.SpecInvalid)
	held, isHeld := status.Condition(v1.QueueHeld)
	switch {
	case status.Phase == v1.PhaseNeedsInput:
		return found(Fail, "waits for a person", status.Reason, "sessions attach")
	case status.Phase == v1.PhaseCrashLoopBackOff:
		return found(Fail, "keeps crashing", status.Reason, "sessions logs")
	case isStalled:
		return found(Fail, "is stalled", cmp.Or(stalled.Message, status.Reason), "sessions describe")
	case isInvalid:
		return found(Fail, "has a bad spec", invalid.Message, "sessions edit")
	case status.Phase == v1.PhaseUnknown:
		return found(Fail, "is in an unknown state", status.Reason, "sessions describe")
	case status.Phase == v1.PhaseClosed:
	case status.Parked > 0:
		return found(Warn, "has undelivered work", console.Count(status.Parked, "parked prompt"), "queue list")
	case isHeld && status.Phase != v1.PhaseSuspended:
		return found(Warn, "holds its queue", cmp.Or(held.Message, status.Reason), "sessions describe")
	}
	return Finding{}, false
}

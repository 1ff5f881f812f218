package session

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/store"
	"the-loop/internal/tmux"
)

const (
	// receiptPatience is how long an idle agent may show no sign of a prompt before it is sent again.
	receiptPatience = 5 * time.Second
	// personPresent is how long after their last key an attached person keeps an agent awake.
	personPresent = 10 * time.Minute
	// restBeforeYield lets whoever woke an agent reach it before it can lose its place.
	restBeforeYield = time.Second
	// longestHold is the longest that a prompt is ever told to wait.
	longestHold = 15 * time.Minute
	// clockSlack is how far ahead a stored time may be before the clock is taken to have been set back.
	clockSlack = time.Minute
	// settling is how long after an agent's last report its harness may change its verdict, with nothing printed.
	settling = 3 * time.Second
	// soonest and latest bound the wait between looks at an agent that is about to change.
	soonest, latest = 2 * time.Millisecond, 250 * time.Millisecond
)

// planLive is for an agent whose process runs.
func planLive(o *observation) step {
	current := o.Report.Conversation
	switch {
	case o.Life.Discard:
		return stop{endedDeleted}
	case o.Life.Sweep:
		return stop{endedSwept}
	case !o.Exists():
		return specRemoved(o)
	case o.State() != v1.Running && !finishing(o):
		return stop{v1.Reason(o.State())}
	case !o.Spec.Usable:
		return specUnusable(o)
	case o.Life.Restart && !o.Passive:
		return stop{v1.ReasonRequested}
	case o.Deserted:
		return planDeserted(o)
	case o.ReportErr != nil:
		return onFresh(o, unknown("AgentUnknown", "the agent cannot be observed: "+o.ReportErr.Error()))
	case o.Report.Fatal != "":
		return stop{endedFailed}
	case o.Inner.PID != 0 && o.Inner != o.Agent.Inner:
		return recordInner{}
	case o.Agent.Stopping != "" || current.ID != "" && current != o.Agent.Conversation:
		agent := o.Agent
		if agent.Stopping = ""; current.ID != "" {
			agent.Conversation = current
		}
		return remember{agent}
	case o.UsedUntil != o.Agent.UsageCursor:
		return meter{}
	case o.Life.Wake:
		return acknowledge{Wake: true}
	case o.Pane.Clients == 0 && (o.Pane.Width != tmux.Width || o.Pane.Height != tmux.Height) && o.Pane.Owner == o.Name:
		return restoreSize{}
	}
	if stuckInOutage(o) {
		return onFresh(o, stop{endedOutage})
	}
	if entry, ok := o.inFlight(); ok {
		return planReceipt(o, entry)
	}
	if o.Report.Activity != harness.Idle || o.Passive {
		return working(o)
	}
	return planIdle(o)
}

// stuckInOutage reports whether an outage has opened a dialog that nobody is there to answer, and
// behind which there can be no draft and no job. We press no key in it, so the agent must start again.
func stuckInOutage(o *observation) bool {
	outage := o.Report.Outage
	return o.Report.Activity == harness.NeedsInput && outage != nil && !outage.NoDraftAt.IsZero() &&
		!o.usedSince(outage.NoDraftAt) && undisturbed(o) && o.Report.Resumable && !o.Passive
}

// usedSince reports whether a person is at the agent's pane, or has been since a time.
func (o *observation) usedSince(t time.Time) bool {
	return o.Pane.Input.After(t) || o.Pane.Clients > 0 && o.Now.Sub(o.Pane.Input) < personPresent
}

// finishing reports whether a turn may go on although the session is closed or suspended.
func finishing(o *observation) bool {
	_, sent := o.inFlight()
	inTurn := sent || o.ReportErr != nil || o.Report.Activity == harness.Busy || o.Report.Activity == harness.NeedsInput
	return inTurn && o.Life.Graceful && o.Now.Before(graceEnd(o))
}

func graceEnd(o *observation) time.Time { return o.last(o.Life.Changed).Add(o.Limits.CloseGrace.Std()) }

func planReceipt(o *observation, entry store.Entry) step {
	switch o.Receipt {
	case harness.Received, harness.Missed, harness.Doubtful:
		return settle{Receipt: o.Receipt, Why: "it did not reach the agent"}
	case harness.Awaited:
		if o.Report.Activity == harness.Idle && o.Report.Blocked == "" && o.Now.Sub(o.last(idleSince(o), entry.Attempt.At)) > receiptPatience {
			return settle{Receipt: harness.Doubtful, Why: "the agent stayed idle and showed no sign of it"}
		}
	case harness.Kept:
	}
	w := working(o)
	if w.Phase == v1.PhaseIdle {
		w.Message = cmp.Or(o.Report.Blocked, "a prompt was sent, and its receipt is awaited")
	}
	return w
}

// working is the wait for an agent that can take no prompt now.
func working(o *observation) wait {
	w := wait{Phase: v1.Phase(o.Report.Activity), Reason: v1.Reason(o.Report.Activity), Message: o.Report.Detail, After: soon(o)}
	if w.Phase == v1.PhaseNeedsInput {
		w.Message, w.Held = cmp.Or(w.Message, "the agent waits for a person"), len(o.Queue) > 0
	}
	switch {
	case o.State() != v1.Running:
		w.Message = fmt.Sprintf("%s; the running turn may finish until %s", atRest(o).Message, clock(graceEnd(o)))
	case w.Phase == v1.PhaseBusy && len(o.Queue) > 0 && !o.Queue[0].InFlight():
		w.Message = "a turn is running, and the queue waits for its end"
	case w.After == latest && len(o.Queue) == 0 && w.Phase != v1.PhaseStarting:
		w.After = 0 // Only the status waits on this, and a hook or the next listing will do for that.
		if o.Now.Sub(o.last(o.Report.Changed)) < settling {
			w.After = time.Second
		}
	}
	return w
}

// soon looks often just after something happened, and less and less as nothing does.
func soon(o *observation) time.Duration {
	since := o.last(o.Agent.StartedAt, o.Report.Changed, lastTurn(o))
	if entry, ok := o.inFlight(); ok {
		since = o.last(since, entry.Attempt.At)
	}
	return min(max(o.Now.Sub(since)/4, soonest), latest)
}

func planIdle(o *observation) step {
	outage, outdated := o.Report.Outage, o.Fingerprint != o.Agent.Fingerprint
	if outage != nil && !outage.At.Equal(o.Agent.Outage) {
		return holdForOutage{doubling(o.Limits.OutageRetry.Std(), o.Agent.Outages, longestHold)}
	}
	if outdated && undisturbed(o) {
		if o.Draft == nil {
			return checkDraft{}
		}
		if !*o.Draft {
			return stop{v1.ReasonSpecChanged}
		}
	}
	hold, held := longHold(o)
	if held {
		return planSleep(o, hold)
	}
	if len(o.Queue) > 0 {
		return planDelivery(o, o.Queue[0])
	}
	idle := wait{Phase: v1.PhaseIdle, Reason: "Idle"}
	if outdated {
		idle.Message, idle.After = "a changed spec waits for a draft or a background job", time.Second
	}
	return planSleep(o, idle)
}

func planDelivery(o *observation, first store.Entry) step {
	held := wait{Phase: v1.PhaseIdle, Held: true, After: first.NotBefore.Sub(o.Now)}
	switch early := held.After > 0 && held.After <= longestHold+clockSlack; {
	case early && first.Group == outageGroup && o.Report.Outage == nil:
		return liftHold{}
	case early && first.Group == outageGroup:
		held.Reason, held.Message = "ModelUnavailable", fmt.Sprintf("%s; the queue is held until %s", first.Problem, clock(first.NotBefore))
	case early && first.Failures > 0:
		held.Reason, held.Message = "DeliveryFailed", fmt.Sprintf("prompt %s is tried again at %s: %s", first.ID, clock(first.NotBefore), first.Problem)
	case early:
		held.Reason, held.Message, held.Held = "Gathering", "related events are being gathered into one turn", false
	case o.Report.Blocked != "":
		held.Reason, held.Message, held.After = "InputBlocked", o.Report.Blocked, latest
	default:
		return deliver{}
	}
	return held
}

// longHold returns the wait of a queue that a limit holds. Such a queue keeps no agent awake.
func longHold(o *observation) (wait, bool) {
	if len(o.Queue) == 0 || o.Queue[0].InFlight() {
		return wait{}, false
	}
	hold := wait{Phase: v1.PhaseIdle, Held: true}
	if budget, used := cmp.Or(o.Spec.Spec.TokenBudget, o.Limits.TokenBudget), o.Agent.Usage.Total(); budget > 0 && used >= budget {
		hold.Reason, hold.Stalled = "TokenBudgetSpent", true
		hold.Message = fmt.Sprintf("the queue is held: %d tokens are used of a budget of %d; raise spec.tokenBudget to go on", used, budget)
		return hold, true
	}
	if limit := o.Limits.TurnsPerHour; limit > 0 && len(o.Turns) >= limit {
		until := o.last(o.Turns[len(o.Turns)-limit]).Add(time.Hour)
		hold.Reason, hold.After = "TurnLimit", until.Sub(o.Now)
		hold.Message = fmt.Sprintf("the queue is held until %s: %d turns in an hour is limits.turnsPerHour", clock(until), limit)
		return hold, hold.After > 0
	}
	return wait{}, false
}

// undisturbed reports whether ending an idle agent would cut nothing short, a draft aside.
func undisturbed(o *observation) bool { return !o.Report.Background && o.Report.Blocked == "" }

// planSleep puts an idle agent to sleep if it is due, and otherwise returns the wait given.
func planSleep(o *observation, w wait) step {
	timeout := o.Spec.Spec.IdleTimeout.Std()
	if timeout == 0 || !o.Report.Resumable {
		return w
	}
	since := idleSince(o)
	earliest := since.Add(min(restBeforeYield, timeout))
	if o.Pane.Clients > 0 {
		earliest = newest(earliest, o.Pane.Input.Add(personPresent))
	}
	due, why := newest(since.Add(timeout), earliest), endedIdle
	if o.Yield && o.Now.Before(due) {
		due, why = earliest, endedYielded
	}
	switch {
	case !undisturbed(o) || o.Draft != nil && *o.Draft:
		w.After = sooner(w.After, 5*time.Second)
	case o.Now.Before(earliest):
		w.After = sooner(w.After, earliest.Sub(o.Now))
	case o.Now.Before(due):
		w.After, w.Sleepable = sooner(w.After, due.Sub(o.Now)), since
	case o.Draft == nil:
		return onFresh(o, checkDraft{})
	default:
		return stop{why}
	}
	return w
}

// idleSince is when an agent that is idle now was last known to be otherwise.
func idleSince(o *observation) time.Time {
	if o.Was.Phase != v1.PhaseIdle {
		return o.Now
	}
	return o.last(o.Was.PhaseSince, o.Agent.StartedAt, o.Report.Changed, lastTurn(o))
}

func lastTurn(o *observation) time.Time {
	if len(o.Turns) == 0 {
		return time.Time{}
	}
	return o.Turns[len(o.Turns)-1]
}

// last returns the newest of some past times. One that seems yet to come is from before the clock was
// set back, and counts as long ago: otherwise whatever waits on it would wait for the whole difference.
func (o *observation) last(times ...time.Time) (last time.Time) {
	for _, t := range times {
		if t.After(last) && t.Sub(o.Now) <= clockSlack {
			last = t
		}
	}
	return last
}

func newest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// sooner is the shorter of two waits, where zero means none.
func sooner(a, b time.Duration) time.Duration { return min(cmp.Or(a, b), b) }

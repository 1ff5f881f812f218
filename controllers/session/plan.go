package session

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
	"the-loop/internal/tmux"
)

// plan returns the next step toward the spec. It touches nothing.
func plan(o *observation) step {
	launched := o.Agent.Launch != ""
	switch {
	case o.State() == v1.Closed && (o.Life.Latch != v1.Closed || slices.ContainsFunc(o.Queue, o.parkable)):
		return latch{}
	case o.Life.Sweep && o.Exists():
		return acknowledge{Sweep: true}
	case launched && o.HostErr != nil:
		return tmuxUnknown(o)
	case o.alive() && (o.Pane.Launch != o.Agent.Launch || o.Process != o.Agent.Process):
		return onFresh(o, adopt{})
	case len(o.Panes.Agents) > 1:
		extra := slices.IndexFunc(o.Panes.Agents, func(pane tmux.Pane) bool { return pane.ID != o.Pane.ID })
		return onFresh(o, remove{Pane: o.Panes.Agents[extra]})
	case o.alive():
		return planLive(o)
	case launched && o.Pane != nil && o.Pane.Exit < 0 && !o.Reaped:
		return onFresh(o, reap{})
	case launched:
		return onFresh(o, bury{})
	default:
		return planAbsent(o)
	}
}

// parkable reports whether a closed session is done waiting for an entry.
func (o *observation) parkable(entry store.Entry) bool {
	return !entry.InFlight() || o.Agent.Launch == ""
}

// onFresh allows a step that a stale listing could make harmful only on a fresh one.
func onFresh(o *observation, next step) step {
	if !o.Fresh {
		return relist{}
	}
	return next
}

// planAbsent is for a session with no agent. It may still have a dead pane, or people's windows.
func planAbsent(o *observation) step {
	switch {
	case o.Life.Discard || o.Life.Sweep:
		if o.HostErr != nil {
			return tmuxUnknown(o)
		}
		return planTidy(o, true, acknowledge{Sweep: true, Discard: o.Life.Discard})
	case !o.Exists():
		return specRemoved(o)
	case o.State() == v1.Closed:
		return planTidy(o, true, atRest(o))
	case o.State() == v1.Suspended:
		return planTidy(o, false, atRest(o))
	case !o.Spec.Usable:
		return specUnusable(o)
	case o.Agent.Ended == endedFailed && !o.askedAgain():
		return planTidy(o, false, stalled(v1.PhasePending, endedFailed, o.Agent.Failure+"; its queue is kept, and `the-loop sessions restart "+string(o.Name)+"` tries again"))
	case !wantsAgent(o):
		return planTidy(o, false, asleep(o))
	default:
		return planStart(o)
	}
}

// planTidy removes the dead pane, and with whole the tmux session too, before it goes on to next.
func planTidy(o *observation, whole bool, next step) step {
	switch {
	case o.Pane != nil:
		return onFresh(o, remove{Pane: *o.Pane, Whole: whole && o.Pane.Owner == o.Name})
	case whole && o.Panes.Guest != nil:
		return onFresh(o, remove{Pane: *o.Panes.Guest, Whole: true})
	}
	return next
}

// askedAgain reports whether a person has done something that merits a new try at once.
func (o *observation) askedAgain() bool {
	return o.Life.Restart || o.Fingerprint != o.Agent.Fingerprint
}

func wantsAgent(o *observation) bool {
	_, held := longHold(o)
	switch ended := o.Agent.Ended; {
	case o.Life.Wake || o.Life.Restart || len(o.Queue) > 0 && !held:
		return true
	case ended == endedIdle || ended == endedYielded || ended == endedQuit:
		return false
	default:
		return o.Spec.Spec.Start != v1.OnDemand || o.Agent.CutTurn || ended == endedOutage || slices.Contains(v1.RestartReasons(), ended)
	}
}

func planStart(o *observation) step {
	switch until := retryAt(o); {
	case o.Obstacle != nil:
		return *o.Obstacle
	case o.Passive:
		return wait{Phase: v1.PhasePending, Reason: "DaemonDown", Message: "it starts when the daemon does"}
	case o.Site == nil:
		return prepare{}
	case o.Now.Before(until) && !o.askedAgain():
		return backingOff(o, until)
	case o.HostErr != nil:
		return tmuxUnknown(o)
	case !o.Admitted:
		return admit{}
	case o.Pane != nil && !o.Pane.Dead:
		return onFresh(o, remove{Pane: *o.Pane}) // Its process has ended, but tmux will not reuse it.
	default:
		return onFresh(o, spawn{})
	}
}

// retryAt is when an agent that died may start again: at once the first time, then later and later.
func retryAt(o *observation) time.Time {
	if o.Agent.Crashes < 2 || o.Agent.LastExit == nil {
		return time.Time{}
	}
	return o.last(o.Agent.LastExit.At).Add(doubling(500*time.Millisecond, o.Agent.Crashes-2, 5*time.Minute))
}

func doubling(first time.Duration, times int, longest time.Duration) time.Duration {
	for ; times > 0 && first < longest; times-- {
		first *= 2
	}
	return min(first, longest)
}

func backingOff(o *observation, until time.Time) wait {
	exit := o.Agent.LastExit
	message := fmt.Sprintf("the agent %s, %d times in a row; next start at %s", describeExit(exit.Code), o.Agent.Crashes, clock(until))
	if exit.Screen != "" {
		message += "; its last lines:\n" + exit.Screen
	}
	w := stalled(v1.PhaseCrashLoopBackOff, "CrashLoopBackOff", message)
	w.After = until.Sub(o.Now)
	return w
}

func describeExit(code int) string {
	switch {
	case code < 0:
		return "lost its tmux pane"
	case code > 128 && code <= 128+64:
		return fmt.Sprintf("was ended by signal %d (exit code %d)", code-128, code)
	}
	return fmt.Sprintf("ended with exit code %d", code)
}

func clock(t time.Time) string { return t.Local().Format("15:04:05 MST") }

func atRest(o *observation) wait {
	w := wait{Phase: v1.Phase(o.State()), Reason: v1.Reason(o.State()), Message: "spec.state is " + string(o.State())}
	if o.Life.To == o.State() {
		w.Message = cmp.Or(o.Life.Why, w.Message)
	}
	w.Held = len(o.Queue) > 0
	return w
}

var sleepMessages = map[v1.Reason]string{
	endedIdle:    "it was idle for its idleTimeout",
	endedYielded: "it was idle, and another session needed its place",
	endedQuit:    "the agent was quit",
}

func asleep(o *observation) wait {
	if hold, held := longHold(o); held {
		hold.Phase = v1.PhaseSleeping
		return hold
	}
	why, slept := sleepMessages[o.Agent.Ended]
	if !slept {
		return wait{Phase: v1.PhaseSleeping, Reason: "OnDemand", Message: "it starts on demand; a prompt or an attach wakes it"}
	}
	return wait{Phase: v1.PhaseSleeping, Reason: o.Agent.Ended, Message: why + "; a prompt or an attach wakes it"}
}

func unknown(reason v1.Reason, message string) wait {
	return wait{Phase: v1.PhaseUnknown, Reason: reason, Message: message, After: time.Second}
}

func tmuxUnknown(o *observation) wait {
	w := unknown("TmuxUnknown", fmt.Sprintf("%v; nothing is changed until it answers", o.HostErr))
	w.InLine = true
	return w
}

func specRemoved(o *observation) wait {
	return wait{Phase: v1.PhaseUnknown, Reason: "SpecRemoved", Message: cmp.Or(o.Spec.Problem, "its spec file is gone")}
}

func specUnusable(o *observation) wait {
	return stalled(v1.PhaseUnknown, "SpecInvalid", o.Spec.Problem)
}

func stalled(phase v1.Phase, reason v1.Reason, message string) wait {
	return wait{Phase: phase, Reason: reason, Message: message, Stalled: true}
}

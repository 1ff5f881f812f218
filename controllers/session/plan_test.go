package session

import (
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/harness"
	"the-loop/internal/proc"
	"the-loop/internal/store"
	"the-loop/internal/tmux"
)

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func ago(d time.Duration) time.Time { return now.Add(-d) }

// given is one fact that sets a case apart from an agent that has been idle for an hour.
type given func(*observation)

func idleAgent(facts []given) *observation {
	o := &observation{Now: now, Limits: config.Default().Limits, Was: v1.SessionStatus{Phase: v1.PhaseIdle, PhaseSince: ago(time.Hour)}}
	o.Name, o.Spec = "a", store.Spec{Exists: true, Usable: true}
	o.Fresh, o.Process, o.Report = true, proc.ID{PID: 7}, harness.Report{Activity: harness.Idle, Resumable: true}
	o.Agent = store.Agent{Launch: "1", Process: o.Process, StartedAt: ago(2 * time.Hour)}
	o.Panes.Agents = []tmux.Pane{{ID: "%1", Agent: "a", Owner: "a", Launch: "1", Exit: -1, Width: tmux.Width, Height: tmux.Height}}
	o.Pane = &o.Panes.Agents[0]
	for _, fact := range facts {
		fact(o)
	}
	return o
}

func paneLost(o *observation)  { o.sighting = sighting{Fresh: true} }
func absent(o *observation)    { paneLost(o); o.Agent.Launch = "" }
func died(o *observation)      { o.Process, o.Pane.Dead, o.Pane.Exit = proc.ID{}, true, 1 }
func tmuxHangs(o *observation) { o.sighting = sighting{HostErr: errors.New("no answer")} }
func stale(o *observation)     { o.Fresh = false }
func prepared(o *observation)  { o.Site = &site{} }
func admitted(o *observation)  { o.Site, o.Admitted = &site{}, true }
func busy(o *observation)      { o.Report.Activity = harness.Busy }
func dialog(o *observation)    { o.Report.Activity = harness.NeedsInput }
func blocked(o *observation)   { o.Report.Blocked = "a draft" }
func job(o *observation)       { o.Report.Background = true }
func draft(o *observation)     { o.Draft = new(true) }
func noDraft(o *observation)   { o.Draft = new(false) }
func edited(o *observation)    { o.Fingerprint = "new" }
func onDemand(o *observation)  { o.Spec.Spec.Start = v1.OnDemand }
func waiting(o *observation)   { o.Queue = append(o.Queue, store.Entry{ID: "p"}) }
func overspent(o *observation) { o.Spec.Spec.TokenBudget, o.Agent.Usage = 10, v1.Usage{{Output: 10}} }
func closed(o *observation)    { o.Life.Latch = v1.Closed }
func yield(o *observation)     { o.Yield = true }

func ended(why v1.Reason) given { return func(o *observation) { absent(o); o.Agent.Ended = why } }

func timeout(d time.Duration) given {
	return func(o *observation) { o.Spec.Spec.IdleTimeout = v1.Duration(d) }
}

func typed(at time.Time) given { return func(o *observation) { o.Pane.Clients, o.Pane.Input = 1, at } }

func graceful(at time.Time) given {
	return func(o *observation) { o.Life.Graceful, o.Life.Changed = true, at }
}

func crashes(n int, last time.Time) given {
	return func(o *observation) {
		ended(v1.ReasonCrashed)(o)
		o.Agent.Crashes, o.Agent.LastExit = n, &v1.Exit{At: last, Code: 1}
	}
}

func sent(at time.Time, receipt harness.Receipt) given {
	return func(o *observation) {
		o.Queue, o.Receipt = []store.Entry{{ID: "p", Launch: "1", Attempt: harness.Attempt{At: at}}}, receipt
	}
}

func heldUntil(group string, until time.Time) given {
	return func(o *observation) { o.Queue = []store.Entry{{ID: "p", Group: group, NotBefore: until, Failures: 2}} }
}

func lastOfLimit(at time.Time) given {
	return func(o *observation) { o.Limits.TurnsPerHour, o.Turns = 1, []time.Time{at} }
}

func outage(o *observation)      { o.Report.Outage = &harness.Outage{At: ago(time.Second)} }
func outageNoted(o *observation) { outage(o); o.Agent.Outage = o.Report.Outage.At }

// brieflyPut leaves out of a step what is only prose.
func brieflyPut(s step) string {
	switch s := s.(type) {
	case wait:
		return fmt.Sprint(s.Phase, "/", s.Reason)
	case stop:
		return "stop " + string(s.Why)
	case settle:
		return "settle " + string(s.Receipt)
	case remove:
		return fmt.Sprint("remove ", s.Pane.ID, map[bool]string{true: " whole"}[s.Whole])
	}
	return reflect.TypeOf(s).Name()
}

type planCase struct {
	facts []given
	want  string
}

func then(want string, facts ...given) planCase { return planCase{facts, want} }

func checkPlans(t *testing.T, cases map[string]planCase) {
	t.Helper()
	for name, c := range cases {
		if got := brieflyPut(plan(idleAgent(c.facts))); got != c.want {
			t.Errorf("%s: the plan is %s, want %s", name, got, c.want)
		}
	}
}

func TestUnknownNeverKillsOrStarts(t *testing.T) {
	checkPlans(t, map[string]planCase{
		"tmux hangs":                 then("Unknown/TmuxUnknown", tmuxHangs),
		"tmux hangs at a close":      then("Unknown/TmuxUnknown", tmuxHangs, closed),
		"tmux hangs before a start":  then("Unknown/TmuxUnknown", absent, tmuxHangs, admitted),
		"an old listing has no pane": then("relist", paneLost, stale),
		"an old listing, to start":   then("relist", absent, admitted, stale),
		"the spec is gone":           then("Unknown/SpecRemoved", func(o *observation) { o.Spec = store.Spec{} }),
		"the spec was never good":    then("Unknown/SpecInvalid", func(o *observation) { o.Spec.Usable = false }),
		"the agent cannot be read":   then("Unknown/AgentUnknown", edited, func(o *observation) { o.ReportErr = errors.New("no") }),
		"a swept spec came back":     then("acknowledge", func(o *observation) { o.Life.Sweep = true }),
		"a pane that is not on file": then("adopt", func(o *observation) { o.Agent = store.Agent{} }),
	})
}

func TestAWrapperThatOutlivesItsAgentIsEndedUnlessAPersonUsesIt(t *testing.T) {
	deserted := func(at time.Time) given {
		return func(o *observation) { o.Deserted, o.Agent.Deserted, o.Report = true, at, harness.Report{} }
	}
	detached := func(o *observation) { o.Pane.Clients = 0 }
	long := deserted(ago(time.Hour))
	checkPlans(t, map[string]planCase{
		"the agent is found":      then("recordInner", waiting, func(o *observation) { o.Inner.PID = 8 }),
		"its end is news":         then("remember", deserted(time.Time{}), waiting),
		"the wrapper may tidy up": then("Unknown/WrapperRemains", deserted(now), waiting),
		"it stays":                then("bury", long),
		"on an old listing":       then("relist", long, stale),
		"a person is there":       then("NeedsInput/WrapperInUse", deserted(ago(time.Minute)), typed(ago(2*time.Minute))),
		"one typed and left":      then("NeedsInput/WrapperInUse", long, typed(ago(time.Hour/2)), detached),
		"one left before the end": then("bury", deserted(ago(time.Minute)), typed(ago(2*time.Minute)), detached),
		"a forgotten client":      then("bury", long, typed(ago(2*time.Hour))),
		"a close":                 then("stop Closed", long, typed(now), closed),
	})
}

func TestAnOutagesDialogIsLeftByANewProcessUnlessThatCouldCostSomething(t *testing.T) {
	quota := func(o *observation) { dialog(o); outage(o); o.Report.Outage.NoDraftAt = ago(time.Hour) }
	checkPlans(t, map[string]planCase{
		"nobody is there":       then("stop ModelUnavailable", quota, sent(ago(time.Minute), harness.Awaited)),
		"on an old listing":     then("relist", quota, stale),
		"a person is there":     then("NeedsInput/NeedsInput", quota, typed(now)),
		"there may be a draft":  then("NeedsInput/NeedsInput", quota, typed(ago(time.Hour/2))),
		"there may be a job":    then("NeedsInput/NeedsInput", quota, job),
		"another dialog":        then("NeedsInput/NeedsInput", dialog, outage),
		"on demand, it goes on": then("prepare", ended(endedOutage), onDemand),
	})
}

func TestADeadAgentComesBackAtOnceAndThenBacksOff(t *testing.T) {
	checkPlans(t, map[string]planCase{
		"it died":               then("bury", died),
		"no exit code yet":      then("reap", died, func(o *observation) { o.Pane.Exit = -1 }),
		"its pane is lost":      then("bury", paneLost),
		"the first crash":       then("admit", crashes(1, now), prepared),
		"the second":            then("CrashLoopBackOff/CrashLoopBackOff", crashes(2, now), prepared),
		"the wait is over":      then("spawn", crashes(99, ago(5*time.Minute)), admitted),
		"the spec was mended":   then("admit", crashes(9, now), prepared, edited),
		"on demand, it crashed": then("prepare", crashes(1, now), onDemand),
		"it was quit":           then("Sleeping/Quit", ended(endedQuit)),
		"quit, then a prompt":   then("prepare", ended(endedQuit), waiting),
		"not yet in demand":     then("Sleeping/OnDemand", absent, onDemand),
		"it can never work":     then("Pending/HarnessFailed", ended(endedFailed), waiting),
		"the daemon is down":    then("Pending/DaemonDown", absent, func(o *observation) { o.Passive = true }),
	})
}

func TestAStartThatFailsSlowlyBacksOffToo(t *testing.T) {
	for phase, want := range map[v1.Phase]int{v1.PhaseStarting: 2, v1.PhaseIdle: 1} {
		agent := store.Agent{StartedAt: ago(time.Minute), Crashes: 1}
		if got := afterEnd(agent, phase, v1.Exit{At: now, Code: 1}, harness.Remains{}, true).Crashes; got != want {
			t.Errorf("after a death while %s: %d in a row, want %d", phase, got, want)
		}
	}
}

func TestAPromptGoesOnlyToAnAgentThatIsReadyForIt(t *testing.T) {
	checkPlans(t, map[string]planCase{
		"idle":                     then("deliver", waiting),
		"in a turn":                then("Busy/Busy", waiting, busy),
		"a dialog":                 then("NeedsInput/NeedsInput", waiting, dialog),
		"a draft in the way":       then("Idle/InputBlocked", waiting, blocked),
		"just sent":                then("Idle/Idle", sent(ago(time.Second), harness.Awaited), waiting),
		"no sign of it":            then("settle Doubtful", sent(ago(time.Minute), harness.Awaited)),
		"no sign, but in a turn":   then("Busy/Busy", sent(ago(time.Minute), harness.Awaited), busy),
		"received":                 then("settle Received", sent(now, harness.Received), busy),
		"a failure's wait":         then("Idle/DeliveryFailed", heldUntil("", now.Add(time.Second))),
		"a new outage":             then("holdForOutage", waiting, outage),
		"an outage's wait":         then("Idle/ModelUnavailable", outageNoted, heldUntil(outageGroup, now.Add(15*time.Minute))),
		"a person's turn worked":   then("liftHold", heldUntil(outageGroup, now.Add(time.Minute))),
		"the turn limit":           then("Idle/TurnLimit", waiting, lastOfLimit(ago(time.Minute))),
		"an hour on":               then("deliver", waiting, lastOfLimit(ago(time.Hour))),
		"the token budget":         then("Idle/TokenBudgetSpent", waiting, overspent),
		"a held queue wakes none":  then("Sleeping/TokenBudgetSpent", ended(endedIdle), waiting, overspent),
		"a window is left small":   then("restoreSize", waiting, func(o *observation) { o.Pane.Width = 40 }),
		"a viewer keeps it small":  then("deliver", waiting, typed(now), func(o *observation) { o.Pane.Width = 40 }),
		"a new spec comes first":   then("stop SpecChanged", waiting, edited, noDraft),
		"unless a draft delays it": then("deliver", waiting, edited, draft),
	})
}

func TestAPersonIsNeverRunOverByASleepOrARestart(t *testing.T) {
	due, later := timeout(time.Minute), timeout(24*time.Hour)
	for name, cause := range map[string]planCase{
		"its timeout":  then("stop IdleTimeout", due),
		"its place":    then("stop PlaceNeeded", later, yield),
		"changed spec": then("stop SpecChanged", edited),
	} {
		with := func(want string, facts ...given) planCase { return then(want, append(facts, cause.facts...)...) }
		checkPlans(t, map[string]planCase{
			name + ", not asked yet":    with("checkDraft"),
			name + ", nobody is there":  with(cause.want, noDraft),
			name + ", a draft":          with("Idle/Idle", draft),
			name + ", a blocked input":  with("Idle/Idle", noDraft, blocked),
			name + ", a background job": with("Idle/Idle", noDraft, job),
			name + ", a dialog":         with("NeedsInput/NeedsInput", noDraft, dialog),
			name + ", a turn":           with("Busy/Busy", noDraft, busy),
		})
	}
	checkPlans(t, map[string]planCase{
		"a person typed just now":  then("Idle/Idle", due, yield, noDraft, typed(ago(time.Minute))),
		"a client was left behind": then("stop IdleTimeout", due, noDraft, typed(ago(time.Hour))),
		"it cannot resume":         then("Idle/Idle", due, noDraft, func(o *observation) { o.Report.Resumable = false }),
		"it has no timeout":        then("Idle/Idle", yield, noDraft),
	})
}

func TestACloseWaitsOnlyForATurnAndOnlyForItsGrace(t *testing.T) {
	checkPlans(t, map[string]planCase{
		"closed in the file":      then("latch", func(o *observation) { o.Spec.Spec.State = v1.Closed }),
		"the queue is parked":     then("latch", closed, waiting),
		"by a command, in a turn": then("stop Closed", closed, busy),
		"from GitHub, idle":       then("stop Closed", closed, graceful(now)),
		"from GitHub, in a turn":  then("Busy/Busy", closed, graceful(now), busy),
		"the grace has run out":   then("stop Closed", closed, graceful(ago(time.Hour)), busy),
		"its dead pane":           then("remove %1 whole", closed, died, func(o *observation) { o.Agent.Launch = "" }),
		"nothing is left":         then("Closed/Closed", closed, absent),
	})
}

func TestAClockThatWasSetBackHoldsNothingUp(t *testing.T) {
	ahead := now.Add(24 * time.Hour)
	checkPlans(t, map[string]planCase{
		"a backoff":       then("spawn", crashes(3, ahead), admitted),
		"a held prompt":   then("deliver", heldUntil("", ahead)),
		"the turn limit":  then("deliver", waiting, lastOfLimit(ahead)),
		"a receipt":       then("settle Doubtful", sent(ahead, harness.Awaited)),
		"a close's grace": then("stop Closed", closed, graceful(ahead), busy),
		"making room":     then("stop PlaceNeeded", timeout(24*time.Hour), yield, noDraft, func(o *observation) { o.Agent.StartedAt = ahead }),
	})
	if w := working(idleAgent([]given{busy, waiting, func(o *observation) { o.Agent.StartedAt = ahead }})); w.After != latest {
		t.Errorf("a busy agent is looked at every %s", w.After)
	}
}

func TestACrashWithABlankScreenKeepsTheLastWordsOfTheSameCrashBefore(t *testing.T) {
	agent := store.Agent{Crashes: 1, StartedAt: now, LastExit: &v1.Exit{Code: 1, Screen: "no key"}}
	for code, want := range map[int]string{1: "no key", 2: ""} {
		if got := afterEnd(agent, v1.PhaseStarting, v1.Exit{At: now, Code: code}, harness.Remains{}, true).LastExit.Screen; got != want {
			t.Errorf("exit code %d shows %q, want %q", code, got, want)
		}
	}
}

package session

import (
	"context"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/store"
	"the-loop/internal/tmux"
)

// step is the planner's answer: a wait or an action.
type step interface{ isStep() }

// action is a step that the executor takes.
type action interface {
	step
	take(ctx context.Context, p *pass) error
}

// wait ends a pass. It is also what the status says.
type wait struct {
	Phase   v1.Phase
	Reason  v1.Reason
	Message string
	// After is when to look again, if nothing asks sooner.
	After time.Duration
	// Stalled means that a person must act. Held means that the queue waits for more than a turn's end.
	Stalled, Held bool
	// InLine keeps the session's place, or its turn for one, though no agent runs.
	InLine bool
	// Sleepable is since when the agent has been idle, if it may be put to sleep.
	Sleepable time.Time
}

// The questions. Their answers go into the observation.
type (
	// relist wants a listing of tmux from this very pass.
	relist struct{}
	// reap has tmux collect an exit code.
	reap struct{}
	// prepare finds the workdir and the program, and sets a worktree going.
	prepare struct{}
	// admit asks for a place.
	admit struct{}
	// checkDraft asks whether a person has typed something.
	checkDraft struct{}
)

// Changes to the ledger.
type (
	// latch makes a close from the spec file last, and parks the queue.
	latch struct{}
	// adopt records a live pane of ours as the agent.
	adopt struct{}
	// remember stores something learnt about the agent.
	remember struct{ Agent store.Agent }
	// recordInner stores which process is the agent itself.
	recordInner struct{}
	// meter adds new token use.
	meter struct{}
	// acknowledge clears requests that are met.
	acknowledge struct{ Wake, Sweep, Discard bool }
	// settle ends the attempt in flight.
	settle struct {
		Receipt harness.Receipt
		Why     string
	}
	// holdForOutage puts a delayed note to carry on ahead of the queue.
	holdForOutage struct{ For time.Duration }
	// liftHold lets the first entry go now.
	liftHold struct{}
)

// Changes to the host.
type (
	spawn   struct{}
	deliver struct{}
	// stop ends a live agent on purpose.
	stop struct{ Why v1.Reason }
	// bury deals with an agent that has ended: its leftovers, its screen and the attempt in flight.
	bury struct{}
	// remove takes a pane out of tmux, or with Whole its tmux session.
	remove struct {
		Pane  tmux.Pane
		Whole bool
	}
	restoreSize struct{}
)

func (wait) isStep()          {}
func (relist) isStep()        {}
func (reap) isStep()          {}
func (prepare) isStep()       {}
func (admit) isStep()         {}
func (checkDraft) isStep()    {}
func (latch) isStep()         {}
func (adopt) isStep()         {}
func (remember) isStep()      {}
func (recordInner) isStep()   {}
func (meter) isStep()         {}
func (acknowledge) isStep()   {}
func (settle) isStep()        {}
func (holdForOutage) isStep() {}
func (liftHold) isStep()      {}
func (spawn) isStep()         {}
func (deliver) isStep()       {}
func (stop) isStep()          {}
func (bury) isStep()          {}
func (remove) isStep()        {}
func (restoreSize) isStep()   {}

// Why no agent runs, besides v1.RestartReasons.
const (
	endedIdle      v1.Reason = "IdleTimeout"
	endedYielded   v1.Reason = "PlaceNeeded"
	endedOutage    v1.Reason = "ModelUnavailable"
	endedQuit      v1.Reason = "Quit"
	endedSuspended v1.Reason = "Suspended"
	endedClosed    v1.Reason = "Closed"
	endedDeleted   v1.Reason = "Deleted"
	endedSwept     v1.Reason = "NoSpec"
	endedFailed    v1.Reason = "HarnessFailed"
)

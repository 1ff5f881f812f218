package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
)

var errTimeout = errors.New("timed out")

// pause waits, and reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

// await calls look, often at first and then less so, until it has nothing left to wait for. What it
// waits for is shown as progress, and is in the error after the timeout. A zero timeout is none.
func (a *app) await(ctx context.Context, timeout time.Duration, look func() (waitingFor string, err error)) error {
	began := time.Now()
	progress := a.errOut.Progress("working")
	defer progress.Stop()
	for {
		waitingFor, err := look()
		if err != nil || waitingFor == "" {
			return err
		}
		waited := time.Since(began)
		if timeout > 0 && waited >= timeout {
			return fmt.Errorf("%w after %s: %s", errTimeout, v1.Duration(timeout), waitingFor)
		}
		progress.Set(waitingFor)
		if !pause(ctx, min(5*time.Millisecond+waited/10, 200*time.Millisecond)) {
			return ctx.Err()
		}
	}
}

// view is one look at a session.
type view struct {
	store.Record
	Status v1.SessionStatus
	// Current is true when the status takes in every change that was made before the look.
	Current bool
}

// look reads the record before the status, so that a current status is at least as new as the record.
func look(st *store.Store, name v1.Name) (view, error) {
	record, err := st.Get(name)
	if err != nil {
		return view{}, err
	}
	if err := record.CheckExists(); err != nil {
		return view{}, err
	}
	status, current := st.CurrentStatus(name)
	generation := record.Spec.Metadata.Generation
	if status.ObservedGeneration < generation {
		// This process may have counted a version of the spec that the daemon never saw. A new handle counts as the daemon did.
		if fresh, err := store.Open(st.Home(), store.Options{}); err == nil {
			if again, err := fresh.Get(name); err == nil {
				generation = again.Spec.Metadata.Generation
			}
		}
	}
	return view{record, status, current && status.ObservedGeneration >= generation}, nil
}

// reached reports whether the session is in a phase, and not about to leave it for something already asked.
func (v view) reached(phase v1.Phase) bool {
	if !v.Current || v.Status.Phase != phase {
		return false
	}
	switch phase {
	case v1.PhaseClosed, v1.PhaseSuspended:
		return v.State() == v1.State(phase)
	case v1.PhaseSleeping:
		return v.State() == v1.Running && !v.Life.Wake && !v.Life.Restart && len(v.Queue) == 0
	case v1.PhaseIdle:
		return v.State() == v1.Running && !v.Life.Restart && len(v.Queue) == 0
	case v1.PhaseStarting, v1.PhaseBusy, v1.PhaseNeedsInput:
		return !v.Life.Restart
	case v1.PhasePending, v1.PhaseCrashLoopBackOff, v1.PhaseUnknown:
	}
	return true
}

// String says where the session stands, for progress and for errors.
func (v view) String() string {
	if v.Status.Phase == "" {
		return fmt.Sprintf("the controller has not looked at %s yet", v.Name)
	}
	text := fmt.Sprintf("%s is %s", v.Name, v.Status.Phase)
	if len(v.Queue) > 0 {
		text += fmt.Sprintf(" with %d queued", len(v.Queue))
	}
	if v.Status.Reason != "" {
		text += " (" + v.Status.Reason + ")"
	}
	return text
}

func (a *app) waitCommand() *cobra.Command {
	var phases []v1.Phase
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "wait SESSION --for PHASE",
		Short: "Wait until a session is in a phase",
		Long: `Wait until a session is in a phase, and exit with 1 if the time runs out first.
A status from before your last change never counts, and Idle also means that the queue is empty.
So after a send, waiting for Idle waits for the end of that turn.`,
		Example: `  the-loop sessions send 15 "Run the tests" && the-loop sessions wait 15 --for Idle
  the-loop sessions wait octo/repo#15 --for Idle,NeedsInput --timeout 1h`,
	}
	choicesFlag(cmd, &phases, "for", "the phase, or several of which any will do", v1.Phases()...)
	_ = cmd.MarkFlagRequired("for")
	durationFlag(cmd, &timeout, "timeout", 10*time.Minute, "how long to wait; 0 is for ever")
	return a.onSession(cmd, func(cmd *cobra.Command, t target) error {
		a.warnIfDown(t.store, "no phase changes until it starts")
		var v view
		err := a.await(cmd.Context(), timeout, func() (waitingFor string, err error) {
			if v, err = look(t.store, t.name); err != nil {
				return "", err
			}
			// What a stopped daemon last saw of a live agent says nothing about the present.
			if v.Status.Phase.Live() && !t.store.DaemonRunning() {
				return "the daemon is not running, so the phase of " + string(t.name) + " is not known", nil
			}
			if slices.ContainsFunc(phases, v.reached) {
				return "", nil
			}
			return fmt.Sprintf("waiting for %s, but %s", strings.Join(words(phases), " or "), v), nil
		})
		if err == nil {
			a.out.Printf("%s is %s\n", t.name, phaseText(v.Status.Phase))
		}
		return withDescribeHint(err, t.name)
	})
}

func withDescribeHint(err error, name v1.Name) error {
	if errors.Is(err, errTimeout) {
		return fmt.Errorf("%w\n  more about it:  the-loop sessions describe %s", err, name)
	}
	return err
}

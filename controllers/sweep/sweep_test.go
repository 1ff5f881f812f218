package sweep

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/hostprobe"
	"the-loop/internal/home"
	"the-loop/internal/store"
	"the-loop/internal/tmux"
)

var grace = config.Default().Limits.ZombieGrace.Std()

// world has five agents, a0 to a4, with no specs, and a clock that only the test moves.
type world struct {
	t       *testing.T
	now     time.Time
	panes   []tmux.Pane
	listErr error
	store   *store.Store
	sweep   *Controller
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{t: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	for i := range 5 {
		name := v1.Name(fmt.Sprint("a", i))
		w.panes = append(w.panes, tmux.Pane{ID: tmux.PaneID(fmt.Sprint("%", i)), Agent: name, Owner: name})
	}
	var err error
	w.store, err = store.Open(home.Dir(t.TempDir()), store.Options{Now: func() time.Time { return w.now }})
	w.must(err)
	w.sweep = New(w.store, config.Default, hostprobe.New(w, w.store.Now))
	return w
}

func (w *world) List(context.Context) ([]tmux.Pane, error) { return w.panes, w.listErr }

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// ends lets time go by, makes a pass, and reports whether that doomed the agent.
func (w *world) ends(name v1.Name, after time.Duration) bool {
	w.t.Helper()
	w.now = w.now.Add(after)
	result, err := w.sweep.Reconcile(w.t.Context(), name)
	w.must(err)
	record, err := w.store.Get(name)
	w.must(err)
	if !record.Life.Sweep && !record.Exists() && result.After == 0 {
		w.t.Errorf("%s is spared, and never looked at again", name)
	}
	return record.Life.Sweep
}

func TestAnAgentWithNoSpecEndsAfterTheGraceAndNotBefore(t *testing.T) {
	w := newWorld(t)
	if w.ends("a0", 0) || w.ends("a0", grace-time.Second) || !w.ends("a0", time.Second) {
		t.Error("it did not end exactly when the grace did")
	}
}

func TestEachGuardSparesAnAgentForAsLongAsItHolds(t *testing.T) {
	t.Parallel()
	for name, guard := range map[string]func(w *world) (lift func()){
		"somebody is attached": func(w *world) func() {
			w.panes[0].Clients = 1
			return func() { w.panes[0].Clients = 0 }
		},
		"tmux does not answer": func(w *world) func() {
			w.listErr = errors.New("no answer")
			return func() { w.listErr = nil }
		},
		"the spec folder is missing": func(w *world) func() {
			w.must(os.Remove(w.store.Home().Sessions()))
			return func() { w.must(store.Init(w.store.Home())) }
		},
		"the spec cannot be used": func(w *world) func() {
			path := w.store.Home().Path("sessions", "a0.yaml")
			w.must(os.WriteFile(path, []byte("["), 0o600))
			return func() { w.must(os.Remove(path)) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			lift := guard(w)
			if w.ends("a0", 0) || w.ends("a0", time.Hour) {
				t.Fatal("it was ended")
			}
			if lift(); !w.ends("a0", time.Second) && !w.ends("a0", grace) {
				t.Error("it was never ended")
			}
		})
	}
}

func TestManyZombiesEndAtACappedRate(t *testing.T) {
	w := newWorld(t)
	count := func(after time.Duration) (ended int) {
		w.now = w.now.Add(after)
		for _, pane := range w.panes {
			if w.ends(pane.Agent, 0) {
				ended++
			}
		}
		return ended
	}
	if got := [3]int{count(0), count(grace), count(every)}; got != [3]int{0, burst, burst + 1} {
		t.Errorf("ended so far, at each step: %v", got)
	}
}

func TestASpecThatCameBackAndWentAgainGetsAWholeGrace(t *testing.T) {
	w := newWorld(t)
	unlock, err := w.store.LockDaemon(t.Context())
	w.must(err)
	defer unlock()
	w.ends("a0", 0)
	// The sweep sleeps through the spec's return. Only the session's status shows when it went again.
	w.must(w.store.SetStatus("a0", v1.SessionStatus{Phase: v1.PhaseUnknown, PhaseSince: w.now.Add(grace - time.Second)}))
	if w.ends("a0", grace) || !w.ends("a0", grace) {
		t.Error("the grace did not start again")
	}
}

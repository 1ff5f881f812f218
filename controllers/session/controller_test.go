package session

import (
	"context"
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

// sleeper is a session, a, that has no agent, on a host with no panes.
type sleeper struct {
	*Controller
	t     *testing.T
	clock time.Time
	spec  string
}

func newSleeper(t *testing.T) *sleeper {
	t.Parallel()
	s := &sleeper{t: t, clock: now}
	st, err := store.Open(home.Dir(t.TempDir()), store.Options{Now: func() time.Time { return s.clock }})
	s.must(err)
	unlock, err := st.LockDaemon(t.Context())
	s.must(err)
	t.Cleanup(unlock)
	s.Controller = New(Options{Store: st, Config: config.Default, Prober: hostprobe.New(s, st.Now), Wake: func(v1.Name) {}}, nil)
	s.spec = st.Home().Path("sessions", "a.yaml")
	s.must(st.Update("a", func(tx *store.Tx) error {
		return tx.Create(v1.NewSession("a", v1.SessionSpec{Workdir: "/", Start: v1.OnDemand}))
	}))
	s.pass(0)
	return s
}

func (*sleeper) List(context.Context) ([]tmux.Pane, error) { return nil, nil }

func (s *sleeper) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *sleeper) pass(after time.Duration) (next time.Duration) {
	s.t.Helper()
	s.clock = s.clock.Add(after)
	result, err := s.Reconcile(s.t.Context(), "a")
	s.must(err)
	return result.After
}

func TestAnEditorThatMovesTheSpecAsideToSaveLosesNeitherItsLastGoodVersionNorItsStatus(t *testing.T) {
	s := newSleeper(t)
	s.must(os.Rename(s.spec, s.spec+"~"))
	s.pass(time.Millisecond)
	s.must(os.WriteFile(s.spec, []byte("spec: ["), 0o600))
	s.pass(time.Millisecond)
	status := s.Store.Status("a")
	if _, invalid := status.Condition(v1.SpecInvalid); !invalid || status.Phase != v1.PhaseSleeping || !status.PhaseSince.Equal(now) {
		t.Errorf("status = %+v", status)
	}
}

func TestARemovedSpecLeavesNothingInMemory(t *testing.T) {
	s := newSleeper(t)
	s.must(os.Remove(s.spec))
	if next := s.pass(s.pass(time.Millisecond)); next != 0 || len(s.Store.Published())+len(s.memories) > 0 {
		t.Errorf("next pass in %s; statuses %+v; memories %v", next, s.Store.Published(), s.memories)
	}
}

func TestADeletedSessionGoesAtOnceAndLeavesNoScreenToItsSuccessor(t *testing.T) {
	s := newSleeper(t)
	screen := s.Store.Home().LastScreen("a")
	s.must(os.MkdirAll(s.Store.Home().AgentDir("a"), 0o700))
	s.must(os.WriteFile(screen, nil, 0o600))
	s.must(s.Store.Update("a", func(tx *store.Tx) error { tx.Delete(v1.Origin{}); return nil }))
	s.pass(time.Millisecond)
	if _, err := os.Stat(screen); err == nil || len(s.Store.Published()) > 0 {
		t.Errorf("the screen or the status is left: %+v", s.Store.Published())
	}
}

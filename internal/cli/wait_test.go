package cli

import (
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/internal/home"
	"the-loop/internal/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The test plays the daemon, so that it can stop between the steps that a real one takes at once.
func TestWaitNeverTakesAStatusFromBeforeTheCallersChange(t *testing.T) {
	const name = "fix"
	send := func(st *store.Store) error {
		_, err := st.Send(name, "hello", v1.FromCLI, 10)
		return err
	}
	for title, c := range map[string]struct {
		phase  v1.Phase
		change func(*store.Store) error
		// republished has the old phase published again after the change, as a pass already under way would.
		republished bool
	}{
		"a send":    {v1.PhaseIdle, send, true},
		"a restart": {v1.PhaseIdle, func(st *store.Store) error { return st.Restart(name) }, true},
		"a wake":    {v1.PhaseSleeping, func(st *store.Store) error { return st.Wake(name) }, true},
		"an edit": {v1.PhaseIdle, func(st *store.Store) error {
			return st.Update(name, func(tx *store.Tx) error {
				return tx.WriteSpec([]byte("{apiVersion: the-loop/v1, kind: Session, metadata: {name: fix}, spec: {workdir: /srv}}"))
			})
		}, true},
		"a send that is delivered but not yet published": {v1.PhaseIdle, func(st *store.Store) error {
			if err := send(st); err != nil {
				return err
			}
			return st.Update(name, func(tx *store.Tx) error { tx.Delivered(tx.Queue[0]); return nil })
		}, false},
	} {
		t.Run(title, func(t *testing.T) {
			dir := home.Dir(t.TempDir())
			daemon, err := store.Open(dir, store.Options{})
			must(t, err)
			unlock, err := daemon.LockDaemon(t.Context())
			must(t, err)
			defer unlock()
			must(t, daemon.Update(name, func(tx *store.Tx) error { return tx.Create(v1.NewSession(name, v1.SessionSpec{Workdir: "/"})) }))
			status := v1.SessionStatus{Phase: c.phase, ObservedGeneration: 1}
			must(t, daemon.SetStatus(name, status))
			reached := func() bool {
				command, err := store.Open(dir, store.Options{})
				must(t, err)
				v, err := look(command, name)
				must(t, err)
				return v.reached(c.phase)
			}
			if !reached() {
				t.Fatal("a status that is current was not taken")
			}
			must(t, c.change(daemon))
			if c.republished {
				must(t, daemon.SetStatus(name, status))
			}
			if reached() {
				t.Error("the old status was taken")
			}
		})
	}
}

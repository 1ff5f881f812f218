package store

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	v1 "the-loop/api/v1"
)

// machine drives one session through two handles, beside a model of it.
type machine struct {
	*world
	handles [2]*Store
	name    v1.Name

	queued, parked []string
	taken          map[string]bool
	closed         bool
	made           int
}

func (m *machine) do(t *rapid.T, fn func(*Tx) error) error {
	return m.handles[rapid.IntRange(0, 1).Draw(t, "handle")].Update(m.name, fn)
}

func (m *machine) succeed(t *rapid.T, fn func(*Tx) error) {
	if err := m.do(t, fn); err != nil {
		t.Fatal(err)
	}
}

func (m *machine) newText(t *rapid.T) string {
	m.made++
	return fmt.Sprint(m.made, " ", rapid.String().Draw(t, "text"))
}

func (m *machine) actions() map[string]func(*rapid.T) {
	needs := func(t *rapid.T, holds bool) {
		if !holds {
			t.Skip()
		}
	}
	return map[string]func(*rapid.T){
		"": m.check,
		"enqueue": func(t *rapid.T) {
			needs(t, !m.closed)
			text := m.newText(t)
			m.succeed(t, func(tx *Tx) error {
				_, err := tx.Enqueue(Prompt{Text: text, Keys: []Key{Key(text)}}, 1000)
				return err
			})
			m.queued, m.taken[text] = append(m.queued, text), true
		},
		"fail half way": func(t *rapid.T) {
			text := m.newText(t)
			if m.do(t, func(tx *Tx) error {
				_, err := tx.Enqueue(Prompt{Text: text, Keys: []Key{Key(text)}}, 1000)
				tx.Delivered(tx.Queue[0])
				return errors.Join(err, tx.SetState(StateChange{State: v1.Closed}), errors.New("refused"))
			}) == nil {
				t.Fatal("the error was swallowed")
			}
			m.taken[text] = false
		},
		"deliver": func(t *rapid.T) {
			needs(t, len(m.queued) > 0)
			m.succeed(t, func(tx *Tx) error { tx.Delivered(tx.Queue[0]); return nil })
			m.queued = m.queued[1:]
		},
		"park": func(t *rapid.T) {
			needs(t, len(m.queued) > 0)
			m.succeed(t, func(tx *Tx) error { tx.Park(tx.Queue[0], v1.ReasonKeptFailing, "why"); return nil })
			m.taken[m.queued[0]] = false
			m.queued, m.parked = m.queued[1:], append(m.parked, m.queued[0])
		},
		"retry": func(t *rapid.T) {
			needs(t, len(m.parked) > 0 && !m.closed)
			m.succeed(t, func(tx *Tx) error { return tx.Retry(tx.Parked[0].ID) })
			m.taken[m.parked[0]] = true
			m.queued, m.parked = append(m.queued, m.parked[0]), m.parked[1:]
		},
		"drop": func(t *rapid.T) {
			needs(t, len(m.queued) > 0)
			i := rapid.IntRange(0, len(m.queued)-1).Draw(t, "entry")
			m.succeed(t, func(tx *Tx) error { return tx.Drop(tx.Queue[i].ID, "why") })
			m.queued = slices.Delete(m.queued, i, i+1)
		},
		"close or resume": func(t *rapid.T) {
			state := v1.Running
			if m.closed = !m.closed; m.closed {
				state, m.queued, m.parked = v1.Closed, nil, append(m.parked, m.queued...)
			}
			m.succeed(t, func(tx *Tx) error { return tx.SetState(StateChange{State: state}) })
		},
		"stale save": func(*rapid.T) { m.declare(m.name) },
		"compact":    func(t *rapid.T) { m.succeed(t, func(tx *Tx) error { return tx.cache.compact() }) },
		"crash in a write": func(*rapid.T) {
			m.must(hastyDisk{}.Append(m.ledgerPath(m.name), []byte(`{"at":"2030-01-01T00:00:00Z","ops":[{"reset":true}]}`), false))
			m.handles[0] = m.open()
		},
	}
}

func (m *machine) check(t *rapid.T) {
	s := m.handles[rapid.IntRange(0, 1).Draw(t, "reader")]
	if queued, parked, err := contents(s, m.name); err != nil || !slices.Equal(queued, m.queued) || !slices.Equal(parked, m.parked) {
		t.Fatalf("queued %q and parked %q (%v), want %q and %q", queued, parked, err, m.queued, m.parked)
	}
	m.must(s.Update(m.name, func(tx *Tx) error {
		for text, want := range m.taken {
			if tx.Seen(Key(text)) != want {
				t.Fatalf("seen %q: want %v", text, want)
			}
		}
		if (tx.State() == v1.Closed) != m.closed || tx.Damaged > 0 {
			t.Fatalf("%s with %d damaged lines; want closed: %v", tx.State(), tx.Damaged, m.closed)
		}
		return nil
	}))
}

func TestTwoProcessesAlwaysSeeWhatTheModelSays(t *testing.T) {
	w, runs := newWorld(t), 0
	rapid.Check(t, func(t *rapid.T) {
		runs++
		m := &machine{world: w, handles: [2]*Store{w.open(), w.open()}, name: v1.Name(fmt.Sprint("run-", runs)), taken: map[string]bool{}}
		m.declare(m.name)
		t.Repeat(m.actions())
	})
}

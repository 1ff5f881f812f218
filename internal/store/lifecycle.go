package store

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/manifest"
)

// Errors about a session as a whole.
var (
	ErrNotFound = errors.New("there is no session")
	ErrClosed   = errors.New("is closed")
)

// CheckExists returns an error that wraps ErrNotFound unless the session has a spec file.
func (r Record) CheckExists() error {
	if !r.Exists() {
		return notFound(string(r.Name))
	}
	return nil
}

func notFound(what string) error {
	return fmt.Errorf("%w %s\n  all sessions:  the-loop sessions list --all", ErrNotFound, what)
}

// CheckOpen is CheckExists, and returns an error that wraps ErrClosed for a closed session.
func (r Record) CheckOpen() error {
	if r.Exists() && r.State() == v1.Closed {
		return fmt.Errorf("%s %w\n  open it again:  the-loop sessions resume %[1]s", r.Name, ErrClosed)
	}
	return r.CheckExists()
}

// Create writes the spec of a session that has none.
func (tx *Tx) Create(session v1.Session) error {
	if tx.Exists() {
		return fmt.Errorf("%s already exists", tx.Spec.Path)
	}
	data, err := manifest.Encode(session)
	if err != nil {
		return err
	}
	return tx.WriteSpec(data)
}

// StateChange is an explicit act that sets a session's state.
type StateChange struct {
	State v1.State
	// AsOf is the time of the act. Zero means now. The caller compares it with Lifecycle.AsOf first.
	AsOf     time.Time
	Graceful bool
	// Why is in plain words, such as "the issue was closed by octocat".
	Why    string
	Origin v1.Origin
}

// SetState writes a state into the spec file and sets or lifts the latch. A close parks what is queued.
// A close or a pause holds even if the file is broken or missing; a resume needs a good one.
func (tx *Tx) SetState(change StateChange) error {
	was, now := tx.State(), tx.store.now()
	writable := tx.Exists() && tx.Spec.Problem == ""
	if writable && cmp.Or(tx.Spec.Spec.State, v1.Running) != change.State {
		if err := tx.writeState(change.State); err != nil {
			return err
		}
	}
	life := tx.Life
	life.Latch = ""
	if change.State == v1.Closed || change.State == v1.Suspended && !writable {
		life.Latch = change.State
	}
	life.AsOf, life.Graceful = cmp.Or(change.AsOf, now), change.Graceful
	if was != change.State || life.To != change.State {
		life.To, life.Changed, life.Why, life.Kept = change.State, now, change.Why, ""
	}
	life.Wake = change.State == v1.Running && (life.Wake || was != v1.Running)
	tx.SetLife(life)
	if tx.State() != change.State {
		return fmt.Errorf("mend the spec first: %s", tx.Spec.Problem)
	}
	if was != change.State && tx.Exists() {
		tx.Note(v1.Event{Type: stateEvents[change.State], Message: change.Why, Origin: change.Origin})
	}
	if change.State == v1.Closed {
		tx.ParkQueue()
	}
	return nil
}

var stateEvents = map[v1.State]v1.EventType{v1.Running: v1.EventResumed, v1.Suspended: v1.EventSuspended, v1.Closed: v1.EventClosed}

func (tx *Tx) writeState(state v1.State) error {
	data, err := tx.ReadSpec()
	if err != nil {
		return err
	}
	if data, err = manifest.SetState(data, state); err != nil {
		return err
	}
	return tx.WriteSpec(data)
}

// ParkQueue parks a closed session's queue, but for an entry in flight, whose receipt comes first.
// A task that was never said is kept for a resume instead.
func (tx *Tx) ParkQueue() {
	for _, entry := range tx.Queue {
		switch {
		case entry.InFlight():
		case entry.Kind == KindTask && !entry.Doubtful:
			life := tx.Life
			life.TaskQueued = false
			tx.SetLife(life)
			tx.do(op{Remove: entry.ID})
			tx.noteEntry(v1.EventDropped, entry, v1.ReasonSessionClosed, "the task will be queued again if the session is resumed")
		case entry.Kind == KindNote:
			tx.do(op{Remove: entry.ID})
			tx.noteEntry(v1.EventDropped, entry, v1.ReasonSessionClosed, "the session was closed")
		default:
			tx.Park(entry, v1.ReasonSessionClosed, "the session was closed before this was delivered")
		}
	}
}

// Delete removes the spec and the queue, and asks the controller to end the agent and forget it.
// The worktree stays until the rules for workspaces let it go.
func (tx *Tx) Delete(origin v1.Origin) {
	for _, entry := range tx.Queue {
		tx.noteEntry(v1.EventDropped, entry, "SessionDeleted", "the session was deleted")
	}
	// The date keeps a redelivery, or a poll that looks back, from creating the session again.
	tx.do(op{Reset: true, Life: &Lifecycle{Discard: true, AsOf: tx.store.now()}})
	tx.specData, tx.Spec = new(""), Spec{Path: tx.Spec.Path}
	tx.Note(v1.Event{Type: v1.EventDeleted, Origin: origin})
}

// Send queues a person's prompt for a session that is not closed.
func (s *Store) Send(name v1.Name, text string, from v1.Source, maxQueued int) (entry Entry, err error) {
	if strings.TrimSpace(text) == "" {
		return Entry{}, errors.New("the prompt is empty")
	}
	err = s.Update(name, func(tx *Tx) error {
		if err := tx.CheckOpen(); err != nil {
			return err
		}
		entry, err = tx.Enqueue(Prompt{Text: text, Origin: v1.Origin{Source: from}}, maxQueued)
		return err
	})
	return entry, err
}

// SetState is a person's close, suspend or resume, which does not wait for a turn to end.
// It returns the state that the session had. A resume also wakes a sleeping session.
func (s *Store) SetState(name v1.Name, state v1.State, from v1.Source) (was v1.State, err error) {
	err = s.Update(name, func(tx *Tx) error {
		check := tx.CheckExists
		if was = tx.State(); state == v1.Suspended {
			check = tx.CheckOpen
		}
		if err := check(); err != nil {
			return err
		}
		tx.request(func(life *Lifecycle) { life.Wake = true })
		why := fmt.Sprintf("%s from the %s", strings.ToLower(string(stateEvents[state])), interfaceNames[from])
		return tx.SetState(StateChange{State: state, Why: why, Origin: v1.Origin{Source: from}})
	})
	return was, err
}

var interfaceNames = map[v1.Source]string{v1.FromCLI: "command line", v1.FromWeb: "web page"}

// Wake asks for a sleeping session's agent, as an attach does.
func (s *Store) Wake(name v1.Name) error {
	return s.request(name, func(life *Lifecycle) { life.Wake = true })
}

// Restart asks for a new process at once, on the same conversation.
func (s *Store) Restart(name v1.Name) error {
	return s.request(name, func(life *Lifecycle) { life.Restart = true })
}

func (s *Store) request(name v1.Name, set func(*Lifecycle)) error {
	return s.Update(name, func(tx *Tx) error {
		if err := tx.CheckOpen(); err != nil {
			return err
		}
		if tx.State() == v1.Suspended {
			return fmt.Errorf("%s is suspended\n  run it again:  the-loop sessions resume %[1]s", name)
		}
		tx.request(set)
		return nil
	})
}

func (tx *Tx) request(set func(*Lifecycle)) {
	life := tx.Life
	set(&life)
	tx.SetLife(life)
}

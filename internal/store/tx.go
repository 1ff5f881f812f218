package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	v1 "the-loop/api/v1"
	"the-loop/internal/manifest"
)

// Tx is a change to one session in the making. Its Record shows the change so far.
type Tx struct {
	Record
	store *Store
	cache *session

	ops    []op
	events []v1.Event
	// specData is the new spec file, if there is one. Empty removes it.
	specData *string

	unsynced, quiet bool
}

// Update runs fn on a fresh read of a session, with every other writer kept out, and stores what fn
// did. When it returns nil the change is durable; otherwise nothing has changed. The session need not
// exist. fn must not call the store's other methods, and runs again if an editor saves the spec meanwhile.
func (s *Store) Update(name v1.Name, fn func(*Tx) error) error {
	if err := name.Validate(); err != nil {
		return err
	}
	c := s.acquire(name)
	defer s.release(c)
	unlock, err := s.lockFiles(name)
	if err != nil {
		return err
	}
	defer unlock()
	for {
		if err := s.refresh(c); err != nil {
			return err
		}
		tx, base := &Tx{Record: c.view(), store: s, cache: c}, c.specFile.digest
		if err := fn(tx); err != nil {
			return err
		}
		if tx.specData != nil {
			if s.refreshSpec(c); c.specFile.digest != base {
				continue
			}
		}
		return tx.commit()
	}
}

func (tx *Tx) commit() error {
	s, c := tx.store, tx.cache
	if tx.specData != nil && tx.Life.Managed {
		tx.noteWritten()
	}
	var err error
	switch {
	case tx.specData != nil && len(tx.ops) > 0:
		err = tx.commitBoth()
	case tx.specData != nil:
		err = s.writeSpec(c, *tx.specData)
	case len(tx.ops) > 0:
		err = s.commit(c, tx.ops, !tx.unsynced)
	}
	if err != nil {
		return fmt.Errorf("store %s: %w", tx.Name, err)
	}
	s.Record(tx.events...)
	if len(tx.ops) > 0 {
		if !tx.quiet {
			s.changed.tell(tx.Name)
		}
		c.compactIfWasteful()
	}
	return nil
}

// noteWritten remembers a handler's spec as it is about to be, unless a person has had a hand in it.
func (tx *Tx) noteWritten() {
	life := tx.Life
	if life.Written = ""; !tx.cache.Exists() || tx.HandlersOwn() {
		life.Written = digestOf([]byte(*tx.specData))
	}
	tx.SetLife(life)
}

func (c *session) handlersOwn() bool { return c.Life.Managed && c.Life.Written == c.specFile.digest }

// HandlersOwn reports whether a handler wrote the stored spec, and no person has changed it since.
func (tx *Tx) HandlersOwn() bool { return tx.cache.handlersOwn() }

// commitBoth writes the ledger, which is the point of no return for a crash, and then the spec.
func (tx *Tx) commitBoth() error {
	s, c := tx.store, tx.cache
	before, base := c.journal.end, c.specFile.digest
	announce := op{Spec: &specWrite{Base: base, Data: *tx.specData}}
	if err := s.commit(c, append(tx.ops, announce), true); err != nil {
		return err
	}
	if err := s.writeSpec(c, *tx.specData); err != nil && c.specFile.digest == base {
		return errors.Join(err, c.rollBack(before))
	}
	_ = s.commit(c, []op{{SpecWritten: true}}, false) // If this fails, the next read does it.
	return nil
}

func (tx *Tx) do(o op) {
	tx.ops = append(tx.ops, o)
	tx.apply(o, span{length: 1})
}

func encodeLine[T transaction | v1.Event](value T) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return line.Bytes(), err
}

// Unsynced spares the wait for the disk, for a change that is worked out again if a power cut loses it.
func (tx *Tx) Unsynced() { tx.unsynced = true }

// Quiet keeps the change from OnChange's listeners. It is for the controller, which need not wake itself.
func (tx *Tx) Quiet() { tx.quiet = true }

// Note adds an event about this session to the trail, if the transaction succeeds.
func (tx *Tx) Note(event v1.Event) {
	event.Session = tx.Name
	tx.events = append(tx.events, event)
}

// Seen reports whether an event with any of these keys has been taken.
func (tx *Tx) Seen(keys ...Key) bool {
	return slices.ContainsFunc(keys, func(key Key) bool {
		_, seen := tx.cache.seen[key]
		for _, o := range tx.ops {
			_, added := o.Seen[key]
			seen = added || seen && !o.Reset && !slices.Contains(o.Forget, key)
		}
		return seen
	})
}

// MarkSeen records that an event with these keys has been taken.
func (tx *Tx) MarkSeen(keys ...Key) {
	if len(keys) == 0 {
		return
	}
	seen := make(map[Key]int64, len(keys))
	for _, key := range keys {
		seen[key] = tx.store.now().Unix()
	}
	tx.do(op{Seen: seen})
}

// SetLife replaces the lifecycle. To change the state, use SetState.
func (tx *Tx) SetLife(life Lifecycle) {
	if life != tx.Life {
		tx.do(op{Life: &life})
	}
}

// SetAgent replaces the controller's memory of the agent.
func (tx *Tx) SetAgent(agent Agent) { tx.do(op{Agent: &agent}) }

// SetGitHub replaces what the router knows. Clone a slice of the old value before changing it.
func (tx *Tx) SetGitHub(github GitHub) {
	if item := tx.Spec.Spec.WorkItem; !item.IsZero() {
		github.For = ItemLink(item)
	}
	tx.do(op{GitHub: &github})
}

// ReadSpec returns the spec file as it stands in this transaction.
func (tx *Tx) ReadSpec() ([]byte, error) {
	if tx.specData != nil {
		return []byte(*tx.specData), nil
	}
	return readSpec(tx.Spec.Path)
}

// WriteSpec creates or replaces the spec file with data, which must be a valid spec of this session.
// It lifts no latch.
func (tx *Tx) WriteSpec(data []byte) error {
	// Making the folder again would turn "moved away" into "every other spec was removed".
	if err := tx.store.CheckSpecFolder(); err != nil {
		return err
	}
	session, err := manifest.Decode(tx.Spec.Path, data, tx.Name)
	if err != nil {
		return err
	}
	tx.specData = new(string(data))
	tx.Spec = Spec{Session: withGeneration(session, tx.Spec.Session), Exists: true, Usable: true, Path: tx.Spec.Path}
	return nil
}

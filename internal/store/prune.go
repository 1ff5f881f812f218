package store

import (
	"maps"
	"os"
	"slices"
	"time"

	v1 "the-loop/api/v1"
)

// rewrite runs fn, which changes a session's files by itself, with every other writer kept out.
func (s *Store) rewrite(name v1.Name, fn func(*Tx, *session) error) error {
	return s.Update(name, func(tx *Tx) error {
		before := tx.cache.journal.seen
		err := fn(tx, tx.cache)
		if tx.cache.journal.seen != before {
			s.changed.tell(name)
		}
		return err
	})
}

// Expire forgets the keys of the events that a session finished with before a time.
func (s *Store) Expire(name v1.Name, before time.Time) error {
	return s.rewrite(name, func(_ *Tx, c *session) error {
		known, waiting := len(c.seen), map[Key]bool{}
		for _, entry := range slices.Concat(c.Queue, c.Parked) {
			for _, key := range entry.Keys {
				waiting[key] = true
			}
		}
		maps.DeleteFunc(c.seen, func(key Key, at int64) bool { return at < before.Unix() && !waiting[key] })
		if len(c.seen) == known {
			return nil
		}
		return c.compact()
	})
}

// Purge removes what is kept about a session, unless it has changed since it was seen. A spec that a
// handler wrote and nobody edited goes too. With any other, the latch and the conversation stay.
func (s *Store) Purge(seen Record) error {
	return s.rewrite(seen.Name, func(tx *Tx, c *session) error {
		if !c.Touched.Equal(seen.Touched) || c.Exists() != seen.Exists() || c.Spec.Problem != "" {
			return nil
		}
		if err := s.disk.Remove(s.home.HookLog(c.Name)); err != nil {
			return err
		}
		undelivered, whole := slices.Concat(c.Queue, c.Parked), !c.Exists() || c.handlersOwn()
		if len(undelivered) == 0 && !whole {
			return nil
		}
		const why = "it was past limits.retention"
		for _, entry := range undelivered {
			tx.noteEntry(v1.EventDropped, entry, "Retention", why)
		}
		tx.Note(v1.Event{Type: v1.EventPruned, Message: why})
		if !whole {
			for _, entry := range undelivered {
				tx.do(op{Remove: entry.ID})
			}
			return nil
		}
		if err := s.writeSpec(c, ""); err != nil {
			return err
		}
		// The ledger goes last: it is what has a failure here tried again.
		if err := os.RemoveAll(s.home.AgentDir(c.Name)); err != nil {
			return err
		}
		return c.rollBack(0)
	})
}

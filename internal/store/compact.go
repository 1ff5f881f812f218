package store

import (
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	v1 "the-loop/api/v1"
)

// compactIfWasteful rewrites a ledger that is mostly history, so that reading one costs no more with age.
func (c *session) compactIfWasteful() {
	const slack, perKey, perTurn = 128 << 10, 80, 40
	if c.journal.end < slack {
		return
	}
	live := c.task.length + int64(perKey*len(c.seen)+perTurn*len(c.Turns))
	for _, entries := range [][]Entry{c.Queue, c.Parked} {
		for i := range entries {
			live += entries[i].text.length
		}
	}
	if c.journal.end > 2*live+slack {
		_ = c.compact() // The long form is as good, so a full disk need not fail the transaction.
	}
}

// compact replaces the journal with the shortest one that gives the same ledger.
func (c *session) compact() error {
	if c.Damaged > 0 {
		return nil // The damaged lines may be all that is left of a prompt.
	}
	ops := []op{{Life: &c.Life, Agent: &c.Agent, GitHub: &c.GitHub, Seen: c.seen, Turns: c.Turns, Spec: c.spec}}
	if c.HasTask() {
		task, err := c.storedText("", c.task)
		if err != nil {
			return err
		}
		ops = append(ops, op{Task: &task})
	}
	for i, entry := range slices.Concat(c.Queue, c.Parked) {
		text, err := c.storedText(entry.ID, entry.text)
		if err != nil {
			return err
		}
		put := op{Put: &entry, Place: atBack, Text: &text}
		if i >= len(c.Queue) {
			put.Place = inParked
		}
		ops = append(ops, put)
	}
	var lines []byte
	for _, o := range ops {
		line, err := encodeLine(transaction{At: c.Touched, Ops: []op{o}})
		if err != nil {
			return err
		}
		lines = append(lines, line...)
	}
	return errors.Join(c.journal.replace(lines), c.readLedger())
}

// withFiles runs fn on a fresh cache with every other writer kept out.
func (s *Store) withFiles(name v1.Name, fn func(*session) error) error {
	return s.Update(name, func(tx *Tx) error { return fn(tx.cache) })
}

// Expire forgets the keys of the events that a session finished with before a time.
func (s *Store) Expire(name v1.Name, before time.Time) error {
	return s.withFiles(name, func(c *session) error {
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

// Purge removes what is kept about a session, unless it has changed since it was seen.
// A spec that a handler wrote goes too. With a person's spec, the latch and the conversation stay.
func (s *Store) Purge(seen Record) (purged bool, err error) {
	err = s.withFiles(seen.Name, func(c *session) error {
		if !c.Touched.Equal(seen.Touched) || c.Exists() != seen.Exists() || c.Spec.Problem != "" {
			return nil
		}
		if c.Exists() && !c.Life.Managed {
			if purged = len(c.Parked) > 0; !purged {
				return nil
			}
			c.Parked = nil
			return c.compact()
		}
		if err := s.writeSpec(c, ""); err != nil {
			return err
		}
		purged = true
		return errors.Join(os.RemoveAll(s.home.AgentDir(c.Name)), s.disk.Remove(s.home.HookLog(c.Name)), c.rollBack(0))
	})
	return purged, err
}

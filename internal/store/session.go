package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	v1 "the-loop/api/v1"
)

// Record is everything that is stored about a session, apart from its status.
type Record struct {
	Name v1.Name
	Spec Spec
	Ledger
	// Former is what the router knew before the spec was given another work item, until the next SetGitHub.
	Former GitHub
}

// Exists reports whether the session has a spec file, usable or not.
func (r Record) Exists() bool { return r.Spec.Exists }

// State returns the desired state: the spec's, unless the latch overrides it.
func (r Record) State() v1.State {
	if r.Spec.Spec.State == v1.Closed {
		return v1.Closed
	}
	return cmp.Or(r.Life.Latch, r.Spec.Spec.State, v1.Running)
}

// session is the cache of one session's files.
type session struct {
	mu sync.Mutex
	Record
	specFile specFile
	journal  journal
	seen     map[Key]int64
	// dropped is true once the store has let go of this cache.
	dropped bool
}

func (s *Store) ledgerDir() string { return s.home.State("ledgers") }

func (s *Store) ledgerPath(name v1.Name) string {
	return filepath.Join(s.ledgerDir(), string(name)+".jsonl")
}

// acquire returns a session's cache, locked against this process's other goroutines.
func (s *Store) acquire(name v1.Name) *session {
	for {
		s.mu.Lock()
		c := s.sessions[name]
		if c == nil {
			c = &session{Record: Record{Name: name}, journal: journal{path: s.ledgerPath(name), disk: s.disk}}
			s.sessions[name] = c
		}
		s.mu.Unlock()
		if c.mu.Lock(); !c.dropped {
			return c
		}
		c.mu.Unlock()
	}
}

// release unlocks a cache, brings the index up to date, and drops the cache if it describes nothing.
func (s *Store) release(c *session) {
	s.mu.Lock()
	s.index.update(c.Record)
	if c.dropped = !c.Exists() && c.journal.end == 0; c.dropped {
		delete(s.sessions, c.Name)
	}
	s.mu.Unlock()
	c.mu.Unlock()
}

// lockFiles keeps other processes off a session's files. Sessions share a fixed set of lock files,
// because one that is removed with its session could be locked twice.
func (s *Store) lockFiles(name v1.Name) (unlock func(), err error) {
	stripe := fmt.Sprintf("%02x", byte(crc32.ChecksumIEEE([]byte(name))))
	lock := flock.New(s.home.State("locks", stripe))
	if err := lock.Lock(); err != nil {
		return nil, fmt.Errorf("lock %s: %w", name, err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// Get returns a session as it is on disk now. One that does not exist is no error.
func (s *Store) Get(name v1.Name) (Record, error) {
	if err := name.Validate(); err != nil {
		return Record{}, err
	}
	c := s.acquire(name)
	defer s.release(c)
	if c.journal.current() && c.spec == nil {
		s.refreshSpec(c)
		return c.view(), nil
	}
	unlock, err := s.lockFiles(name)
	if err != nil {
		return Record{}, err
	}
	defer unlock()
	err = s.refresh(c)
	return c.view(), err
}

// refresh reads what other processes wrote, and finishes what a crashed one began. It needs the file lock.
func (s *Store) refresh(c *session) error {
	before := c.journal.seen
	if err := c.readLedger(); err != nil {
		return err
	}
	if c.journal.seen != before {
		s.changed.tell(c.Name)
	}
	s.refreshSpec(c)
	if c.spec == nil {
		return nil
	}
	if c.specFile.digest == c.spec.Base {
		if err := s.writeSpec(c, c.spec.Data); err != nil {
			return err
		}
	}
	return s.commit(c, []op{{SpecWritten: true}}, false)
}

func (c *session) readLedger() error {
	return c.journal.read(func() { c.Ledger, c.seen = Ledger{}, nil }, func(line []byte, at span) {
		var t transaction
		if err := json.Unmarshal(line, &t); err != nil {
			c.Damaged, c.damage = c.Damaged+1, append(c.damage, at)
			return
		}
		c.apply(t, at)
	})
}

// rollBack takes back the transactions from an offset on.
func (c *session) rollBack(offset int64) error {
	err := c.journal.cut(offset)
	c.Ledger, c.seen, c.journal = Ledger{}, nil, journal{path: c.journal.path, disk: c.journal.disk}
	return errors.Join(err, c.readLedger())
}

func (c *session) apply(t transaction, at span) {
	for _, o := range t.Ops {
		c.Ledger.apply(o, at)
		if o.Reset || c.seen == nil && o.Seen != nil {
			c.seen = map[Key]int64{}
		}
		maps.Copy(c.seen, o.Seen)
		for _, key := range o.Forget {
			delete(c.seen, key)
		}
	}
	c.Touched = t.At
}

// commit appends a transaction and applies it to the cache.
func (s *Store) commit(c *session, ops []op, sync bool) error {
	t := transaction{At: s.now(), Ops: ops}
	line, err := encodeLine(t)
	if err != nil {
		return err
	}
	at, err := c.journal.append(line, sync)
	if err == nil {
		c.apply(t, at)
	}
	return err
}

// storedText returns the text of an entry, or with no id the task, from the line that holds it.
func (c *session) storedText(id v1.PromptID, at span) (string, error) {
	line, err := c.journal.lineAt(at)
	if err != nil {
		return "", err
	}
	var t transaction
	if err := json.Unmarshal(line, &t); err == nil {
		if text, ok := textIn(t.Ops, id); ok {
			return text, nil
		}
	}
	return "", fmt.Errorf("%w: %s has no text for prompt %s at byte %d", ErrDamaged, c.journal.path, id, at.offset)
}

func textIn(ops []op, id v1.PromptID) (text string, ok bool) {
	for _, o := range ops {
		if id == "" && o.Task != nil {
			text, ok = *o.Task, true
		} else if o.Text != nil && o.Put != nil && o.Put.ID == id {
			text, ok = *o.Text, true
		}
	}
	return text, ok
}

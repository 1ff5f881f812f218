// Package store keeps everything durable: specs, each session's ledger, statuses and the event trail.
// The daemon and any number of commands may use one home at once.
//
// A ledger is an append-only file with one line for each transaction. It holds the session's queue,
// the events already seen, the close latch and the controller's memory of the agent.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/home"
)

// Format is the version of the layout of state/.
const Format = "1"

// Store is one process's handle on a home. It caches, and checks the files before it trusts the cache.
type Store struct {
	home home.Dir
	disk Disk
	now  func() time.Time

	mu       sync.Mutex
	sessions map[v1.Name]*session
	index    index

	lastGood board[goodSpec]
	statuses board[statusRecord]

	changed       listeners[v1.Name]
	events        listeners[v1.Event]
	statusChanged listeners[StatusChange]
}

// Options are for tests; the zero value means the real clock and disk.
type Options struct {
	Now  func() time.Time
	Disk Disk
}

// ErrNoHome means that the home has not been set up.
var ErrNoHome = errors.New("there is no home")

// Init creates what is missing of a home's folders.
func Init(dir home.Dir) error {
	if err := os.MkdirAll(dir.Sessions(), 0o700); err != nil {
		return err
	}
	return os.Chmod(string(dir), 0o700)
}

// Open opens a home that exists, and creates state/ in it if that is missing.
func Open(dir home.Dir, opts Options) (*Store, error) {
	s := &Store{home: dir, disk: opts.Disk, now: opts.Now, sessions: map[v1.Name]*session{}}
	if s.disk == nil {
		s.disk = OSDisk{}
	}
	if s.now == nil {
		s.now = time.Now
	}
	s.lastGood.journal = journal{path: dir.State("specs.jsonl"), disk: s.disk}
	s.statuses.journal = journal{path: dir.State("status.jsonl"), disk: s.disk}
	return s, s.checkFormat()
}

func (s *Store) checkFormat() error {
	path := s.home.State("format")
	data, err := os.ReadFile(path)
	if found := strings.TrimSpace(string(data)); err == nil && found != Format {
		return fmt.Errorf("%s says format %q, but this version of the-loop reads format %s; upgrade the-loop", path, found, Format)
	}
	isNew := errors.Is(err, fs.ErrNotExist)
	if err != nil && !isNew {
		return err
	}
	if _, err := os.Stat(string(s.home)); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w at %s\n  create it:  the-loop init", ErrNoHome, s.home)
	}
	// A backup may have left out the empty ones.
	for _, dir := range []string{s.ledgerDir(), s.trailDir(), s.home.Hooks(), s.home.State("locks")} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	if !isNew {
		return nil
	}
	return errors.Join(os.MkdirAll(s.home.Sessions(), 0o700), s.disk.Replace(path, []byte(Format+"\n")), s.disk.SyncDir(string(s.home)))
}

// Home returns the home.
func (s *Store) Home() home.Dir { return s.home }

// Now returns the time on the store's clock.
func (s *Store) Now() time.Time { return s.now() }

// OnChange calls fn when a session's spec or ledger is found changed.
// Like every listener, fn must return at once and must not call the store.
func (s *Store) OnChange(fn func(v1.Name)) { s.changed.add(fn) }

// OnEvent calls fn for each event that this process records.
func (s *Store) OnEvent(fn func(v1.Event)) { s.events.add(fn) }

// OnStatus calls fn for each change that this process makes to a status.
func (s *Store) OnStatus(fn func(StatusChange)) { s.statusChanged.add(fn) }

type listeners[T any] struct {
	mu  sync.RWMutex
	fns []func(T)
}

func (l *listeners[T]) add(fn func(T)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fns = append(l.fns, fn)
}

func (l *listeners[T]) tell(value T) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for _, fn := range l.fns {
		fn(value)
	}
}

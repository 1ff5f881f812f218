package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	v1 "the-loop/api/v1"
)

// Watch has OnChange's listeners told at once of what editors, commands and agents' hooks write,
// until ctx ends. It calls ready when nothing more can be missed. It fails if state/ is taken away,
// because the daemon's lock goes with it.
func (s *Store) Watch(ctx context.Context, ready func()) error {
	watcher, err := fsnotify.NewBufferedWatcher(256)
	if err != nil {
		return fmt.Errorf("watch %s: %w", s.home, err)
	}
	defer watcher.Close()
	if err := errors.Join(watcher.Add(string(s.home)), watcher.Add(s.ledgerDir()), watcher.Add(s.home.Hooks())); err != nil {
		return fmt.Errorf("watch %s: %w", s.home, err)
	}
	_ = watcher.Add(s.home.Sessions()) // If it is missing, the watch on the home sees it come back.
	vital, specs := []string{string(s.home), s.home.State(), s.ledgerDir(), s.home.Hooks()}, &specWatch{store: s}
	specs.scan()
	ready()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-specs.due():
			specs.pollLinks()
		case <-watcher.Errors:
			specs.scan()
			s.tellAll()
		case event := <-watcher.Events:
			switch dir := filepath.Dir(event.Name); {
			case event.Has(fsnotify.Remove|fsnotify.Rename) && slices.Contains(vital, event.Name):
				return fmt.Errorf("%s was removed or moved while in use\n  put it back if you can, and start the daemon again; it takes its agents back", event.Name)
			case event.Name == s.home.Sessions():
				_ = watcher.Remove(event.Name) // A watch follows its folder when that is moved away.
				_ = watcher.Add(event.Name)
				specs.scan()
				s.tellAll()
			case dir == s.home.Sessions():
				specs.changed(event.Name)
			case dir != string(s.home):
				s.journalChanged(event.Name)
			}
		}
	}
}

func (s *Store) journalChanged(path string) {
	name, ok := journalName(filepath.Base(path))
	if ok && name.Validate() == nil && (filepath.Dir(path) != s.ledgerDir() || !s.upToDate(name)) {
		s.changed.tell(name)
	}
}

// upToDate reports whether a ledger holds nothing new, as after this process's own writes.
func (s *Store) upToDate(name v1.Name) bool {
	c := s.acquire(name)
	defer s.release(c)
	return c.journal.current()
}

func (s *Store) tellAll() {
	names, _ := s.Names() // The resync covers what cannot be listed now.
	for _, name := range names {
		s.changed.tell(name)
	}
}

// specWatch follows the files in sessions/ that need more than a word to the listeners.
type specWatch struct {
	store *Store
	// warned are the files whose name is not valid.
	warned map[string]bool
	// links are polled, since a watch on the folder hears nothing of what happens behind them.
	links map[string]stamp
	next  <-chan time.Time
}

func (w *specWatch) scan() {
	w.warned, w.links = map[string]bool{}, map[string]stamp{}
	entries, _ := os.ReadDir(w.store.home.Sessions()) // Each session reports an unreadable folder as its own problem.
	for _, entry := range entries {
		if name, _ := SpecName(entry.Name()); entry.Type() == fs.ModeSymlink || name.Validate() != nil {
			w.changed(filepath.Join(w.store.home.Sessions(), entry.Name()))
		}
	}
}

func (w *specWatch) changed(path string) {
	name, ok := SpecName(filepath.Base(path))
	if !ok {
		return
	}
	info, err := os.Lstat(path)
	if invalid := name.Validate(); invalid != nil {
		if err == nil && !w.warned[path] {
			w.warned[path] = true
			w.store.Record(v1.Event{Type: v1.EventWarning, Reason: "BadFileName", Message: fmt.Sprintf("%s is not used: %v", path, invalid)})
		}
		return
	}
	if delete(w.links, path); err == nil && info.Mode().Type() == fs.ModeSymlink {
		w.links[path], _ = stampOf(path) // The session reports a target that cannot be read.
	}
	w.store.changed.tell(name)
}

// due is nil while there are no links. Many links are polled less often, so that the load stays level.
func (w *specWatch) due() <-chan time.Time {
	if w.next == nil && len(w.links) > 0 {
		w.next = time.After(500*time.Millisecond + time.Duration(len(w.links))*time.Millisecond)
	}
	return w.next
}

func (w *specWatch) pollLinks() {
	w.next = nil
	for path, seen := range w.links {
		if now, _ := stampOf(path); now != seen {
			w.changed(path)
		}
	}
}

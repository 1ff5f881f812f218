package store

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/fsnotify/fsnotify"

	v1 "the-loop/api/v1"
)

// Watch has OnChange's listeners told at once of what editors, commands and agents' hooks write,
// until ctx ends. It calls ready when nothing more can be missed.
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
	ready()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-watcher.Errors:
			s.tellAll()
		case event := <-watcher.Events:
			if event.Name == s.home.Sessions() {
				_ = watcher.Remove(event.Name) // A watch follows its folder when that is moved away.
				_ = watcher.Add(event.Name)
				s.tellAll()
			} else {
				s.fileChanged(event.Name)
			}
		}
	}
}

func (s *Store) fileChanged(path string) {
	nameOf, dir := journalName, filepath.Dir(path)
	if dir == s.home.Sessions() {
		nameOf = SpecName
	}
	name, ok := nameOf(filepath.Base(path))
	switch {
	case !ok || dir == string(s.home):
	case name.Validate() != nil:
		s.Record(v1.Event{Type: v1.EventWarning, Reason: "BadFileName", Message: fmt.Sprintf("%s is not used: %v", path, name.Validate())})
	case dir != s.ledgerDir() || !s.upToDate(name):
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

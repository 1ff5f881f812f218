package store

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	v1 "the-loop/api/v1"
)

// trailDir holds the record of decisions: one file for each day in UTC, to which any process appends.
func (s *Store) trailDir() string { return s.home.State("events") }

func (s *Store) trailPath(day time.Time) string {
	return filepath.Join(s.trailDir(), day.UTC().Format(time.DateOnly)+".jsonl")
}

func (s *Store) trailFiles() ([]string, error) {
	days, err := namesIn(s.trailDir(), journalName)
	files := make([]string, len(days))
	for i, day := range days {
		files[i] = filepath.Join(s.trailDir(), string(day)+".jsonl")
	}
	return files, err
}

// Record adds events to the trail and tells the listeners. It cannot fail: what an event describes has
// already happened, and on a full disk the listeners, the log among them, still hear of it.
func (s *Store) Record(events ...v1.Event) {
	if len(events) == 0 {
		return
	}
	var lines []byte
	now := s.now()
	for _, event := range events {
		event.Time = now
		line, _ := encodeLine(event)
		lines = append(lines, line...)
		s.events.tell(event)
	}
	_ = s.disk.Append(s.trailPath(now), lines, false)
}

// EventFilter selects events. Its zero value selects all.
type EventFilter struct {
	Session v1.Name
	Since   time.Time
	Match   func(v1.Event) bool
}

// needle is in the line of every event that can match.
func (f EventFilter) needle() []byte {
	if f.Session == "" {
		return nil
	}
	return []byte(`"session":"` + f.Session + `"`)
}

func (f EventFilter) decode(line []byte) (event v1.Event, ok bool) {
	if !bytes.Contains(line, f.needle()) {
		return event, false
	}
	// Half a line, left by any process that met a full disk, may stand before the event.
	if start := bytes.LastIndex(line, []byte(`{"time":"`)); start < 0 || json.Unmarshal(line[start:], &event) != nil {
		return event, false
	}
	return event, (f.Session == "" || f.Session == event.Session) && !event.Time.Before(f.Since) && (f.Match == nil || f.Match(event))
}

// TrailPosition is a place in the trail.
type TrailPosition struct {
	file   string
	offset int64
}

// Events returns the last limit matching events, oldest first, and the place from which Follow goes on.
// A negative limit means all. It reads from the end, and no further than it must.
func (s *Store) Events(filter EventFilter, limit int) (events []v1.Event, end TrailPosition, err error) {
	files, err := s.trailFiles()
	for _, path := range slices.Backward(files) {
		if end.file != "" && (len(events) == limit || path < s.trailPath(filter.Since)) {
			break
		}
		size, readErr := readBackward(path, filter.needle(), func(line []byte) bool {
			if len(events) == limit {
				return false
			}
			if event, ok := filter.decode(line); ok {
				events = append(events, event)
			}
			return true
		})
		if err = errors.Join(err, readErr); end.file == "" {
			end = TrailPosition{path, size}
		}
	}
	slices.Reverse(events)
	return events, end, err
}

// Follow passes each matching event after a position to each, as it is recorded, until ctx ends.
func (s *Store) Follow(ctx context.Context, from TrailPosition, filter EventFilter, each func(v1.Event)) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer watcher.Close()
	if err := watcher.Add(s.trailDir()); err != nil {
		return err
	}
	for {
		files, err := s.trailFiles()
		for _, path := range files {
			if path > from.file {
				from = TrailPosition{file: path}
			}
			if path == from.file {
				err = errors.Join(err, from.readOn(filter, each))
			}
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-watcher.Events:
		case <-watcher.Errors: // An overflow only means that there is more to read.
		}
	}
}

func (p *TrailPosition) readOn(filter EventFilter, each func(v1.Event)) error {
	file, err := os.Open(p.file)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReader(io.NewSectionReader(file, p.offset, 1<<62))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		p.offset += int64(len(line))
		if event, ok := filter.decode(line); ok {
			each(event)
		}
	}
}

// PruneTrail removes the days that ended before a time.
func (s *Store) PruneTrail(before time.Time) error {
	files, err := s.trailFiles()
	for _, path := range files {
		if path < s.trailPath(before) {
			err = errors.Join(err, s.disk.Remove(path))
		}
	}
	return err
}

package store

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	v1 "the-loop/api/v1"
)

// board holds the latest value for each session in one journal, which only the daemon writes. One file
// is what lets a command list 10,000 sessions quickly. Its values can be worked out again, so writes
// are not synced.
type board[T any] struct {
	mu      sync.Mutex
	journal journal
	slots   map[v1.Name]*slot[T]
	// owned is true in the writer, whose memory is then ahead of the file and never behind it.
	owned bool
	// live is the size of the lines that still count, and behind is true after a failed write.
	live   int64
	behind bool
	// loaded is true once the whole file has been read, and peeks counts the searches of it before that.
	loaded bool
	peeks  int
}

// mostPeeks is about how many searches for one line cost as much as reading them all.
const mostPeeks = 16

// slot decodes its line when first asked.
type slot[T any] struct {
	line  []byte
	value func() (T, bool)
}

type boardLine[T any] struct {
	Name  v1.Name `json:"name"`
	Value *T      `json:"value,omitempty"`
}

func (b *board[T]) refresh() {
	if b.owned {
		return
	}
	b.loaded = true
	// An unreadable board is an empty one.
	_ = b.journal.read(func() { b.slots, b.live = nil, 0 }, func(line []byte, _ span) {
		name, rest, _ := bytes.Cut(bytes.TrimPrefix(line, []byte(`{"name":"`)), []byte(`"`))
		if !bytes.HasPrefix(rest, []byte(",")) {
			b.put(v1.Name(name), nil)
			return
		}
		b.put(v1.Name(name), &slot[T]{line: line, value: sync.OnceValues(func() (T, bool) {
			var value T
			err := json.Unmarshal(line, &boardLine[T]{Value: &value})
			return value, err == nil
		})})
	})
}

func (b *board[T]) put(name v1.Name, s *slot[T]) {
	if old := b.slots[name]; old != nil {
		b.live -= int64(len(old.line))
	}
	if s == nil {
		delete(b.slots, name)
		return
	}
	if b.slots == nil {
		b.slots = map[v1.Name]*slot[T]{}
	}
	b.slots[name] = s
	b.live += int64(len(s.line))
}

// own makes this process the writer, or with false a reader again.
func (b *board[T]) own(owned bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refresh()
	b.owned = owned
}

// reload catches up with the writer.
func (b *board[T]) reload() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.loaded {
		b.refresh()
	}
}

// get returns a value that is no older than the last reload.
func (b *board[T]) get(name v1.Name) (value T, ok bool) {
	b.mu.Lock()
	if b.peeks++; !b.loaded && b.peeks <= mostPeeks {
		b.mu.Unlock()
		return b.peek(name)
	}
	if b.journal.end == 0 {
		b.refresh()
	}
	s := b.slots[name]
	b.mu.Unlock()
	if s == nil {
		return value, false
	}
	return s.value()
}

// peek searches from the end for one session's line, which spares a command about one session the rest.
func (b *board[T]) peek(name v1.Name) (value T, ok bool) {
	var found boardLine[T]
	_, _ = readBackward(b.journal.path, []byte(`{"name":"`+name+`"`), func(line []byte) bool {
		found = boardLine[T]{}
		ok = json.Unmarshal(line, &found) == nil && found.Name == name
		return !ok
	})
	if !ok || found.Value == nil {
		return value, false
	}
	return *found.Value, true
}

func (b *board[T]) names() []v1.Name {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refresh()
	return slices.Collect(maps.Keys(b.slots))
}

// set stores a value, or with nil removes one, and reports whether that changed anything.
// It does nothing in a reader.
func (b *board[T]) set(name v1.Name, value *T) (changed bool, err error) {
	line, err := json.Marshal(boardLine[T]{Name: name, Value: value})
	if err != nil {
		return false, err
	}
	line = append(line, '\n')
	b.mu.Lock()
	defer b.mu.Unlock()
	old := b.slots[name]
	changed = b.owned && (old == nil && value != nil || old != nil && !bytes.Equal(old.line, line))
	if changed && value == nil {
		b.put(name, nil)
	} else if changed {
		b.put(name, &slot[T]{line: line, value: func() (T, bool) { return *value, true }})
	}
	switch {
	case b.behind || changed && b.journal.end > 2*b.live+(256<<10):
		err = b.rewrite()
	case changed:
		_, err = b.journal.append(line, false)
	}
	b.behind = err != nil
	return changed, err
}

func (b *board[T]) rewrite() error {
	lines := make([]byte, 0, b.live)
	for _, s := range b.slots {
		lines = append(lines, s.line...)
	}
	if err := b.journal.replace(lines); err != nil {
		return err
	}
	return b.journal.read(func() {}, func([]byte, span) {})
}

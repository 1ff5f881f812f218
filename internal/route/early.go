package route

import (
	"slices"
	"sync"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
)

// The bounds of what waits in memory.
const (
	earlyFor   = time.Hour
	earlyBytes = 1 << 20
	// eventBytes is about what an event takes besides its long texts.
	eventBytes = 2 << 10
)

// early holds events that may have overtaken the one that gives them a session: a failed check ahead
// of its push, a comment ahead of its pull request or of a reopening. They were answered as ignored,
// so losing them breaks no promise.
type early struct {
	mu     sync.Mutex
	events []*earlyEvent
	bytes  int
}

type earlyEvent struct {
	Event
	awaits store.Link
	came   time.Time
}

func (e *earlyEvent) size() int {
	return eventBytes + len(e.Item.Body) + len(e.Comment.Body) + len(e.Comment.Hunk)
}

// closedLink is what the comments to a closed session wait for.
func closedLink(name v1.Name) store.Link { return store.Link("closed " + name) }

func (q *early) keep(awaits store.Link, event Event, now time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	kept := &earlyEvent{event, awaits, now}
	q.events, q.bytes = append(q.events, kept), q.bytes+kept.size()
	for q.bytes > earlyBytes {
		q.bytes -= q.events[0].size()
		q.events[0], q.events = nil, q.events[1:]
	}
}

// take removes and returns the events that await a link, in order of arrival.
func (q *early) take(link store.Link, now time.Time) (events []Event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.events = slices.DeleteFunc(q.events, func(e *earlyEvent) bool {
		fresh := now.Sub(e.came) < earlyFor
		if fresh && e.awaits != link {
			return false
		}
		if q.bytes -= e.size(); fresh {
			events = append(events, e.Event)
		}
		return true
	})
	return events
}

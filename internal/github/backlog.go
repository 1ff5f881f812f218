package github

import (
	"context"
	"errors"
	"sync"
	"time"
)

// backlog is a queue that holds each key once, with the time since which it has needed an answer.
// Any goroutine may add to it, and one takes from it.
type backlog[K comparable] struct {
	limit int
	wake  chan struct{}

	mu    sync.Mutex
	order []K
	since map[K]time.Time
}

func newBacklog[K comparable](limit int) *backlog[K] {
	return &backlog[K]{limit: limit, wake: make(chan struct{}, 1), since: map[K]time.Time{}}
}

// add never waits. It does nothing if the key is there already or the backlog is full.
func (b *backlog[K]) add(key K, since time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, waiting := b.since[key]; waiting || len(b.order) >= b.limit {
		return
	}
	b.order, b.since[key] = append(b.order, key), since
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

// next takes the first key, once it has been there for the time to settle.
func (b *backlog[K]) next(ctx context.Context, settle time.Duration) (key K, since time.Time, err error) {
	b.mu.Lock()
	for len(b.order) == 0 {
		b.mu.Unlock()
		select {
		case <-b.wake:
		case <-ctx.Done():
			return key, since, ctx.Err()
		}
		b.mu.Lock()
	}
	key = b.order[0]
	since = b.since[key]
	b.mu.Unlock()
	// A time from the trail is ahead of a clock that has been set back.
	err = pause(ctx, settle-max(time.Since(since), 0))

	b.mu.Lock()
	defer b.mu.Unlock()
	b.order = b.order[1:]
	delete(b.since, key)
	return key, since, errors.Join(err, ctx.Err())
}

// earliest returns the first of now and the times of the keys that wait.
func (b *backlog[K]) earliest(now time.Time) time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, since := range b.since {
		if since.Before(now) {
			now = since
		}
	}
	return now
}

package hostprobe

import (
	"context"
	"sync"

	"the-loop/internal/proc"
)

// Exits says at once when a process ends. It is only a hint to look sooner: the next snapshot tells anyway.
type Exits struct {
	mu      sync.Mutex
	watched map[proc.ID]context.CancelFunc
}

// Watch calls ended when the process has. Watching one that is already watched does nothing.
func (e *Exits) Watch(id proc.ID, ended func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, ok := e.watched[id]; ok {
		return
	}
	if e.watched == nil {
		e.watched = map[proc.ID]context.CancelFunc{}
	}
	ctx, cancel := context.WithCancel(context.Background())
	e.watched[id] = cancel
	go func() {
		defer cancel()
		err := id.Wait(ctx)
		e.mu.Lock()
		delete(e.watched, id)
		e.mu.Unlock()
		if err == nil {
			ended()
		}
	}()
}

// Close stops every watch.
func (e *Exits) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, cancel := range e.watched {
		cancel()
	}
}

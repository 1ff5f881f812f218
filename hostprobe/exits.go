package hostprobe

import (
	"context"
	"sync"

	"the-loop/internal/proc"
)

// Exits says at once when a process ends. It is only a hint to look sooner: the next snapshot tells anyway.
type Exits struct {
	mu      sync.Mutex
	watched map[int]watch
}

type watch struct {
	process proc.ID
	cancel  context.CancelFunc
}

// Running returns the process with a pid if it is watched and has not been seen to end.
func (e *Exits) Running(pid int) (proc.ID, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	w, ok := e.watched[pid]
	return w.process, ok
}

// Watch calls ended when the process has. Watching one that is already watched does nothing.
func (e *Exits) Watch(id proc.ID, ended func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, ok := e.watched[id.PID]; ok {
		return
	}
	if e.watched == nil {
		e.watched = map[int]watch{}
	}
	ctx, cancel := context.WithCancel(context.Background())
	e.watched[id.PID] = watch{id, cancel}
	go func() {
		defer cancel()
		err := id.Wait(ctx)
		e.mu.Lock()
		delete(e.watched, id.PID)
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
	for _, w := range e.watched {
		w.cancel()
	}
}

package hostprobe

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/tmux"
)

// How often tmux is listed when nothing asks for it, and after a failure.
const (
	Interval      = 2 * time.Second
	retryInterval = 200 * time.Millisecond
)

// Lister lists every pane.
type Lister interface {
	List(ctx context.Context) ([]tmux.Pane, error)
}

// Probe describes a finished listing.
type Probe struct {
	Took time.Duration
	Err  error
	// Changed are the sessions whose panes differ from the snapshot before.
	Changed []v1.Name
}

// Prober keeps the latest snapshot. Callers that need a newer one at the same time share a listing.
type Prober struct {
	lister    Lister
	now       func() time.Time
	observers []func(Probe)

	// turn is held during a listing.
	turn     chan struct{}
	latest   atomic.Pointer[Snapshot]
	mu       sync.Mutex
	lastGood *Snapshot
}

// New returns a Prober that has not looked yet.
func New(lister Lister, now func() time.Time) *Prober {
	return &Prober{lister: lister, now: now, turn: make(chan struct{}, 1), lastGood: &Snapshot{}}
}

// OnProbe calls fn after each listing. Call it before the first one; fn must return at once.
func (p *Prober) OnProbe(fn func(Probe)) { p.observers = append(p.observers, fn) }

// LastGood returns the latest snapshot that succeeded. Before the first, its time is zero.
func (p *Prober) LastGood() *Snapshot {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lastGood
}

// Since returns a snapshot that was begun after a time, and takes one only if the latest is too old.
func (p *Prober) Since(ctx context.Context, after time.Time) *Snapshot {
	if s := p.latest.Load(); s != nil && s.At.After(after) {
		return s
	}
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return &Snapshot{At: p.now(), Err: ctx.Err()}
	}
	if s := p.latest.Load(); s != nil && s.At.After(after) {
		return s
	}
	return p.probe(ctx)
}

func (p *Prober) probe(ctx context.Context) *Snapshot {
	at := p.now()
	panes, err := p.lister.List(ctx)
	snapshot := NewSnapshot(at, panes, err)
	if ctx.Err() != nil {
		return &Snapshot{At: at, Err: ctx.Err()} // One caller's deadline says nothing about tmux.
	}
	previous, known := p.latest.Swap(snapshot), p.LastGood()
	if err == nil {
		p.mu.Lock()
		p.lastGood = snapshot
		p.mu.Unlock()
	}
	probe := Probe{Took: p.now().Sub(at), Err: err}
	switch recovered := previous != nil && previous.Err != nil; {
	case err == nil:
		probe.Changed = changes(known, snapshot, recovered)
	case !recovered:
		probe.Changed = changes(known, snapshot, true)
	}
	for _, observe := range p.observers {
		observe(probe)
	}
	return snapshot
}

func changes(before, after *Snapshot, all bool) (names []v1.Name) {
	for name, panes := range after.Sessions {
		if all || !reflect.DeepEqual(panes, before.Sessions[name]) || printedUnseen(panes, before.At, after.At) {
			names = append(names, name)
		}
	}
	for name := range before.Sessions {
		if _, ok := after.Sessions[name]; !ok {
			names = append(names, name)
		}
	}
	return names
}

// printedUnseen covers output in the second of the last listing, since tmux's times have no finer grain.
// It waits for that second to end: a pass that lists tmux would otherwise wake itself without pause.
func printedUnseen(panes Panes, before, after time.Time) bool {
	return len(panes.Agents) > 0 && panes.Agents[0].Output.Unix() == before.Unix() && after.Unix() != before.Unix()
}

// Run lists tmux at intervals until ctx ends.
func (p *Prober) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		pause := Interval
		if p.Since(ctx, p.now().Add(-retryInterval)).Err != nil {
			pause = retryInterval
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return nil
}

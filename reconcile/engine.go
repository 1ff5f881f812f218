// Package reconcile is the engine: a keyed queue, workers, backoff, resync and deadlines.
// It knows nothing of what it reconciles.
package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"
)

// Func makes one pass over a key. It ends in one of four ways: done, look again later, an error that is
// retried with backoff, or a Terminal error that waits for the next change or resync.
type Func[K comparable] func(ctx context.Context, key K) (Result, error)

// Result says when to look again. The zero value means at the next change or resync.
type Result struct {
	After time.Duration
}

type terminal struct{ error }

func (t terminal) Unwrap() error { return t.error }

// Terminal marks an error that trying again cannot mend.
func Terminal(err error) error { return terminal{err} }

// Options configure an Engine. Zero values get defaults.
type Options[K comparable] struct {
	Log logr.Logger
	// Workers is how many keys are worked on at once. One key is never worked on twice at once.
	Workers int
	// Deadline bounds one pass.
	Deadline time.Duration
	// Keys lists everything. Each gets a pass at the start, and then one in every Resync.
	Keys   func() []K
	Resync time.Duration
}

// Pass describes a finished pass.
type Pass struct {
	Took time.Duration
	Err  error
}

// Monitor is the view of an Engine that metrics and health checks take, whatever its key.
type Monitor interface {
	Name() string
	// Depth is the number of keys that wait for a worker.
	Depth() int
	// Overdue is how far the longest running pass is beyond its deadline, or zero.
	Overdue() time.Duration
	// OnPass calls fn after each pass. Call it before Run.
	OnPass(fn func(Pass))
}

// Engine calls a Func for each key that may need it.
type Engine[K comparable] struct {
	name      string
	reconcile Func[K]
	opts      Options[K]
	queue     workqueue.TypedRateLimitingInterface[K]
	observers []func(Pass)
	again     chan struct{}

	mu      sync.Mutex
	running map[K]time.Time
}

// The bounds of the wait after a failed pass. The longest is short, since a full disk or a hung tmux
// gives no sign when it is over.
const (
	firstRetry   = 10 * time.Millisecond
	longestRetry = 2 * time.Second
)

// New returns an Engine that accepts keys at once, and works on them once it is Run.
func New[K comparable](name string, reconcile Func[K], opts Options[K]) *Engine[K] {
	opts.Workers = cmp.Or(opts.Workers, 1)
	opts.Deadline = cmp.Or(opts.Deadline, time.Minute)
	opts.Resync = cmp.Or(opts.Resync, time.Minute)
	opts.Log = opts.Log.WithName(name)
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[K](firstRetry, longestRetry)
	return &Engine[K]{
		name: name, reconcile: reconcile, opts: opts, running: map[K]time.Time{}, again: make(chan struct{}, 1),
		queue: workqueue.NewTypedRateLimitingQueue(backoff),
	}
}

// Add asks for a pass over a key. It never blocks, and keys that already wait are merged.
func (e *Engine[K]) Add(key K) { e.queue.Add(key) }

// Resync asks for a pass over every key now. It never blocks.
func (e *Engine[K]) Resync() {
	select {
	case e.again <- struct{}{}:
	default:
	}
}

// Name implements Monitor.
func (e *Engine[K]) Name() string { return e.name }

// Depth implements Monitor.
func (e *Engine[K]) Depth() int { return e.queue.Len() }

// OnPass implements Monitor.
func (e *Engine[K]) OnPass(fn func(Pass)) { e.observers = append(e.observers, fn) }

// Overdue implements Monitor.
func (e *Engine[K]) Overdue() (overdue time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, started := range e.running {
		overdue = max(overdue, time.Since(started)-e.opts.Deadline)
	}
	return overdue
}

// Run works until ctx ends, and returns when the passes under way have.
func (e *Engine[K]) Run(ctx context.Context) error {
	var workers sync.WaitGroup
	for range e.opts.Workers {
		workers.Go(func() {
			for e.work(ctx) {
			}
		})
	}
	if e.opts.Keys != nil {
		e.resync(ctx)
	}
	<-ctx.Done()
	e.queue.ShutDown()
	workers.Wait()
	return nil
}

// resync feeds the keys in slices, so that a real change never waits behind all of them.
func (e *Engine[K]) resync(ctx context.Context) {
	const slice, pause = 64, 2 * time.Millisecond
	for ctx.Err() == nil {
		for _, key := range e.opts.Keys() {
			for e.queue.Len() >= slice && ctx.Err() == nil {
				wait(ctx, pause, nil)
			}
			e.queue.Add(key)
		}
		wait(ctx, e.opts.Resync, e.again)
	}
}

func wait(ctx context.Context, d time.Duration, or <-chan struct{}) {
	select {
	case <-or:
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func (e *Engine[K]) work(ctx context.Context) bool {
	key, stopped := e.queue.Get()
	if stopped || ctx.Err() != nil {
		return false
	}
	defer e.queue.Done(key)
	started := time.Now()
	result, err := e.pass(ctx, key, started)
	if ctx.Err() != nil {
		return false
	}
	for _, observe := range e.observers {
		observe(Pass{Took: time.Since(started), Err: err})
	}
	// A lasting failure is logged less and less often.
	if failures := e.queue.NumRequeues(key); err != nil && failures&(failures-1) == 0 {
		e.opts.Log.Error(err, "pass failed", "key", key, "failures", failures+1)
	}
	if err != nil && !errors.As(err, new(terminal)) {
		e.queue.AddRateLimited(key)
		return true
	}
	e.queue.Forget(key)
	if result.After > 0 {
		e.queue.AddAfter(key, result.After)
	}
	return true
}

func (e *Engine[K]) pass(ctx context.Context, key K, started time.Time) (result Result, err error) {
	e.mu.Lock()
	e.running[key] = started
	e.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, e.opts.Deadline)
	defer func() {
		cancel()
		e.mu.Lock()
		delete(e.running, key)
		e.mu.Unlock()
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return e.reconcile(ctx, key)
}

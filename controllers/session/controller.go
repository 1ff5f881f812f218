// Package session makes each session's agent match its spec and delivers its queue.
//
// A pass observes, asks the pure planner for one step, takes it, and asks again until the answer is
// to wait. Every step stores its intent before it touches the host, so the daemon may die anywhere.
package session

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/hostprobe"
	"the-loop/internal/harness"
	"the-loop/internal/store"
	"the-loop/internal/workspace"
	"the-loop/reconcile"
)

// Options are a Controller's parts.
type Options struct {
	Store      *store.Store
	Config     func() *config.Config
	Prober     *hostprobe.Prober
	Tmux       Tmux
	System     System
	Hosts      map[config.HarnessKind]harness.Host
	Workspaces interface {
		Ensure(workspace.Request) workspace.State
	}
	// Env is what every agent inherits, and Self is the path of the-loop's binary.
	Env  map[string]string
	Self string
	// Wake asks for a pass. Orphan reports something of ours on the host that has no spec.
	Wake, Orphan func(v1.Name)
	// StopOnly is for a command that stands in for the daemon: it starts and delivers nothing.
	StopOnly bool
}

// Controller reconciles sessions. Passes over different sessions may run at once.
type Controller struct {
	Options
	places *places

	mu       sync.Mutex
	memories map[v1.Name]*memory
}

// memory is what passes hand on to each other and can afford to lose.
type memory struct {
	// touched is when we last changed the host. An older snapshot is no use.
	touched time.Time
	// turnBegan is set from a turn's start until its end has been recorded.
	turnBegan time.Time
	// skipped is true when tmux's guard refused the attempt in flight, which is no failure.
	skipped bool
	// spawnErr is why the last spawn failed.
	spawnErr error
	// missing is when the spec file was first found gone.
	missing time.Time
}

// New returns a Controller that counts the agents in records as running until it has looked at them.
func New(opts Options, records []store.Record) *Controller {
	c := &Controller{Options: opts, memories: map[v1.Name]*memory{}}
	c.places = newPlaces(func() int { return c.Config().Limits.MaxRunning }, opts.Store.Now, opts.Wake)
	for _, r := range records {
		if r.Agent.Launch != "" {
			c.places.hold(r.Name, tenancy{claims: claimsOf(r)})
		}
	}
	return c
}

// LimitsChanged has the sessions that wait for a place look again.
func (c *Controller) LimitsChanged() { c.places.stir() }

// pass is one call of Reconcile.
type pass struct {
	*Controller
	observation
	memory *memory
	config *config.Config
	began  time.Time
}

// stepsPerPass keeps a long queue from holding a worker, and a status, for long.
const stepsPerPass = 24

// Reconcile makes one pass over a session.
func (c *Controller) Reconcile(ctx context.Context, name v1.Name) (reconcile.Result, error) {
	if err := name.Validate(); err != nil {
		return reconcile.Result{}, reconcile.Terminal(err)
	}
	p := &pass{Controller: c, memory: c.recall(name), config: c.Config(), began: c.Store.Now()}
	p.Name = name
	if err := p.observe(ctx); err != nil {
		c.places.passOver(name)
		return reconcile.Result{}, errors.Join(err, p.publish(unknown("StateUnreadable", err.Error())))
	}
	if left := p.saveTimeLeft(); left > 0 {
		return reconcile.Result{After: left}, nil
	}
	for taken := 0; ; taken++ {
		p.Now = c.Store.Now()
		switch next := plan(&p.observation).(type) {
		case wait:
			return reconcile.Result{After: next.After}, p.rest(next)
		case action:
			if taken == stepsPerPass {
				return reconcile.Result{After: soonest}, p.publish(p.meanwhile(nil))
			}
			if err := next.take(ctx, p); err != nil && ctx.Err() == nil {
				return reconcile.Result{}, errors.Join(err, p.publish(p.meanwhile(err)))
			} else if err != nil {
				return reconcile.Result{}, err
			}
		}
	}
}

// saveTime is how long a spec may be gone because an editor or git is replacing it.
const saveTime = 250 * time.Millisecond

// saveTimeLeft keeps such a moment from costing a session its last good spec, its status or its turn for a place.
func (p *pass) saveTimeLeft() time.Duration {
	if p.Exists() || p.Life.Discard || p.Passive || p.Was.Phase == "" {
		p.memory.missing = time.Time{}
		return 0
	}
	p.memory.missing = cmp.Or(p.memory.missing, p.Now)
	return saveTime - p.Now.Sub(p.memory.missing)
}

func (c *Controller) recall(name v1.Name) *memory {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.memories[name] == nil {
		c.memories[name] = &memory{}
	}
	return c.memories[name]
}

// rest ends a pass: it settles the session's place, and publishes its status.
func (p *pass) rest(w wait) error {
	switch {
	case p.Agent.Launch != "":
		p.places.hold(p.Name, tenancy{claims: claimsOf(p.Record), starting: w.Phase == v1.PhaseStarting, idleSince: w.Sleepable})
		p.trackTurn(w.Phase)
	case !w.InLine:
		p.places.leave(p.Name)
	}
	if p.Agent.Launch == "" && p.Panes.Empty() && p.SeenAt.After(p.memory.touched) {
		p.mu.Lock()
		delete(p.memories, p.Name)
		p.mu.Unlock()
	}
	if p.Exists() {
		return p.publish(w)
	}
	if p.Agent.Launch == "" && p.Panes.Empty() {
		return p.Store.DropStatus(p.Name)
	}
	p.Orphan(p.Name)
	return p.publish(w)
}

func (p *pass) trackTurn(phase v1.Phase) {
	switch began := p.memory.turnBegan; {
	case phase == v1.PhaseBusy && began.IsZero():
		p.memory.turnBegan = p.Now
	case phase == v1.PhaseIdle && !began.IsZero():
		p.memory.turnBegan = time.Time{}
		p.Store.Record(v1.Event{Type: v1.EventTurnEnded, Session: p.Name, Took: v1.Duration(p.Now.Sub(began)), Origin: ours})
	}
}

// update changes the ledger, and brings the observation's copy of it up to date.
func (p *pass) update(fn func(tx *store.Tx) error) error {
	var record store.Record
	err := p.Store.Update(p.Name, func(tx *store.Tx) error {
		tx.Quiet()
		err := fn(tx)
		record = tx.Record
		return err
	})
	if err == nil {
		p.adopt(record)
	}
	return err
}

var ours = v1.Origin{Source: v1.FromController}

// Package sweep decides when an agent that has no spec is a zombie. The session controller, which
// alone touches a session's processes, then ends it.
package sweep

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/hostprobe"
	"the-loop/internal/store"
	"the-loop/reconcile"
)

// The cap on the rate gives a person who removed the wrong files time to put most of them back.
const (
	burst = 3
	every = 2 * time.Second
)

// observation is all that the planner knows.
type observation struct {
	// HasSpec is true for a file that cannot be used, too.
	HasSpec bool
	// Unknown is true when tmux or the spec folder cannot be read.
	Unknown  bool
	OnHost   bool
	Attached bool
	// Missing is how long the spec has certainly been gone.
	Missing time.Duration
	Grace   time.Duration
	// Allowed is false while the cap on the rate is reached.
	Allowed bool
}

// decision is to end the agent, to look again, or with neither to forget it.
type decision struct {
	End   bool
	After time.Duration
}

func plan(o observation) decision {
	switch {
	case o.HasSpec:
		return decision{}
	case o.Unknown:
		return decision{After: every}
	case !o.OnHost:
		return decision{}
	case o.Missing < o.Grace:
		return decision{After: o.Grace - o.Missing}
	case o.Attached || !o.Allowed:
		return decision{After: every}
	}
	return decision{End: true}
}

// Controller sweeps. It takes one pass at a time.
type Controller struct {
	store   *store.Store
	config  func() *config.Config
	prober  *hostprobe.Prober
	limiter *rate.Limiter
	missing map[v1.Name]time.Time
}

// New returns a Controller.
func New(st *store.Store, cfg func() *config.Config, prober *hostprobe.Prober) *Controller {
	return &Controller{store: st, config: cfg, prober: prober, limiter: rate.NewLimiter(rate.Every(every), burst), missing: map[v1.Name]time.Time{}}
}

// Reconcile makes one pass over a session that may have lost its spec.
func (c *Controller) Reconcile(ctx context.Context, name v1.Name) (reconcile.Result, error) {
	record, err := c.store.Get(name)
	if err != nil {
		return reconcile.Result{}, err
	}
	now := c.store.Now()
	snapshot := c.prober.Since(ctx, now.Add(-100*time.Millisecond))
	panes := snapshot.Sessions[name]
	o := observation{
		HasSpec: record.Exists(), Unknown: snapshot.Err != nil || record.Spec.Problem != "", OnHost: !panes.Empty(),
		Attached: panes.Guest != nil && panes.Guest.Clients > 0 || len(panes.Agents) > 0 && panes.Agents[0].Clients > 0,
		Grace:    c.config().Limits.ZombieGrace.Std(), Allowed: c.limiter.TokensAt(now) >= 1,
	}
	if _, known := c.missing[name]; !known || o.Unknown {
		c.missing[name] = now
	}
	// Nothing wakes the sweep when a spec comes back, but the status shows that it went again since.
	o.Missing = now.Sub(c.missing[name])
	if again := now.Sub(c.store.Status(name).PhaseSince); again >= 0 {
		o.Missing = min(o.Missing, again)
	}
	d := plan(o)
	if d.After == 0 {
		delete(c.missing, name)
	}
	if !d.End {
		return reconcile.Result{After: d.After}, nil
	}
	c.limiter.AllowN(now, 1)
	return reconcile.Result{}, c.store.Update(name, func(tx *store.Tx) error {
		life := tx.Life
		life.Sweep = !tx.Exists() && tx.Spec.Problem == ""
		tx.SetLife(life)
		return nil
	})
}

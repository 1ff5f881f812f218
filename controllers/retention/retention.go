// Package retention removes what has been finished with for longer than limits.retention, so that a
// home does not grow for ever.
package retention

import (
	"context"
	"errors"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/store"
	"the-loop/internal/workspace"
	"the-loop/reconcile"
)

// Interval is how often every session is considered.
const Interval = time.Hour

// Trail is the key that stands for the event trail. No session can have it.
const Trail v1.Name = "_trail"

type decision int

const (
	keep decision = iota
	// expire forgets old events, and nothing else.
	expire
	// prune removes the worktree and then the rest.
	prune
)

func plan(r store.Record, cutoff time.Time) decision {
	switch {
	case r.Touched.IsZero() || r.Spec.Problem != "":
		return keep
	case r.Agent.Launch != "":
		return expire
	case !r.Exists() && (r.Touched.Before(cutoff) || r.Life.Kept != ""):
		return prune
	case r.Exists() && r.Life.Latch == v1.Closed && r.Life.Changed.Before(cutoff):
		return prune
	}
	return expire
}

// Controller prunes.
type Controller struct {
	store  *store.Store
	config func() *config.Config
}

// New returns a Controller.
func New(st *store.Store, cfg func() *config.Config) *Controller {
	return &Controller{store: st, config: cfg}
}

// Keys lists everything that can be pruned.
func (c *Controller) Keys() []v1.Name {
	names, _ := c.store.Names() // What cannot be listed is kept.
	return append(names, Trail)
}

// Reconcile prunes one session, or the trail. A failure waits for the next round.
func (c *Controller) Reconcile(ctx context.Context, name v1.Name) (reconcile.Result, error) {
	if err := c.pass(ctx, name); err != nil {
		return reconcile.Result{}, reconcile.Terminal(err)
	}
	return reconcile.Result{}, nil
}

func (c *Controller) pass(ctx context.Context, name v1.Name) error {
	cutoff := c.store.Now().Add(-c.config().Limits.Retention.Std())
	if name == Trail {
		return c.store.PruneTrail(cutoff)
	}
	record, err := c.store.Get(name)
	if err != nil {
		return err
	}
	switch plan(record, cutoff) {
	case keep:
	case expire:
		return c.store.Expire(name, cutoff)
	case prune:
		return c.prune(ctx, record)
	}
	return nil
}

func (c *Controller) prune(ctx context.Context, record store.Record) error {
	err := workspace.Remove(ctx, c.store.Home(), record.Name, record.GitHub.Checkout, false)
	if errors.Is(err, workspace.ErrHoldsWork) {
		return c.setKept(record.Name, err.Error())
	}
	if err != nil {
		return err
	}
	purged, err := c.store.Purge(record)
	if purged {
		c.store.Record(v1.Event{Type: v1.EventPruned, Session: record.Name, Message: "it was past limits.retention"})
	}
	if err != nil || record.Life.Kept == "" {
		return err
	}
	return c.setKept(record.Name, "")
}

func (c *Controller) setKept(name v1.Name, why string) error {
	return c.store.Update(name, func(tx *store.Tx) error {
		life := tx.Life
		if life.Kept != why && why != "" {
			tx.Note(v1.Event{Type: v1.EventWarning, Reason: "WorkspaceKept", Message: why})
		}
		life.Kept = why
		tx.SetLife(life)
		return nil
	})
}

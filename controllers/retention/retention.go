// Package retention removes what has been finished with for longer than limits.retention, so that a
// home does not grow for ever.
package retention

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/home"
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
	// orphan starts the period of a session that has lost its spec, and reclaim forgets that or a kept worktree.
	orphan
	reclaim
	// prune removes the worktree and then the rest.
	prune
)

func plan(r store.Record, cutoff time.Time) decision {
	switch closed := r.Life.Latch == v1.Closed; {
	case r.Spec.Problem != "" || r.Exists() && r.Touched.IsZero():
		return keep
	case r.Exists() && (r.Life.Orphaned || r.Life.Kept != "" && !closed):
		return reclaim
	case r.Agent.Launch != "":
		return expire
	case r.Exists() && closed && r.Life.Changed.Before(cutoff):
		return prune
	case r.Exists():
		return expire
	case !r.Life.Orphaned:
		return orphan
	case r.Touched.Before(cutoff) || r.Life.Kept != "":
		return prune
	}
	return expire
}

// Controller prunes. It takes one pass at a time.
type Controller struct {
	store    *store.Store
	config   func() *config.Config
	removing atomic.Pointer[removal]
}

// removal is the removal of a worktree, which is called off if its session changes meanwhile.
type removal struct {
	name   v1.Name
	cancel context.CancelFunc
}

// New returns a Controller.
func New(st *store.Store, cfg func() *config.Config) *Controller {
	c := &Controller{store: st, config: cfg}
	st.OnChange(func(name v1.Name) {
		if r := c.removing.Load(); r != nil && r.name == name {
			r.cancel()
		}
	})
	return c
}

// Keys lists everything that can be pruned. What cannot be listed is kept.
func (c *Controller) Keys() []v1.Name {
	names, _ := c.store.Names()
	// These outlive a ledger that was lost, or never written because no agent started.
	folders, _ := os.ReadDir(c.store.Home().AgentDir(""))
	worktrees, _ := os.ReadDir(c.store.Home().Workspaces())
	for _, entry := range slices.Concat(folders, worktrees) {
		if name := v1.Name(entry.Name()); name.Validate() == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return append(slices.Compact(names), Trail)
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
	if !record.Exists() && record.Touched.IsZero() && !c.leftBehind(name) {
		return nil
	}
	switch plan(record, cutoff) {
	case keep:
	case expire:
		return c.store.Expire(name, cutoff)
	case orphan, reclaim:
		return c.store.Update(name, func(tx *store.Tx) error {
			life := tx.Life
			if life.Orphaned = !tx.Exists(); tx.Exists() {
				life.Kept = ""
			}
			tx.SetLife(life)
			return nil
		})
	case prune:
		return errors.Join(c.prune(ctx, record), c.store.Expire(name, cutoff))
	}
	return nil
}

// leftBehind reports whether the-loop made an agent's folder or a worktree under a name.
func (c *Controller) leftBehind(name v1.Name) bool {
	_, err := os.Stat(c.store.Home().AgentDir(name))
	return err == nil || workspace.Exists(c.store.Home(), name)
}

func (c *Controller) prune(ctx context.Context, record store.Record) error {
	if user := c.declaredBy(workspace.Dir(c.store.Home(), record.Name)); user != "" {
		return c.setKept(record.Name, fmt.Sprintf("the worktree is the workdir of %s", user))
	}
	// Git may have to fetch before it can tell what is pushed, which is time enough for a resume.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c.removing.Store(&removal{record.Name, cancel})
	if now, err := c.store.Get(record.Name); err != nil || now.Life != record.Life || now.Exists() != record.Exists() {
		return err
	}
	err := workspace.Remove(ctx, c.store.Home(), record.Name, record.GitHub.Checkout, false)
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil
	}
	if errors.Is(err, workspace.ErrHoldsWork) {
		return c.setKept(record.Name, err.Error())
	}
	if err == nil {
		err = c.store.Purge(record)
	}
	if err != nil || record.Life.Kept == "" {
		return err
	}
	return c.setKept(record.Name, "")
}

// declaredBy returns a session whose spec has a folder, or something in it, as its workdir.
func (c *Controller) declaredBy(folder string) v1.Name {
	folder, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return ""
	}
	for _, item := range c.store.List() {
		if item.Spec.Workdir == "" {
			continue
		}
		dir, _ := home.Expand(item.Spec.Workdir) // One that cannot be found is not this one.
		if dir, _ = filepath.EvalSymlinks(dir); strings.HasPrefix(dir+"/", folder+"/") {
			return item.Metadata.Name
		}
	}
	return ""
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

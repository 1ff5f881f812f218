package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	v1 "the-loop/api/v1"
	"the-loop/internal/console"
	"the-loop/internal/store"
	"the-loop/internal/workspace"
)

func (a *app) deleteCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:     "delete SESSION...",
		Aliases: []string{"rm"},
		Short:   "End a session, and remove its spec, its queue and its worktree",
		Long: `End the agent, and remove the session's spec and queue. Its worktree goes too, unless that holds an
uncommitted file or an unpushed commit. A workdir that the spec declares is never removed.`,
		Example: `  the-loop sessions delete octo/repo#15
  the-loop sessions delete 15 --force`,
	}
	cmd.Flags().BoolVar(&force, "force", false, "remove the worktree even if it holds work")
	return a.onSessions(cmd, orLeftover(hasLeftovers), func(ctx context.Context, t target) error { return a.delete(ctx, t, force) })
}

func hasWorktree(st *store.Store, name v1.Name) bool {
	_, err := os.Lstat(workspace.Dir(st.Home(), name))
	return err == nil
}

func hasLeftovers(st *store.Store, name v1.Name) bool {
	record, _ := st.Get(name)
	return hasWorktree(st, name) || record.Agent.Launch != "" || len(record.Queue)+len(record.Parked) > 0
}

func (a *app) delete(ctx context.Context, t target, force bool) error {
	// The spec would come back with its folder, but the queue would not.
	if err := t.store.CheckSpecFolder(); err != nil {
		return err
	}
	var before store.Record
	err := t.store.Update(t.name, func(tx *store.Tx) error {
		before = tx.Record
		tx.Delete(v1.Origin{Source: v1.FromCLI})
		return nil
	})
	if err != nil {
		return err
	}
	// The worktree is judged only once the agent can no longer write to it.
	err = a.settle(ctx, t, func() (bool, error) {
		record, err := t.store.Get(t.name)
		if record.Exists() {
			return false, errors.New("something else has just created it again")
		}
		return !record.Life.Discard && record.Agent.Launch == "", err
	})
	if err != nil {
		return fmt.Errorf("the spec of %s was removed, but its agent may not have ended: %w", t.name, err)
	}
	if dropped := len(before.Queue) + len(before.Parked); dropped > 0 {
		a.out.Printf("%s deleted, with %s\n", t.name, console.Count(dropped, "undelivered prompt"))
	} else {
		a.out.Printf("%s deleted\n", t.name)
	}
	return a.removeWorktree(ctx, t, before.GitHub.Checkout, force)
}

func (a *app) removeWorktree(ctx context.Context, t target, checkout store.Checkout, force bool) error {
	if !hasWorktree(t.store, t.name) {
		return nil
	}
	dir := workspace.Dir(t.store.Home(), t.name)
	for _, other := range t.store.List() {
		if other.Status.Workdir == dir && other.Status.Phase != v1.PhaseClosed && !force {
			a.warnf("the worktree is kept, because it is the workdir of %s", other.Metadata.Name)
			return nil
		}
	}
	progress := a.errOut.Progress("removing " + dir)
	err := workspace.Remove(ctx, t.store.Home(), t.name, checkout, force)
	progress.Stop()
	if errors.Is(err, workspace.ErrHoldsWork) {
		a.warnf("%v\n  it is kept; to remove it too:  the-loop sessions delete %s --force", err, t.name)
		return nil
	}
	return err
}

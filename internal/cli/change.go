package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	v1 "the-loop/api/v1"
	"the-loop/internal/console"
	"the-loop/internal/store"
	"the-loop/internal/tmux"
)

// stopTimeout is far above the time that the controller gives an agent to end.
const stopTimeout = 2 * time.Minute

// onSessions makes cmd take several SESSIONs or a selector, and call run for each. One failure stops no other.
func (a *app) onSessions(cmd *cobra.Command, find resolver, run func(context.Context, target) error) *cobra.Command {
	var labels selector
	a.acceptSession(cmd)
	labels.addTo(cmd)
	cmd.ValidArgsFunction = a.completeSessions
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if labels.text == "" {
			return needSession(cmd, args)
		}
		if len(sessionArgs(cmd, args)) > 0 {
			return errors.New("name sessions or give --selector, not both")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		st, err := a.openStore()
		if err != nil {
			return err
		}
		names, err := resolveAll(st, sessionArgs(cmd, args), find)
		if labels.text != "" {
			names, err = labels.choose(st)
		}
		for _, name := range names {
			if cmd.Context().Err() != nil {
				return cmd.Context().Err()
			}
			err = errors.Join(err, run(cmd.Context(), target{store: st, name: name}))
		}
		return err
	}
	return cmd
}

// choose leaves out a session whose spec cannot be read, since its labels are not known.
func (s *selector) choose(st *store.Store) (names []v1.Name, err error) {
	for _, item := range st.List() {
		if record, err := st.Get(item.Metadata.Name); err == nil && record.Spec.Usable && s.matches(item.Metadata.Labels) {
			names = append(names, item.Metadata.Name)
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("no session matches %s", s.text)
	}
	return names, nil
}

func (a *app) closeCommand() *cobra.Command {
	return a.onSessions(&cobra.Command{
		Use:   "close SESSION...",
		Short: "End a session's agent and its tmux session",
		Long: `End the agent, every process that it left and its tmux session, without waiting for a turn to end.
The spec, the worktree, the conversation and the last screen are kept. Queued prompts are parked.`,
		Example: `  the-loop sessions close octo/repo#15
  the-loop sessions close -l team=web`,
	}, resolve, func(ctx context.Context, t target) error { return a.stop(ctx, t, v1.Closed) })
}

func (a *app) suspendCommand() *cobra.Command {
	return a.onSessions(&cobra.Command{
		Use:     "suspend SESSION...",
		Aliases: []string{"pause"},
		Short:   "End a session's agent, and keep queueing its prompts",
		Example: "  the-loop sessions suspend octo/repo#15",
	}, resolve, func(ctx context.Context, t target) error { return a.stop(ctx, t, v1.Suspended) })
}

func (a *app) stop(ctx context.Context, t target, state v1.State) error {
	lost := tmuxLacks(ctx, t)
	was, err := t.store.SetState(t.name, state, v1.FromCLI)
	if err != nil {
		return err
	}
	word := strings.ToLower(string(state))
	err = a.settle(ctx, t, func() (bool, error) {
		v, err := look(t.store, t.name)
		if err == nil && v.State() != state {
			err = fmt.Errorf("something else has just made it %s", v.State())
		}
		return v.reached(v1.Phase(state)), err
	})
	switch {
	case err != nil:
		return withDescribeHint(fmt.Errorf("%s was marked as %s, but its agent may not have ended: %w", t.name, word, err), t.name)
	case was == state:
		a.out.Printf("%s was already %s\n", t.name, word)
	case lost && state == v1.Closed:
		a.out.Printf("%s closed; its tmux session %s was already gone\n", t.name, t.name.TmuxSession())
	default:
		a.out.Printf("%s %s\n", t.name, word)
	}
	a.mentionParked(t, "see them:  the-loop queue list")
	return nil
}

// tmuxLacks reports whether tmux certainly has nothing of a session.
func tmuxLacks(ctx context.Context, t target) bool {
	client, err := tmux.New(t.store.Home())
	if err != nil {
		return false
	}
	_, found, err := agentPane(ctx, client, t.name)
	return err == nil && !found
}

// settle waits for the daemon to finish stopping a session, or does that work itself if no daemon runs.
func (a *app) settle(ctx context.Context, t target, finished func() (bool, error)) error {
	return a.await(ctx, stopTimeout, func() (string, error) {
		if done, err := finished(); done || err != nil {
			return "", err
		}
		if !t.store.DaemonRunning() {
			// A daemon, or another command, may have taken the lock since.
			if err := a.Settle(ctx, t.store, t.name); err != nil && !errors.Is(err, store.ErrDaemonRunning) {
				return "", err
			}
		}
		return "waiting for the agent of " + string(t.name) + " to end", nil
	})
}

func (a *app) mentionParked(t target, hint string) {
	if record, err := t.store.Get(t.name); err == nil && len(record.Parked) > 0 {
		a.errOut.Printf("%s has %s\n  %s %[1]s\n", t.name, console.Count(len(record.Parked), "parked prompt"), a.forThisHome(hint))
	}
}

func (a *app) resumeCommand() *cobra.Command {
	return a.onSessions(&cobra.Command{
		Use:     "resume SESSION...",
		Short:   "Run a suspended, closed or sleeping session again, on the same conversation",
		Example: "  the-loop sessions resume octo/repo#15",
	}, resolve, func(_ context.Context, t target) error {
		live := t.store.Status(t.name).Phase.Live()
		was, err := t.store.SetState(t.name, v1.Running, v1.FromCLI)
		if err != nil {
			return err
		}
		if was == v1.Running && live && t.store.DaemonRunning() {
			a.out.Printf("%s was already running\n", t.name)
		} else {
			a.out.Printf("%s resumed\n", t.name)
		}
		a.mentionParked(t, "deliver them:  the-loop queue retry")
		a.warnIfDown(t.store, "no agent starts yet")
		return nil
	})
}

func (a *app) restartCommand() *cobra.Command {
	return a.onSessions(&cobra.Command{
		Use:   "restart SESSION...",
		Short: "Replace a session's agent at once, on the same conversation",
		Example: `  the-loop sessions restart octo/repo#15
  the-loop sessions restart 15 && the-loop sessions wait 15 --for Idle`,
	}, resolve, func(_ context.Context, t target) error {
		if err := t.store.Restart(t.name); err != nil {
			return err
		}
		a.out.Printf("%s will restart\n", t.name)
		a.warnIfDown(t.store, "the restart waits for it")
		return nil
	})
}

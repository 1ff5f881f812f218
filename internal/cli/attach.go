package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	v1 "the-loop/api/v1"
	"the-loop/internal/console"
	"the-loop/internal/tmux"
)

func (a *app) attachCommand() *cobra.Command {
	var readOnly bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "attach SESSION",
		Short: "Join your terminal to a session's agent",
		Long: `Join your terminal to the agent's tmux session, and wake it first if it sleeps.
Detach with Ctrl-b d, or from inside another tmux with Ctrl-b Ctrl-b d. The agent carries on.`,
		Example: `  the-loop sessions attach octo/repo#15
  the-loop sessions attach -r 15`,
	}
	cmd.Flags().BoolVarP(&readOnly, "read-only", "r", false, "watch without being able to type")
	durationFlag(cmd, &timeout, "timeout", 2*time.Minute, "how long to wait for the agent to start; 0 is for ever")
	return a.onSession(cmd, func(cmd *cobra.Command, t target) error {
		client, err := tmux.New(t.store.Home())
		if err != nil {
			return fmt.Errorf("%w\n  how to install it:  the-loop doctor", err)
		}
		pane, err := a.awaitPane(cmd.Context(), client, t, timeout)
		if err != nil {
			return withDescribeHint(err, t.name)
		}
		if err := refuseMirror(cmd.Context(), client, t); err != nil {
			return err
		}
		// tmux refuses to nest while TMUX is set, although ours is another server.
		env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "TMUX=") })
		argv := client.AttachCommand(pane.ID, readOnly)
		return fmt.Errorf("run %s: %w", argv[0], syscall.Exec(argv[0], argv, env))
	})
}

// agentPane asks tmux and not the status, whose pane id may be from an earlier server and now another agent's.
func agentPane(ctx context.Context, client *tmux.Client, name v1.Name) (pane tmux.Pane, found bool, err error) {
	panes, err := client.List(ctx)
	for _, p := range panes {
		if p.Agent == name && (!found || pane.Dead) {
			pane, found = p, true
		}
	}
	return pane, found, err
}

// awaitPane returns the pane of a live agent, and asks for one where that can help.
func (a *app) awaitPane(ctx context.Context, client *tmux.Client, t target, timeout time.Duration) (pane tmux.Pane, err error) {
	woken := false
	err = a.await(ctx, timeout, func() (string, error) {
		v, err := look(t.store, t.name)
		if err != nil {
			return "", err
		}
		var found bool
		pane, found, err = agentPane(ctx, client, t.name)
		live, daemon := found && !pane.Dead, t.store.DaemonRunning()
		switch {
		case err != nil && !daemon:
			return "", fmt.Errorf("%w\n  the daemon mends this:  the-loop run", err)
		case err != nil:
			return err.Error(), nil
		case !live:
			if err := nothingToAttach(v, daemon); err != nil {
				return "", err
			}
		}
		if !console.IsTerminal(a.in) {
			return "", fmt.Errorf("attaching needs a terminal, and standard input is not one\n  over SSH:        ssh -t HOST the-loop sessions attach %s\n  read its screen: the-loop sessions logs %[1]s", t.name)
		}
		if live {
			return "", nil
		}
		if !woken {
			woken = true
			return "waking " + string(t.name), t.store.Wake(t.name)
		}
		return v.String(), nil
	})
	return pane, err
}

// nothingToAttach says why a session with no live agent will not get one by waiting.
func nothingToAttach(v view, daemon bool) error {
	var why, label, remedy string
	stalled, isStalled := v.Status.Condition(v1.Stalled)
	switch {
	case v.State() != v1.Running:
		why, label, remedy = "is "+strings.ToLower(string(v.State())), "run it again:", "sessions resume "+string(v.Name)
	case !daemon:
		why, label, remedy = "has no agent and the daemon is not running", "start it:", "run"
	case v.Current && v.Status.Phase == v1.PhaseCrashLoopBackOff:
		why, label, remedy = "keeps crashing ("+v.Status.Reason+")", "more about it:", "sessions describe "+string(v.Name)
	case v.Current && isStalled && !v.Status.Phase.Live():
		why, label, remedy = "cannot start ("+stalled.Message+")", "more about it:", "sessions describe "+string(v.Name)
	default:
		return nil
	}
	return fmt.Errorf("%s %s, so there is nothing to attach to\n  %-17s the-loop %s\n  its last screen:  the-loop sessions logs %[1]s\n  live sessions:    the-loop sessions list",
		v.Name, why, label, remedy)
}

// refuseMirror keeps a session from being shown inside itself, which would shrink the agent's window to nothing.
func refuseMirror(ctx context.Context, client *tmux.Client, t target) error {
	if !strings.HasPrefix(os.Getenv("TMUX"), t.store.Home().TmuxSocket()+",") {
		return nil
	}
	panes, err := client.List(ctx)
	if slices.ContainsFunc(panes, func(p tmux.Pane) bool { return string(p.ID) == os.Getenv("TMUX_PANE") && p.Owner == t.name }) {
		return errors.New("this terminal is already inside " + t.name.TmuxSession() + "; choose the agent's window with Ctrl-b w")
	}
	return err
}

// Package demo shows the main job in a throwaway home: the real daemon, tmux and git, with signed
// webhooks in place of GitHub and, unless the user names their own, a stand-in for the agent.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/console"
)

// Options say whose agent runs, and where the demo speaks.
type Options struct {
	// Harness is a built-in harness, or "" for the stand-in.
	Harness     v1.HarnessName
	Out, ErrOut *console.Stream
	// Linger is called while the session is live, and returns when the user has seen enough. It may be nil.
	Linger func(context.Context) error
}

// demo is one performance.
type demo struct {
	Options
	*stage
	step int
}

// Run performs the demo. However that ends, it leaves no process and no file.
func Run(ctx context.Context, opts Options) (err error) {
	// A closed terminal, a closed pipe and a second Ctrl-C must all still reach the clean-up.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	s, err := newStage(ctx, opts.Harness)
	if err != nil {
		return err
	}
	d := &demo{Options: opts, stage: s}
	defer func() {
		progress := d.ErrOut.Progress("cleaning up")
		left := s.strike(context.WithoutCancel(ctx))
		if progress.Stop(); left == nil {
			d.Out.Printf("\nCleaned up: the daemon, the agent and %s are gone.\n", s.root)
		}
		if err = errors.Join(err, left); err == nil {
			d.Out.Printf("For your own repository:  the-loop init\n")
		}
	}()
	for _, act := range []func(context.Context) error{d.begin, d.label, d.comment, d.heal, d.invite, d.end} {
		if err := act(ctx); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) title(text string) {
	d.step++
	d.Out.Printf("\n%s\n", console.Bold.Of(fmt.Sprintf("%d. %s", d.step, text)))
}

func (d *demo) say(format string, args ...any) {
	d.Out.Printf("%s", console.Indent("   ", fmt.Sprintf(format, args...)))
}

func (d *demo) quote(caption, text string) {
	d.Out.Printf("\n   %s\n%s", console.Cyan.Of(caption), console.Indent("   ", text))
}

// show runs one of our own commands as the user would, and prints it with its output.
func (d *demo) show(ctx context.Context, args ...string) error {
	out, err := d.theLoop(ctx, args...)
	if err == nil {
		d.quote("$ the-loop "+strings.Join(args, " "), out)
	}
	return err
}

func (d *demo) begin(ctx context.Context) error {
	if d.Harness == "" {
		d.Out.Printf("The daemon, tmux and git are real. The agent is a %s: it is no AI, and only shows what it is told.\n", console.Yellow.Of("stand-in"))
	} else {
		d.Out.Printf("The agent is your own %s. It uses your login and a few tokens, and keeps its own record of the conversation.\n", console.Yellow.Of(string(d.Harness)))
	}
	d.title("Start the daemon in a throwaway home")
	if err := d.build(ctx); err != nil {
		return err
	}
	if err := d.await(ctx, "the daemon to start", func(v1.SessionStatus) bool { return d.ready(ctx) }); err != nil {
		return err
	}
	d.say("%s serves a local repository as %s.", d.home, workItem.Repository)
	return nil
}

func (d *demo) label(ctx context.Context) error {
	d.title(fmt.Sprintf("%s adds the label %q to %s", user, d.config.Routing.AutoExecuteLabel, workItem.Short()))
	if err := d.post(ctx, "issues", d.issueEvent("labeled")); err != nil {
		return err
	}
	record, err := d.store.Get(workItem.Name())
	if err != nil {
		return err
	}
	spec, err := os.ReadFile(record.Spec.Path)
	if err != nil {
		return err
	}
	d.quote("sessions/"+string(record.Name)+".yaml", string(spec))
	if err := d.awaitTurns(ctx, "the agent to take its task", 1); err != nil {
		return err
	}
	return d.show(ctx, "sessions", "list")
}

func (d *demo) comment(ctx context.Context) error {
	d.title(user + " comments, and the comment reaches the agent")
	if err := d.post(ctx, "issue_comment", d.commentEvent("Please greet the world in French too.")); err != nil {
		return err
	}
	if err := d.awaitTurns(ctx, "the agent to take the comment", 2); err != nil {
		return err
	}
	lines := "12"
	if d.Harness != "" {
		lines = "30" // A real agent's input box and its answer take room too.
	}
	return d.show(ctx, "sessions", "logs", "15", "--tail", lines)
}

func (d *demo) heal(ctx context.Context) error {
	d.title("The agent is killed, and comes back by itself")
	before, err := d.store.Get(workItem.Name())
	if err != nil {
		return err
	}
	old := before.Agent.Process
	if err := old.Signal(syscall.SIGKILL); err != nil {
		return err
	}
	var after v1.SessionStatus
	err = d.await(ctx, "the agent to come back", func(s v1.SessionStatus) bool {
		after = s
		return s.Phase == v1.PhaseIdle && s.PID != old.PID
	})
	if err != nil {
		return err
	}
	conversation := "the same conversation"
	if after.ConversationID != before.Agent.Conversation.ID {
		conversation = "a new conversation"
	}
	d.say("kill -9 %d, and now it is process %d, on %s.", old.PID, after.PID, conversation)
	return d.show(ctx, "sessions", "list")
}

func (d *demo) invite(ctx context.Context) error {
	d.title("Look for yourself, from another terminal")
	d.say("attach:    %s   (Ctrl-b d detaches)", d.userCommand("attach"))
	d.say("describe:  %s", d.userCommand("describe"))
	if url := d.config.Web.SessionURL(workItem.Name()); url != "" {
		d.say("browser:   %s", url)
	} else {
		d.say("With ttyd installed, the demo also serves the session in a browser.")
	}
	if d.Linger == nil {
		d.say("On a terminal, the demo waits here for you.")
		return nil
	}
	return d.Linger(ctx)
}

func (d *demo) userCommand(verb string) string {
	return console.Command(d.self, "--home", string(d.home), "sessions", verb, "15")
}

func (d *demo) end(ctx context.Context) error {
	d.title("The issue is closed, and its session ends")
	if record, err := d.store.Get(workItem.Name()); err != nil || !record.Exists() {
		d.say("The session has been deleted already.")
		return err
	}
	if err := d.post(ctx, "issues", d.issueEvent("closed")); err != nil {
		return err
	}
	if err := d.await(ctx, "the session to close", func(s v1.SessionStatus) bool { return s.Phase == v1.PhaseClosed }); err != nil {
		return err
	}
	return d.show(ctx, "sessions", "list", "--all")
}

func (d *demo) awaitTurns(ctx context.Context, what string, turns int) error {
	return d.await(ctx, what, func(s v1.SessionStatus) bool {
		record, err := d.store.Get(workItem.Name())
		_, current := d.store.CurrentStatus(workItem.Name())
		return err == nil && current && len(record.Turns) >= turns && s.Phase == v1.PhaseIdle && s.QueueDepth == 0
	})
}

// patience is long enough for a real agent's turn, and for its owner to answer a dialog.
const patience = 5 * time.Minute

// await waits for the session's status to pass a test. It gives up on what waiting cannot mend.
func (d *demo) await(ctx context.Context, what string, holds func(v1.SessionStatus) bool) error {
	progress := d.ErrOut.Progress("waiting for " + what)
	defer func() { progress.Stop() }()
	tick, deadline, asked := time.NewTicker(20*time.Millisecond), time.After(patience), ""
	defer tick.Stop()
	for {
		status, _ := d.store.CurrentStatus(workItem.Name())
		_, stalled := status.Condition(v1.Stalled)
		switch {
		case holds(status):
			return nil
		case status.Phase == v1.PhaseNeedsInput && status.Reason != asked:
			progress.Stop()
			d.say("The agent needs you: %s\nAnswer it from another terminal:  %s", status.Reason, d.userCommand("attach"))
			asked, progress = status.Reason, d.ErrOut.Progress("waiting for you")
		case status.Phase != v1.PhaseNeedsInput && (stalled || status.Phase == v1.PhaseCrashLoopBackOff):
			return fmt.Errorf("the agent cannot run: %s\n  check it:  the-loop doctor", status.Reason)
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
			return ctx.Err()
		case <-d.daemonEnded:
			return fmt.Errorf("the daemon ended, and said:\n%s", d.daemonLog())
		case <-deadline:
			return fmt.Errorf("waited %s for %s, but the session is %s: %s", v1.Duration(patience), what, status.Phase, status.Reason)
		}
	}
}

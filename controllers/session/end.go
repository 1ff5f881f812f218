package session

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/proc"
	"the-loop/internal/store"
	"the-loop/internal/tmux"
)

const (
	// exitGrace is how long processes get to end by themselves before they are killed.
	exitGrace = 2 * time.Second
	// An agent that lived this long did not die quickly. One that was killed from outside is blamed less.
	steady, steadyIfKilled = 10 * time.Second, time.Second
	// lastLines is how much of the screen a status shows.
	lastLines = 10
)

func (s stop) take(ctx context.Context, p *pass) error {
	record := p.Agent
	record.Stopping, record.Failure = s.Why, p.Report.Fatal
	if err := (remember{record}).take(ctx, p); err != nil {
		return err
	}
	return bury{}.take(ctx, p)
}

func (bury) take(ctx context.Context, p *pass) error {
	p.memory.touched = p.Store.Now()
	screen, err := p.saveScreen(ctx)
	if err != nil {
		return err
	}
	// This comes before the receipt, so that nothing can take the prompt after it is found missing.
	ended, err := p.System.End(ctx, p.Agent.Process, envMark+"="+p.Store.Home().HookLog(p.Name), exitGrace)
	if p.memory.touched = p.Store.Now(); err != nil {
		return fmt.Errorf("end the agent's processes: %w", err)
	}
	exit := v1.Exit{At: p.Store.Now(), Code: -1, Screen: screen}
	if p.Pane != nil && p.Pane.Launch == p.Agent.Launch {
		exit.Code = p.Pane.Exit
	}
	how := describeExit(exit.Code)
	if p.Deserted {
		// As with a wrapper that hides the code, the harness tells a quit from a crash.
		exit.Code, how = 0, "ended, and its wrapper did not"
	}
	receipt, remains, err := p.examine(ctx, exit.Code)
	if err != nil {
		return err
	}
	err = p.update(func(tx *store.Tx) error {
		planned := tx.Agent.Stopping != ""
		p.applyReceipt(tx, settle{Receipt: receipt, Why: "the agent " + how}, !planned)
		tx.SetAgent(afterEnd(tx.Agent, p.Was.Phase, exit, remains, len(tx.Queue) > 0))
		tx.Note(endEvent(tx.Agent.Ended, planned, how, ended))
		// If a power cut loses this, the same end is found again.
		tx.Unsynced()
		return nil
	})
	if p.Pane != nil && p.Pane.Dead || p.Pane == nil {
		p.Process, p.Report = proc.ID{}, harness.Report{} // What tmux holds is as it was.
		return err
	}
	if err == nil {
		err = p.Tmux.Reap(ctx, *p.Pane)
	}
	p.lookAgain(ctx)
	return err
}

// saveScreen keeps the pane's text for `sessions logs`, and returns its last lines.
func (p *pass) saveScreen(ctx context.Context) (string, error) {
	if p.Pane == nil || p.Pane.Launch != p.Agent.Launch {
		if err := p.memory.spawnErr; err != nil {
			return err.Error(), nil
		}
		return "", nil
	}
	text, err := p.Tmux.History(ctx, *p.Pane)
	if err != nil && !errors.Is(err, tmux.ErrSkipped) {
		return "", err
	}
	if dir := p.Store.Home(); text != "" && os.MkdirAll(dir.AgentDir(p.Name), 0o700) == nil {
		_ = os.WriteFile(dir.LastScreen(p.Name), []byte(text+"\n"), 0o600) // A full disk must not keep an agent from ending.
	}
	lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return line == "" })
	tail := strings.Join(lines[max(len(lines)-lastLines, 0):], "\n")
	return strings.ToValidUTF8(tail[max(len(tail)-lastLines*tmux.Width, 0):], ""), nil
}

// examine asks the harness what an agent that has ended left behind.
func (p *pass) examine(ctx context.Context, exitCode int) (harness.Receipt, harness.Remains, error) {
	host, hosted := p.Hosts[p.Agent.Kind]
	if !hosted {
		return harness.Doubtful, harness.Remains{}, nil
	}
	agent := p.running()
	agent.Ended, agent.Terminal = true, nil
	if p.Pane != nil && p.Pane.Launch == p.Agent.Launch {
		agent.Terminal = p.newTerminal()
	}
	remains := host.Remains(agent, exitCode)
	if remains.Conversation.ID != "" && p.Agent.Conversation.ID == "" {
		agent.Conversation = remains.Conversation
	}
	if used, until, err := host.Usage(agent, p.Agent.UsageCursor); err == nil && until != p.Agent.UsageCursor {
		p.Used, p.UsedUntil = used, until
		if err := (meter{}).take(ctx, p); err != nil {
			return "", remains, err
		}
	}
	entry, sent := p.inFlight()
	if !sent {
		return "", remains, nil
	}
	receipt, err := host.Receipt(ctx, agent, entry.Attempt)
	return receipt, remains, err
}

// afterEnd returns the memory of an agent that has ended in a phase.
func afterEnd(agent store.Agent, phase v1.Phase, exit v1.Exit, remains harness.Remains, waiting bool) store.Agent {
	if remains.Conversation.ID != "" {
		agent.Conversation = remains.Conversation
	}
	agent.Ended, agent.CutTurn = agent.Stopping, remains.MidTurn
	agent.Launch, agent.Process, agent.Stopping = "", proc.ID{}, ""
	agent.Inner, agent.Deserted = proc.ID{}, time.Time{}
	if agent.Ended != "" {
		return agent
	}
	// On a busy host, tmux may drop the output of a process that ends as soon as it has printed.
	if last := agent.LastExit; exit.Screen == "" && agent.Crashes > 0 && last != nil && last.Code == exit.Code {
		exit.Screen = last.Screen
	}
	agent.LastExit, agent.Ended = &exit, v1.ReasonCrashed
	enough := steady
	switch exit.Code {
	case -1:
		agent.Ended, enough = v1.ReasonPaneLost, steadyIfKilled
	case 128 + int(syscall.SIGKILL), 128 + int(syscall.SIGTERM), 128 + int(syscall.SIGHUP):
		enough = steadyIfKilled
	default:
		if phase == v1.PhaseStarting {
			enough = math.MaxInt64 // A start that fails is a failure, however long it took.
		}
	}
	if exit.At.Sub(agent.StartedAt) >= enough {
		agent.Crashes = 0
	}
	agent.Crashes++
	if remains.Quit && exit.Code >= 0 {
		agent.Ended, agent.CutTurn = endedQuit, false
		// With prompts waiting it starts again, so one that always quits at once must back off too.
		if !waiting {
			agent.Crashes = 0
		}
	}
	return agent
}

func endEvent(why v1.Reason, planned bool, how string, processes int) v1.Event {
	event := v1.Event{Type: v1.EventStopped, Reason: why, Message: fmt.Sprintf("processes ended: %d", processes), Origin: ours}
	switch {
	case why == endedSwept:
		event.Type, event.Message = v1.EventZombieKilled, "it had no spec; "+event.Message
	case !planned:
		event.Type, event.Message = v1.EventExited, "the agent "+how
		if processes > 0 {
			event.Message += fmt.Sprintf("; leftover processes ended: %d", processes)
		}
	}
	return event
}

func (s remove) take(ctx context.Context, p *pass) error {
	remove := p.Tmux.RemovePane
	if s.Whole {
		remove = p.Tmux.RemoveSession
	}
	err := remove(ctx, s.Pane)
	p.lookAgain(ctx)
	return unlessSkipped(err)
}

// unlessSkipped drops the error of a step whose guard found the host changed: the next look shows how.
func unlessSkipped(err error) error {
	if errors.Is(err, tmux.ErrSkipped) {
		return nil
	}
	return err
}

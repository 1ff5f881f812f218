package session

import (
	"context"
	"fmt"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/proc"
	"the-loop/internal/store"
)

// wrapperGrace is how long a wrapper gets to tidy up after its agent, and to pass on the exit code.
const wrapperGrace = 2 * time.Second

// watchInner reports whether the agent has ended below the pane's process, and otherwise watches for that.
func (p *pass) watchInner() (ended bool, err error) {
	inner := p.Agent.Inner
	if inner.PID == 0 || inner == p.Process {
		return false, nil
	}
	// An orphan counts as ended: once its launcher has died, the wrapper goes on and may read the terminal.
	below, err := inner.Below(p.Process.PID)
	if below {
		p.watch(inner)
	}
	return err == nil && !below, err
}

// findInner looks for the agent's own process once it is ready for a prompt: any sooner, a step of
// the wrapper could pass for it.
func (p *pass) findInner(host harness.Host, agent harness.Agent) (err error) {
	wrappable, ok := host.(harness.Wrappable)
	if !ok || p.Agent.Inner.PID != 0 || p.Report.Activity != harness.Idle || p.Report.Blocked != "" {
		return nil
	}
	if p.Inner, err = proc.Unwrap(agent.PID, wrappable.Signature(agent)); err == nil && p.Inner.PID == 0 {
		return fmt.Errorf("only a shell is found in its pane; if the agent has ended, `the-loop sessions restart %s` starts it again", p.Name)
	}
	return err
}

func (recordInner) take(_ context.Context, p *pass) error {
	record := p.Agent
	record.Inner = p.Inner
	err := p.update(func(tx *store.Tx) error {
		tx.SetAgent(record)
		tx.Unsynced() // A power cut ends the process too.
		return nil
	})
	if err == nil {
		p.Deserted, err = p.watchInner()
	}
	return err
}

// planDeserted is for a pane whose wrapper has outlived the agent, and may now be a person's shell.
func planDeserted(o *observation) step {
	since := o.Agent.Deserted
	if since.IsZero() {
		agent := o.Agent
		agent.Deserted = o.Now
		return remember{agent}
	}
	// Whoever has typed since may have left something running, so their going away is not enough.
	if o.usedSince(since) {
		message := fmt.Sprintf("the agent has ended, and a person has used the pane that its wrapper keeps open; "+
			"end the wrapper there, or run `the-loop sessions restart %s`", o.Name)
		return wait{Phase: v1.PhaseNeedsInput, Reason: "WrapperInUse", Message: message, Held: len(o.Queue) > 0, After: 5 * time.Second}
	}
	if left := wrapperGrace - o.Now.Sub(o.last(since)); left > 0 {
		w := unknown("WrapperRemains", "the agent has ended, and its wrapper has yet to")
		w.After = left
		return w
	}
	return onFresh(o, bury{})
}

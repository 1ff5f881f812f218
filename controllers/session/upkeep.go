package session

import (
	"context"
	"os"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/store"
)

func (relist) take(ctx context.Context, p *pass) error {
	p.look(ctx, newest(p.began, p.memory.touched))
	return ctx.Err()
}

func (reap) take(ctx context.Context, p *pass) error {
	err := p.Tmux.Reap(ctx, *p.Pane)
	p.Reaped = true
	p.lookAgain(ctx)
	return err
}

func (restoreSize) take(ctx context.Context, p *pass) error {
	err := p.Tmux.RestoreSize(ctx, *p.Pane)
	p.lookAgain(ctx)
	return unlessSkipped(err)
}

func (checkDraft) take(ctx context.Context, p *pass) (err error) {
	p.Draft = new(false)
	if drafter, ok := p.Hosts[p.Agent.Kind].(harness.Drafter); ok {
		*p.Draft, err = drafter.HasDraft(ctx, p.running())
	}
	return err
}

func (latch) take(_ context.Context, p *pass) error {
	return p.update(func(tx *store.Tx) error {
		if tx.State() != v1.Closed {
			return nil
		}
		// No agent is left that could give a receipt.
		if len(tx.Queue) > 0 && tx.Queue[0].InFlight() && tx.Agent.Launch == "" {
			p.applyReceipt(tx, settle{Receipt: harness.Doubtful}, false)
		}
		if tx.Life.Latch == v1.Closed {
			tx.ParkQueue()
			return nil
		}
		const why = "spec.state was set to Closed"
		tx.Note(v1.Event{Type: v1.EventClosed, Message: why, Origin: ours})
		return tx.SetState(store.StateChange{State: v1.Closed, Why: why, Origin: ours})
	})
}

func (s remember) take(_ context.Context, p *pass) error {
	return p.update(func(tx *store.Tx) error {
		tx.SetAgent(s.Agent)
		return nil
	})
}

func (meter) take(_ context.Context, p *pass) error {
	return p.update(func(tx *store.Tx) error {
		record := tx.Agent
		record.Usage, record.UsageCursor = record.Usage.Add(p.Used...), p.UsedUntil
		tx.SetAgent(record)
		tx.Unsynced()
		if len(p.Used) > 0 {
			tx.Note(v1.Event{Type: v1.EventTokensUsed, Tokens: p.Used, Origin: ours})
		}
		return nil
	})
}

func (s acknowledge) take(_ context.Context, p *pass) error {
	if s.Discard {
		// A later session of this name would show it as its own.
		if err := os.RemoveAll(p.Store.Home().LastScreen(p.Name)); err != nil {
			return err
		}
	}
	return p.update(func(tx *store.Tx) error {
		life := tx.Life
		life.Wake, life.Sweep, life.Discard = life.Wake && !s.Wake, life.Sweep && !s.Sweep, life.Discard && !s.Discard
		tx.SetLife(life)
		if s.Discard {
			tx.SetAgent(store.Agent{})
		}
		return nil
	})
}

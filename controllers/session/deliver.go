package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/store"
	"the-loop/internal/tmux"
)

// maxFailures is how many attempts a prompt gets before it is parked and the queue goes on.
const maxFailures = 5

func (deliver) take(ctx context.Context, p *pass) error {
	host, err := p.host(p.Agent.Kind)
	if err != nil {
		return err
	}
	p.trackTurn(v1.PhaseIdle)
	var message harness.Message
	planned := p.Queue[0].ID
	err = p.update(func(tx *store.Tx) error {
		if tx.State() != v1.Running || len(tx.Queue) == 0 || tx.Queue[0].ID != planned {
			return nil
		}
		entry := tx.Queue[0]
		text, err := tx.Text(entry.ID)
		if errors.Is(err, store.ErrDamaged) {
			tx.Park(entry, v1.ReasonKeptFailing, err.Error())
			return nil
		}
		entry.Launch = tx.Agent.Launch
		entry.Attempt = harness.Attempt{
			Prompt: entry.ID, Number: entry.Attempt.Number + 1, At: p.Store.Now(), Position: p.Report.Position, Repeat: entry.Doubtful,
		}
		tx.Put(entry)
		message = harness.Message{Attempt: entry.Attempt, Text: text}
		return err
	})
	if err != nil || message.Prompt == "" {
		return err
	}
	// A stop of the daemon waits for this: cut short, it would leave a doubt where there need be none.
	sending, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	err = host.Deliver(sending, p.running(), message)
	switch p.memory.skipped = errors.Is(err, tmux.ErrSkipped); {
	case p.memory.skipped:
		// The receipt must still be asked for: the guard also refuses when an earlier attempt arrived late.
	case errors.Is(err, harness.ErrNotSent):
		return settle{Receipt: harness.Missed, Why: err.Error()}.take(ctx, p)
	case err != nil:
		return fmt.Errorf("deliver %s: %w", message.Prompt, err)
	}
	p.Receipt = harness.Awaited // No agent answers so soon that another look would be worth its cost.
	return nil
}

func (s settle) take(_ context.Context, p *pass) error {
	return p.update(func(tx *store.Tx) error {
		// Some agents give a prompt back when the model is unavailable, which must never park it.
		outage := p.Report.Outage
		refused := s.Receipt == harness.Missed && outage != nil && !outage.At.Equal(p.Agent.Outage)
		p.applyReceipt(tx, s, !p.memory.skipped && !refused)
		// If a power cut loses this, the receipt is asked for again.
		tx.Unsynced()
		return nil
	})
}

// applyReceipt ends the attempt in flight. With blame, one that did not succeed counts against its prompt.
func (p *pass) applyReceipt(tx *store.Tx, s settle, blame bool) {
	p.Receipt, p.memory.skipped = "", false
	if len(tx.Queue) == 0 || !tx.Queue[0].InFlight() || s.Receipt == harness.Kept {
		return
	}
	entry := tx.Queue[0]
	if s.Receipt == harness.Received {
		tx.Delivered(entry)
		p.memory.turnBegan = entry.Attempt.At
		if record := tx.Agent; entry.Kind == "" && record.Crashes+record.Outages > 0 {
			record.Crashes, record.Outages = 0, 0
			tx.SetAgent(record)
		}
		return
	}
	entry.Launch, entry.Doubtful = "", entry.Doubtful || s.Receipt != harness.Missed
	if blame {
		entry.Failures, entry.Problem = entry.Failures+1, s.Why
		tx.Note(v1.Event{Type: v1.EventDeliveryFailed, Reason: v1.Reason(s.Receipt), Message: s.Why, Prompt: entry.ID, Origin: entry.Origin})
	}
	if entry.Failures >= maxFailures {
		tx.Park(entry, v1.ReasonKeptFailing, fmt.Sprintf("%d attempts failed; the last because %s", entry.Failures, s.Why))
		return
	}
	if blame && entry.Failures > 1 {
		entry.NotBefore = p.Now.Add(doubling(time.Second, entry.Failures-2, time.Minute))
	}
	tx.Put(entry)
}

package store

import (
	"errors"
	"slices"
)

// compactIfWasteful rewrites a ledger that is mostly history, so that reading one costs no more with age.
func (c *session) compactIfWasteful() {
	const slack, perKey, perTurn = 128 << 10, 80, 40
	if c.journal.end < slack {
		return
	}
	live := c.task.length + int64(perKey*len(c.seen)+perTurn*len(c.Turns))
	for _, entries := range [][]Entry{c.Queue, c.Parked} {
		for i := range entries {
			live += entries[i].text.length
		}
	}
	for _, line := range c.damage {
		live += line.length
	}
	if c.journal.end > 2*live+slack {
		_ = c.compact() // The long form is as good, so a full disk need not fail the transaction.
	}
}

// compact replaces the journal with the shortest one that gives the same ledger.
func (c *session) compact() error {
	ops := []op{{Life: &c.Life, Agent: &c.Agent, GitHub: &c.GitHub, Seen: c.seen, Turns: c.Turns, Spec: c.spec}}
	if c.HasTask() {
		task, err := c.storedText("", c.task)
		if err != nil {
			return err
		}
		ops = append(ops, op{Task: &task})
	}
	for i, entry := range slices.Concat(c.Queue, c.Parked) {
		put := op{Put: &entry, Place: atBack}
		if text, err := c.storedText(entry.ID, entry.text); err == nil {
			put.Text = &text
		} else if !errors.Is(err, ErrDamaged) {
			return err
		}
		if i >= len(c.Queue) {
			put.Place = inParked
		}
		ops = append(ops, put)
	}
	var lines []byte
	for _, o := range ops {
		line, err := encodeLine(transaction{At: c.Touched, Ops: []op{o}})
		if err != nil {
			return err
		}
		lines = append(lines, line...)
	}
	// A damaged line may be all that is left of a prompt.
	for _, at := range c.damage {
		line, err := c.journal.lineAt(at)
		if err != nil {
			return err
		}
		lines = append(lines, line...)
	}
	return errors.Join(c.journal.replace(lines), c.readLedger())
}

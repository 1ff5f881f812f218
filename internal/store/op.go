package store

import (
	"slices"
	"time"

	v1 "the-loop/api/v1"
)

// transaction is one line of a ledger. It takes effect whole or not at all.
type transaction struct {
	At  time.Time `json:"at"`
	Ops []op      `json:"ops"`
}

// op is one change. Only the fields that are set count.
type op struct {
	// Put replaces the entry with its id where it stands, or puts it at the Place given. Text is its new text.
	Put    *Entry      `json:"put,omitempty"`
	Place  place       `json:"place,omitempty"`
	Text   *string     `json:"text,omitempty"`
	Remove v1.PromptID `json:"remove,omitempty"`

	// Seen maps keys to the Unix time when they came.
	Seen   map[Key]int64 `json:"seen,omitempty"`
	Forget []Key         `json:"forget,omitempty"`

	Life   *Lifecycle  `json:"life,omitempty"`
	Agent  *Agent      `json:"agent,omitempty"`
	GitHub *GitHub     `json:"github,omitempty"`
	Task   *string     `json:"task,omitempty"`
	Turns  []time.Time `json:"turns,omitempty"`

	// Spec announces a write to the spec file, and SpecWritten says that it was made.
	Spec        *specWrite `json:"spec,omitempty"`
	SpecWritten bool       `json:"specWritten,omitempty"`
	// Reset forgets everything but the agent.
	Reset bool `json:"reset,omitempty"`
}

type place string

const (
	atBack   place = "back"
	atFront  place = "front"
	inParked place = "parked"
)

// specWrite is what lets a transaction that spans the ledger and the spec file be finished after a crash.
type specWrite struct {
	// Base is the digest of the file that is replaced. If the file is something else by now, it stays.
	Base digest `json:"base"`
	// Data is the new file. Empty means that it is removed.
	Data string `json:"data"`
}

// apply changes the ledger without writing to anything that an earlier copy of it can see.
// The op is on the line at the given place.
func (l *Ledger) apply(o op, at span) {
	if o.Reset {
		*l = Ledger{Agent: l.Agent}
	}
	if o.Put != nil {
		l.put(*o.Put, o, at)
	}
	if o.Remove != "" {
		l.remove(o.Remove)
	}
	if o.Life != nil {
		l.Life = *o.Life
	}
	if o.Agent != nil {
		l.Agent = *o.Agent
	}
	if o.GitHub != nil {
		l.GitHub = *o.GitHub
	}
	if o.Task != nil {
		l.task = at
	}
	for _, turn := range o.Turns {
		recent, _ := slices.BinarySearchFunc(l.Turns, turn.Add(-time.Hour), time.Time.Compare)
		l.Turns = append(l.Turns[recent:], turn)
	}
	if o.Spec != nil || o.SpecWritten {
		l.spec = o.Spec
	}
}

// put appends in place where it can, which no earlier copy sees, so that a long queue costs no more to add to.
func (l *Ledger) put(entry Entry, o op, at span) {
	old, parked, exists := l.Find(entry.ID)
	if entry.text = old.text; o.Text != nil {
		entry.text = at
	}
	if o.Place != "" {
		l.remove(entry.ID)
	}
	switch {
	case o.Place == atBack:
		l.Queue = append(l.Queue, entry)
	case o.Place == inParked:
		l.Parked = append(l.Parked, entry)
	case o.Place == atFront:
		front := 0
		if len(l.Queue) > 0 && l.Queue[0].InFlight() {
			front = 1
		}
		l.Queue = slices.Insert(slices.Clip(l.Queue), front, entry)
	case exists && parked:
		l.Parked = replaced(l.Parked, entry)
	case exists:
		l.Queue = replaced(l.Queue, entry)
	}
}

func (l *Ledger) remove(id v1.PromptID) {
	l.Queue, l.Parked = without(l.Queue, id), without(l.Parked, id)
}

func replaced(entries []Entry, entry Entry) []Entry {
	entries = slices.Clone(entries)
	entries[indexOf(entries, entry.ID)] = entry
	return entries
}

func without(entries []Entry, id v1.PromptID) []Entry {
	switch i := indexOf(entries, id); {
	case i < 0:
		return entries
	case len(entries) == 1:
		return nil
	case i == 0:
		return entries[1:]
	default:
		return slices.Concat(entries[:i], entries[i+1:])
	}
}

package store

import (
	"slices"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/tmux"
)

// Ledger is a session's durable state. It is a value: later transactions do not change it, and its
// slices must not be written to.
type Ledger struct {
	// Queue is in the order of delivery. Only its first entry can be in flight.
	Queue  []Entry
	Parked []Entry
	Life   Lifecycle
	Agent  Agent
	GitHub GitHub
	// Turns are the times of the deliveries in the hour before the latest.
	Turns []time.Time
	// Touched is the time of the last transaction, and zero if there is no ledger.
	Touched time.Time
	// Damaged counts the lines that could not be read.
	Damaged int

	damage []span
	task   span
	spec   *specWrite
}

// HasTask reports whether a handler stored a task.
func (l Ledger) HasTask() bool { return l.task.length > 0 }

// Key is something by which a repeat of an event is known: a delivery id, a comment's id, a check on a commit.
type Key string

// PromptKind says what a prompt is for. The zero value is an ordinary event.
type PromptKind string

// The kinds that the controller treats specially.
const (
	// KindTask is the session's task.
	KindTask PromptKind = "task"
	// KindNote is the controller's own request to carry on.
	KindNote PromptKind = "note"
)

// Entry is a prompt that is queued or parked. Its text stays on disk until it is needed.
type Entry struct {
	ID       v1.PromptID `json:"id"`
	Kind     PromptKind  `json:"kind,omitempty"`
	Accepted time.Time   `json:"accepted"`
	// Summary is the start of the text, on one line and free of control characters.
	Summary string    `json:"summary"`
	Origin  v1.Origin `json:"origin,omitzero"`
	Keys    []Key     `json:"keys,omitempty"`
	// Group lets later events find this entry and Amend it. NotBefore holds it, and the queue, meanwhile.
	Group     string    `json:"group,omitempty"`
	NotBefore time.Time `json:"notBefore,omitzero"`
	// Parts say what a gathered text is made of.
	Parts []Part `json:"parts,omitempty"`

	// Attempt is the latest one. While Launch is set, it is in flight to that start of the agent.
	Attempt harness.Attempt `json:"attempt,omitzero"`
	Launch  tmux.LaunchID   `json:"launch,omitempty"`
	// Doubtful is true once any attempt may have arrived.
	Doubtful bool `json:"doubtful,omitempty"`
	Failures int  `json:"failures,omitempty"`
	// Problem is why the last attempt failed, or why the entry was parked.
	Problem string `json:"problem,omitempty"`

	text span
}

// Part is one event's share of a gathered text: its size in bytes, and what the parts are sorted by.
type Part struct {
	Order string `json:"order"`
	Size  int    `json:"size"`
}

// InFlight reports whether an attempt is under way or awaits its receipt.
func (e Entry) InFlight() bool { return e.Launch != "" }

// Lifecycle is the part of the desired state that a stale spec file cannot undo.
type Lifecycle struct {
	// Latch overrides the spec's state until a resume. It is Closed after any close, and Suspended
	// after a pause that could not be written because the spec file was broken.
	Latch v1.State `json:"latch,omitempty"`
	// AsOf is the time of the event behind the last change of state. An older event changes nothing.
	AsOf time.Time `json:"asOf,omitzero"`
	// To is the state that it changed to, Changed is when that was done here, and Why is in plain words.
	To      v1.State  `json:"to,omitempty"`
	Changed time.Time `json:"changed,omitzero"`
	Why     string    `json:"why,omitempty"`
	// Graceful lets a running turn finish before the agent is stopped.
	Graceful bool `json:"graceful,omitempty"`

	// Managed is true when a handler wrote the spec. Written identifies the file for as long as only
	// the-loop has changed it, and such a file is removed after retention.
	Managed bool   `json:"managed,omitempty"`
	Written digest `json:"written,omitempty"`
	// Created is when a handler wrote the spec.
	Created time.Time `json:"created,omitzero"`
	// TaskQueued is true once the task has been queued, so that it is said once.
	TaskQueued bool `json:"taskQueued,omitempty"`

	// Kept says why retention left the worktree in place.
	Kept string `json:"kept,omitempty"`
	// Orphaned is set when retention first finds no spec. Its period counts from that write.
	Orphaned bool `json:"orphaned,omitempty"`

	// The rest are requests, which the controller clears as it meets them. Sweep ends an agent that has
	// no spec. Discard ends the agent and forgets its conversation.
	Sweep   bool `json:"sweep,omitempty"`
	Wake    bool `json:"wake,omitempty"`
	Restart bool `json:"restart,omitempty"`
	Discard bool `json:"discard,omitempty"`
}

// Find returns a queued or parked entry.
func (l Ledger) Find(id v1.PromptID) (entry Entry, parked, ok bool) {
	if i := indexOf(l.Queue, id); i >= 0 {
		return l.Queue[i], false, true
	}
	if i := indexOf(l.Parked, id); i >= 0 {
		return l.Parked[i], true, true
	}
	return Entry{}, false, false
}

func indexOf(entries []Entry, id v1.PromptID) int {
	return slices.IndexFunc(entries, func(e Entry) bool { return e.ID == id })
}

package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	v1 "the-loop/api/v1"
)

// MaxPromptSize is the largest text that a queue takes: twice the largest comment known to get through GitHub.
const MaxPromptSize = 16 << 20

// Errors of the queue.
var (
	ErrQueueFull = errors.New("the queue is full")
	ErrTooLarge  = errors.New("the prompt is too large")
	ErrDamaged   = errors.New("the ledger is damaged")
	ErrNoPrompt  = errors.New("there is no such prompt")
	ErrInFlight  = errors.New("the prompt is being delivered")
)

// Prompt is a text to queue. The fields are as in Entry.
type Prompt struct {
	Kind      PromptKind
	Text      string
	Origin    v1.Origin
	Keys      []Key
	Group     string
	NotBefore time.Time
	Parts     []Part
}

// Enqueue adds a prompt at the back of the queue and marks its keys as seen, unless maxQueued are waiting.
// A KindTask is also kept, to be said again if the conversation is lost.
func (tx *Tx) Enqueue(p Prompt, maxQueued int) (Entry, error) {
	if len(p.Text) > MaxPromptSize {
		return Entry{}, fmt.Errorf("%w: it has %d bytes, and the limit is %d", ErrTooLarge, len(p.Text), MaxPromptSize)
	}
	if len(tx.Queue) >= maxQueued {
		return Entry{}, fmt.Errorf("%w: %s has %d prompts waiting, and limits.maxQueued is %d", ErrQueueFull, tx.Name, len(tx.Queue), maxQueued)
	}
	// A redelivery takes the place of the copy that failed.
	for _, parked := range tx.Parked {
		if slices.ContainsFunc(parked.Keys, func(key Key) bool { return slices.Contains(p.Keys, key) }) {
			tx.do(op{Remove: parked.ID})
		}
	}
	if p.Kind == KindTask {
		tx.do(op{Task: &p.Text})
	}
	return tx.add(p, atBack), nil
}

// Interpose puts one of the controller's own prompts ahead of everything that is not yet in flight.
func (tx *Tx) Interpose(p Prompt) Entry { return tx.add(p, atFront) }

func (tx *Tx) add(p Prompt, where place) Entry {
	entry := Entry{
		ID: v1.PromptID(strings.ToLower(rand.Text()[:10])), Kind: p.Kind, Accepted: tx.store.now(), Summary: summarize(p.Text),
		Origin: p.Origin, Keys: p.Keys, Group: p.Group, NotBefore: p.NotBefore, Parts: p.Parts,
	}
	tx.do(op{Put: &entry, Place: where, Text: &p.Text})
	tx.MarkSeen(p.Keys...)
	if p.Kind == KindTask {
		life := tx.Life
		life.TaskQueued = true
		tx.SetLife(life)
	}
	tx.noteEntry(v1.EventQueued, entry, "", entry.Summary)
	return entry
}

func (tx *Tx) noteEntry(t v1.EventType, entry Entry, reason v1.Reason, message string) {
	tx.Note(v1.Event{Type: t, Reason: reason, Message: message, Prompt: entry.ID, Origin: entry.Origin})
}

func summarize(text string) string {
	const longest = 120
	words := strings.FieldsFunc(text[:min(len(text), 8*longest)], func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > longest {
		return string(line[:longest-1]) + "…"
	}
	return string(line)
}

// Gathering returns the queued entry of a group that can still be amended.
func (tx *Tx) Gathering(group string) (Entry, bool) {
	i := slices.IndexFunc(tx.Queue, func(e Entry) bool { return e.Group == group && !e.InFlight() && !e.Doubtful })
	if i < 0 {
		return Entry{}, false
	}
	return tx.Queue[i], true
}

// Amend folds another event into an entry: p's text replaces the old one, and its keys and comments are added.
func (tx *Tx) Amend(entry Entry, p Prompt) error {
	if len(p.Text) > MaxPromptSize {
		return ErrTooLarge
	}
	entry.Summary, entry.Parts = summarize(p.Text), p.Parts
	entry.Keys = slices.Concat(entry.Keys, p.Keys)
	entry.Origin.Comments = slices.Concat(entry.Origin.Comments, p.Origin.Comments)
	tx.do(op{Put: &entry, Text: &p.Text})
	tx.MarkSeen(p.Keys...)
	tx.Note(v1.Event{Type: v1.EventQueued, Reason: "Gathered", Message: "added to a prompt that was waiting", Prompt: entry.ID, Origin: p.Origin})
	return nil
}

// Text returns the text of a queued or parked entry.
func (tx *Tx) Text(id v1.PromptID) (string, error) {
	entry, _, err := tx.entry(id)
	if err != nil {
		return "", err
	}
	if text, ok := textIn(tx.ops, id); ok {
		return text, nil
	}
	return tx.cache.storedText(id, entry.text)
}

// Task returns the session's task: the spec's prompt, else the one that a handler stored, else "".
func (tx *Tx) Task() (string, error) {
	if tx.Spec.Spec.Prompt != "" || !tx.HasTask() {
		return tx.Spec.Spec.Prompt, nil
	}
	if text, ok := textIn(tx.ops, ""); ok {
		return text, nil
	}
	return tx.cache.storedText("", tx.task)
}

func (tx *Tx) entry(id v1.PromptID) (entry Entry, parked bool, err error) {
	entry, parked, ok := tx.Find(id)
	if !ok {
		err = fmt.Errorf("%w: %s has no prompt %s", ErrNoPrompt, tx.Name, id)
	}
	return entry, parked, err
}

// Put stores changes to an entry's delivery state.
func (tx *Tx) Put(entry Entry) { tx.do(op{Put: &entry}) }

// Delivered takes an entry off the queue because the agent has it.
func (tx *Tx) Delivered(entry Entry) {
	tx.do(op{Remove: entry.ID, Turns: []time.Time{tx.store.now()}})
	event := v1.Event{Type: v1.EventDelivered, Message: entry.Summary, Prompt: entry.ID, Origin: entry.Origin}
	event.Took = v1.Duration(max(entry.Attempt.At.Sub(entry.Accepted), 0))
	if entry.Attempt.Repeat {
		event.Reason = v1.ReasonPossibleRepeat
	}
	tx.Note(event)
}

// Park sets an entry aside. One that kept failing has its keys released, so that a redelivery queues it again.
func (tx *Tx) Park(entry Entry, reason v1.Reason, why string) {
	entry.Launch, entry.Problem = "", why
	change := op{Put: &entry, Place: inParked}
	if reason == v1.ReasonKeptFailing {
		change.Forget = entry.Keys
	}
	tx.do(change)
	tx.noteEntry(v1.EventParked, entry, reason, why)
}

// Retry moves a parked entry to the back of the queue. A queued one just stops waiting for its next attempt.
func (tx *Tx) Retry(id v1.PromptID) error {
	entry, parked, err := tx.entry(id)
	if err != nil {
		return err
	}
	if err := tx.CheckOpen(); err != nil {
		return err
	}
	entry.Failures, entry.Problem, entry.NotBefore = 0, "", time.Time{}
	change := op{Put: &entry}
	if parked {
		change.Place = atBack
	}
	tx.do(change)
	tx.MarkSeen(entry.Keys...)
	tx.noteEntry(v1.EventRetried, entry, "", entry.Summary)
	return nil
}

// Drop removes an entry for good, unless it is in flight.
func (tx *Tx) Drop(id v1.PromptID, why string) error {
	entry, _, err := tx.entry(id)
	if err != nil {
		return err
	}
	if entry.InFlight() {
		return fmt.Errorf("%w: %s has been sent and awaits its receipt", ErrInFlight, id)
	}
	tx.do(op{Remove: id})
	tx.noteEntry(v1.EventDropped, entry, "", why)
	return nil
}

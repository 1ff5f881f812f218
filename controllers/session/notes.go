package session

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
)

// The controller's own prompts. None quotes an event, which would be a repeat of it.
const (
	cutNote    = "Your process ended in the middle of a turn and has been started again. Check what was left half done, and carry on."
	outageNote = "Your last turn failed because the model was unavailable. Carry on from where it stopped."
	lostNote   = "Your earlier conversation could not be found, so this is a new one. Some work may already be done: check the working directory first."

	outageGroup = "outage"
)

// brief puts ahead of the queue what a new process must hear first.
func brief(tx *store.Tx, lost v1.ConversationID, cutTurn bool) error {
	if lost != "" {
		message := fmt.Sprintf("conversation %s cannot be resumed, so a new one starts", lost)
		tx.Note(v1.Event{Type: v1.EventConversationLost, Message: message, Origin: ours})
	}
	if queued(tx.Queue, store.KindTask) {
		return nil
	}
	var task string
	if lost != "" || !tx.Life.TaskQueued {
		var err error
		if task, err = tx.Task(); err != nil {
			return err
		}
	}
	prompt := store.Prompt{Kind: store.KindTask, Origin: ours}
	switch item := tx.Spec.Spec.WorkItem; {
	case task != "" && !tx.Life.TaskQueued:
		prompt.Text = task
	case task != "":
		prompt.Text = lostNote + " This is a repeat of your task:\n\n" + task
	case lost != "" && !item.IsZero():
		prompt.Text = fmt.Sprintf("%s Your work item is %s on GitHub; read it and its discussion.", lostNote, item.Short())
	case lost == "" && cutTurn && !queued(tx.Queue, store.KindNote):
		prompt.Kind, prompt.Text = store.KindNote, cutNote
	default:
		return nil
	}
	tx.Interpose(prompt)
	return nil
}

func queued(entries []store.Entry, kind store.PromptKind) bool {
	return slices.ContainsFunc(entries, func(e store.Entry) bool { return e.Kind == kind })
}

func (s holdForOutage) take(_ context.Context, p *pass) error {
	return p.update(func(tx *store.Tx) error {
		record := tx.Agent
		record.Outage, record.Outages = p.Report.Outage.At, record.Outages+1
		tx.SetAgent(record)
		note, waiting := tx.Gathering(outageGroup)
		if !waiting {
			note = tx.Interpose(store.Prompt{Kind: store.KindNote, Text: outageNote, Origin: ours, Group: outageGroup})
		}
		note.NotBefore, note.Problem = p.Now.Add(s.For), "the model is unavailable ("+p.Report.Outage.Detail+")"
		tx.Put(note)
		return nil
	})
}

func (liftHold) take(_ context.Context, p *pass) error {
	return p.update(func(tx *store.Tx) error {
		if note, _, ok := tx.Find(p.Queue[0].ID); ok {
			note.NotBefore = time.Time{}
			tx.Put(note)
		}
		return nil
	})
}

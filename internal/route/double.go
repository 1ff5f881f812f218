package route

import (
	"math"
	"slices"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
)

// doubleFor is how long a new session may still turn out to be a double. Later a person may be
// working with it at its terminal, which the router cannot see.
const doubleFor = 10 * time.Minute

// removeDouble undoes the session that a label or a comment started at an issue's new place by
// overtaking its transfer. The comments that wait there go to the sessions that the issue already had.
func (d *decision) removeDouble(own []store.Record) error {
	if d.Kind != Transferred {
		return nil
	}
	heirs := slices.DeleteFunc(slices.Clone(own), func(r store.Record) bool { return r.State() != v1.Running })
	if len(heirs) == 0 {
		return nil
	}
	for _, name := range d.store.ForItem(d.MovedTo.WorkItem()) {
		if slices.ContainsFunc(own, func(r store.Record) bool { return r.Name == name }) {
			continue
		}
		if err := d.merge(name, heirs); err != nil {
			return d.refuse(name, err)
		}
	}
	return nil
}

// merge copies before it deletes, so that a crash between the two loses nothing.
func (d *decision) merge(name v1.Name, heirs []store.Record) error {
	var double bool
	var comments []store.Prompt
	err := d.store.Update(name, func(tx *store.Tx) (err error) {
		if double = d.isDouble(tx); double {
			comments, err = waitingComments(tx)
		}
		return err
	})
	if err != nil || !double {
		return err
	}
	for _, heir := range heirs {
		if err := d.store.Update(heir.Name, func(tx *store.Tx) error { return inherit(tx, comments) }); err != nil {
			return err
		}
	}
	return d.store.Update(name, func(tx *store.Tx) error {
		if d.isDouble(tx) {
			d.note(tx, v1.EventUpdated, "the issue came from %s, whose session %s takes over", d.item().Short(), heirs[0].Name)
			tx.Delete(d.origin())
		}
		return nil
	})
}

// isDouble reports whether a session is new and has had nothing but its task, so that it can go without loss.
func (d *decision) isDouble(tx *store.Tx) bool {
	used := len(tx.Turns) > 1 || len(tx.Parked)+len(tx.GitHub.Pulls) > 0 || slices.ContainsFunc(tx.Queue, func(e store.Entry) bool {
		return e.Kind == "" && (e.Origin.Item.IsZero() || e.InFlight())
	})
	return !used && tx.HandlersOwn() && tx.State() == v1.Running && d.store.Now().Sub(tx.Life.Created) < doubleFor
}

func waitingComments(tx *store.Tx) (comments []store.Prompt, _ error) {
	for _, entry := range tx.Queue {
		if entry.Kind != "" {
			continue
		}
		text, err := tx.Text(entry.ID)
		if err != nil {
			return nil, err
		}
		comments = append(comments, store.Prompt{Text: text, Origin: entry.Origin, Keys: entry.Keys})
	}
	return comments, nil
}

// inherit ignores the queue's limit, as the comments have been accepted already.
func inherit(tx *store.Tx, comments []store.Prompt) error {
	for _, comment := range comments {
		if tx.Seen(comment.Keys...) {
			continue
		}
		if _, err := tx.Enqueue(comment, math.MaxInt); err != nil {
			return err
		}
	}
	return nil
}

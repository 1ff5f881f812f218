package route

import (
	"fmt"
	"math"
	"slices"

	v1 "the-loop/api/v1"
	"the-loop/internal/prompt"
	"the-loop/internal/store"
)

// routeWithoutSession handles an event whose item has no session of its own.
// If concluded, the sessions that it is bound to have given the event its outcome.
func (d *decision) routeWithoutSession(concluded bool) error {
	switch act := d.act(); {
	case d.served && d.starts():
		return d.create()
	case d.served && (act == pause || act == stop):
		if err := d.leaveTombstone(); err != nil {
			return err
		}
	case d.served && d.isSpeech() && d.Item.IsPull:
		d.early.keep(store.ItemLink(d.item()), d.Event, d.store.Now())
	}
	switch {
	case concluded:
	case !d.served:
		d.conclude("", d.notServed())
	case (d.Kind == Opened || d.Kind == Reopened) && d.labelled() && !d.authorized(d.Actor):
		d.conclude("", d.notAuthorized())
	default:
		d.conclude("", ignored(ReasonNoSession, "%s has no session", d.item().Short()))
	}
	return nil
}

// starts reports whether the event asks for a new session.
func (d *decision) starts() bool {
	switch d.act() {
	case start, reopen:
		return true
	case pause, stop:
		return false
	case nothing, resume:
	}
	return d.labelled() && !d.Item.Closed && d.authorized(d.Actor) && (d.Kind == Opened || d.hasText())
}

// leaveTombstone dates a close or a pause that found no session, in case it overtook the label.
// It is a ledger with no spec, under the one name that no other work item can have.
func (d *decision) leaveTombstone() error {
	err := d.store.Update(d.item().HashedName(), func(tx *store.Tx) error {
		date(tx, d.At)
		return nil
	})
	if err != nil {
		return d.refuse("", err)
	}
	return nil
}

func (d *decision) create() error {
	item := d.item()
	tombstone, err := d.store.Get(item.HashedName())
	if err != nil {
		return d.refuse("", err)
	}
	if older(d.At, tombstone.Life.AsOf) || d.outrun() {
		d.conclude("", stale)
		return nil
	}
	plain, err := d.store.Get(item.Name())
	if err != nil {
		return d.refuse("", err)
	}
	name := item.Name()
	if (plain.Exists() || len(plain.GitHub.Aliases) > 0) && !owns(plain, d.place()) {
		name = item.HashedName()
	}
	return d.update(name, func(tx *store.Tx) (Result, error) {
		switch {
		case tx.Exists() && owns(tx.Record, d.place()):
			return d.apply(tx, true)
		case d.isRepeat(tx):
			return duplicate, nil
		case older(d.At, tx.Life.AsOf):
			return stale, nil
		}
		return accepted, d.createIn(tx)
	})
}

func (d *decision) createIn(tx *store.Tx) error {
	// The harness is written down, so that a new default does not take a conversation from its agent.
	spec := v1.SessionSpec{WorkItem: d.item(), Harness: d.cfg.Routing.DefaultHarness, IdleTimeout: d.cfg.Limits.IdleTimeout}
	if err := tx.Create(v1.NewSession(tx.Name, spec)); err != nil {
		return err
	}
	d.note(tx, v1.EventCreated, "%s", d.why())
	life := tx.Life
	life.Managed, life.Created = true, d.store.Now()
	tx.SetLife(life)
	if err := tx.SetState(store.StateChange{State: v1.Running, AsOf: d.At, Why: d.why(), Origin: d.origin()}); err != nil {
		return err
	}
	if d.Item.IsPull {
		github := tx.GitHub
		github.Checkout = d.checkout()
		tx.SetGitHub(github)
	}
	d.track(tx)
	if err := d.queueTask(tx); err != nil {
		return fmt.Errorf("queue the task: %w", err)
	}
	if _, err := d.say(tx); err != nil {
		return err
	}
	d.markSeen(tx)
	return nil
}

func (d *decision) queueTask(tx *store.Tx) error {
	// The ledger may have outlived a spec that somebody removed.
	if slices.ContainsFunc(tx.Queue, func(e store.Entry) bool { return e.Kind == store.KindTask }) {
		return nil
	}
	checkout := tx.GitHub.Checkout
	text, err := d.prompts.Render(prompt.Task{
		Subject: d.subject(""), Actor: d.Actor, Author: d.Item.Author, Trusted: d.authorized(d.Item.Author),
		Title: d.Item.Title, Body: d.Item.Body, Branch: branchOf(tx.Record), Pinned: checkout.Hold != "" || checkout.Commit != "",
	})
	if err != nil {
		return err
	}
	origin := d.origin()
	if d.hasText() {
		origin.Comments = nil // The comment follows in a turn of its own.
	}
	_, err = tx.Enqueue(store.Prompt{Kind: store.KindTask, Text: text, Origin: origin}, math.MaxInt)
	return err
}

package route

import (
	"cmp"
	"fmt"
	"math"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/prompt"
	"the-loop/internal/store"
)

// subject describes the event's item to a template, with a link to the item unless there is a closer one.
func (d *decision) subject(url string) prompt.Subject {
	item := d.item()
	if url = cmp.Or(url, d.Item.URL); url == "" {
		url = d.cfg.GitHub.ItemURL(item)
	}
	return prompt.Subject{Item: item.Short(), Number: item.Number, IsPull: d.Item.IsPull, URL: url}
}

// say queues the text of a comment or a review.
func (d *decision) say(tx *store.Tx) (Result, error) {
	switch {
	case !d.hasText():
		return noChange, nil
	case !isOpen(tx.Record):
		tx.MarkSeen(unheard(d.keys())...)
		d.early.keep(closedLink(tx.Name), d.Event, d.store.Now())
		return ignored(v1.ReasonSessionClosed, "the session is closed, so the comment is not delivered"), nil
	case d.Kind == Commented:
		return accepted, d.sayComment(tx)
	}
	return accepted, d.sayReview(tx)
}

// maxQueued lifts the limit for a comment with a command in it, which a full queue must not refuse.
func (d *decision) maxQueued() int {
	if d.said.act != nothing {
		return math.MaxInt
	}
	return d.cfg.Limits.MaxQueued
}

func (d *decision) sayComment(tx *store.Tx) error {
	text, err := d.prompts.Render(prompt.Comment{Subject: d.subject(d.Comment.URL), Actor: d.Actor, Body: d.said.text})
	if err != nil {
		return err
	}
	// A plain comment never waits, so neither can what is ahead of it. Those can still grow until they are sent.
	for i := len(tx.Queue) - 1; i >= 0 && tx.Queue[i].Group != ""; i-- {
		if entry := tx.Queue[i]; entry.Failures == 0 && entry.NotBefore.After(d.store.Now()) {
			entry.NotBefore = time.Time{}
			tx.Put(entry)
		}
	}
	_, err = tx.Enqueue(store.Prompt{Text: text, Origin: d.origin(), Keys: d.keys()}, d.maxQueued())
	return err
}

func (d *decision) sayReview(tx *store.Tx) error {
	c := d.Comment
	group := fmt.Sprintf("review %d of %d by %s", cmp.Or(c.Review, c.ID), d.Item.Number, d.Actor)
	if d.Kind == Reviewed {
		review := prompt.Review{Subject: d.subject(c.URL), Actor: d.Actor, Body: d.said.text, Verdict: cmp.Or(c.Verdict, "commented")}
		return d.gather(tx, group, nil, piece{heading, review}, d.keys())
	}
	inline := prompt.Inline{
		Subject: d.subject(c.URL), Actor: d.Actor, Body: d.said.text,
		Path: c.Path, Hunk: c.Hunk, StartLine: c.StartLine, Line: c.Line,
	}
	order := fmt.Sprintf("%s%020d", detail, cmp.Or(c.ID, d.store.Now().UnixNano()))
	return d.gather(tx, group, prompt.Review{Subject: d.subject(""), Actor: d.Actor, Verdict: "commented"}, piece{order, inline}, d.keys())
}

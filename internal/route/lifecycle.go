package route

import (
	"cmp"
	"slices"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
)

// act is what an event asks of a session's state. The commands are spelled as people write them.
type act string

const (
	nothing act = ""
	start   act = "start"
	resume  act = "resume"
	pause   act = "pause"
	stop    act = "stop"
	reopen  act = "reopen"
)

// next returns the state that an act leads to.
func (a act) next(was v1.State) v1.State {
	switch {
	case a == start, a == resume, a == reopen && was == v1.Closed:
		return v1.Running
	case a == pause && was == v1.Running:
		return v1.Suspended
	case a == stop:
		return v1.Closed
	}
	return was
}

func (d *decision) act() act {
	switch {
	case d.Kind == Labeled:
		return start
	case d.Kind == Unlabeled:
		return pause
	case d.Kind == Closed:
		return stop
	case d.Kind == Reopened && d.authorized(d.Actor) && d.labelled():
		return reopen
	}
	return d.said.act
}

// why puts the act in plain words.
func (d *decision) why() string {
	what := d.item().Short() + " was " + string(d.Kind)
	switch {
	case d.said.act != nothing:
		what = "`the-loop " + string(d.said.act) + "`"
	case d.isSpeech():
		what = "a comment on a labelled item"
	case d.Kind == Labeled:
		what = "the label was added"
	case d.Kind == Unlabeled:
		what = "the label was removed"
	case d.Item.Merged:
		what = d.item().Short() + " was merged"
	}
	if d.Actor == "" {
		return what
	}
	return what + " by " + d.Actor
}

// older reports whether one time is certainly before another. GitHub's times are whole seconds,
// so within one second the order of arrival decides.
func older(a, b time.Time) bool {
	if a.Nanosecond() == 0 {
		b = b.Truncate(time.Second)
	}
	return a.Before(b)
}

// outrun reports whether the item is known to have been closed since the event.
func (d *decision) outrun() bool { return d.Item.Closed && older(d.At, d.Item.ClosedAt) }

// changeState applies the event's act to an existing session.
func (d *decision) changeState(tx *store.Tx) (Result, error) {
	act, at, why := d.act(), d.At, d.why()
	own := owns(tx.Record, d.place())
	switch {
	case act == nothing && d.Kind == Reopened && !d.authorized(d.Actor):
		return d.notAuthorized(), nil
	case act == nothing:
		return noChange, nil
	case d.Kind == Closed && !own:
		last, reason := d.lastPullEnded(tx.GitHub)
		if reason != "" {
			return ignored(ReasonNoChange, "%s", reason), nil
		}
		at = last
	case d.Kind == Unlabeled && own && d.Item.Closed && !tx.Life.AsOf.IsZero() && d.Item.ClosedAt.After(tx.Life.AsOf):
		// Bots remove labels at a close. If that overtakes the close, a pause would make the close look stale.
		act, why = stop, d.item().Short()+" was closed"
	}
	was := tx.State()
	next := act.next(was)
	if older(at, tx.Life.AsOf) || next == v1.Running && own && d.outrun() {
		return stale, nil
	}
	if next == was {
		// The act still dates the state, so that an older one that comes later does not undo it.
		date(tx, at)
		return ignored(ReasonNoChange, "the session is %s and stays so", was), nil
	}
	if was == v1.Closed {
		heard := d.early.take(closedLink(tx.Name), d.store.Now())
		d.released = append(d.released, slices.DeleteFunc(heard, func(e Event) bool { return !e.At.After(at) })...)
	}
	return accepted, tx.SetState(store.StateChange{State: next, AsOf: at, Graceful: next != v1.Running, Why: why, Origin: d.origin()})
}

func date(tx *store.Tx, at time.Time) {
	if life := tx.Life; at.After(life.AsOf) {
		life.AsOf = at
		tx.SetLife(life)
	}
}

// lastPullEnded returns when the last bound pull request ended, or why this one's end closes nothing.
func (d *decision) lastPullEnded(github store.GitHub) (last time.Time, whyNot string) {
	if d.endCounts() {
		last = d.At
	}
	for _, pull := range github.Pulls {
		if !pull.Ended {
			return last, pull.Item.Short() + " is still open"
		}
		if pull.EndedAt.After(last) {
			last = pull.EndedAt
		}
	}
	if last.IsZero() {
		return last, "the pull request was withdrawn by its author, who is not authorised"
	}
	return last, ""
}

// endCounts reports whether the end of the event's pull request is known to be more than a stranger's
// withdrawal. Anyone can open one from a session's branch, and then close it.
func (d *decision) endCounts() bool {
	author := d.Item.Author
	return d.Item.Merged || author == "" || d.authorized(author) || d.Kind == Closed && cmp.Or(d.Actor, author) != author
}

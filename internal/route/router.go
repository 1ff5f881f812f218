package route

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"sync"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/prompt"
	"the-loop/internal/store"
)

// Why an event changed nothing.
const (
	ReasonNotRouted      v1.Reason = "NotRouted"
	ReasonNotServed      v1.Reason = "RepositoryNotListed"
	ReasonNotAuthorized  v1.Reason = "NotAuthorized"
	ReasonOtherLabel     v1.Reason = "OtherLabel"
	ReasonOwnComment     v1.Reason = "AgentComment"
	ReasonNoText         v1.Reason = "NoText"
	ReasonNotFailed      v1.Reason = "NotFailed"
	ReasonNoSession      v1.Reason = "NoSession"
	ReasonReplaced       v1.Reason = "RepositoryReplaced"
	ReasonNeedsCommit    v1.Reason = "NeedsCommit"
	ReasonStale          v1.Reason = "Stale"
	ReasonNoChange       v1.Reason = "NoChange"
	ReasonAlreadySeen    v1.Reason = "AlreadySeen"
	ReasonCommitReported v1.Reason = "CommitReported"
)

// Why an event was refused.
const (
	ReasonQueueFull v1.Reason = "QueueFull"
	ReasonTooLarge  v1.Reason = "TooLarge"
	ReasonNotStored v1.Reason = "NotStored"
)

// RefusalReason sorts an error of Route.
func RefusalReason(err error) v1.Reason {
	switch {
	case errors.Is(err, store.ErrQueueFull):
		return ReasonQueueFull
	case errors.Is(err, store.ErrTooLarge):
		return ReasonTooLarge
	}
	return ReasonNotStored
}

// Router is the one way in for events from GitHub. A daemon has one, which is safe for concurrent use.
type Router struct {
	store   *store.Store
	config  func() *config.Config
	prompts *prompt.Renderer
	early   early
	// names make finding a work item's session and creating it one step. Items that would get the same name share a lock.
	names [256]sync.Mutex
}

// New returns a router. It finds sessions through the store's index, which Store.Load must have filled.
func New(st *store.Store, cfg func() *config.Config) *Router {
	warn := func(err error) {
		st.Record(v1.Event{Type: v1.EventWarning, Reason: "BrokenTemplate", Message: err.Error()})
	}
	return &Router{store: st, config: cfg, prompts: prompt.NewRenderer(st.Home(), warn)}
}

// Route stores what an event means and records the decision in the trail. After an error the event
// may be offered again: the sessions that did take it know it as a repeat.
func (r *Router) Route(event Event) (Result, error) { return r.route(event, false) }

func (r *Router) route(event Event, replayed bool) (Result, error) {
	d := &decision{Router: r, Event: event, cfg: r.config(), replayed: replayed}
	d.normalise()
	err := d.decide()
	for _, waiting := range d.released {
		_, _ = r.route(waiting, true) // It has had its answer, and the trail gets this one.
	}
	return d.result, err
}

// decision is one event on its way through the router.
type decision struct {
	*Router
	Event
	cfg *config.Config
	// replayed is true for an event that came early and is being tried again.
	replayed bool
	// served is true if the config lists the event's repository.
	served bool
	// said is a comment or review, taken apart.
	said speech
	// lastHead is the head of the pull request as an earlier event showed it.
	lastHead Head

	result Result
	// released are the early events that this one has made room for.
	released []Event
}

func (d *decision) normalise() {
	if d.At.IsZero() {
		d.At = d.store.Now()
	}
	d.Item.UpdatedAt = cmp.Or(d.Item.UpdatedAt, d.At)
	d.Item.Closed = d.Item.Closed || d.Item.Merged || d.Kind == Closed && !d.Item.UpdatedAt.After(d.At)
	d.Item.IsPull = d.Item.IsPull || d.Kind == Reviewed || d.Kind == CommentedInline
	d.Comment.Verdict = strings.ToLower(d.Comment.Verdict)
	if d.Repo.Name.Valid() {
		_, d.served = d.cfg.Repository(d.Repo.Name)
	}
}

func (d *decision) decide() error {
	if verdict, stop := d.screen(); stop {
		d.conclude("", verdict)
		return nil
	}
	if d.Kind == Checked {
		return d.routeCheck()
	}
	locks := []byte{lockOf(d.place())}
	if d.Kind == Transferred {
		locks = append(locks, lockOf(d.MovedTo))
	}
	slices.Sort(locks)
	for _, lock := range slices.Compact(locks) {
		d.names[lock].Lock()
		defer d.names[lock].Unlock()
	}
	return d.routeItem()
}

func lockOf(at Place) byte { return byte(crc32.ChecksumIEEE([]byte(at.WorkItem().Name()))) }

// screen turns away what needs no look at the sessions, and takes a comment apart.
func (d *decision) screen() (verdict Result, stop bool) {
	switch {
	case d.Kind == "":
		return ignored(ReasonNotRouted, "the-loop does not act on %s", d.Trigger), true
	case !d.Repo.Name.Valid() || d.Kind != Checked && d.Item.Number <= 0:
		return ignored(ReasonNotRouted, "the event does not say which repository or item it is about"), true
	case d.Kind == Checked && !d.Check.Failed():
		return ignored(ReasonNotFailed, "the check has not failed"), true
	case (d.Kind == Labeled || d.Kind == Unlabeled) && !d.cfg.Routing.IsLabel(d.Label):
		return ignored(ReasonOtherLabel, "the label is %q, not %q", d.Label, d.cfg.Routing.AutoExecuteLabel), true
	case d.isSpeech() && hasAgentMark(d.Comment.Body):
		return ignored(ReasonOwnComment, "the comment is marked as an agent's"), true
	case (d.isSpeech() || d.Kind == Labeled) && !d.authorized(d.Actor):
		return d.notAuthorized(), true
	case !d.isSpeech():
		return Result{}, false
	}
	if d.said = parseSpeech(d.Comment.Body); !d.hasText() && d.said.act == nothing {
		return ignored(ReasonNoText, "there is no text to deliver"), true
	}
	return Result{}, false
}

func (d *decision) place() Place      { return Place{d.Repo, d.Item.Number} }
func (d *decision) item() v1.WorkItem { return d.place().WorkItem() }

func (d *decision) isSpeech() bool {
	return d.Kind == Commented || d.Kind == Reviewed || d.Kind == CommentedInline
}

// hasText reports whether there is anything to tell an agent. A bare review only wraps its inline comments.
func (d *decision) hasText() bool {
	return d.said.text != "" || d.Kind == Reviewed && (d.Comment.Verdict == "approved" || d.Comment.Verdict == "changes_requested")
}

func (d *decision) authorized(login string) bool { return d.cfg.Routing.Authorized(login) }

func (d *decision) labelled() bool { return slices.ContainsFunc(d.Item.Labels, d.cfg.Routing.IsLabel) }

func (d *decision) origin() v1.Origin {
	origin := v1.Origin{
		Source: d.Source, Trigger: d.Trigger, Delivery: d.Delivery, Actor: d.Actor,
		URL: cmp.Or(d.Comment.URL, d.Check.URL, d.Item.URL),
	}
	if d.Repo.Name.Valid() && d.Item.Number > 0 {
		origin.Item = d.item()
	}
	if d.Comment.ID != 0 && d.Kind != Reviewed {
		origin.Comments = []v1.CommentRef{{ID: d.Comment.ID, Inline: d.Kind == CommentedInline}}
	}
	return origin
}

func (d *decision) note(tx *store.Tx, what v1.EventType, format string, args ...any) {
	tx.Note(v1.Event{Type: what, Message: fmt.Sprintf(format, args...), Origin: d.origin()})
}

var (
	accepted  = Result{Outcome: Accepted}
	duplicate = Result{Outcome: Duplicate, Reason: ReasonAlreadySeen, Message: "this event has been taken before"}
	noChange  = Result{Outcome: Ignored, Reason: ReasonNoChange, Message: "the event changes nothing"}
	stale     = Result{Outcome: Ignored, Reason: ReasonStale, Message: "the event is older than the last change of state"}
)

func ignored(reason v1.Reason, format string, args ...any) Result {
	return Result{Outcome: Ignored, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (d *decision) notAuthorized() Result {
	return ignored(ReasonNotAuthorized, "%q is not in routing.authorizedUsers", d.Actor)
}

func (d *decision) notServed() Result {
	return ignored(ReasonNotServed, "%s is not under repositories in config.yaml", d.Repo.Name)
}

// or returns the verdict that says more.
func (r Result) or(other Result) Result {
	if r.Outcome == "" || r.Outcome != Accepted && (other.Outcome == Accepted || r.Reason == ReasonNoChange && other.Outcome != "") {
		return other
	}
	return r
}

// update runs one session's part of the decision, and concludes with its verdict once that is stored.
func (d *decision) update(name v1.Name, fn func(*store.Tx) (Result, error)) error {
	var verdict Result
	err := d.store.Update(name, func(tx *store.Tx) (err error) {
		if d.showsRename(tx.Record) {
			tx.SetGitHub(tx.Former)
		}
		verdict, err = fn(tx)
		return err
	})
	if err != nil {
		return d.refuse(name, err)
	}
	d.conclude(name, verdict)
	return nil
}

// conclude adds a verdict to the result. What an accepted event did is in the trail already.
func (d *decision) conclude(name v1.Name, verdict Result) {
	if verdict.Outcome != Accepted {
		what := v1.EventIgnored
		if verdict.Outcome == Duplicate {
			what = v1.EventDuplicate
		}
		d.store.Record(v1.Event{Type: what, Session: name, Reason: verdict.Reason, Message: verdict.Message, Origin: d.origin()})
	}
	sessions := d.result.Sessions
	if name != "" {
		sessions = append(sessions, name)
	}
	d.result = d.result.or(verdict)
	d.result.Sessions = sessions
}

func (d *decision) refuse(name v1.Name, err error) error {
	d.store.Record(v1.Event{Type: v1.EventRefused, Session: name, Reason: RefusalReason(err), Message: err.Error(), Origin: d.origin()})
	return err
}

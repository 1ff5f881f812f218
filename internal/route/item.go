package route

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
)

// routeItem handles an event about an issue or a pull request.
func (d *decision) routeItem() error {
	a, err := d.findAudience()
	if err != nil {
		return err
	}
	// A second session could not start, as the first one's worktree holds the branch that it would need.
	if a.namesake != "" && len(a.own)+len(a.bound) == 0 {
		d.conclude(a.namesake, ignored(ReasonReplaced, "the session of %s belongs to an earlier repository of that name; "+
			"to make way, run: the-loop sessions delete %s", d.item().Short(), a.namesake))
		return nil
	}
	if err := d.removeDouble(a.own); err != nil {
		return err
	}
	if d.Item.IsPull && len(a.own) == 0 {
		d.recallHead()
	}
	addressees := d.addressees(a)
	var errs []error
	for _, r := range slices.Concat(a.own, a.bound) {
		addressed := slices.ContainsFunc(addressees, func(other store.Record) bool { return other.Name == r.Name })
		errs = append(errs, d.update(r.Name, func(tx *store.Tx) (Result, error) { return d.apply(tx, addressed) }))
	}
	if len(addressees) == 0 || d.Kind == Closed && len(a.own) == 0 {
		errs = append(errs, d.routeWithoutSession(len(a.bound) > 0))
	}
	return errors.Join(errs...)
}

// apply is an existing session's part of an event.
func (d *decision) apply(tx *store.Tx, addressed bool) (Result, error) {
	if d.isRepeat(tx) {
		return duplicate, nil
	}
	if err := d.followMove(tx); err != nil {
		return Result{}, err
	}
	verdict := d.track(tx)
	if !addressed {
		return verdict, nil
	}
	// The state changes first if it lets the text through, and last if it parks the text.
	steps := []func(*store.Tx) (Result, error){d.changeState, d.approve, d.say}
	if d.act() == stop {
		slices.Reverse(steps)
	}
	var undelivered Result
	var unheeded []Result
	for _, step := range steps {
		result, err := step(tx)
		if err != nil {
			return Result{}, err
		}
		if verdict = verdict.or(result); result.Reason == v1.ReasonSessionClosed {
			undelivered = result
		}
		if d.said.act != nothing && (result.Reason == ReasonStale || result.Reason == ReasonNeedsCommit) {
			unheeded = append(unheeded, result)
		}
	}
	// The verdict may speak only of the comment's text.
	for _, result := range unheeded {
		if result.Reason != cmp.Or(undelivered.Reason, verdict.Reason) {
			message := "`the-loop " + string(d.said.act) + "`: " + result.Message
			tx.Note(v1.Event{Type: v1.EventIgnored, Reason: result.Reason, Message: message, Origin: d.origin()})
		}
	}
	// Whatever else the event changed, accepting it would promise that its text is queued.
	if undelivered.Outcome != "" {
		return undelivered, nil
	}
	d.markSeen(tx)
	return verdict, nil
}

// followMove gives a spec of ours its item's new name once the config lists only that, because no
// agent is started for a repository that is not listed.
func (d *decision) followMove(tx *store.Tx) error {
	old := tx.Spec.Spec.WorkItem
	if !d.served || !tx.Life.Managed || tx.Spec.Problem != "" || d.lists(old) || !owns(tx.Record, d.place()) {
		return nil
	}
	data, err := tx.ReadSpec()
	if err != nil || old.IsZero() || !bytes.Contains(data, []byte(old.String())) {
		return err
	}
	github := tx.GitHub
	github.Checkout.Branch = branchOf(tx.Record)
	tx.SetGitHub(github)
	d.note(tx, v1.EventUpdated, "the work item is now %s", d.item().Short())
	return tx.WriteSpec(bytes.ReplaceAll(data, []byte(old.String()), []byte(d.item().String())))
}

// track stores what the event shows of where the item is and, for a pull request, of its head.
func (d *decision) track(tx *store.Tx) Result {
	own := owns(tx.Record, d.place())
	if own {
		d.alias(tx, d.place())
	}
	if own && d.Kind == Transferred && d.MovedTo.Repo.Name.Valid() && d.MovedTo.Number > 0 && d.alias(tx, d.MovedTo) {
		d.note(tx, v1.EventUpdated, "the issue is now %s", d.MovedTo.WorkItem().Short())
		return accepted
	}
	if d.Item.IsPull && d.trackPull(tx, own) {
		return accepted
	}
	return noChange
}

func (d *decision) alias(tx *store.Tx, at Place) (added bool) {
	github, added := withAlias(tx.GitHub, at)
	if added {
		tx.SetGitHub(github)
	}
	return added
}

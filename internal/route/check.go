package route

import (
	"errors"
	"slices"

	v1 "the-loop/api/v1"
	"the-loop/internal/prompt"
	"the-loop/internal/store"
)

// maxChecks is how many failures one prompt lists. It links to the rest.
const maxChecks = 50

// routeCheck handles a failed check. It goes by the commit, as the events of a fork list no pull request.
func (d *decision) routeCheck() error {
	link := commitLink(d.Check.Commit)
	// It is kept before the look-up, so that a push that is being routed right now cannot miss it.
	if d.served && !d.replayed {
		d.early.keep(link, d.Event, d.store.Now())
	}
	records, err := d.read(d.store.Linked(link))
	if err != nil {
		return err
	}
	var errs []error
	for _, number := range d.pullsAtCommit(records) {
		d.Item = Item{Number: number, IsPull: true}
		for _, r := range d.addressees(d.audienceAmong(records, nil)) {
			errs = append(errs, d.update(r.Name, d.sayCheck))
		}
	}
	switch {
	case len(errs) > 0:
	case d.served:
		d.conclude("", ignored(ReasonNoSession, "commit %.40s is not the head of a bound pull request", d.Check.Commit))
	default:
		d.conclude("", d.notServed())
	}
	return errors.Join(errs...)
}

func (d *decision) pullsAtCommit(records []store.Record) (numbers []int) {
	for _, r := range records {
		for _, pull := range r.GitHub.Pulls {
			if pull.Head == d.Check.Commit && !pull.Ended && d.Repo.is(placeOf(pull).Repo) {
				numbers = append(numbers, pull.Item.Number)
			}
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

func (d *decision) checkOrder() string {
	if d.Check.Rollup {
		return rollup + d.Check.Name
	}
	return detail + d.Check.Name
}

func (d *decision) sayCheck(tx *store.Tx) (Result, error) {
	group := "checks " + d.Check.Commit
	entry, waiting := tx.Gathering(group)
	switch {
	case !isOpen(tx.Record):
		return ignored(v1.ReasonSessionClosed, "the session is closed"), nil
	case d.isRepeat(tx):
		return duplicate, nil
	case !waiting && tx.Seen(store.Key(group)), len(entry.Parts) > maxChecks:
		return Result{Outcome: Duplicate, Reason: ReasonCommitReported, Message: "this commit's failures have had their turn"}, nil
	}
	opening := prompt.Checks{Subject: d.subject(""), Commit: d.Check.Commit}
	check := prompt.Check{Name: d.Check.Name, Conclusion: d.Check.Conclusion, URL: d.Check.URL}
	// The group is a key too, so that the commit is known to have had its turn, unless that turn fails for good.
	return accepted, d.gather(tx, group, opening, piece{d.checkOrder(), check}, append(d.keys(), store.Key(group)))
}

package route

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"sync"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
)

// maxClaims bounds the look-ups that one description can ask for.
const maxClaims = 64

var (
	closingKeyword = sync.OnceValue(func() *regexp.Regexp {
		const repo = `([\w.-]+/[\w.-]+)`
		return regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?::\s*|\s+)(?:` + repo + `?#|https?://[^/\s]+/` + repo + `/issues/)(\d+)\b`)
	})
	branchNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)((?:^|[/_-])issue-)?(\d+)`) })
)

// claim is a work item that a pull request may belong to.
type claim struct {
	Place
	// named is true if the pull request says so, by a closing keyword or an issue-N branch.
	// Otherwise its branch merely has the number in it.
	named bool
}

func (d *decision) claims() []claim {
	if !d.Item.IsPull {
		return nil
	}
	var claims []claim
	add := func(repo Repo, digits string, named bool) {
		if number, err := strconv.ParseUint(digits, 10, 31); err == nil && number > 0 {
			claims = append(claims, claim{Place{repo, int(number)}, named})
		}
	}
	for _, match := range branchNumber().FindAllStringSubmatch(d.Item.Head.Branch, maxClaims) {
		add(d.Repo, match[2], match[1] != "")
	}
	if !d.authorized(d.Item.Author) {
		return claims
	}
	for _, match := range closingKeyword().FindAllStringSubmatch(prose(d.Item.Body), maxClaims) {
		switch repo := (Repo{Name: v1.Repository(match[1] + match[2])}); {
		case repo.Name == "" || repo.is(d.Repo):
			add(d.Repo, match[3], true)
		case d.served:
			add(repo, match[3], true)
		}
	}
	return claims
}

// binds reports whether a claim joins the pull request to a session. Only people who can push to the
// repository can put commits on the session's branch there, but anyone can use its name in a fork.
func (d *decision) binds(c claim, r store.Record) bool {
	onOwnBranch := d.Item.Head.Branch == branchOf(r)
	if d.authorized(d.Item.Author) {
		return owns(r, c.Place) && (c.named || onOwnBranch)
	}
	return owns(r, c.Place) && onOwnBranch && !d.Item.Head.Fork
}

// trackPull binds the event's pull request or brings it up to date, and reports whether that is news.
func (d *decision) trackPull(tx *store.Tx, own bool) bool {
	var was store.Pull
	i := indexOfPull(tx.GitHub, d.place())
	if i >= 0 {
		was = tx.GitHub.Pulls[i]
	}
	pull := d.updated(was)
	github := withPull(tx.GitHub, pull)
	checkout := &github.Checkout
	if head := d.Item.Head.Commit; d.Item.Merged && head != "" && !slices.Contains(checkout.Merged, head) {
		checkout.Merged = newest(append(slices.Clip(checkout.Merged), head), maxPulls)
	}
	if own && checkout.Hold != "" {
		checkout.Hold = d.hold(pull.Head)
	}
	if pull == was && checkout.Hold == tx.GitHub.Checkout.Hold && slices.Equal(checkout.Merged, tx.GitHub.Checkout.Merged) {
		return false
	}
	tx.SetGitHub(github)
	if pull.Head != was.Head {
		d.released = append(d.released, d.early.take(commitLink(pull.Head), d.store.Now())...)
	}
	switch {
	case i < 0 && !own:
		d.released = append(d.released, d.early.take(store.ItemLink(d.item()), d.store.Now())...)
		d.note(tx, v1.EventBound, "pull request %s now leads here", d.item().Short())
	case i >= 0 && pull.Ended && !was.Ended:
		d.note(tx, v1.EventUpdated, "pull request %s has ended", d.item().Short())
	case i >= 0 && (pull.Head != was.Head || pull.Ended != was.Ended):
		d.note(tx, v1.EventUpdated, "pull request %s is open at %s", d.item().Short(), pull.Head)
	default:
		return false
	}
	return true
}

// updated returns a pull request with what the event adds to it.
func (d *decision) updated(pull store.Pull) store.Pull {
	head, asOf := d.Item.Head, d.Item.UpdatedAt
	// Within one second, only an event that is about the head or the state is believed about it.
	newer, tied := head.Commit != "" && asOf.After(pull.AsOf), asOf.Equal(pull.AsOf)
	aboutState := (d.Kind == Closed || d.Kind == Reopened) && !asOf.Before(pull.AsOf)
	if pull.Item.IsZero() || newer || aboutState || d.Item.Merged {
		// A withdrawal gets no date, so it neither closes the session nor keeps it open.
		if pull.Ended = d.Item.Closed; pull.Ended && d.endCounts() {
			pull.EndedAt = cmp.Or(d.Item.ClosedAt, pull.EndedAt, d.At).UTC()
		}
	}
	if head.Commit != "" && (pull.Head == "" || newer || tied && d.Kind == Updated) {
		pull.Branch, pull.Head = head.Branch, head.Commit
	}
	if newer || aboutState {
		pull.AsOf = asOf.UTC()
	}
	pull.Item, pull.RepoID = d.item(), cmp.Or(d.Repo.ID, pull.RepoID)
	return pull
}

// recallHead notes the head of a pull request that has no session, or fills it in where the event
// lacks it, so that a comment can start a session on the right branch.
func (d *decision) recallHead() {
	link, now := "head "+store.ItemLink(d.item()), d.store.Now()
	if known := d.early.take(link, now); len(known) > 0 && d.Item.Head == (Head{}) {
		d.lastHead = known[0].Item.Head
	} else {
		d.lastHead = d.Item.Head
	}
	if d.served && d.lastHead != (Head{}) {
		d.early.keep(link, Event{Item: Item{Head: d.lastHead}}, now)
	}
}

package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/route"
	"the-loop/internal/store"
)

// round is one poll of one repository.
type round struct {
	*Poller
	repo *repository
	cfg  *config.Config
	// news are the events that have been found and not yet stored.
	news []route.Event
	// views are the items as they are now, by number.
	views map[int]route.Item
	// refusal is why the first event could not be stored.
	refusal error
}

// pollRepository moves the cursor only if the router has stored everything that the round found.
func (p *Poller) pollRepository(ctx context.Context, repo *repository) error {
	if repo.cursor.Seen == nil {
		if err := p.restore(repo); err != nil {
			return err
		}
	}
	r := &round{Poller: p, repo: repo, cfg: p.config(), views: map[int]route.Item{}}
	began := p.client.now()
	repo.feeds.read = nil
	for _, steps := range [][]func(context.Context) error{
		{r.checkIdentity, r.findLabelled},
		// Labels and closes are read last, so that no comment is seen without the label that came before it.
		{r.findComments, r.findPulls, r.findActs, r.fillInItems},
		// These need to know which pull requests and sessions the events above have brought.
		{r.findChecks, r.auditSome},
	} {
		for _, step := range steps {
			if err := step(ctx); err != nil {
				return err
			}
		}
		r.storeNews()
	}
	if r.refusal != nil {
		return r.refusal
	}
	repo.dirty = repo.dirty || !repo.cursor.Adopted
	repo.cursor.Adopted = true
	repo.cursor.advance(began)
	repo.feeds.settle()
	return nil
}

// checkIdentity keeps a new repository's events from going out under the id of one that had its name.
func (r *round) checkIdentity(ctx context.Context) error {
	now, changed, err := get[*gh.Repository](ctx, &r.repo.feeds, "repos/"+string(r.repo.Name))
	if changed && now.GetID() != r.repo.ID {
		r.sources = nil // The next poll lists them again.
		return errors.New("a new repository has taken its name, and will be polled in its place")
	}
	return err
}

func (r *round) url(format string, args ...any) string {
	return "repos/" + string(r.repo.Name) + "/" + fmt.Sprintf(format, args...)
}

// add notes an event, unless an earlier round stored it. Its id is the same in every round.
func (r *round) add(id string, event route.Event) {
	event.Source, event.Delivery, event.Repo = v1.FromPoll, "poll-"+id, r.repo.Repo
	if _, seen := r.repo.cursor.Seen[event.Delivery]; !seen {
		r.news = append(r.news, event)
	}
}

// view returns an item as it is now. Of one that has gone, it knows only the number.
func (r *round) view(ctx context.Context, number int, isPull bool) (route.Item, error) {
	if item, ok := r.views[number]; ok {
		return item, nil
	}
	item := route.Item{Number: number, IsPull: isPull}
	if isPull {
		pull, err := fetch[*gh.PullRequest](ctx, r.client, r.url("pulls/%d", number))
		if err == nil {
			item = pullOf(pull)
		} else if !unavailable(err) {
			return item, err
		}
	} else {
		issue, err := fetch[*gh.Issue](ctx, r.client, r.url("issues/%d", number))
		if err == nil {
			item = issueOf(issue)
		} else if !unavailable(err) {
			return item, err
		}
	}
	r.views[number] = item
	return item, nil
}

// fillInItems completes the items that the lists gave only in part, where the router will look at them.
func (r *round) fillInItems(ctx context.Context) (err error) {
	for i, event := range r.news {
		partial := event.Item.URL == "" || event.Item.IsPull && event.Item.Head == route.Head{}
		if partial && (!isSpeech(event) || r.cfg.Routing.Authorized(event.Actor) && !strings.HasPrefix(event.Comment.Body, statusMarks)) {
			item, err := r.view(ctx, event.Item.Number, event.Item.IsPull)
			if err != nil {
				return err
			}
			if item.URL != "" {
				r.news[i].Item = item
			}
		}
	}
	return nil
}

func isSpeech(event route.Event) bool { return event.Comment.ID != 0 }

// storeNews routes the news in the order in which it happened. What the router refuses is found again
// by the next round.
func (r *round) storeNews() {
	slices.SortStableFunc(r.news, func(a, b route.Event) int {
		return cmp.Or(a.At.Compare(b.At), placeInSecond(a)-placeInSecond(b))
	})
	r.rewindLabel()
	stuck := map[int]bool{}
	for _, event := range r.news {
		// A comment must not overtake one that was refused, unless it may hold a command.
		if _, seen := r.repo.cursor.Seen[event.Delivery]; seen ||
			stuck[event.Item.Number] && isSpeech(event) && !strings.Contains(strings.ToLower(event.Comment.Body), "the-loop") {
			continue
		}
		result, err := r.router.Route(event)
		for _, name := range result.Sessions {
			r.watch.touch(name)
		}
		if err != nil && !errors.Is(err, store.ErrTooLarge) {
			stuck[event.Item.Number], r.refusal = true, cmp.Or(r.refusal, err)
			continue
		}
		r.repo.cursor.Seen[event.Delivery], r.repo.dirty = later(event.At, r.repo.cursor.Through), true
	}
	r.news = nil
}

// placeInSecond orders events of the same second, which GitHub's dates cannot: first what gives a
// comment a session, and last what ends it.
func placeInSecond(event route.Event) int {
	switch {
	case event.Kind == route.Closed && event.Item.Closed:
		return 2
	case event.Kind == route.Updated || isSpeech(event):
		return 1
	}
	return 0
}

// rewindLabel shows each event whether its item had the label at the time, as a webhook would.
// Otherwise a comment would start a session because of a label that came after it.
func (r *round) rewindLabel() {
	had := map[int]bool{}
	for i, event := range slices.Backward(r.news) {
		if labelled, changed := had[event.Item.Number]; changed {
			labels := slices.DeleteFunc(slices.Clone(event.Item.Labels), r.cfg.Routing.IsLabel)
			if labelled {
				labels = append(labels, r.cfg.Routing.AutoExecuteLabel)
			}
			r.news[i].Item.Labels = labels
		}
		if r.cfg.Routing.IsLabel(event.Label) {
			had[event.Item.Number] = event.Kind == route.Unlabeled
		}
	}
}

// speechFloor is the date of the oldest comment that may be news. Beyond the retention period the
// router no longer knows whether the webhook delivered one.
func (r *round) speechFloor() time.Time {
	return later(r.repo.cursor.floor(overlap), r.client.now().Add(-max(time.Duration(r.cfg.Limits.Retention), checkOverlap)))
}

package github

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"

	v1 "the-loop/api/v1"
	"the-loop/internal/route"
)

const (
	// auditEvery is how often each session's issue is asked after, as no list shows a deletion.
	auditEvery = time.Hour
	// auditBurst and auditsPerHour keep very many sessions from holding up a poll or using up the quota.
	auditBurst    = 100
	auditsPerHour = 1000
)

// traceTransfer finds out whose issue has arrived, before a comment on it can start a second session.
// The event does not say where it came from.
func (r *round) traceTransfer(ctx context.Context, act *gh.IssueEvent) error {
	id := fmt.Sprint("transfer-", act.GetID())
	if _, seen := r.repo.cursor.Seen[id]; seen {
		return nil
	}
	for _, repo := range r.repos {
		if repo == r.repo {
			continue
		}
		for _, number := range r.watch.items(repo.Repo) {
			if err := r.audit(ctx, repo, number); err != nil {
				return err
			}
		}
	}
	r.repo.cursor.Seen[id] = act.GetCreatedAt().Time
	return nil
}

// auditSome goes on with the repository's audit as far as the pace allows, and starts the next when it is due.
func (r *round) auditSome(ctx context.Context) error {
	repo := r.repo
	if len(repo.unaudited) == 0 && time.Since(repo.audited) >= auditEvery {
		repo.audits.settle()
		repo.unaudited, repo.audited = r.watch.items(repo.Repo), time.Now()
	}
	for ; len(repo.unaudited) > 0 && r.auditPace.AllowN(r.client.now(), 1); repo.unaudited = repo.unaudited[1:] {
		if err := r.audit(ctx, repo, repo.unaudited[0]); err != nil {
			return err
		}
	}
	return nil
}

// audit tells the router if an issue was deleted or moved to another repository.
// A 404 proves neither, as a token can lose its access.
func (r *round) audit(ctx context.Context, repo *repository, number int) error {
	url := fmt.Sprintf("repos/%s/issues/%d", repo.Name, number)
	issue, changed, err := get[*gh.Issue](ctx, &repo.audits, url)
	event := route.Event{Source: v1.FromPoll, Repo: repo.Repo, Item: route.Item{Number: number}}
	now, unparsed := v1.ParseWorkItem(issue.GetHTMLURL())
	switch {
	// GitHub also answers 410 where a repository has its issues switched off.
	case statusOf(err) == http.StatusGone && strings.Contains(err.Error(), "deleted"):
		event.Kind, event.Trigger = route.Closed, "issues.deleted"
	case err != nil && !unavailable(err):
		return err
	case changed && unparsed == nil && now.Canonical() != (route.Place{Repo: repo.Repo, Number: number}).WorkItem().Canonical():
		event.Kind, event.Trigger = route.Transferred, "issues.transferred"
		event.MovedTo = route.Place{Repo: route.Repo{Name: now.Repository}, Number: now.Number}
	default:
		return nil
	}
	if _, err = r.router.Route(event); err != nil {
		delete(repo.audits.read, url) // It must count as changed the next time too.
	}
	return err
}

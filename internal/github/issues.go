package github

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	gh "github.com/google/go-github/v93/github"

	v1 "the-loop/api/v1"
	"the-loop/internal/route"
)

// findLabelled picks up, in the first round, the open items that already have the label, and the
// pull requests that may belong to them.
func (r *round) findLabelled(ctx context.Context) error {
	if r.repo.cursor.Adopted {
		return nil
	}
	// GitHub would read a comma as the start of a second label.
	filter := "issues?state=open"
	if label := r.cfg.Routing.AutoExecuteLabel; !strings.Contains(label, ",") {
		filter += "&labels=" + url.QueryEscape(label)
	}
	issues, err := allEntries[*gh.Issue](ctx, r.client, r.url("%s", filter), lightPage)
	if err != nil {
		return err
	}
	for _, issue := range slices.Backward(issues) {
		if !slices.ContainsFunc(issueOf(issue).Labels, r.cfg.Routing.IsLabel) {
			continue
		}
		history, err := allEntries[*gh.IssueEvent](ctx, r.client, r.url("issues/%d/events", issue.GetNumber()), lightPage)
		if err != nil && !unavailable(err) {
			return err
		}
		for _, act := range slices.Backward(history) {
			if act.GetEvent() == string(route.Labeled) && r.cfg.Routing.IsLabel(act.GetLabel().GetName()) {
				r.addAct(act, issue)
				break
			}
		}
	}
	if len(r.news) == 0 && len(r.watch.items(r.repo.Repo)) == 0 {
		return nil
	}
	pulls, err := allEntries[*gh.PullRequest](ctx, r.client, r.url("pulls?state=open"), heavyPage)
	if err != nil {
		return err
	}
	for _, pull := range pulls {
		if item := pullOf(pull); r.mayMatter(item) {
			r.addUpdate(item, r.client.now())
		}
	}
	return r.fillInItems(ctx)
}

// findComments finds the plain comments on issues and pull requests.
func (r *round) findComments(ctx context.Context) error {
	comments, err := entriesSince(ctx, &r.repo.feeds, r.url("issues/comments?sort=created&direction=desc"), heavyPage,
		r.speechFloor(), (*gh.IssueComment).GetCreatedAt)
	for _, comment := range comments {
		number, _ := strconv.Atoi(path.Base(comment.GetIssueURL())) // The router records one that names no item.
		r.add(fmt.Sprint("comment-", comment.GetID()), route.Event{
			Kind: route.Commented, Trigger: "issue_comment.created", Actor: comment.GetUser().GetLogin(), At: comment.GetCreatedAt().Time,
			Item:    route.Item{Number: number, IsPull: strings.Contains(comment.GetHTMLURL(), fmt.Sprintf("/pull/%d#", number))},
			Comment: route.Comment{ID: comment.GetID(), Body: comment.GetBody(), URL: comment.GetHTMLURL()},
		})
	}
	return err
}

// findActs finds labels, closes and reopenings. Only this list says who did them.
func (r *round) findActs(ctx context.Context) error {
	acts, err := entriesSince(ctx, &r.repo.feeds, r.url("issues/events"), heavyPage, r.repo.cursor.floor(overlap), (*gh.IssueEvent).GetCreatedAt)
	if err != nil {
		return err
	}
	for _, act := range acts {
		switch route.Kind(act.GetEvent()) {
		case route.Labeled, route.Unlabeled:
			if r.cfg.Routing.IsLabel(act.GetLabel().GetName()) {
				r.addAct(act, act.GetIssue())
			}
		case route.Closed, route.Reopened:
			r.addAct(act, act.GetIssue())
		case route.Transferred:
			if err := r.traceTransfer(ctx, act); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *round) addAct(act *gh.IssueEvent, issue *gh.Issue) {
	trigger := "issues."
	if issue != nil && issue.IsPullRequest() {
		trigger = "pull_request."
	}
	r.add(fmt.Sprint("event-", act.GetID()), route.Event{
		Kind: route.Kind(act.GetEvent()), Trigger: trigger + act.GetEvent(), Actor: act.GetActor().GetLogin(),
		At: act.GetCreatedAt().Time, Item: issueOf(issue), Label: act.GetLabel().GetName(),
	})
}

func repoOf(repo *gh.Repository) route.Repo {
	return route.Repo{Name: v1.Repository(repo.GetFullName()), ID: repo.GetID()}
}

func issueOf(issue *gh.Issue) route.Item {
	issue = cmp.Or(issue, &gh.Issue{})
	return route.Item{
		Number: issue.GetNumber(), Title: issue.GetTitle(), Body: issue.GetBody(), Author: issue.GetUser().GetLogin(),
		URL: issue.GetHTMLURL(), Labels: labelNames(issue.Labels), IsPull: issue.IsPullRequest(),
		Closed: issue.GetState() == "closed", ClosedAt: issue.GetClosedAt().Time, UpdatedAt: issue.GetUpdatedAt().Time,
	}
}

func labelNames(labels []*gh.Label) (names []string) {
	for _, label := range labels {
		names = append(names, label.GetName())
	}
	return names
}

package github

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"time"

	gh "github.com/google/go-github/v93/github"

	"the-loop/internal/route"
	"the-loop/internal/store"
)

// findPulls finds the pull requests that were opened, pushed to or edited, and their reviews.
func (r *round) findPulls(ctx context.Context) error {
	pulls, err := entriesSince(ctx, &r.repo.feeds, r.url("pulls?state=all&sort=updated&direction=desc"), heavyPage,
		r.repo.cursor.floor(overlap), (*gh.PullRequest).GetUpdatedAt)
	if err != nil {
		return err
	}
	reviewable := r.watch.pulls(r.repo.Repo)
	for _, pull := range pulls {
		item := pullOf(pull)
		if r.views[item.Number] = item; r.mayMatter(item) {
			r.addUpdate(item, item.UpdatedAt)
			reviewable[item.Number] = item.Head.Commit
		}
	}
	for _, number := range slices.Sorted(maps.Keys(reviewable)) {
		// One that was bound by hand has no head until an event shows it.
		if reviewable[number] == "" {
			item, err := r.view(ctx, number, true)
			if err != nil {
				return err
			}
			r.addUpdate(item, item.UpdatedAt)
		}
		if err := r.findReviews(ctx, number); err != nil && !unavailable(err) {
			return err
		}
	}
	return nil
}

// mayMatter is false for a pull request that the router could not lead to any session: a stranger's
// fork that nobody has labelled. A busy public repository has many, and each would cost requests.
func (r *round) mayMatter(pull route.Item) bool {
	item := route.Place{Repo: r.repo.Repo, Number: pull.Number}.WorkItem()
	return !pull.Head.Fork || r.cfg.Routing.Authorized(pull.Author) || slices.ContainsFunc(pull.Labels, r.cfg.Routing.IsLabel) ||
		len(r.store.ForItem(item))+len(r.store.Linked(store.ItemLink(item))) > 0
}

func (r *round) addUpdate(pull route.Item, at time.Time) {
	// Two changes can share a second, so the id covers what the router reads.
	id := fmt.Sprintf("pull-%d-%d-%d-%x", r.repo.ID, pull.Number, pull.UpdatedAt.Unix(), crc32.ChecksumIEEE([]byte(pull.Head.Commit+pull.Body)))
	r.add(id, route.Event{Kind: route.Updated, Trigger: "pull_request.synchronize", At: at, Item: pull})
}

// findReviews goes by reviews and not by the list of inline comments, where a comment has the date of
// its draft, which may be days before anybody could see it.
func (r *round) findReviews(ctx context.Context, number int) error {
	reviews, err := changedEntries[*gh.PullRequestReview](ctx, &r.repo.feeds, r.url("pulls/%d/reviews", number), lightPage)
	if err != nil {
		return err
	}
	floor := r.speechFloor()
	reviews = slices.DeleteFunc(reviews, func(review *gh.PullRequestReview) bool { return review.GetSubmittedAt().Before(floor) })
	var inline []*gh.PullRequestComment
	if slices.ContainsFunc(reviews, func(review *gh.PullRequestReview) bool { return r.cfg.Routing.Authorized(review.GetUser().GetLogin()) }) {
		if inline, err = allEntries[*gh.PullRequestComment](ctx, r.client, r.url("pulls/%d/comments", number), lightPage); err != nil {
			return err
		}
	}
	for _, review := range reviews {
		event := route.Event{
			Kind: route.Reviewed, Trigger: "pull_request_review.submitted", Actor: review.GetUser().GetLogin(),
			At: review.GetSubmittedAt().Time, Item: route.Item{Number: number, IsPull: true},
			Comment: route.Comment{ID: review.GetID(), Body: review.GetBody(), URL: review.GetHTMLURL(), Verdict: review.GetState()},
		}
		r.add(fmt.Sprint("review-", review.GetID()), event)
		for _, c := range inline {
			if c.GetPullRequestReviewID() == review.GetID() {
				event.Kind, event.Trigger = route.CommentedInline, "pull_request_review_comment.created"
				event.Actor, event.Comment = c.GetUser().GetLogin(), inlineOf(c)
				r.add(fmt.Sprint("inline-", c.GetID()), event)
			}
		}
	}
	return nil
}

// inlineOf gives the lines as the reviewer saw them. They match the hunk, whatever was pushed since.
func inlineOf(c *gh.PullRequestComment) route.Comment {
	return route.Comment{
		ID: c.GetID(), Body: c.GetBody(), URL: c.GetHTMLURL(), Review: c.GetPullRequestReviewID(), Path: c.GetPath(), Hunk: c.GetDiffHunk(),
		StartLine: cmp.Or(c.GetOriginalStartLine(), c.GetStartLine()), Line: cmp.Or(c.GetOriginalLine(), c.GetLine()),
	}
}

func pullOf(pull *gh.PullRequest) route.Item {
	head := pull.GetHead()
	return route.Item{
		Number: pull.GetNumber(), Title: pull.GetTitle(), Body: pull.GetBody(), Author: pull.GetUser().GetLogin(),
		URL: pull.GetHTMLURL(), Labels: labelNames(pull.Labels), IsPull: true,
		Closed: pull.GetState() == "closed", ClosedAt: pull.GetClosedAt().Time, UpdatedAt: pull.GetUpdatedAt().Time,
		// The list of pull requests has no merged field.
		Merged: !pull.GetMergedAt().IsZero(),
		Head: route.Head{
			Branch: head.GetRef(), Commit: head.GetSHA(),
			Fork: head.GetRepo() == nil || head.GetRepo().GetID() != pull.GetBase().GetRepo().GetID(),
		},
	}
}

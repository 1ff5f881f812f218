package github

import (
	"context"
	"time"

	gh "github.com/google/go-github/v93/github"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
)

const (
	// maxReactions bounds the reactions that wait while GitHub is away.
	maxReactions = 1000
	// recallFor is how old a delivery may be and still get its reaction from the next daemon.
	recallFor = 24 * time.Hour
)

// reaction is a delivered comment that has yet to be marked so.
type reaction struct {
	repo    v1.Repository
	comment v1.CommentRef
}

// reactionCursor is a place in the trail. Deliveries before Since need no reaction any more.
type reactionCursor struct {
	Since time.Time `json:"since"`
}

func (f *Feedback) reactionCursorPath() string { return f.store.Home().State("reactions.json") }

func deliversComments(event v1.Event) bool {
	return event.Type == v1.EventDelivered && !event.Item.IsZero() && len(event.Comments) > 0
}

func (f *Feedback) noteDelivery(event v1.Event) {
	if deliversComments(event) {
		for _, comment := range event.Comments {
			f.reactions.add(reaction{event.Item.Repository, comment}, event.Time)
		}
	}
}

// recallDeliveries queues the reactions that the last daemon may have left. GitHub keeps one of each
// kind from a user, so a repeat does no harm.
func (f *Feedback) recallDeliveries(ctx context.Context) {
	cursor, _ := load[reactionCursor](f.reactionCursorPath()) // Without it, there are only more repeats.
	filter := store.EventFilter{Since: later(cursor.Since, f.store.Now().Add(-recallFor)), Match: deliversComments}
	recalled := make(chan struct{})
	// A stop does not wait for a long trail to be read.
	go func() {
		defer close(recalled)
		events, _, err := f.store.Events(filter, maxReactions)
		if err != nil {
			f.log.Error(err, "some comments that were delivered before the start may get no reaction")
		}
		for _, event := range events {
			f.noteDelivery(event)
		}
	}()
	select {
	case <-recalled:
	case <-ctx.Done():
	}
}

func (f *Feedback) react(ctx context.Context, r reaction) (v1.Repository, error) {
	if err := f.reactionShare.Wait(ctx); err != nil {
		return r.repo, err
	}
	done, err := f.awaitWrite(ctx)
	if err != nil {
		return r.repo, err
	}
	create := f.client.api.Reactions.CreateIssueCommentReaction
	if r.comment.Inline {
		create = f.client.api.Reactions.CreatePullRequestCommentReaction
	}
	owner, name := r.repo.Split()
	_, _, err = call(ctx, f.client, func() (*gh.Reaction, *gh.Response, error) { return create(ctx, owner, name, r.comment.ID, "eyes") })
	if done(); err == nil || unavailable(err) {
		if err := save(f.reactionCursorPath(), reactionCursor{Since: f.reactions.earliest(f.store.Now())}); err != nil {
			f.log.Error(err, "cannot note a reaction; it will be sent again after a restart")
		}
	}
	return r.repo, err
}

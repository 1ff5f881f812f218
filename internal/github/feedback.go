package github

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	gh "github.com/google/go-github/v93/github"
	"golang.org/x/time/rate"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/store"
)

const (
	// settleFor lets a burst of changes to a status become one edit.
	settleFor = 2 * time.Second
	// maxReactions bounds the reactions that wait while GitHub is away.
	maxReactions = 1000
	firstRetry   = 5 * time.Second
)

// Feedback answers on the ticket: a reaction to each comment that was delivered, and one status
// comment for each work item. Its listeners only take a note, so a slow GitHub delays nothing else.
type Feedback struct {
	client *Client
	store  *store.Store
	config func() *config.Config
	log    logr.Logger
	settle time.Duration
	// GitHub asks for a second between writes, and allows 500 an hour, which the agents share with us.
	spacing, budget *rate.Limiter

	mu    sync.Mutex
	queue []task
	// waiting holds the sessions that have a task in the queue.
	waiting   map[v1.Name]bool
	reactions int
	wake      chan struct{}

	// comments and refused belong to Run.
	comments map[v1.Name]statusComment
	refused  map[v1.Repository]bool
}

// task is a status comment to bring up to date, or with no session a comment to react to.
type task struct {
	due     time.Time
	session v1.Name
	repo    v1.Repository
	comment v1.CommentRef
}

// NewFeedback returns a Feedback that takes note of the store's events from now on.
func NewFeedback(client *Client, st *store.Store, cfg func() *config.Config, log logr.Logger) *Feedback {
	f := &Feedback{
		client: client, store: st, config: cfg, log: log, settle: settleFor,
		spacing: rate.NewLimiter(1, 1), budget: rate.NewLimiter(rate.Every(time.Hour/300), 60),
		waiting: map[v1.Name]bool{}, wake: make(chan struct{}, 1),
		comments: map[v1.Name]statusComment{}, refused: map[v1.Repository]bool{},
	}
	st.OnEvent(func(event v1.Event) {
		if event.Type == v1.EventDelivered && !event.Item.IsZero() {
			for _, comment := range event.Comments {
				f.enqueue(task{repo: event.Item.Repository, comment: comment})
			}
		}
	})
	st.OnStatus(func(change store.StatusChange) {
		if !change.Session.Spec.WorkItem.IsZero() || change.New.Phase == "" {
			f.enqueue(task{session: change.Session.Metadata.Name, due: time.Now().Add(f.settle)})
		}
	})
	return f
}

func (f *Feedback) enqueue(t task) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case t.session == "" && f.reactions < maxReactions:
		f.reactions++
	case t.session != "" && !f.waiting[t.session]:
		f.waiting[t.session] = true
	default:
		return
	}
	f.queue = append(f.queue, t)
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// next waits for the oldest task to fall due.
func (f *Feedback) next(ctx context.Context) (task, error) {
	f.mu.Lock()
	for len(f.queue) == 0 {
		f.mu.Unlock()
		select {
		case <-f.wake:
		case <-ctx.Done():
			return task{}, ctx.Err()
		}
		f.mu.Lock()
	}
	t := f.queue[0]
	f.mu.Unlock()
	err := pause(ctx, time.Until(t.due))

	f.mu.Lock()
	defer f.mu.Unlock()
	f.queue = f.queue[1:]
	if delete(f.waiting, t.session); t.session == "" {
		f.reactions--
	}
	return t, errors.Join(err, ctx.Err())
}

// Run writes to GitHub, one thing at a time, until the context ends.
func (f *Feedback) Run(ctx context.Context) error {
	// The last daemon may have stopped before its last edits. Comments that are right cost no request.
	for _, item := range f.store.Published() {
		if !item.Spec.WorkItem.IsZero() {
			f.enqueue(task{session: item.Metadata.Name, due: time.Now().Add(f.settle)})
		}
	}
	for retry := time.Duration(0); ; {
		t, err := f.next(ctx)
		if err != nil {
			return nil
		}
		if t.session == "" {
			err = f.react(ctx, t.repo, t.comment)
		} else {
			t.repo, err = f.updateStatus(ctx, t.session)
		}
		switch {
		case err == nil || ctx.Err() != nil:
			retry = 0
		case unavailable(err):
			if !f.refused[t.repo] {
				f.log.Error(explain(err), "cannot answer on the ticket; further refusals there are not logged", "repository", t.repo)
			}
			f.refused[t.repo] = true
		default:
			if retry == 0 {
				f.log.Error(explain(err), "cannot answer on the ticket; it will be tried again", "repository", t.repo)
			}
			retry = min(max(2*retry, firstRetry), longestBackoff)
			f.enqueue(t)
			_ = pause(ctx, retry) // next notices the end.
		}
	}
}

// awaitWrite waits until another write is within GitHub's limits.
func (f *Feedback) awaitWrite(ctx context.Context) error {
	if err := f.budget.Wait(ctx); err != nil {
		return err
	}
	return f.spacing.Wait(ctx)
}

func (f *Feedback) react(ctx context.Context, repo v1.Repository, comment v1.CommentRef) error {
	if err := f.awaitWrite(ctx); err != nil {
		return err
	}
	create := f.client.api.Reactions.CreateIssueCommentReaction
	if comment.Inline {
		create = f.client.api.Reactions.CreatePullRequestCommentReaction
	}
	owner, name := repo.Split()
	_, _, err := call(ctx, f.client, func() (*gh.Reaction, *gh.Response, error) { return create(ctx, owner, name, comment.ID, "eyes") })
	return err
}

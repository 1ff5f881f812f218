package github

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/store"
)

const (
	// settleFor lets a burst of changes to a status become one edit.
	settleFor  = 2 * time.Second
	firstRetry = 5 * time.Second
)

// Feedback answers on the ticket: a reaction to each comment that was delivered, and one status
// comment for each work item. Its listeners only take a note, so a slow GitHub delays nothing else.
type Feedback struct {
	client *Client
	store  *store.Store
	config func() *config.Config
	log    logr.Logger
	settle time.Duration
	// GitHub asks for one write at a time with a second between them, and allows 500 an hour, which the
	// agents share with us. Both kinds of answer wait here in order of arrival, so they take turns.
	writing         *semaphore.Weighted
	spacing, budget *rate.Limiter
	// reactionShare is less than the budget, so that reactions never leave a status comment without any.
	reactionShare *rate.Limiter

	statuses  *backlog[v1.Name]
	reactions *backlog[reaction]
	// refused holds each repository in which a refusal has been logged.
	refused sync.Map
	// comments belongs to updateStatus.
	comments map[v1.Name]statusComment
}

// NewFeedback returns a Feedback that takes note of the store's events from now on.
func NewFeedback(client *Client, st *store.Store, cfg func() *config.Config, log logr.Logger) *Feedback {
	f := &Feedback{
		client: client, store: st, config: cfg, log: log, settle: settleFor,
		writing: semaphore.NewWeighted(1), spacing: rate.NewLimiter(1, 1), budget: rate.NewLimiter(rate.Every(time.Hour/300), 60),
		reactionShare: rate.NewLimiter(rate.Every(time.Hour/240), 40),
		statuses:      newBacklog[v1.Name](math.MaxInt), reactions: newBacklog[reaction](maxReactions),
		comments: map[v1.Name]statusComment{},
	}
	st.OnEvent(f.noteDelivery)
	st.OnStatus(func(change store.StatusChange) {
		if !change.Session.Spec.WorkItem.IsZero() || change.New.Phase == "" {
			f.statuses.add(change.Session.Metadata.Name, time.Now())
		}
	})
	return f
}

// Run writes to GitHub until the context ends.
func (f *Feedback) Run(ctx context.Context) error {
	var reacting sync.WaitGroup
	reacting.Go(func() {
		f.recallDeliveries(ctx)
		workOff(ctx, f, f.reactions, 0, f.react)
	})
	// The last daemon may have stopped before its last edits. Comments that are right cost no request.
	for _, item := range f.store.Published() {
		if !item.Spec.WorkItem.IsZero() {
			f.statuses.add(item.Metadata.Name, time.Now())
		}
	}
	workOff(ctx, f, f.statuses, f.settle, f.updateStatus)
	reacting.Wait()
	return nil
}

// workOff answers each entry of a backlog once it has settled, until the context ends.
func workOff[K comparable](ctx context.Context, f *Feedback, b *backlog[K], settle time.Duration, answer func(context.Context, K) (v1.Repository, error)) {
	for retry := time.Duration(0); ; {
		key, since, err := b.next(ctx, settle)
		if err != nil {
			return
		}
		switch repo, err := answer(ctx, key); {
		case err == nil || ctx.Err() != nil:
			retry = 0
		case unavailable(err):
			if _, logged := f.refused.LoadOrStore(repo, true); !logged {
				f.log.Error(explain(err), "cannot answer on the ticket; further refusals there are not logged", "repository", repo)
			}
		default:
			if retry == 0 {
				f.log.Error(explain(err), "cannot answer on the ticket; it will be tried again", "repository", repo)
			}
			retry = min(max(2*retry, firstRetry), longestBackoff)
			b.add(key, since)
			_ = pause(ctx, retry) // next notices the end.
		}
	}
}

// awaitWrite waits until another write is within GitHub's limits. No other begins before done is called.
func (f *Feedback) awaitWrite(ctx context.Context) (done func(), err error) {
	if err := f.budget.Wait(ctx); err != nil {
		return nil, err
	}
	if err := f.writing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	if err := f.spacing.Wait(ctx); err != nil {
		f.writing.Release(1)
		return nil, err
	}
	return func() { f.writing.Release(1) }, nil
}

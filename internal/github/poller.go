package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"
	gh "github.com/google/go-github/v93/github"
	"golang.org/x/time/rate"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/route"
	"the-loop/internal/store"
)

const (
	// relistEvery is how often an owner's repositories are listed again.
	relistEvery = 10 * time.Minute
	// saveEvery is how stale a cursor's file may get while only the time moves.
	saveEvery      = 10 * time.Minute
	longestBackoff = 5 * time.Minute
)

// ReasonPollFailed marks the warning that is recorded when a repository first cannot be polled.
const ReasonPollFailed v1.Reason = "PollFailed"

// Poller reads the served repositories and hands the router what the webhook would have.
type Poller struct {
	client *Client
	store  *store.Store
	router *route.Router
	config func() *config.Config
	log    logr.Logger
	watch  *watchlist

	auditPace *rate.Limiter

	// sources has an entry for each name under repositories.
	sources map[v1.Repository]*source
	// repos is by id, which outlasts a rename.
	repos map[int64]*repository
}

// source is a name under repositories in the config, and the repositories that it stands for.
type source struct {
	backoff
	repos  []route.Repo
	listed time.Time
}

// repository is the poller's memory of one repository.
type repository struct {
	route.Repo
	backoff
	cursor cursor
	// dirty is true while the file lacks something other than the passing of time.
	dirty bool
	saved time.Time
	// caughtUp is true after a poll that stored everything.
	caughtUp bool

	feeds, audits reader
	// audited is when the latest audit began, and unaudited are the items that it has yet to reach.
	audited   time.Time
	unaudited []int
	// denied dates the kinds of check that the token may not read.
	denied map[string]time.Time
}

// backoff spaces out the attempts at something that keeps failing.
type backoff struct {
	delay time.Duration
	until time.Time
}

// NewPoller returns a poller that shares the daemon's router.
func NewPoller(client *Client, st *store.Store, router *route.Router, cfg func() *config.Config, log logr.Logger) *Poller {
	return &Poller{
		client: client, store: st, router: router, config: cfg, log: log, watch: newWatchlist(st),
		auditPace: rate.NewLimiter(rate.Every(time.Hour/auditsPerHour), auditBurst),
	}
}

// Run catches up on what happened while the daemon was down, and goes on polling whenever enabled says so.
func (p *Poller) Run(ctx context.Context, enabled func() bool) error {
	defer func() {
		for _, r := range p.repos {
			if err := p.save(r); err != nil {
				p.log.Error(err, "cannot save the cursor; the next start reads further back", "repository", r.Name)
			}
		}
	}()
	for {
		p.poll(ctx, enabled())
		if pause(ctx, p.interval()) != nil {
			return nil
		}
	}
}

func (p *Poller) interval() time.Duration {
	return max(time.Duration(p.config().Poll.Interval), p.client.leastInterval())
}

// poll makes one round. Unless it is enabled, it reads only the repositories that have yet to catch up.
func (p *Poller) poll(ctx context.Context, enabled bool) {
	p.findRepositories(ctx, enabled)
	for _, r := range p.repos {
		if ctx.Err() != nil || time.Now().Before(r.until) {
			continue
		}
		// The webhook covers the time in which the daemon runs, but not that in which the machine slept.
		now := p.client.now()
		if !enabled && r.caughtUp && now.Sub(r.cursor.Through) < p.interval()+overlap {
			r.cursor.advance(now)
			if time.Since(r.saved) > saveEvery {
				p.report(ctx, &r.backoff, r.Name, p.save(r))
			}
			continue
		}
		err := p.pollRepository(ctx, r)
		if r.caughtUp = err == nil; r.dirty {
			err = errors.Join(err, p.save(r))
		}
		p.report(ctx, &r.backoff, r.Name, err)
	}
}

// report takes the outcome of an attempt. A run of failures is told once.
func (p *Poller) report(ctx context.Context, b *backoff, name v1.Repository, err error) {
	switch {
	case ctx.Err() != nil:
	case err == nil:
		if b.delay > 0 {
			p.log.Info("polling works again", "repository", name)
		}
		*b = backoff{}
	default:
		if b.delay == 0 {
			err = fmt.Errorf("cannot poll %s: %w", name, explain(err))
			p.log.Error(err, "polling failed; nothing is lost, and it will be tried again")
			p.store.Record(v1.Event{Type: v1.EventWarning, Reason: ReasonPollFailed, Message: err.Error(), Origin: v1.Origin{Source: v1.FromPoll}})
		}
		b.delay = min(max(2*b.delay, p.interval()), longestBackoff)
		// A full queue holds up one session, and must not slow the repository's others.
		if !errors.Is(err, store.ErrQueueFull) {
			b.until = time.Now().Add(b.delay)
		}
	}
}

// findRepositories brings repos in line with the config.
func (p *Poller) findRepositories(ctx context.Context, relist bool) {
	sources, repos := map[v1.Repository]*source{}, map[int64]*repository{}
	for _, entry := range p.config().Repositories {
		s := p.sources[entry.Name]
		if s == nil {
			s = &source{}
		}
		sources[entry.Name] = s
		_, name := entry.Name.Split()
		if due := s.listed.IsZero() || relist && name == "*" && time.Since(s.listed) > relistEvery; due && !time.Now().Before(s.until) {
			found, err := p.client.repositories(ctx, entry.Name)
			if p.report(ctx, &s.backoff, entry.Name, err); err == nil {
				s.repos, s.listed = nil, time.Now()
				for _, repo := range found {
					s.repos = append(s.repos, repoOf(repo))
				}
			}
		}
		for _, repo := range s.repos {
			r := p.repos[repo.ID]
			if r == nil {
				r = &repository{feeds: reader{client: p.client}, audits: reader{client: p.client}, denied: map[string]time.Time{}}
			}
			r.Repo, repos[repo.ID] = repo, r
		}
	}
	p.sources, p.repos = sources, repos
}

// repositories returns the repository of that name, or for owner/* all that are not archived.
func (c *Client) repositories(ctx context.Context, pattern v1.Repository) ([]*gh.Repository, error) {
	owner, name := pattern.Split()
	if name != "*" {
		repo, err := fetch[*gh.Repository](ctx, c, "repos/"+string(pattern))
		return []*gh.Repository{repo}, err
	}
	all, err := allEntries[*gh.Repository](ctx, c, "orgs/"+owner+"/repos", lightPage)
	if statusOf(err) == http.StatusNotFound {
		all, err = c.personsRepositories(ctx, owner)
	}
	var live []*gh.Repository
	for _, repo := range all {
		if !repo.GetArchived() && strings.EqualFold(repo.GetOwner().GetLogin(), owner) {
			live = append(live, repo)
		}
	}
	return live, err
}

// personsRepositories may return some twice, and some of other owners.
func (c *Client) personsRepositories(ctx context.Context, owner string) ([]*gh.Repository, error) {
	public, err := allEntries[*gh.Repository](ctx, c, "users/"+owner+"/repos", lightPage)
	if err != nil {
		return nil, err
	}
	private, err := allEntries[*gh.Repository](ctx, c, "user/repos?visibility=private&affiliation=owner,collaborator", lightPage)
	if unavailable(err) {
		err = nil // An app's token has no user.
	}
	return append(public, private...), err
}

func (p *Poller) cursorPath(r *repository) string {
	return p.store.Home().State("poll", strconv.FormatInt(r.ID, 10)+".json")
}

// restore reads a repository's cursor, or starts one.
func (p *Poller) restore(r *repository) (err error) {
	r.cursor, err = load[cursor](p.cursorPath(r))
	if errors.Is(err, errDamaged) {
		p.log.Error(err, "polling starts afresh, from the open labelled items", "repository", r.Name)
	} else if err != nil {
		return err
	}
	if r.cursor.Seen == nil {
		now := p.client.now().Truncate(time.Second)
		r.cursor, r.dirty = cursor{Since: now, Through: now, Seen: map[string]time.Time{}}, true
	}
	return nil
}

func (p *Poller) save(r *repository) error {
	if r.cursor.Seen == nil {
		return nil
	}
	if err := save(p.cursorPath(r), r.cursor); err != nil {
		return err
	}
	r.dirty, r.saved = false, time.Now()
	return nil
}

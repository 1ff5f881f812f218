package workspace

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"sync"
	"time"

	"github.com/go-logr/logr"

	v1 "the-loop/api/v1"
	"the-loop/internal/home"
)

const (
	firstRetry   = 5 * time.Second
	longestRetry = 5 * time.Minute
)

// Manager prepares worktrees in the background. Work on one clone takes turns; different
// repositories and setup commands never wait for each other.
type Manager struct {
	home    home.Dir
	log     logr.Logger
	wake    func(v1.Name)
	timeout time.Duration

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu     sync.Mutex
	jobs   map[v1.Name]*job
	clones map[v1.Repository]*clone
}

// job is a worktree that is being prepared, or whose last attempt failed.
type job struct {
	req   Request
	state State
	// delay is the wait that followed the last failure.
	delay time.Duration
}

// NewManager returns a Manager that calls wake whenever Ensure has something new to say about a session.
func NewManager(dir home.Dir, log logr.Logger, wake func(v1.Name)) *Manager {
	ctx, stop := context.WithCancel(context.Background())
	return &Manager{
		home: dir, log: log, wake: wake, timeout: stepTimeout, ctx: ctx, stop: stop,
		jobs: map[v1.Name]*job{}, clones: map[v1.Repository]*clone{},
	}
}

// Ensure reports on a session's worktree, and starts to prepare it if need be. It never blocks.
// A failed worktree is tried again once RetryAt has passed, or at once if the request has changed.
func (m *Manager) Ensure(req Request) State {
	m.mu.Lock()
	defer m.mu.Unlock()
	j := m.jobs[req.Session]
	if j != nil && !j.state.Failed {
		return j.state
	}
	w, ours := findWorktree(m.home, req.Session)
	if ours && w.has(setUp) {
		return State{Ready: true, Dir: w.dir, TrustRoot: w.root()}
	}
	if j == nil || !reflect.DeepEqual(j.req, req) {
		j = &job{req: req}
	} else if time.Now().Before(j.state.RetryAt) {
		return j.state
	}
	j.state = State{Dir: w.dir, Message: "fetching " + string(req.Item.Repository)}
	if m.ctx.Err() == nil {
		m.jobs[req.Session] = j
		c, asked := m.cloneOf(req.Item.Repository), time.Now()
		m.running.Go(func() { m.finish(j, m.prepare(j, c, asked)) })
	}
	return j.state
}

// Close stops the work under way and waits for it. The next Manager carries it on.
func (m *Manager) Close() {
	m.mu.Lock()
	m.stop()
	m.mu.Unlock()
	m.running.Wait()
}

func (m *Manager) cloneOf(repo v1.Repository) *clone {
	repo = repo.Canonical()
	if m.clones[repo] == nil {
		m.clones[repo] = newClone(m.home, filepath.Join(clonesDir(m.home), string(repo)), m.timeout)
	}
	return m.clones[repo]
}

func (m *Manager) prepare(j *job, c *clone, asked time.Time) error {
	req := j.req
	if err := req.Session.Validate(); err != nil {
		return err
	}
	if !req.Item.Repository.Valid() {
		return fmt.Errorf("%q is not a repository", req.Item.Repository)
	}
	w, ours := findWorktree(m.home, req.Session)
	if !ours || !w.has(checkedOut) {
		if err := c.locked(m.ctx, func() error { return c.checkOut(m.ctx, req, asked) }); err != nil {
			return fmt.Errorf("cannot check out %s: %w", req.Item.Repository, err)
		}
		w, _ = findWorktree(m.home, req.Session)
	}
	if setup := req.Repo.Setup; len(setup) > 0 {
		m.mu.Lock()
		j.state.Message = "running the setup command " + setup[0]
		m.mu.Unlock()
		m.wake(req.Session)
		if err := w.runSetup(m.ctx, setup, SetupLog(m.home, req.Session), m.timeout); err != nil {
			return err
		}
	}
	return w.mark(setUp, "")
}

func (m *Manager) finish(j *job, err error) {
	if m.ctx.Err() != nil {
		return
	}
	name := j.req.Session
	m.mu.Lock()
	if err == nil {
		delete(m.jobs, name)
		m.log.V(1).Info("worktree ready", "session", name)
	} else {
		j.delay = min(max(2*j.delay, firstRetry), longestRetry)
		j.state = State{Failed: true, Dir: j.state.Dir, Message: err.Error(), RetryAt: time.Now().Add(j.delay)}
		m.log.Error(err, "cannot prepare a worktree", "session", name, "retryIn", j.delay)
		// A failure that nobody has asked about since belongs to a session that is gone.
		maps.DeleteFunc(m.jobs, func(_ v1.Name, old *job) bool {
			return old.state.Failed && time.Since(old.state.RetryAt) > time.Hour
		})
	}
	m.mu.Unlock()
	m.wake(name)
}

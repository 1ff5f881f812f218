package retention

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/home"
	"the-loop/internal/store"
	"the-loop/internal/workspace"
	"the-loop/test/testtool"
)

const (
	day = 24 * time.Hour
	// past is longer than the default retention, and within is shorter.
	past, within = 15 * day, 13 * day
)

var item = v1.WorkItem{Repository: "octo/repo", Number: 1}

// world is a home with one session, a, and a clock that only the test moves.
type world struct {
	t     *testing.T
	now   time.Time
	home  home.Dir
	store *store.Store
}

// newWorld has a handler, or else a person, write the spec. One prompt is queued and one was delivered.
func newWorld(t *testing.T, byHandler bool) *world {
	t.Parallel()
	dir, err := home.Find(t.TempDir())
	w := &world{t: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), home: dir}
	w.must(err)
	w.store, err = store.Open(dir, store.Options{Now: func() time.Time { return w.now }})
	w.must(err)
	w.must(w.store.Update("a", func(tx *store.Tx) error {
		tx.SetLife(store.Lifecycle{Managed: byHandler})
		tx.SetAgent(store.Agent{Restarts: 1})
		tx.MarkSeen("delivered")
		_, err := tx.Enqueue(store.Prompt{Text: "waiting"}, 1)
		return errors.Join(err, tx.Create(v1.NewSession("a", v1.SessionSpec{WorkItem: item})))
	}))
	w.must(os.MkdirAll(dir.AgentDir("a"), 0o700))
	w.must(os.WriteFile(dir.HookLog("a"), []byte("{}\n"), 0o600))
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// after lets time go by, makes one round, and returns what is left of the session.
func (w *world) after(d time.Duration) store.Record {
	w.t.Helper()
	w.now = w.now.Add(d)
	c := New(w.store, config.Default)
	for _, key := range c.Keys() {
		_, err := c.Reconcile(w.t.Context(), key)
		w.must(err)
	}
	record, err := w.store.Get("a")
	w.must(err)
	return record
}

func (w *world) set(state v1.State) {
	w.t.Helper()
	_, err := w.store.SetState("a", state, v1.FromCLI)
	w.must(err)
}

func (w *world) spec() string { return w.home.Path("sessions", "a.yaml") }

func (w *world) remembers(key store.Key) (seen bool) {
	w.must(w.store.Update("a", func(tx *store.Tx) error {
		seen = tx.Seen(key)
		return nil
	}))
	return seen
}

func (w *world) events(kind v1.EventType) int {
	events, _, err := w.store.Events(store.EventFilter{Match: func(e v1.Event) bool { return e.Type == kind }}, -1)
	w.must(err)
	return len(events)
}

// worktree checks out the session's work item.
func (w *world) worktree() string {
	w.t.Helper()
	remote := w.t.TempDir()
	for _, args := range []string{"init -q -b main", "-c user.name=octocat -c user.email=octocat@example.com commit -q --allow-empty -m Start"} {
		git := exec.Command(testtool.Need(w.t, "git"), strings.Fields(args)...)
		git.Dir, git.Env = remote, []string{"GIT_CONFIG_NOSYSTEM=1"}
		w.must(git.Run())
	}
	woken := make(chan struct{}, 1)
	manager := workspace.NewManager(w.home, logr.Discard(), func(v1.Name) { woken <- struct{}{} })
	defer manager.Close()
	request := workspace.Request{Session: "a", Item: item, Repo: config.Repository{Name: item.Repository, CloneURL: remote}}
	manager.Ensure(request)
	<-woken
	state := manager.Ensure(request)
	if !state.Ready {
		w.t.Fatal(state.Message)
	}
	return state.Dir
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestAHandlersClosedSessionGoesWholeAfterRetentionAndNotBefore(t *testing.T) {
	w := newWorld(t, true)
	dir := w.worktree()
	w.set(v1.Closed)
	if r := w.after(within); !r.Exists() || len(r.Parked) != 1 || !exists(dir) || !w.remembers("delivered") || w.events(v1.EventQueued) != 1 {
		t.Fatalf("pruned early: %+v", r)
	}
	w.after(past - within)
	for _, path := range []string{w.spec(), dir, w.home.AgentDir("a"), w.home.HookLog("a"), w.home.State("ledgers", "a.jsonl")} {
		if exists(path) {
			t.Errorf("%s is left", path)
		}
	}
	if w.events(v1.EventQueued) != 0 || w.events(v1.EventPruned) != 1 || w.events(v1.EventDropped) != 1 {
		t.Error("the trail should have lost the old events, and tell of the pruning and of the prompt that went with it")
	}
}

func TestAPersonsClosedSessionKeepsItsSpecLatchAndConversationAndNoMore(t *testing.T) {
	w := newWorld(t, false)
	w.set(v1.Closed)
	w.after(past)
	r := w.after(Interval)
	if !r.Exists() || r.Life.Latch != v1.Closed || r.Agent.Restarts != 1 {
		t.Errorf("too much is gone: %+v", r)
	}
	if len(r.Parked) > 0 || w.remembers("delivered") || exists(w.home.HookLog("a")) || w.events(v1.EventPruned) != 1 {
		t.Errorf("too much is left, or it was pruned twice: %+v", r)
	}
}

func TestAHandlersSpecThatAPersonEditedIsTheirs(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"before the close", "after the close"} {
		t.Run(when, func(t *testing.T) {
			w := newWorld(t, true)
			if when == "after the close" {
				w.set(v1.Closed)
			}
			w.must(store.OSDisk{}.Append(w.spec(), []byte("# my notes\n"), false))
			w.set(v1.Closed)
			if !w.after(past).Exists() {
				t.Error("it was removed")
			}
		})
	}
}

func TestAnOpenSessionLosesOnlyItsOldKeys(t *testing.T) {
	w := newWorld(t, true)
	w.set(v1.Suspended)
	if r := w.after(10 * past); !r.Exists() || len(r.Queue) != 1 || w.remembers("delivered") {
		t.Errorf("record = %+v", r)
	}
}

func TestRetentionCountsFromWhenTheSpecWent(t *testing.T) {
	w := newWorld(t, false)
	w.after(past)
	for range 2 {
		w.must(os.Rename(w.spec(), w.spec()+"~"))
		w.after(past)
		if r := w.after(within); len(r.Queue) != 1 {
			t.Fatal("a quiet session lost its queue as soon as its spec was moved aside")
		}
		w.must(os.Rename(w.spec()+"~", w.spec()))
		w.after(Interval)
	}
	w.must(os.Remove(w.spec()))
	w.after(Interval)
	if r := w.after(past); !r.Touched.IsZero() || w.events(v1.EventDropped) != 1 {
		t.Errorf("it is left, or its prompt went in silence: %+v", r)
	}
}

func TestNothingIsPrunedWhileTheSpecFolderIsAway(t *testing.T) {
	w := newWorld(t, true)
	w.set(v1.Closed)
	w.must(os.Rename(w.home.Sessions(), w.home.Path("away")))
	w.after(past)
	if r := w.after(past); len(r.Parked) != 1 {
		t.Errorf("record = %+v", r)
	}
}

func TestAWorktreeIsKeptForAsLongAsItHoldsWork(t *testing.T) {
	w := newWorld(t, true)
	work := filepath.Join(w.worktree(), "draft.txt")
	w.must(os.WriteFile(work, nil, 0o600))
	w.set(v1.Closed)
	w.after(past)
	if r := w.after(Interval); !exists(work) || !r.Exists() || !strings.Contains(r.Life.Kept, "draft.txt") || w.events(v1.EventWarning) != 1 {
		t.Fatalf("record = %+v", r)
	}
	w.must(os.Remove(work))
	if r := w.after(Interval); exists(filepath.Dir(work)) || !r.Touched.IsZero() {
		t.Errorf("once the work is gone: %+v", r)
	}
}

func TestASessionThatIsDeclaredAgainNoLongerShowsAKeptWorktree(t *testing.T) {
	w := newWorld(t, false)
	w.must(os.WriteFile(filepath.Join(w.worktree(), "draft.txt"), nil, 0o600))
	w.must(os.Rename(w.spec(), w.spec()+"~"))
	w.after(Interval)
	if w.after(past).Life.Kept == "" {
		t.Fatal("no reason is given for keeping the worktree")
	}
	w.must(os.Rename(w.spec()+"~", w.spec()))
	if kept := w.after(Interval).Life.Kept; kept != "" {
		t.Errorf("it still says %q", kept)
	}
}

func TestAWorktreeThatAnotherSpecDeclaresAsItsWorkdirIsKept(t *testing.T) {
	w := newWorld(t, true)
	dir := w.worktree()
	w.must(w.store.Update("reviewer", func(tx *store.Tx) error {
		return tx.Create(v1.NewSession("reviewer", v1.SessionSpec{Workdir: dir + "/"}))
	}))
	w.set(v1.Closed)
	if r := w.after(past); !exists(dir) || !strings.Contains(r.Life.Kept, "reviewer") {
		t.Errorf("record = %+v", r)
	}
}

func TestWhatALostLedgerLeftBehindIsPrunedToo(t *testing.T) {
	w := newWorld(t, true)
	dir := w.worktree()
	w.must(errors.Join(os.Remove(w.spec()), os.Remove(w.home.State("ledgers", "a.jsonl"))))
	w.after(Interval)
	w.after(Interval)
	if w.after(past); exists(dir) || exists(w.home.AgentDir("a")) {
		t.Error("the worktree or the agent's folder is left")
	}
}

func TestAResumeWhileGitIsAskedAboutTheWorktreeSavesIt(t *testing.T) {
	w := newWorld(t, true)
	dir, pipe := w.worktree(), filepath.Join(t.TempDir(), "pipe")
	w.set(v1.Closed)
	// git status runs this hook, which lasts for as long as the test holds the pipe open.
	w.must(syscall.Mkfifo(pipe, 0o600))
	w.must(exec.Command("git", "-C", dir, "config", "core.fsmonitor", "test ! -p '"+pipe+"' || cat '"+pipe+"'; false").Run())
	w.now = w.now.Add(past)
	ended := make(chan error)
	go func() {
		_, err := New(w.store, config.Default).Reconcile(t.Context(), "a")
		ended <- err
	}()
	held, err := os.OpenFile(pipe, os.O_WRONLY, 0)
	w.must(err)
	w.set(v1.Running)
	w.must(errors.Join(os.Remove(pipe), held.Close(), <-ended))
	if !exists(dir) {
		t.Error("the worktree was removed from under the session")
	}
}

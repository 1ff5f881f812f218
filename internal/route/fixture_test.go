package route

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/home"
	"the-loop/internal/store"
)

const (
	label = "the-loop: auto-execute"
	// issueName and pullName are the sessions of issue 15 and pull request 20.
	issueName v1.Name = "github-octo-repo-15"
	pullName  v1.Name = "github-octo-repo-20"
)

var (
	repo          = Repo{Name: "octo/repo", ID: 1}
	first, second = strings.Repeat("a", 40), strings.Repeat("b", 40)
	serial        atomic.Int64
)

// at returns a time on GitHub's clock, well before the test's own.
func at(seconds int) time.Time { return time.Date(2020, 1, 1, 0, 0, seconds, 0, time.UTC) }

// reporter is what testing.T and rapid.T share.
type reporter interface {
	Helper()
	Fatalf(string, ...any)
	Cleanup(func())
}

// quickDisk does not wait for the disk, which the store's own tests cover.
type quickDisk struct{ store.OSDisk }

func (d quickDisk) Append(path string, data []byte, _ bool) error {
	return d.OSDisk.Append(path, data, false)
}
func (quickDisk) Replace(path string, data []byte) error { return os.WriteFile(path, data, 0o600) }
func (quickDisk) SyncDir(string) error                   { return nil }

// world is a home with a router.
type world struct {
	t   reporter
	dir home.Dir
	cfg *config.Config
	*Router
}

func newWorld(t reporter) *world {
	dir, err := os.MkdirTemp("", "route")
	w := &world{t: t, dir: home.Dir(dir), cfg: config.Default()}
	w.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	w.cfg.Repositories = []config.Repository{{Name: "octo/repo"}}
	w.cfg.Routing.AuthorizedUsers = []string{"octocat"}
	w.must(store.Init(w.dir))
	w.restart()
	return w
}

func parallelWorld(t *testing.T) *world {
	t.Parallel()
	return newWorld(t)
}

// restart forgets everything that is not on disk.
func (w *world) restart() {
	st, err := store.Open(w.dir, store.Options{Disk: quickDisk{}})
	w.must(err)
	_, err = st.Load()
	w.must(err)
	w.Router = New(st, func() *config.Config { return w.cfg })
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}

// send routes events and returns the last result.
func (w *world) send(events ...Event) (result Result) {
	w.t.Helper()
	for _, event := range events {
		var err error
		result, err = w.Route(event)
		w.must(err)
	}
	return result
}

func (w *world) wantReason(event Event, reason v1.Reason) {
	w.t.Helper()
	if got := w.send(event); got.Reason != reason || got.Message == "" {
		w.t.Fatalf("%s gave %+v, want the reason %s", event.Kind, got, reason)
	}
}

func (w *world) record(name v1.Name) store.Record {
	record, err := w.store.Get(name)
	w.must(err)
	return record
}

// state returns a session's state, or "" if there is no session.
func (w *world) state(name v1.Name) v1.State {
	if r := w.record(name); r.Exists() {
		return r.State()
	}
	return ""
}

func (w *world) wantState(name v1.Name, want v1.State) {
	w.t.Helper()
	if got := w.state(name); got != want {
		w.t.Fatalf("%s is %q, want %q", name, got, want)
	}
}

func (w *world) wantSessions(want ...v1.Name) {
	w.t.Helper()
	if got, err := w.store.SpecNames(); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		w.t.Fatalf("the sessions are %v (%v), want %v", got, err, want)
	}
}

// drain plays the controller: it delivers the whole queue and returns the texts.
func (w *world) drain(name v1.Name) (texts []string) {
	w.must(w.store.Update(name, func(tx *store.Tx) error {
		for _, entry := range tx.Queue {
			text, err := tx.Text(entry.ID)
			if err != nil {
				return err
			}
			texts = append(texts, text)
			tx.Delivered(entry)
		}
		return nil
	}))
	return texts
}

// wantTurns drains a queue, which must hold one prompt for each text given, containing that text.
func (w *world) wantTurns(name v1.Name, want ...string) []string {
	w.t.Helper()
	got := w.drain(name)
	if len(got) != len(want) {
		w.t.Fatalf("%s has %d prompts, want %d: %q", name, len(got), len(want), got)
	}
	for i := range want {
		w.wantIn(got[i], want[i])
	}
	return got
}

func (w *world) wantIn(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

// started gives issue 15 a running session that has had its task.
func (w *world) started() *world {
	w.send(happen(Labeled, 1, issue()))
	w.wantTurns(issueName, "Fix the login")
	return w
}

func (w *world) declare(name v1.Name, spec v1.SessionSpec) {
	w.must(w.store.Update(name, func(tx *store.Tx) error { return tx.Create(v1.NewSession(name, spec)) }))
}

func issue() Item {
	return Item{Number: 15, Title: "Fix the login", Body: "It is flaky.", Author: "octocat", Labels: []string{label}}
}

func pull(number int, author, branch, body string) Item {
	return Item{Number: number, Title: "A fix", Body: body, Author: author, IsPull: true, Head: Head{Branch: branch, Commit: first}}
}

// fix is an authorised pull request that closes issue 15.
func fix() Item { return pull(20, "octocat", "any-name", "Fixes #15") }

func changed[T any](value T, change func(*T)) T {
	change(&value)
	return value
}

func forked(item Item) Item     { return changed(item, func(i *Item) { i.Head.Fork = true }) }
func merged(item Item) Item     { return changed(item, func(i *Item) { i.Merged = true }) }
func pushed(item Item) Item     { return changed(item, func(i *Item) { i.Head.Commit = second }) }
func headless(item Item) Item   { return changed(item, func(i *Item) { i.Head = Head{} }) }
func unlabelled(item Item) Item { return changed(item, func(i *Item) { i.Labels = nil }) }

func by(actor string, e Event) Event { return changed(e, func(e *Event) { e.Actor = actor }) }
func in(r Repo, e Event) Event       { return changed(e, func(e *Event) { e.Repo = r }) }

func polled(e Event) Event {
	return changed(e, func(e *Event) { e.Source, e.Delivery = v1.FromPoll, "" })
}

func happen(kind Kind, seconds int, item Item) Event {
	return Event{
		Kind: kind, Source: v1.FromWebhook, Trigger: string(kind), Delivery: fmt.Sprint("d", serial.Add(1)),
		Actor: "octocat", At: at(seconds), Repo: repo, Item: item, Label: label,
	}
}

func comment(seconds int, item Item, body string) Event {
	e := happen(Commented, seconds, headless(item))
	e.Comment = Comment{ID: serial.Add(1), Body: body, URL: "https://github.com/octo/repo/issues/15#c"}
	return e
}

func review(seconds int, item Item, verdict, body string) Event {
	e := happen(Reviewed, seconds, item)
	e.Comment = Comment{ID: serial.Add(1), Body: body, Verdict: verdict}
	return e
}

func inline(of Event, line int, body string) Event {
	e := happen(CommentedInline, of.At.Second(), of.Item)
	e.Comment = Comment{ID: serial.Add(1), Review: of.Comment.ID, Body: body, Path: "login.go", Line: line, Hunk: "@@ -1 +1 @@\n+retry()"}
	return e
}

func check(commit, name, conclusion string) Event {
	e := happen(Checked, 50, Item{})
	e.Actor, e.Check = "ci[bot]", Check{Commit: commit, Name: name, Conclusion: conclusion, URL: "https://ci.example/" + name}
	return e
}

package github

import (
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/home"
	"the-loop/internal/route"
	"the-loop/internal/store"
	"the-loop/test/mockgithub"
)

const (
	label    = "the-loop: auto-execute"
	owner    = mockgithub.Login
	stranger = "stranger"
)

// fixture is a poller with the real router and store, and a mock GitHub.
type fixture struct {
	*testing.T
	hub    *mockgithub.Server
	repo   *mockgithub.Repo
	cfg    *config.Config
	home   home.Dir
	store  *store.Store
	client *Client
	poller *Poller
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{T: t, hub: mockgithub.New(t), cfg: config.Default(), home: home.Dir(t.TempDir())}
	f.repo = f.hub.Repo("octo/repo", label)
	f.cfg.GitHub.APIURL = f.hub.APIURL
	f.cfg.Repositories = []config.Repository{{Name: "octo/repo"}}
	f.cfg.Routing.AuthorizedUsers = []string{owner}
	f.cfg.Poll.Interval = v1.Duration(time.Nanosecond)
	f.restart()
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// restart drops everything that is not on disk.
func (f *fixture) restart() {
	var err error
	f.store, err = store.Open(f.home, store.Options{})
	f.must(err)
	_, err = f.store.Load()
	f.must(err)
	f.client, err = NewClient(f.cfg.GitHub, mockgithub.Token, logr.Discard())
	f.must(err)
	f.poller = NewPoller(f.client, f.store, route.New(f.store, f.config), f.config, logr.Discard())
}

func (f *fixture) config() *config.Config { return f.cfg }

func (f *fixture) poll() { f.poller.poll(f.Context(), true) }

// started opens and labels an issue, and polls.
func (f *fixture) started() *mockgithub.Item {
	issue := f.repo.Issue(owner, "Fix it", "").Label(owner, label)
	f.poll()
	return issue
}

func nameOf(item *mockgithub.Item) v1.Name {
	return v1.WorkItem{Repository: "octo/repo", Number: item.Number}.Name()
}

func (f *fixture) record(name v1.Name) store.Record {
	record, err := f.store.Get(name)
	f.must(err)
	return record
}

func (f *fixture) wantState(item *mockgithub.Item, want v1.State) {
	f.Helper()
	var got v1.State
	if record := f.record(nameOf(item)); record.Exists() {
		got = record.State()
	}
	if got != want {
		f.Errorf("the session of #%d is %q, want %q", item.Number, got, want)
	}
}

// wantQueue checks that a session has one prompt for each text, which holds that text.
func (f *fixture) wantQueue(item *mockgithub.Item, want ...string) {
	f.Helper()
	got := f.queue(item)
	matches := len(got) == len(want)
	for i := 0; matches && i < len(got); i++ {
		matches = strings.Contains(got[i], want[i])
	}
	if !matches {
		f.Errorf("the queue of #%d is %q, want %q", item.Number, got, want)
	}
}

func (f *fixture) queue(item *mockgithub.Item) (texts []string) {
	f.must(f.store.Update(nameOf(item), func(tx *store.Tx) error {
		for _, entry := range tx.Queue {
			text, err := tx.Text(entry.ID)
			f.must(err)
			texts = append(texts, text)
		}
		return nil
	}))
	return texts
}

func (f *fixture) count(kind v1.EventType) (n int) {
	events, _, err := f.store.Events(store.EventFilter{}, 10000)
	f.must(err)
	for _, event := range events {
		if event.Type == kind {
			n++
		}
	}
	return n
}

func (f *fixture) eventually(what string, done func() bool) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("timed out waiting for %s", what)
		}
	}
}

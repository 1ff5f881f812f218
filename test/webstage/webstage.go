// Package webstage serves the real page from a real store that a test fills itself, with no controller.
// It is for the states that a daemon would be slow to reach, such as ten thousand sessions.
package webstage

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/home"
	"the-loop/internal/store"
	"the-loop/internal/web"
	"the-loop/test/rig"
)

// Stage is a running page.
type Stage struct {
	Store *store.Store

	t      *testing.T
	server *web.Server
	config atomic.Pointer[config.Config]
	mu     sync.Mutex
	log    strings.Builder
}

// New serves an empty home until the test ends.
func New(t *testing.T) *Stage {
	t.Helper()
	s, dir := &Stage{t: t}, home.Dir(t.TempDir())
	var err error
	s.Store, err = store.Open(dir, store.Options{})
	s.Must(err)
	unlock, err := s.Store.LockDaemon(t.Context())
	s.Must(err)
	s.config.Store(config.Default())
	s.server, err = web.Listen(s.Store, s.config.Load, funcr.New(func(_, line string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.log.WriteString(line + "\n")
	}, funcr.Options{}))
	s.Must(err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- s.server.Run(ctx) }()
	t.Cleanup(func() {
		cancel()
		s.Must(<-ended)
		unlock()
	})
	s.Configure(func(w *config.Web) { w.Enabled, w.Listen = true, rig.Address(t) })
	return s
}

// Must ends the test on an error.
func (s *Stage) Must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// URL is the page's address, with no trailing slash.
func (s *Stage) URL() string { return "http://" + s.config.Load().Web.Listen }

// Log is all that the server has logged.
func (s *Stage) Log() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

// Reload changes the settings, as a saved config.yaml does.
func (s *Stage) Reload(change func(*config.Web)) {
	next := *s.config.Load()
	change(&next.Web)
	s.config.Store(&next)
	s.server.Reload()
}

// Configure is Reload, and waits until the page is served under the new settings.
func (s *Stage) Configure(change func(*config.Web)) {
	s.t.Helper()
	starts := func() int { return strings.Count(s.Log(), "serving the page") }
	before := starts()
	s.Reload(change)
	Await(s.t, "the page to be served", func() bool { return starts() > before })
}

// Add creates a session and publishes a status for it.
func (s *Stage) Add(session v1.Session, status v1.SessionStatus) {
	s.t.Helper()
	if session.Spec.WorkItem.IsZero() {
		session.Spec.Workdir = "/"
	}
	s.Must(s.Store.Update(session.Metadata.Name, func(tx *store.Tx) error { return tx.Create(session) }))
	s.Must(s.Store.SetStatus(session.Metadata.Name, status))
}

// AddIn creates a plain session in a phase.
func (s *Stage) AddIn(name v1.Name, phase v1.Phase) {
	s.t.Helper()
	s.Add(v1.NewSession(name, v1.SessionSpec{}), v1.SessionStatus{Phase: phase})
}

// Get returns what is stored of a session.
func (s *Stage) Get(name v1.Name) store.Record {
	s.t.Helper()
	record, err := s.Store.Get(name)
	s.Must(err)
	return record
}

// Await ends the test unless done comes true within a minute.
func Await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

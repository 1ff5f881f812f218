package web

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
	"the-loop/internal/tmux"
)

// How much of a session's queue and trail its page shows.
const (
	shownPrompts = 100
	shownEvents  = 50
)

// sessionUpdate is all that a session's page shows, or else why there is nothing to show.
type sessionUpdate struct {
	Problem  string `json:"problem,omitempty"`
	ReadOnly bool   `json:"readOnly,omitempty"`

	Row   row      `json:"row,omitzero"`
	State v1.State `json:"state,omitempty"`
	// Agent is the agent's process id while there is a terminal to attach to.
	Agent      int            `json:"agent,omitempty"`
	Workdir    string         `json:"workdir,omitempty"`
	Usage      v1.Usage       `json:"usage,omitempty"`
	Conditions []v1.Condition `json:"conditions,omitempty"`
	Prompts    []prompt       `json:"prompts,omitempty"`
	Events     []v1.Event     `json:"events,omitempty"`
}

// prompt is an entry that is queued or parked.
type prompt struct {
	ID       v1.PromptID `json:"id"`
	Summary  string      `json:"summary"`
	Accepted time.Time   `json:"accepted"`
	Origin   v1.Origin   `json:"origin"`
	Problem  string      `json:"problem,omitempty"`
	InFlight bool        `json:"inFlight,omitempty"`
	Parked   bool        `json:"parked,omitempty"`
}

func promptsOf(entries []store.Entry, parked bool) (prompts []prompt) {
	for _, e := range entries[:min(len(entries), shownPrompts)] {
		prompts = append(prompts, prompt{
			ID: e.ID, Summary: e.Summary, Accepted: e.Accepted, Origin: e.Origin, Problem: e.Problem, InFlight: e.InFlight(), Parked: parked,
		})
	}
	return prompts
}

// streamSession also serves a name that no session has, so that a page opened early fills in by itself.
func (s *Server) streamSession(w http.ResponseWriter, r *http.Request) {
	name := v1.Name(r.PathValue("name"))
	withSocket(w, r, func(ctx context.Context, conn *websocket.Conn) {
		ctx = conn.CloseRead(ctx)
		v, leave := s.hub.join(name)
		defer leave()
		events := s.followEvents(ctx, name, v.changed)
		var last *sessionUpdate
		push(ctx, conn, v.changed, func() *sessionUpdate {
			update := s.describe(name, events())
			update.ReadOnly = s.config().Web.ReadOnly
			if reflect.DeepEqual(update, last) {
				return nil
			}
			last = update
			return update
		})
	})
}

// followEvents keeps a session's latest events until ctx ends. It reads the trail, where listening to the
// store would miss what commands record.
func (s *Server) followEvents(ctx context.Context, name v1.Name, changed chan<- struct{}) (latest func() []v1.Event) {
	var mu sync.Mutex
	var events []v1.Event
	add := func(more ...v1.Event) {
		mu.Lock()
		defer mu.Unlock()
		events = slices.Concat(events, more)
		events = events[max(len(events)-shownEvents, 0):]
		signal(changed)
	}
	// A long trail takes a while to search, and the terminal does not wait for that.
	go func() {
		filter := store.EventFilter{Session: name, Match: func(e v1.Event) bool { return e.Type != v1.EventTokensUsed }}
		earlier, end, err := s.store.Events(filter, shownEvents)
		add(earlier...)
		if err = errors.Join(err, s.store.Follow(ctx, end, filter, func(e v1.Event) { add(e) })); err != nil {
			s.log.Error(err, "a session's page may lack events", "session", name)
		}
	}()
	return func() []v1.Event {
		mu.Lock()
		defer mu.Unlock()
		return events
	}
}

func (s *Server) describe(name v1.Name, events []v1.Event) *sessionUpdate {
	session, err := s.session(name)
	var item v1.Item
	if err == nil {
		item, err = s.store.Item(name)
	}
	if err != nil {
		return &sessionUpdate{Problem: firstLine(err)}
	}
	status := item.Status
	update := &sessionUpdate{
		Row: rowOf(item, s.config().GitHub), State: session.State(), Workdir: status.Workdir, Usage: status.Tokens,
		Conditions: status.Conditions, Events: events,
		Prompts: slices.Concat(promptsOf(session.Parked, true), promptsOf(session.Queue, false)),
	}
	if status.Phase.Live() {
		update.Agent = status.PID
	}
	return update
}

// serveScreen answers with the agent's scrollback and screen as text, or with its last screen if none runs.
func (s *Server) serveScreen(w http.ResponseWriter, r *http.Request, session store.Record) error {
	text, err := s.screen(r.Context(), session)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	io.WriteString(w, text)
	return nil
}

func (s *Server) screen(ctx context.Context, session store.Record) (string, error) {
	dir := s.store.Home()
	if status := s.store.Status(session.Name); status.Phase.Live() && status.TmuxPane != "" {
		client, err := tmux.New(dir)
		if err != nil {
			return "", err
		}
		text, err := client.History(ctx, tmux.Pane{ID: tmux.PaneID(status.TmuxPane), Launch: session.Agent.Launch})
		if !errors.Is(err, tmux.ErrSkipped) {
			return text, err
		}
	}
	last, err := os.ReadFile(dir.LastScreen(session.Name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(last), err
}

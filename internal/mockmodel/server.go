// Package mockmodel is a model service on loopback that costs nothing. Real agents run against it in
// `doctor --harness` and in the tests. Each vendor's API is one file.
package mockmodel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	v1 "the-loop/api/v1"
)

// What every reply says and counts, unless a script says otherwise.
const (
	DefaultText  = "Done, says the mock model."
	InputTokens  = 100
	OutputTokens = 10
)

// Turn is one request that an agent made for its conversation. Side requests, such as for a title, are none.
type Turn struct {
	At           time.Time
	Conversation v1.ConversationID
	// Prompt is what the user's side has said since the model last spoke.
	Prompt string
	// Context is all that the user's side has said in the conversation, Prompt included.
	Context string
	// ToolResult is true when the request answers a tool call.
	ToolResult bool
}

// hear adds a piece of what the user's side said.
func (t *Turn) hear(text string) {
	t.Prompt += text + "\n"
	t.Context += text + "\n"
}

// Reply is how the model answers a turn. The zero value says DefaultText.
type Reply struct {
	Text string
	// Shell is a command that the model asks the agent to run, in place of Text.
	Shell string
	// Call is a call of any other tool of Claude Code or Codex, in place of Text.
	Call *Call
	// Status is an HTTP error to answer with, such as 429.
	Status int
	// RetryAfter is the wait that Google's API names with the error. It is a minute unless set.
	RetryAfter time.Duration
	// Hold delays the answer until it is closed.
	Hold <-chan struct{}
}

// Call is a tool call, in the agent's own terms.
type Call struct {
	// Namespace is the group of tools to which Codex assigns it, if any.
	Namespace, Tool string
	Input           map[string]any
}

// Script decides the reply to each turn. It may be called from several goroutines.
type Script func(Turn) Reply

// Server is a running mock model.
type Server struct {
	// URL is the base of every API, with no trailing slash.
	URL string

	http   *http.Server
	mu     sync.Mutex
	script Script
	turns  []Turn
}

// Start listens on a free loopback port.
func Start() (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the mock model: %w", err)
	}
	mux := http.NewServeMux()
	s := &Server{URL: "http://" + listener.Addr().String(), http: &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}}
	s.serveAnthropic(mux)
	s.serveOpenAI(mux)
	s.serveGoogle(mux)
	go func() { _ = s.http.Serve(listener) }() // It returns when Close is called.
	return s, nil
}

// Close stops the server and cuts held turns.
func (s *Server) Close() { _ = s.http.Close() }

// Script sets how later turns are answered.
func (s *Server) Script(script Script) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = script
}

// Turns returns the turns so far, oldest first.
func (s *Server) Turns() []Turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.turns)
}

// answer records a turn and returns its reply once any hold is over, or the agent has hung up.
func (s *Server) answer(r *http.Request, turn Turn) (reply Reply) {
	turn.At = time.Now()
	s.mu.Lock()
	s.turns = append(s.turns, turn)
	script := s.script
	s.mu.Unlock()
	if script != nil {
		reply = script(turn)
	}
	if reply.Hold != nil {
		select {
		case <-reply.Hold:
		case <-r.Context().Done():
		}
	}
	reply.Text = cmp.Or(reply.Text, DefaultText)
	return reply
}

// object is a JSON object of a vendor's API.
type object = map[string]any

// writeJSON ignores a failure, as does writeEvent: it means that the agent has gone.
func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// writeEvent sends one server-sent event, named after its "type" if it has one.
func writeEvent(w http.ResponseWriter, event object) {
	w.Header().Set("Content-Type", "text/event-stream")
	if name, ok := event["type"].(string); ok {
		_, _ = fmt.Fprintf(w, "event: %s\n", name)
	}
	data, _ := json.Marshal(event)
	_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
}

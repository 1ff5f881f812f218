// Package mockgithub is a GitHub for tests, on loopback. Its REST API pages, sends ETags and
// rate-limits as GitHub's documentation says, and what is done on it can also go out as signed webhooks.
package mockgithub

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// The only token that is accepted, and whose it is.
const (
	Token = "dummy-token"
	Login = "octocat"
)

const (
	// apiPath is where Enterprise Server has its API.
	apiPath     = "/api/v3"
	hourlyQuota = 5000
)

// object is a JSON object. The mock shares no types with the client that it tests.
type object = map[string]any

// Server is the mock. Its methods, and those of its repositories and items, are safe for concurrent use.
type Server struct {
	// APIURL is the value for github.apiURL.
	APIURL string

	t    testing.TB
	site string

	mu        sync.Mutex
	repos     []*Repo
	lastID    int64
	ahead     time.Duration
	remaining int
	reset     time.Time
	requests  []Request
	intercept func(http.ResponseWriter, *http.Request) bool
	hook      hook
}

// Request is one that the API has answered.
type Request struct {
	Method, Path string
	Status       int
	At           time.Time
}

// New starts a mock that stops with the test.
func New(t testing.TB) *Server {
	s := &Server{t: t}
	api := http.StripPrefix(apiPath, s.routes())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.serve(api, w, r) }))
	t.Cleanup(server.Close)
	s.site, s.APIURL = server.URL, server.URL+apiPath
	return s
}

func (s *Server) locked(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn()
}

// now is in whole seconds, like all of GitHub's times.
func (s *Server) now() time.Time { return time.Now().Add(s.ahead).UTC().Truncate(time.Second) }

func (s *Server) nextID() int64 {
	s.lastID++
	return s.lastID
}

// Advance moves the mock's clock.
func (s *Server) Advance(d time.Duration) { s.locked(func() { s.ahead += d }) }

// SetQuota leaves so many requests until the quota is reset.
func (s *Server) SetQuota(remaining int, resetIn time.Duration) {
	s.locked(func() { s.remaining, s.reset = remaining, s.now().Add(resetIn) })
}

// Intercept shows fn each request first. If it returns true, it has answered.
func (s *Server) Intercept(fn func(http.ResponseWriter, *http.Request) bool) {
	s.locked(func() { s.intercept = fn })
}

// Requests returns the requests that reached the API so far.
func (s *Server) Requests() (all []Request) {
	s.locked(func() { all = slices.Clone(s.requests) })
	return all
}

// Spent returns how many requests have counted against the primary limit.
func (s *Server) Spent() int {
	return len(slices.DeleteFunc(s.Requests(), func(r Request) bool { return r.Status == http.StatusNotModified }))
}

// Refuse answers with an error in GitHub's format.
func Refuse(w http.ResponseWriter, status int, message string) {
	reply(w, status, object{"message": message})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func (s *Server) serve(api http.Handler, w http.ResponseWriter, r *http.Request) {
	var intercept func(http.ResponseWriter, *http.Request) bool
	if s.locked(func() { intercept = s.intercept }); intercept != nil && intercept(w, r) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.now().Before(s.reset) {
		s.remaining, s.reset = hourlyQuota, s.now().Add(time.Hour)
	}
	answer := httptest.NewRecorder()
	switch {
	case r.Header.Get("Authorization") != "Bearer "+Token:
		Refuse(answer, http.StatusUnauthorized, "Bad credentials")
	case s.remaining == 0:
		Refuse(answer, http.StatusForbidden, "API rate limit exceeded")
	default:
		api.ServeHTTP(answer, r)
		etag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(answer.Body.Bytes()))
		if r.Header.Get("If-None-Match") == etag {
			answer = httptest.NewRecorder()
			answer.WriteHeader(http.StatusNotModified)
		} else {
			s.remaining--
		}
		w.Header().Set("ETag", etag)
	}
	s.requests = append(s.requests, Request{r.Method, strings.TrimPrefix(r.URL.Path, apiPath), answer.Code, time.Now()})
	for name, values := range answer.Header() {
		w.Header()[name] = values
	}
	w.Header().Set("Date", s.now().Format(http.TimeFormat))
	w.Header().Set("X-RateLimit-Limit", strconv.Itoa(hourlyQuota))
	w.Header().Set("X-RateLimit-Remaining", strconv.Itoa(s.remaining))
	w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(s.reset.Unix(), 10))
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes())
}

// page returns the part of a list that was asked for, and links to the next.
func (s *Server) page(w http.ResponseWriter, r *http.Request, list []object) []object {
	query := r.URL.Query()
	size, _ := strconv.Atoi(query.Get("per_page"))
	number, _ := strconv.Atoi(query.Get("page"))
	size, number = min(cmp.Or(size, 30), 100), max(number, 1)
	if number*size < len(list) {
		query.Set("page", strconv.Itoa(number+1))
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, s.APIURL, r.URL.Path, query.Encode()))
	}
	return append([]object{}, list[min(len(list), (number-1)*size):min(len(list), number*size)]...)
}

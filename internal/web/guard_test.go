package web_test

import (
	"net/http"
	"reflect"
	"strings"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/test/webstage"
)

var (
	reads   = []string{"/", "/sessions/a", "/assets/app.js", "/api/sessions/a/screen", "/api/sessions/a/terminal", "/api/sessions/a/terminal/token"}
	sockets = []string{"/api/live", "/api/sessions/a/live", "/api/sessions/a/terminal/ws"}
	writes  = []string{"a/send", "a/wake", "a/restart", "a/suspend", "a/resume", "a/close", "a/queue/x/retry", "a/queue/x/drop"}
)

// untouched serves a sleeping session, a, and fails the test if anything is stored for it.
func untouched(t *testing.T) *webstage.Stage {
	t.Parallel()
	s := webstage.New(t)
	s.AddIn("a", v1.PhaseSleeping)
	before := s.Get("a")
	t.Cleanup(func() {
		if after := s.Get("a"); !reflect.DeepEqual(before, after) {
			t.Errorf("the session was changed to %+v", after)
		}
	})
	return s
}

func TestAForeignHostIsRefusedEverywhere(t *testing.T) {
	s := untouched(t)
	for _, host := range []string{"other.example", "other.example:7681", "localhost.example", "127.0.0.1.example", "0.0.0.0:7681", "192.0.2.1"} {
		own := upgrade("http://" + host)
		own["Host"] = host
		for _, path := range append(reads, sockets...) {
			ask(t, s, "GET "+path, "", own).want(t, http.StatusForbidden, "web.allowedHosts")
		}
		for _, path := range writes {
			ask(t, s, "POST /api/sessions/"+path, "hello", own).want(t, http.StatusForbidden, "web.allowedHosts")
		}
	}
}

func TestLoopbackNamesAndConfiguredHostsAreServed(t *testing.T) {
	s := untouched(t)
	s.Configure(func(w *config.Web) { w.AllowedHosts, w.URL = []string{"Box.example"}, "https://loop.example/agents" })
	for _, host := range []string{"localhost", "LOCALHOST:9000", "127.0.0.1:1", "[::1]:7681", "box.example:7681", "loop.example"} {
		ask(t, s, "GET /", "", headers{"Host": host}).want(t, http.StatusOK, "<title>")
	}
	// A proxy may rewrite the Host, but the Origin is still web.url's.
	ask(t, s, "GET /api/live", "", upgrade("https://loop.example")).want(t, http.StatusSwitchingProtocols, "")
	ask(t, s, "GET /api/live", "", upgrade("http://loop.example")).want(t, http.StatusForbidden, "refused")
}

func TestAForeignOrMissingOriginIsRefusedOnEverySocketAndWrite(t *testing.T) {
	s := untouched(t)
	for _, origin := range []string{"", "null", "http://other.example", "http://127.0.0.1:1", "http://127.0.0.1", s.URL() + ".example"} {
		for _, path := range sockets {
			ask(t, s, "GET "+path, "", upgrade(origin)).want(t, http.StatusForbidden, "")
		}
		for _, path := range writes {
			ask(t, s, "POST /api/sessions/"+path, "hello", headers{"Origin": origin}).want(t, http.StatusForbidden, "")
		}
	}
}

func TestAGetChangesNothing(t *testing.T) {
	s := untouched(t)
	for _, path := range reads {
		ask(t, s, "GET "+path, "", nil)
	}
	for _, path := range writes {
		ask(t, s, "GET /api/sessions/"+path, "", nil).want(t, http.StatusMethodNotAllowed, "")
	}
	open(t, s, "/api/sessions/a/live").next()
	ask(t, s, "GET /api/sessions/a/screen", "", headers{"Sec-Fetch-Site": "cross-site"}).want(t, http.StatusForbidden, "another site")
}

func TestOnlyAPersonsOwnVisitMayWakeWithoutAClick(t *testing.T) {
	s := untouched(t)
	for _, with := range []headers{nil, {"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"}, {"Sec-Fetch-Site": "none", "Sec-Purpose": "prefetch"}} {
		ask(t, s, "GET /sessions/a", "", with).want(t, http.StatusOK, `data-invited="false"`)
	}
	ask(t, s, "GET /sessions/a", "", headers{"Sec-Fetch-Site": "none"}).want(t, http.StatusOK, `data-invited="true"`)
}

func TestURLArgumentsAreRefused(t *testing.T) {
	s := untouched(t)
	for _, path := range append(reads, sockets...) {
		ask(t, s, "GET "+path+"?arg=a&arg=b", "", upgrade(s.URL())).want(t, http.StatusBadRequest, "no arguments")
	}
}

func TestAURLChoosesOnlyAmongOurSessions(t *testing.T) {
	s := untouched(t)
	for _, name := range []string{"b", "A", "loop-a", "%251", "a%20%3B%20list-keys", "-t", "..%2Fa", strings.Repeat("a", 201)} {
		ask(t, s, "GET /api/sessions/"+name+"/terminal/ws", "", upgrade(s.URL())).want(t, http.StatusNotFound, "session")
		post(t, s, name+"/send", "hello").want(t, http.StatusNotFound, "session")
	}
}

func TestReadOnlyRefusesEveryWrite(t *testing.T) {
	s := untouched(t)
	s.Configure(func(w *config.Web) { w.ReadOnly = true })
	for _, path := range writes {
		post(t, s, path, "hello").want(t, http.StatusForbidden, "web.readOnly")
	}
	if !open(t, s, "/api/live").next().Settings.ReadOnly {
		t.Error("the page was not told that it is read-only")
	}
}

func TestNoAnswerCanBeFramedByAnotherSiteOrLoadFromElsewhere(t *testing.T) {
	s := untouched(t)
	for _, path := range append(reads, "/missing") {
		header := ask(t, s, "GET "+path, "", nil).header
		policy := header.Get("Content-Security-Policy")
		ancestors, option := "'none'", "DENY"
		if strings.HasSuffix(path, "/terminal") {
			ancestors, option = "'self'", "SAMEORIGIN" // Our own page frames it.
		}
		if !strings.HasPrefix(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors "+ancestors) ||
			strings.Contains(policy, "unsafe") || header.Get("X-Frame-Options") != option {
			t.Errorf("%s has the headers %v", path, header)
		}
	}
}

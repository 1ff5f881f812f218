package web_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
	"the-loop/test/webstage"
)

func TestTheListIsSentOnceAndThenOnlyItsChanges(t *testing.T) {
	t.Parallel()
	s := webstage.New(t)
	for i := range 1000 {
		s.Must(s.Store.SetStatus(v1.Name(fmt.Sprint("s", i)), v1.SessionStatus{Phase: v1.PhaseIdle}))
	}
	list := open(t, s, "/api/live")
	if first := list.next(); len(first.Rows) != 1000 || first.Settings == nil {
		t.Fatalf("the first message has %d rows and settings %v", len(first.Rows), first.Settings)
	}

	item := v1.WorkItem{Repository: "octo/repo", Number: 15}
	s.Add(v1.NewSession("new", v1.SessionSpec{WorkItem: item}), v1.SessionStatus{Phase: v1.PhaseNeedsInput, Tokens: v1.Usage{{Input: 3, Output: 4}}})
	want := row{Name: "new", Phase: v1.PhaseNeedsInput, NeedsPerson: true, ItemURL: "https://github.com/octo/repo/issues/15", Tokens: 7}
	if got := list.next(); !slices.Equal(got.Rows, []row{want}) {
		t.Errorf("got %+v, want only %+v", got, want)
	}

	s.Must(s.Store.DropStatus("s7"))
	if got := list.next(); len(got.Rows) > 0 || !slices.Equal(got.Removed, []v1.Name{"s7"}) {
		t.Errorf("got %+v, want only the removal of s7", got)
	}
}

func TestAPageThatDoesNotReadHoldsUpNothingAndCatchesUp(t *testing.T) {
	t.Parallel()
	s := webstage.New(t)
	list := open(t, s, "/api/live")
	list.next()
	for i := range 5000 {
		s.Must(s.Store.SetStatus("a", v1.SessionStatus{Phase: v1.PhaseBusy, Tokens: v1.Usage{{Input: int64(i + 1)}}}))
	}
	messages := 0
	list.until(func(u update) bool {
		messages++
		return u.Rows[0].Tokens == 5000
	})
	if messages > 1000 {
		t.Errorf("5000 changes of one session took %d messages", messages)
	}
}

func TestASpecsEnvironmentAndArgumentsNeverReachTheBrowser(t *testing.T) {
	t.Parallel()
	s := webstage.New(t)
	spec := v1.SessionSpec{Env: map[string]string{"KEY": "hush"}, Args: []string{"--key=hush"}}
	s.Add(v1.NewSession("a", spec), v1.SessionStatus{Phase: v1.PhaseIdle})
	for _, path := range []string{"/api/live", "/api/sessions/a/live"} {
		_, message, err := open(t, s, path).conn.Read(t.Context())
		if text := string(message); err != nil || !strings.Contains(text, `"name":"a"`) || strings.Contains(text, "hush") {
			t.Errorf("%s sent %s, %v", path, text, err)
		}
	}
}

func TestASessionsPageFollowsItFromBeforeItExistsAndSeesWhatCommandsDo(t *testing.T) {
	t.Parallel()
	s := webstage.New(t)
	page := open(t, s, "/api/sessions/a/live")
	if got := page.next().Problem; got != "there is no session a" {
		t.Errorf("got the problem %q", got)
	}
	s.AddIn("a", v1.PhaseBusy)
	page.until(func(u update) bool { return u.Row.Phase == v1.PhaseBusy })

	command, err := store.Open(s.Store.Home(), store.Options{})
	s.Must(err)
	_, err = command.Send("a", "from a shell", v1.FromCLI, 10)
	s.Must(err)
	got := page.until(func(u update) bool { return len(u.Events) > 0 && len(u.Prompts) > 0 })
	if got.Prompts[0].Summary != "from a shell" || got.Events[len(got.Events)-1].Type != v1.EventQueued {
		t.Errorf("got %+v", got)
	}
}

func TestEachActionIsStoredAndEachRefusalSaysWhy(t *testing.T) {
	t.Parallel()
	s := webstage.New(t)
	s.AddIn("a", v1.PhaseSleeping)
	do := func(path, body string, stored func(store.Record) bool) {
		t.Helper()
		post(t, s, "a/"+path, body).want(t, http.StatusOK, "")
		if got := s.Get("a"); !stored(got) {
			t.Fatalf("after %s the session is %+v", path, got)
		}
	}
	do("wake", "", func(r store.Record) bool { return r.Life.Wake })
	do("restart", "", func(r store.Record) bool { return r.Life.Restart })
	do("send", "héllo\nworld", func(r store.Record) bool {
		return r.Queue[0].Summary == "héllo world" && r.Queue[0].Origin.Source == v1.FromWeb
	})
	post(t, s, "a/send", " \n").want(t, http.StatusBadRequest, "empty")
	post(t, s, "a/send", strings.Repeat("x", store.MaxPromptSize+1)).want(t, http.StatusRequestEntityTooLarge, "limit")

	do("suspend", "", func(r store.Record) bool { return r.State() == v1.Suspended })
	post(t, s, "a/wake", "").want(t, http.StatusConflict, "suspended")
	do("close", "", func(r store.Record) bool { return r.State() == v1.Closed && len(r.Parked) == 1 })
	post(t, s, "a/send", "late").want(t, http.StatusConflict, "closed")
	do("resume", "", func(r store.Record) bool { return r.State() == v1.Running })

	prompt := "queue/" + string(s.Get("a").Parked[0].ID)
	do(prompt+"/retry", "", func(r store.Record) bool { return len(r.Queue) == 1 && len(r.Parked) == 0 })
	do(prompt+"/drop", "", func(r store.Record) bool { return len(r.Queue) == 0 })
	post(t, s, "a/"+prompt+"/drop", "").want(t, http.StatusNotFound, "no such prompt")
}

func TestASessionWithNoAgentGivesItsLastScreenAsPlainText(t *testing.T) {
	t.Parallel()
	s := webstage.New(t)
	s.AddIn("a", v1.PhaseClosed)
	ask(t, s, "GET /api/sessions/a/screen", "", nil).want(t, http.StatusOK, "")
	s.Must(os.MkdirAll(s.Store.Home().AgentDir("a"), 0o700))
	s.Must(os.WriteFile(s.Store.Home().LastScreen("a"), []byte("<html>done"), 0o600))
	got := ask(t, s, "GET /api/sessions/a/screen", "", nil)
	if got.body != "<html>done" || !strings.HasPrefix(got.header.Get("Content-Type"), "text/plain") {
		t.Errorf("got %+v", got)
	}
}

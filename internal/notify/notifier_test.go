package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"text/template"
	"time"

	"github.com/go-logr/logr"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/home"
	"the-loop/internal/store"
)

// daemon is a Notifier on a real store, which a test can stop and start again.
type daemon struct {
	*testing.T
	store    *store.Store
	home     home.Dir
	config   *config.Config
	attempts chan error
	stop     func()
}

func start(t *testing.T, targets ...config.Notification) *daemon {
	t.Parallel()
	d := &daemon{T: t, home: home.Dir(t.TempDir()), config: config.Default(), attempts: make(chan error, 100)}
	d.config.Notifications = targets
	d.start()
	return d
}

func (d *daemon) start() {
	var err error
	d.store, err = store.Open(d.home, store.Options{})
	d.must(err)
	unlock, err := d.store.LockDaemon(d.Context())
	d.must(err)
	n := New(d.store, func() *config.Config { return d.config }, logr.Discard(), func(err error) { d.attempts <- err })
	ctx, cancel := context.WithCancel(d.Context())
	done := make(chan error, 1)
	go func() { done <- n.Run(ctx) }()
	d.stop = sync.OnceFunc(func() { cancel(); <-done; unlock() })
	d.Cleanup(d.stop)
}

func (d *daemon) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *daemon) set(name v1.Name, phase v1.Phase, reason string) {
	d.must(d.store.SetStatus(name, v1.SessionStatus{Phase: phase, Reason: reason}))
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(time.Minute):
		t.Fatal("nothing arrived")
	}
	return value
}

// receiver is a server that passes on what it accepts. answer may refuse a request by returning false.
func receiver(t *testing.T, answer func(http.ResponseWriter, *http.Request) bool) (config.Notification, <-chan Message) {
	got := make(chan Message, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var m Message
		if err := json.NewDecoder(r.Body).Decode(&m); err != nil {
			t.Error(err)
		}
		if answer == nil || answer(w, r) {
			got <- m
		}
	}))
	t.Cleanup(server.Close)
	return config.Notification{URL: server.URL + "/services/s3cret"}, got
}

func TestAnEpisodeIsSentOnceEvenAcrossARestart(t *testing.T) {
	target, got := receiver(t, nil)
	d := start(t, target)
	d.set("a", v1.PhaseNeedsInput, "a dialog is open")
	if m := receive(t, got); m.Kind != NeedsInput || !strings.Contains(m.Message, "sessions attach a") {
		t.Errorf("got %+v", m)
	}
	d.must(receive(t, d.attempts))
	d.set("a", v1.PhaseNeedsInput, "a dialog is open, and an event waits")
	d.stop()
	d.start()
	d.set("a", v1.PhaseUnknown, "")
	d.set("a", v1.PhaseNeedsInput, "a dialog is open")

	// Older episodes go first, so a repeat would come before this one.
	d.set("b", v1.PhaseCrashLoopBackOff, "exit 1")
	if m := receive(t, got); m.Session != "b" || m.Kind != CrashLoop {
		t.Errorf("got %+v, want b's crash loop", m)
	}
	d.set("a", v1.PhaseBusy, "")
	d.set("a", v1.PhaseNeedsInput, "another dialog")
	if m := receive(t, got); !strings.Contains(m.Message, "another dialog") {
		t.Errorf("got %+v, want the second dialog", m)
	}
}

func TestAnUnsentEpisodeSurvivesARestart(t *testing.T) {
	var up atomic.Bool
	target, got := receiver(t, func(w http.ResponseWriter, _ *http.Request) bool {
		if !up.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return false
		}
		return true
	})
	d := start(t, target)
	d.set("a", v1.PhaseNeedsInput, "")
	if receive(t, d.attempts) == nil {
		t.Fatal("a 502 counted as sent")
	}
	d.stop()
	up.Store(true)
	d.must(os.WriteFile(d.home.State("notified.json"), []byte(`{"a":{"Parked":nu`), 0o600))
	d.start()
	if m := receive(t, got); m.Session != "a" {
		t.Errorf("got %+v", m)
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	var refused atomic.Pointer[time.Time]
	target, got := receiver(t, func(w http.ResponseWriter, _ *http.Request) bool {
		if now := time.Now(); refused.CompareAndSwap(nil, &now) {
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusTooManyRequests)
			return false
		}
		return true
	})
	start(t, target).set("a", v1.PhaseNeedsInput, "")
	receive(t, got)
	if waited := time.Since(*refused.Load()); waited < 2*time.Second {
		t.Errorf("tried again after %s", waited)
	}
}

func TestAHungTargetHoldsUpNeitherStatusesNorOtherTargets(t *testing.T) {
	hung, _ := receiver(t, func(_ http.ResponseWriter, r *http.Request) bool { <-r.Context().Done(); return false })
	target, got := receiver(t, nil)
	d := start(t, hung, target)
	for i := range 20 {
		name := v1.Name(fmt.Sprint("s", i))
		d.set(name, v1.PhaseNeedsInput, "")
		if m := receive(t, got); m.Session != name {
			t.Fatalf("got %s, want %s", m.Session, name)
		}
	}
}

func TestAFailureIsInTheTrailWithoutTheURL(t *testing.T) {
	for name, c := range map[string]struct {
		answer func(http.ResponseWriter, *http.Request)
		want   string
	}{
		"refused":    {func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.URL.Path, http.StatusNotFound) }, "404 Not Found; not trying again"},
		"redirected": {func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.URL.Path, http.StatusFound) }, "302 Found; not trying again"},
		"cut off":    {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "; trying again"},
	} {
		t.Run(name, func(t *testing.T) {
			target, _ := receiver(t, func(w http.ResponseWriter, r *http.Request) bool { c.answer(w, r); return false })
			d := start(t, target)
			d.set("a", v1.PhaseNeedsInput, "")
			failure := receive(t, d.attempts)
			events, _, err := d.store.Events(store.EventFilter{Session: "a"}, -1)
			d.must(err)
			if all := fmt.Sprint(events, failure); len(events) != 1 || !strings.Contains(all, c.want) || strings.Contains(all, "s3cret") {
				t.Errorf("got %s, want one warning with %q", all, c.want)
			}
		})
	}
}

func TestNtfysTemplatesShowThePlainFields(t *testing.T) {
	headers := make(chan http.Header, 1)
	target, got := receiver(t, func(_ http.ResponseWriter, r *http.Request) bool { headers <- r.Header; return true })
	start(t, target).set("a", v1.PhaseNeedsInput, "run <x> & {{.since}}?")
	header, m := receive(t, headers), receive(t, got)
	var fields map[string]any
	body, _ := json.Marshal(m)
	var shown strings.Builder
	err := errors.Join(json.Unmarshal(body, &fields),
		template.Must(template.New("").Parse(header.Get("X-Title")+"|"+header.Get("X-Message"))).Execute(&shown, fields))
	if err != nil || header.Get("X-Template") != "yes" || !strings.HasPrefix(shown.String(), "a needs input|Why: run <x> & {{.since}}?\nAttach: ") {
		t.Errorf("ntfy would show %q, %v", &shown, err)
	}
}

func TestACommandGetsTheMessageAsDataAndIsRetried(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	script := `[ -e "$0" ] || { : >"$0"; echo not yet >&2; exit 3; }; { echo "$1|$THE_LOOP_NOTIFY_MESSAGE"; cat; } >"$0"`
	d := start(t, config.Notification{Command: []string{"sh", "-c", script, out, "$(echo word)"}})
	d.set("a", v1.PhaseNeedsInput, "$(echo reason)")
	if err := receive(t, d.attempts); err == nil || !strings.Contains(err.Error(), `exit status 3: "not yet"`) {
		t.Errorf("the first attempt gave %v", err)
	}
	d.must(receive(t, d.attempts))
	if text, _ := os.ReadFile(out); !strings.HasPrefix(string(text), "$(echo word)|Why: $(echo reason)\n") || !strings.Contains(string(text), `{"kind":"NeedsInput"`) {
		t.Errorf("the command got %s", text)
	}
}

func TestACommandDoesNotGetTheWebhookSecret(t *testing.T) {
	t.Setenv(home.EnvSecret, "s3cret")
	if err := send(t.Context(), config.Notification{Command: []string{"sh", "-c", `[ -z "$` + home.EnvSecret + `" ]`}}, Message{}); err != nil {
		t.Error(err)
	}
}

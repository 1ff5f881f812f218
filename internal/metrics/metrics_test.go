package metrics_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/hostprobe"
	"the-loop/internal/home"
	"the-loop/internal/metrics"
	"the-loop/internal/store"
	"the-loop/internal/tmux"
	"the-loop/internal/webhook"
	"the-loop/reconcile"
)

type fixture struct {
	testing.TB
	metrics.Metrics
	store   *store.Store
	handler http.Handler
	now     time.Time
}

func newFixture(t testing.TB) *fixture {
	registry := prometheus.NewRegistry()
	f := &fixture{TB: t, Metrics: metrics.New(registry, "v1.2.3"), handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), now: time.Now()}
	var err error
	f.store, err = store.Open(home.Dir(t.TempDir()), store.Options{Now: func() time.Time { return f.now }})
	f.must(err)
	unlock, err := f.store.LockDaemon(t.Context())
	f.must(err)
	t.Cleanup(unlock)
	f.WatchEvents(f.store)
	f.WatchSessions(f.store, config.Default)
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) session(name v1.Name, status v1.SessionStatus, queued int) {
	f.must(f.store.Update(name, func(tx *store.Tx) (err error) {
		tx.Unsynced()
		for range queued {
			_, err = tx.Enqueue(store.Prompt{Text: "hello"}, 100)
		}
		return err
	}))
	status.PhaseSince = f.now
	f.must(f.store.SetStatus(name, status))
}

func (f *fixture) scrape() string {
	got := httptest.NewRecorder()
	f.handler.ServeHTTP(got, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if got.Code != http.StatusOK {
		f.Fatalf("the scrape failed: %s", got.Body)
	}
	return got.Body.String()
}

// expect takes lines of the exposition, less theloop_. After a !, it takes text that must be absent.
func (f *fixture) expect(lines ...string) {
	f.Helper()
	text := f.scrape()
	for _, line := range lines {
		if absent, ok := strings.CutPrefix(line, "!"); ok && strings.Contains(text, absent) {
			f.Errorf("the scrape holds %s", absent)
		} else if !ok && !strings.Contains(text, "\ntheloop_"+line+"\n") {
			f.Errorf("the scrape lacks theloop_%s", line)
		}
	}
}

func TestGaugesFollowTheSessionsAndClosedOnesVanish(t *testing.T) {
	f := newFixture(t)
	f.expect(`sessions{harness="claude",phase="NeedsInput"} 0`, `queued_events 0`, `queue_oldest_age_seconds 0`)
	f.session("paused", v1.SessionStatus{Phase: v1.PhaseSuspended}, 1)
	f.now = f.now.Add(time.Hour)
	f.session("stuck", v1.SessionStatus{Phase: v1.PhaseNeedsInput, Harness: "repl"}, 2)
	f.session("idle", v1.SessionStatus{Phase: v1.PhaseIdle}, 0)
	f.now = f.now.Add(time.Minute)
	f.expect(`sessions{harness="repl",phase="NeedsInput"} 1`, `sessions{harness="claude",phase="Idle"} 1`,
		`queue_depth{session="stuck"} 2`, `queue_depth{session="idle"} 0`, `queue_depth{session="paused"} 1`, `queued_events 3`,
		`queue_oldest_age_seconds 60`, `session_queue_age_seconds{session="stuck"} 60`, `!age_seconds{session="paused"}`,
		`session_blocked_seconds{phase="NeedsInput",session="stuck"} 60`)
	f.session("stuck", v1.SessionStatus{Phase: v1.PhaseClosed}, 0)
	f.expect(`!"stuck"`, `!"Closed"`, `queued_events 1`, `queue_oldest_age_seconds 0`)
}

func TestAnAgentsMemoryIncludesItsChildren(t *testing.T) {
	if _, err := os.Stat("/proc/self"); err != nil {
		t.Skip("memory is read from /proc")
	}
	// A small launcher, above a child that holds 32 MB until its input closes.
	agent := exec.Command("sh", "-c", `(x=$(head -c 32000000 /dev/zero | tr '\0' x); echo ready; read _); true`)
	stdin, _ := agent.StdinPipe()
	stdout, _ := agent.StdoutPipe()
	f := newFixture(t)
	f.must(agent.Start())
	defer func() { f.must(errors.Join(stdin.Close(), agent.Wait())) }()
	_, err := stdout.Read(make([]byte, 6))
	f.must(err)
	f.session("a", v1.SessionStatus{Phase: v1.PhaseBusy, PID: agent.Process.Pid}, 0)
	for _, series := range []string{`session_memory_bytes{session="a"} `, `agent_memory_bytes{harness="claude"} `} {
		_, rest, _ := strings.Cut(f.scrape(), series)
		if bytes, _ := strconv.ParseFloat(strings.Fields(rest + " 0")[0], 64); bytes < 32e6 {
			t.Errorf("%s is %g", series, bytes)
		}
	}
}

func TestCountersFollowTheTrail(t *testing.T) {
	f := newFixture(t)
	f.expect(`deliveries_total{result="failed"} 0`, `restarts_total{reason="PaneLost"} 0`, `tokens_total{kind="input",model="other"} 0`)
	f.store.Record(
		v1.Event{Type: v1.EventDelivered, Session: "secret", Took: v1.Duration(2 * time.Second)},
		v1.Event{Type: v1.EventDelivered, Reason: v1.ReasonPossibleRepeat, Took: v1.Duration(-time.Hour)},
		v1.Event{Type: v1.EventDeliveryFailed}, v1.Event{Type: v1.EventParked}, v1.Event{Type: v1.EventZombieKilled},
		v1.Event{Type: v1.EventRestarted, Reason: v1.ReasonCrashed},
		v1.Event{Type: v1.EventTurnEnded, Took: v1.Duration(time.Minute)},
		v1.Event{Type: v1.EventTokensUsed, Tokens: v1.Usage{{Model: "opus", Input: 1, Output: 2, CacheRead: 3, CacheWrite: 4}}},
	)
	f.expect(`deliveries_total{result="delivered"} 1`, `deliveries_total{result="possible_repeat"} 1`,
		`deliveries_total{result="failed"} 1`, `deliveries_total{result="parked"} 1`, `delivery_latency_seconds_sum 2`,
		`zombies_killed_total 1`, `restarts_total{reason="Crashed"} 1`, `turn_duration_seconds_sum 60`, `!secret`,
		`tokens_total{kind="input",model="opus"} 1`, `tokens_total{kind="output",model="opus"} 2`,
		`tokens_total{kind="cache_read",model="opus"} 3`, `tokens_total{kind="cache_write",model="opus"} 4`)
}

func TestATranscriptCannotFloodOrBreakTheScrape(t *testing.T) {
	f := newFixture(t)
	usage := v1.Usage{{Model: "\xff", Input: 1}, {Model: strings.Repeat("m", 1000), Input: 1}, {Model: "minus", Input: -5}}
	for i := range 1000 {
		usage = append(usage, v1.ModelUsage{Model: fmt.Sprintf("m\"\n%d", i), Input: 1})
	}
	f.store.Record(v1.Event{Type: v1.EventTokensUsed, Tokens: usage})
	if models := strings.Count(f.scrape(), `tokens_total{kind="input"`); models != 32 {
		t.Errorf("%d models have series", models)
	}
	f.expect(`tokens_total{kind="input",model="other"} 972`)
}

func TestOnlySignedRequestsAreTimed(t *testing.T) {
	f := newFixture(t)
	observe := f.Webhooks()
	f.expect(`webhook_requests_total{event="unverified",outcome="unauthorized"} 0`, `webhook_requests_total{event="issues",outcome="accepted"} 0`)
	observe(webhook.Unverified, webhook.Unauthorized, time.Minute)
	observe("issues", webhook.QueueFull, time.Second)
	f.expect(`webhook_requests_total{event="unverified",outcome="unauthorized"} 1`, `webhook_requests_total{event="issues",outcome="queue_full"} 1`,
		`webhook_duration_seconds_sum 1`)
}

type slowTmux struct{ err error }

func (s *slowTmux) List(context.Context) ([]tmux.Pane, error) {
	time.Sleep(time.Second)
	return nil, s.err
}

func TestPassesAndProbesAreMeasured(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, lister := newFixture(t), &slowTmux{}
		prober := hostprobe.New(lister, time.Now)
		f.WatchProber(prober, time.Now)
		prober.Since(t.Context(), time.Now())
		lister.err = errors.New("silent")
		prober.Since(t.Context(), time.Now())
		f.expect(`probe_duration_seconds_sum 2`, `probe_errors_total 1`, `probe_last_success_age_seconds 2`)

		engine := reconcile.New("session", func(context.Context, int) (reconcile.Result, error) {
			return reconcile.Result{}, reconcile.Terminal(errors.New("broken"))
		}, reconcile.Options[int]{Log: logr.Discard()})
		f.WatchEngine(engine)
		engine.Add(1)
		f.expect(`workqueue_depth{controller="session"} 1`, `reconcile_errors_total{controller="session"} 0`)
		go func() { _ = engine.Run(t.Context()) }()
		synctest.Wait()
		f.expect(`reconcile_duration_seconds_count{controller="session"} 1`, `reconcile_errors_total{controller="session"} 1`)
	})
}

// BenchmarkScrape has one live agent among its sessions, so that the process table is read.
func BenchmarkScrape(b *testing.B) {
	for _, sessions := range []int{1000, 10000} {
		b.Run(fmt.Sprint(sessions, "sessions"), func(b *testing.B) {
			f := newFixture(b)
			f.session("live", v1.SessionStatus{Phase: v1.PhaseBusy, PID: os.Getpid()}, 0)
			for i := range sessions - 1 {
				f.session(v1.Name(fmt.Sprint("github-octo-repo-", i)), v1.SessionStatus{Phase: v1.PhasePending}, 1)
			}
			for b.Loop() {
				f.scrape()
			}
		})
	}
}

package health_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"the-loop/hostprobe"
	"the-loop/internal/health"
	"the-loop/internal/tmux"
	"the-loop/reconcile"
)

type lister func(context.Context) error

func (l lister) List(ctx context.Context) ([]tmux.Pane, error) { return nil, l(ctx) }

// start runs a real prober and a real engine with one key, on the bubble's clock.
func start(t *testing.T, list lister, pass func(context.Context)) *health.Checker {
	prober := hostprobe.New(list, time.Now)
	engine := reconcile.New("session", func(ctx context.Context, _ string) (reconcile.Result, error) {
		pass(ctx)
		return reconcile.Result{}, nil
	}, reconcile.Options[string]{Keys: func() []string { return []string{"a"} }})
	checker := health.New(time.Now, prober, engine)
	expect(t, checker.Live, "ok")
	expect(t, checker.Ready, "not been listed yet")
	go func() { _ = prober.Run(t.Context()) }()
	go func() { _ = engine.Run(t.Context()) }()
	synctest.Wait()
	return checker
}

func expect(t *testing.T, check func() error, body string) {
	t.Helper()
	code := http.StatusServiceUnavailable
	if body == "ok" {
		code = http.StatusOK
	}
	got := httptest.NewRecorder()
	health.Handler(check).ServeHTTP(got, httptest.NewRequest(http.MethodGet, "/", nil))
	if got.Code != code || !strings.Contains(got.Body.String(), body) {
		t.Errorf("got %d %q, want %d with %q", got.Code, got.Body, code, body)
	}
}

func TestPassesThatUseTheirWholeDeadlineAreHealthy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		checker := start(t, func(context.Context) error { return nil }, func(ctx context.Context) { <-ctx.Done() })
		for range 100 {
			expect(t, checker.Live, "ok")
			expect(t, checker.Ready, "ok")
			time.Sleep(7 * time.Second)
		}
	})
}

func TestAStuckPassFailsBothChecksUntilItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		checker := start(t, func(context.Context) error { return nil }, func(context.Context) { <-release })
		time.Sleep(2 * time.Minute)
		expect(t, checker.Live, "session controller is 1m0s past its deadline")
		expect(t, checker.Ready, "past its deadline")
		close(release)
		synctest.Wait()
		expect(t, checker.Ready, "ok")
	})
}

func TestASilentTmuxIsUnreadyButNoReasonToRestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var silent atomic.Bool
		checker := start(t, func(context.Context) error {
			if silent.Load() {
				return errors.New("tmux did not answer")
			}
			return nil
		}, func(context.Context) {})
		silent.Store(true)
		time.Sleep(5 * time.Second)
		expect(t, checker.Ready, "ok")
		time.Sleep(5 * time.Minute)
		expect(t, checker.Live, "ok")
		expect(t, checker.Ready, "tmux did not answer")
		silent.Store(false)
		time.Sleep(time.Second)
		expect(t, checker.Ready, "ok")
	})
}

func TestAStuckProberIsAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		checker := start(t, func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, func(context.Context) {})
		time.Sleep(3 * time.Minute)
		expect(t, checker.Live, "host probe has not finished for 3m0s")
	})
}

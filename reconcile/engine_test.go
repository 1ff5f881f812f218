package reconcile_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"the-loop/reconcile"
)

// passes runs an engine for a span of fake time and returns when each key was worked on.
func passes(t *testing.T, span time.Duration, opts reconcile.Options[string], fn reconcile.Func[string], add ...string) map[string][]time.Duration {
	t.Helper()
	seen := map[string][]time.Duration{}
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		start := time.Now()
		engine := reconcile.New("test", func(ctx context.Context, key string) (reconcile.Result, error) {
			mu.Lock()
			seen[key] = append(seen[key], time.Since(start))
			mu.Unlock()
			return fn(ctx, key)
		}, opts)
		for _, key := range add {
			engine.Add(key)
		}
		ctx, cancel := context.WithTimeout(t.Context(), span)
		defer cancel()
		if err := engine.Run(ctx); err != nil {
			t.Fatal(err)
		}
	})
	return seen
}

func TestAPassEndsInOneOfFourWays(t *testing.T) {
	const ms = time.Millisecond
	got := passes(t, 75*ms, reconcile.Options[string]{}, func(_ context.Context, key string) (reconcile.Result, error) {
		switch key {
		case "later":
			return reconcile.Result{After: 50 * ms}, nil
		case "fails":
			return reconcile.Result{}, errors.New("no")
		case "panics":
			panic("no")
		case "terminal":
			return reconcile.Result{}, reconcile.Terminal(errors.New("no"))
		}
		return reconcile.Result{}, nil
	}, "done", "done", "later", "fails", "panics", "terminal")
	backoff := []time.Duration{0, 10 * ms, 30 * ms, 70 * ms}
	for key, want := range map[string][]time.Duration{
		"done": {0}, "later": {0, 50 * ms}, "fails": backoff, "panics": backoff, "terminal": {0},
	} {
		if !slices.Equal(got[key], want) {
			t.Errorf("%s: passes at %v, want %v", key, got[key], want)
		}
	}
}

func TestResyncAloneReachesEveryKeyAndAHungPassDelaysNoOther(t *testing.T) {
	opts := reconcile.Options[string]{
		Workers: 2, Resync: time.Minute, Deadline: 90 * time.Second,
		Keys: func() []string { return []string{"hung", "fine"} },
	}
	got := passes(t, 150*time.Second, opts, func(ctx context.Context, key string) (reconcile.Result, error) {
		if key == "hung" {
			<-ctx.Done()
		}
		return reconcile.Result{}, nil
	})
	if want := []time.Duration{0, time.Minute, 2 * time.Minute}; !slices.Equal(got["fine"], want) {
		t.Errorf("passes at %v, want %v", got["fine"], want)
	}
	if want := []time.Duration{0, 90 * time.Second}; !slices.Equal(got["hung"], want) {
		t.Errorf("the hung key had passes at %v, want %v: never two at once, and cut at the deadline", got["hung"], want)
	}
}

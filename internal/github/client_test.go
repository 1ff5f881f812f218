package github

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/test/mockgithub"
)

func TestRetryAfterIsObeyed(t *testing.T) {
	f := newFixture(t)
	var refused atomic.Pointer[time.Time]
	f.hub.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		first := refused.CompareAndSwap(nil, new(time.Now()))
		if first {
			w.Header().Set("Retry-After", "2")
			mockgithub.Refuse(w, http.StatusForbidden, "Slow down")
		}
		return first
	})
	f.wantState(f.started(), v1.Running)
	if waited := f.hub.Requests()[0].At.Sub(*refused.Load()); waited < 2*time.Second {
		t.Errorf("the next request came after %s", waited)
	}
}

func TestNothingIsAskedBetweenTheLastOfTheQuotaAndItsReset(t *testing.T) {
	f := newFixture(t)
	f.hub.Advance(-time.Hour) // The reset is on GitHub's clock.
	f.hub.SetQuota(2, 2*time.Second)
	f.wantState(f.started(), v1.Running)
	for _, r := range f.hub.Requests() {
		if r.Status == http.StatusForbidden {
			t.Errorf("%s was asked for with no quota left", r.Path)
		}
	}
}

func TestASecondaryLimitThatNamesNoWaitGetsAMinute(t *testing.T) {
	f := newFixture(t)
	f.hub.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		mockgithub.Refuse(w, http.StatusForbidden, "You have exceeded a secondary rate limit")
		return true
	})
	ctx, cancel := context.WithTimeout(t.Context(), 59*time.Second)
	defer cancel()
	if _, err := f.client.Login(ctx); err == nil || !strings.Contains(err.Error(), "rate-limited until") {
		t.Errorf("err = %v", err)
	}
}

func TestGitHubCanLengthenTheInterval(t *testing.T) {
	f := newFixture(t)
	f.hub.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("X-Poll-Interval", "60")
		return false
	})
	if f.poll(); f.poller.interval() != time.Minute {
		t.Errorf("interval = %s", f.poller.interval())
	}
}

func TestTheTokenComesFromTheEnvironmentOrFromGhForTheConfiguredHost(t *testing.T) {
	bin, api := t.TempDir(), config.GitHub{APIURL: "http://127.0.0.1:1/api/v3"}
	t.Setenv("PATH", bin)
	t.Setenv("GH_TOKEN", "")
	t.Setenv("GITHUB_TOKEN", "")
	if _, err := FindToken(t.Context(), api); !errors.Is(err, ErrNoToken) {
		t.Errorf("err = %v", err)
	}
	want := func(want string) {
		t.Helper()
		if got, err := FindToken(t.Context(), api); got != want {
			t.Errorf("token = %q, %v; want %q", got, err, want)
		}
	}
	if err := os.WriteFile(bin+"/gh", []byte("#!/bin/sh\necho \"$*\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	want("auth token --hostname 127.0.0.1:1")
	t.Setenv("GITHUB_TOKEN", "second\r\n")
	want("second")
	t.Setenv("GH_TOKEN", "first")
	want("first")
}

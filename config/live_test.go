package config_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/renameio/v2"

	"the-loop/config"
)

func TestAReloadTakesGoodVersionsAndReportsBadOnes(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "config.yaml")
	save := func(text string) {
		if err := renameio.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const runner = "routing: {runner: process}\n"
	save(runner + "limits: {maxRunning: 1}")
	live, warnings, err := config.NewLive(path)
	if err != nil || len(warnings) != 1 {
		t.Fatal(warnings, err)
	}
	reports, ended := make(chan string, 10), make(chan error)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		ended <- live.Watch(ctx, func(warnings []string, err error) { reports <- fmt.Sprint(warnings, err) })
	}()
	expect := func(report string, maxRunning int) {
		t.Helper()
		select {
		case got := <-reports:
			if !strings.Contains(got, report) || live.Get().Limits.MaxRunning != maxRunning || (live.Err() == nil) != strings.HasSuffix(got, "<nil>") {
				t.Fatalf("got %q, %d, %v; want %q, %d", got, live.Get().Limits.MaxRunning, live.Err(), report, maxRunning)
			}
		case <-time.After(time.Minute):
			t.Fatal("no report of", report)
		}
	}

	save(runner + "limits: {maxRunning: 2}")
	expect("[] <nil>", 2) // The runner was warned of once.
	save("limits: {maxRuning: 3}")
	expect("did you mean maxRunning?", 2)
	save("")
	expect("is empty", 2)
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	expect("is missing", 2)
	save(runner + "limits: {maxRunning: 2}")
	expect("[] <nil>", 2)
	save("webhook: {listen: '127.0.0.1:1'}")
	expect("[webhook.listen stays 127.0.0.1:8787 until the daemon is restarted] <nil>", 10)

	cancel()
	if err := <-ended; err != nil {
		t.Fatal(err)
	}
}

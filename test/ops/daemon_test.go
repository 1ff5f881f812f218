package ops

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/hostprobe"
	"the-loop/internal/console"
	"the-loop/test/rig"
	"the-loop/test/testtool"
)

func TestEveryMetricWithoutASessionLabelIsThereFromTheStart(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Start()
	_, scrape := r.Get("/metrics")
	for row := range strings.Lines(shipped(r, "docs/metrics.md")) {
		cells := strings.Split(row, " | ")
		if name, ok := strings.CutPrefix(cells[0], "| `theloop_"); ok && len(cells) == 4 && !strings.Contains(cells[2], "session") {
			if !strings.Contains(scrape, "\ntheloop_"+strings.TrimSuffix(name, "`")) {
				t.Errorf("a new daemon lacks %s", cells[0])
			}
		}
	}
}

func TestScrapesOfAThousandSessionsRunNoTmuxCommand(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write(r.Path("spy", "tmux"), fmt.Sprintf("#!/bin/sh\necho >>%s\nexec %s \"$@\"\n", console.Command(r.Path("calls")), console.Command(testtool.Need(t, "tmux"))))
	r.Env["PATH"] = r.Path("spy") + ":" + r.Env["PATH"]
	r.Declare("live", v1.SessionSpec{})
	for i := range 999 {
		r.Declare(v1.Name(fmt.Sprint("s", i)), v1.SessionSpec{Start: v1.OnDemand})
	}
	scrapeIsWhole := func() bool {
		_, scrape := r.Get("/metrics")
		return strings.Count(scrape, "\ntheloop_queue_depth{") == 1000
	}
	r.Start()
	r.AwaitPhase("live", v1.PhaseIdle)
	r.Eventually("every session has a series", scrapeIsWhole)

	const scrapes = 50
	r.Must(os.Truncate(r.Path("calls"), 0))
	began := time.Now()
	for range scrapes {
		if !scrapeIsWhole() {
			t.Fatal("a scrape lacks sessions")
		}
	}
	// The prober lists tmux on its own schedule, and the pass that follows may read a screen.
	calls, _ := os.ReadFile(r.Path("calls"))
	if routine := 3 * (2 + int(time.Since(began)/hostprobe.Interval)); len(calls) > routine {
		t.Errorf("tmux ran %d times during %d scrapes; %d would be routine", len(calls), scrapes, routine)
	}
}

func TestAHungTmuxMakesTheDaemonUnreadyButNotUnhealthy(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Declare("a", v1.SessionSpec{})
	r.Start()
	before := r.AwaitPhase("a", v1.PhaseIdle)
	server, err := strconv.Atoi(r.Tmux("display-message", "-p", "#{pid}"))
	r.Must(err)
	r.Signal(server, syscall.SIGSTOP)
	r.Eventually("/readyz fails", func() bool {
		code, why := r.Get("/readyz")
		return code == http.StatusServiceUnavailable && strings.Contains(why, "tmux did not answer")
	})
	if code, why := r.Get("/healthz"); code != http.StatusOK {
		t.Errorf("/healthz answered %d %s", code, why)
	}
	if _, scrape := r.Get("/metrics"); !strings.Contains(scrape, "theloop_probe_errors_total") || strings.Contains(scrape, "theloop_probe_errors_total 0") {
		t.Error("no failed probe was counted")
	}
	r.Signal(server, syscall.SIGCONT)
	r.Eventually("/readyz passes", func() bool { code, _ := r.Get("/readyz"); return code == http.StatusOK })
	if after := r.AwaitPhase("a", v1.PhaseIdle); after.PID != before.PID {
		t.Errorf("the agent was %d and is %d", before.PID, after.PID)
	}
}

// The test plays systemd: it holds the socket, and signals only the main process, as KillMode=process does.
func TestTheServiceReportsReadyFeedsTheWatchdogAndRestartsAroundItsAgents(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	manager, err := net.ListenPacket("unixgram", r.Path("notify"))
	r.Must(err)
	defer manager.Close()
	hear := func(want string) {
		t.Helper()
		r.Must(manager.SetReadDeadline(time.Now().Add(rig.Patience)))
		for got, n := make([]byte, 64), 0; string(got[:n]) != want; {
			n, _, err = manager.ReadFrom(got)
			r.Must(err)
		}
	}
	r.Env["NOTIFY_SOCKET"], r.Env["WATCHDOG_USEC"] = r.Path("notify"), "600000"
	r.Declare("a", v1.SessionSpec{})
	r.Launch()
	hear("READY=1")
	r.Accept(rig.IssueNumber(1).Labeled("ready means listening"))
	hear("WATCHDOG=1")
	before := r.AwaitPhase("a", v1.PhaseIdle)
	if env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", before.PID)); strings.Contains(string(env), "NOTIFY_SOCKET") {
		t.Error("the agent can speak for the service")
	}
	r.Stop()
	hear("STOPPING=1")
	r.Launch()
	hear("READY=1")
	r.Send("a", "still there?")
	r.AwaitPrompt("a", "still there?")
	if after := r.Status("a"); after.PID != before.PID {
		t.Errorf("the agent was %d and is %d", before.PID, after.PID)
	}
}

func TestInitWritesAUnitThatSystemdAccepts(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("systemd is Linux's")
	}
	t.Parallel()
	r := rig.New(t)
	r.Env["PATH"] += ":/opt/my tools"
	r.Env["XDG_RUNTIME_DIR"] = r.Dir
	if out := r.Run("init", "--systemd"); !strings.Contains(out, "systemctl --user enable --now the-loop") {
		t.Errorf("init does not say how to start the service:\n%s", out)
	}
	path := r.Path("user", ".config/systemd/user/the-loop.service")
	if unit, _ := os.ReadFile(path); !strings.Contains(string(unit), `:/opt/my tools"`) || !strings.Contains(string(unit), string(r.Home)+"/environment\n") {
		t.Errorf("the unit lacks the PATH or the environment file:\n%s", unit)
	}
	if out, err := r.Program(testtool.Need(t, "systemd-analyze"), "--user", "verify", path).CombinedOutput(); err != nil {
		t.Errorf("systemd-analyze verify: %v\n%s", err, out)
	}
}

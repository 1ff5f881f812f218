package service_test

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"

	"the-loop/config/systemd"
	"the-loop/internal/home"
	"the-loop/internal/service"
	"the-loop/test/testtool"
)

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

func program(t *testing.T, path string) string {
	t.Helper()
	if err := os.Chmod(write(t, path, "#!/bin/sh\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// verify requires that systemd accepts a unit without a remark, and returns what it understood.
func verify(t *testing.T, userHome, unit string) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("systemd is Linux's")
	}
	run := func(level string) string {
		cmd := exec.Command(testtool.Need(t, "systemd-analyze"), "--user", "verify", unit)
		cmd.Env = []string{"HOME=" + userHome, "XDG_RUNTIME_DIR=" + t.TempDir(), "SYSTEMD_LOG_LEVEL=" + level}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("systemd-analyze verify: %v\n%s", err, out)
		}
		return string(out)
	}
	if remarks := run("info"); strings.Contains(remarks, service.Name) {
		t.Errorf("systemd-analyze verify remarks:\n%s", remarks)
	}
	return run("debug")
}

func TestSystemdAcceptsTheShippedUnit(t *testing.T) {
	user := t.TempDir()
	program(t, filepath.Join(user, ".local/bin/the-loop"))
	understood := verify(t, user, write(t, filepath.Join(user, service.Name), systemd.Unit))
	for _, want := range []string{"Type: notify", "KillMode: process", "WatchdogSec: 1min", "OOMPolicy: continue"} {
		if !strings.Contains(understood, want+"\n") {
			t.Errorf("systemd did not read %q", want)
		}
	}
}

func TestSystemdReadsAwkwardPathsAsTheyAre(t *testing.T) {
	root := t.TempDir()
	unit := service.Unit{
		Program: program(t, filepath.Join(root, "my bin 100%h $HOME é/the-loop")),
		Home:    home.Dir(filepath.Join(root, `a "b" %u $x [1]`)),
		Path:    `/usr/bin:.::/mnt/c/Program Files (x86)/it's\n:/50%:node_modules/.bin`,
	}
	write(t, unit.Home.Config(), "")
	path, err := unit.Install(filepath.Join(root, "units"))
	if err != nil {
		t.Fatal(err)
	}
	understood := verify(t, root, path)
	for _, want := range []string{
		"Environment: THE_LOOP_HOME=" + string(unit.Home),
		`Environment: PATH=/usr/bin:/mnt/c/Program Files (x86)/it's\n:/50%`,
		"EnvironmentFile: -" + filepath.Join(root, `a "b" %u $x \[1]/environment`),
	} {
		if !strings.Contains(understood, want+"\n") {
			t.Errorf("systemd did not read %q", want)
		}
	}
}

func TestInstallKeepsKeysAndOtherPeoplesUnits(t *testing.T) {
	dir := t.TempDir()
	unit := service.Unit{Program: "/usr/bin/the-loop", Home: home.Dir(t.TempDir()), Path: "/usr/bin"}
	path, err := unit.Install(dir)
	if err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(unit.EnvironmentFile()); err != nil || info.Mode() != 0o600 {
		t.Fatalf("the environment file is %v, %v; want mode 0600", info, err)
	}

	write(t, unit.EnvironmentFile(), "GH_TOKEN=mine\n")
	unit.Path = "/new/bin"
	if _, err := unit.Install(dir); err != nil {
		t.Fatal(err)
	}
	if text, _ := os.ReadFile(path); !strings.Contains(string(text), `"PATH=/new/bin"`) {
		t.Errorf("a second install kept the old PATH:\n%s", text)
	}
	if keys, _ := os.ReadFile(unit.EnvironmentFile()); string(keys) != "GH_TOKEN=mine\n" {
		t.Errorf("a second install changed the keys to %q", keys)
	}

	other := service.Unit{Program: unit.Program, Home: home.Dir(t.TempDir())}
	if _, err := other.Install(dir); err == nil {
		t.Error("another home's unit was replaced")
	}
	write(t, path, "[Service]\nExecStart=/bin/true\n")
	if _, err := unit.Install(dir); err == nil {
		t.Error("a person's own unit was replaced")
	}
}

func TestPathsThatAUnitCannotHoldAreRefused(t *testing.T) {
	for cause, unit := range map[string]service.Unit{
		"control character": {Program: "/bin/the-loop", Path: "/bin\nExecStartPre=/bin/false"},
		"quote":             {Program: "/it's/the-loop"},
	} {
		dir := t.TempDir()
		unit.Home = home.Dir(dir)
		_, err := unit.Install(dir)
		if left, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), cause) || len(left) > 0 {
			t.Errorf("%s: got %v, and the files %v", cause, err, left)
		}
	}
}

func TestTheWatchdogIsFedOnlyWhileTheDaemonIsLive(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("NOTIFY_SOCKET", "notify")
	t.Setenv("WATCHDOG_USEC", "3000")
	t.Setenv("WATCHDOG_PID", "")
	manager, err := net.ListenPacket("unixgram", "notify")
	if err != nil {
		t.Fatal(err)
	}
	defer manager.Close()

	ctx, stop := context.WithCancel(t.Context())
	checks := 0
	err = service.Report(ctx, func() error {
		if checks++; checks == 6 {
			stop()
		}
		if checks == 1 || checks == 4 {
			return nil
		}
		return errors.New("stalled")
	}, logr.Discard())
	if err := errors.Join(err, manager.SetReadDeadline(time.Now().Add(time.Minute))); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"READY=1", "WATCHDOG=1", "WATCHDOG=1", "STOPPING=1"} {
		got := make([]byte, 64)
		if n, _, err := manager.ReadFrom(got); err != nil || string(got[:n]) != want {
			t.Fatalf("systemd heard %q, %v; want %s", got[:n], err, want)
		}
	}
}

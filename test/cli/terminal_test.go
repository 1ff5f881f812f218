package cli_test

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	v1 "the-loop/api/v1"
	"the-loop/test/rig"
)

// terminal is a program on a real pty.
type terminal struct {
	rig   *rig.Rig
	cmd   *exec.Cmd
	pty   *os.File
	ended chan struct{}

	mu   sync.Mutex
	seen bytes.Buffer
}

func onTerminal(r *rig.Rig, cmd *exec.Cmd) *terminal {
	r.T.Helper()
	cmd.Env = append(cmd.Env, "TERM=xterm")
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 160})
	r.Must(err)
	t := &terminal{rig: r, cmd: cmd, pty: file, ended: make(chan struct{})}
	go func() {
		_, _ = io.Copy(t, file) // It ends with an error once the program has gone.
		_ = cmd.Wait()
		close(t.ended)
	}()
	r.T.Cleanup(func() {
		if r.T.Failed() {
			r.T.Logf("the terminal showed:\n%q", t.text())
		}
		_ = cmd.Process.Kill()
		_ = file.Close()
	})
	return t
}

func (t *terminal) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.seen.Write(data)
}

func (t *terminal) text() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.seen.String()
}

// expect waits for a pattern and returns its groups.
func (t *terminal) expect(pattern string) (groups []string) {
	t.rig.T.Helper()
	compiled := regexp.MustCompile(pattern)
	t.rig.Eventually("the terminal shows "+pattern, func() bool {
		groups = compiled.FindStringSubmatch(t.text())
		return groups != nil
	})
	return groups
}

func (t *terminal) press(keys string) {
	t.rig.T.Helper()
	_, err := t.pty.WriteString(keys)
	t.rig.Must(err)
}

func (t *terminal) expectExit(code int) {
	t.rig.T.Helper()
	t.rig.Eventually("the program ends", func() bool {
		select {
		case <-t.ended:
			return true
		default:
			return false
		}
	})
	if t.cmd.ProcessState.ExitCode() != code {
		t.rig.T.Fatalf("it ended with %v, not exit code %d", t.cmd.ProcessState, code)
	}
}

func TestColourAppearsOnlyOnATerminalAndNeverWithNoColor(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Declare("fix", v1.SessionSpec{})
	coloured := func() bool {
		term := onTerminal(r, r.Command("sessions", "list"))
		term.expectExit(0)
		term.expect("Pending")
		return strings.Contains(term.text(), "\x1b")
	}
	if !coloured() {
		t.Error("no colour on a terminal")
	}
	if piped := r.Try("sessions", "list"); strings.Contains(piped.Stdout+piped.Stderr, "\x1b") {
		t.Error("colour in a pipe")
	}
	if r.Env["NO_COLOR"] = "1"; coloured() {
		t.Error("colour in spite of NO_COLOR")
	}
}

func TestASlowCommandShowsProgressAndStopsAtCtrlC(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Declare("fix", v1.SessionSpec{})
	term := onTerminal(r, r.Command("sessions", "wait", "fix", "--for", "Idle"))
	term.expect("waiting for Idle")
	term.press("\x03")
	term.expectExit(1)
	term.expect("interrupted")
}

func TestInitAsksOnATerminalUntilTheAnswerIsValid(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	term := onTerminal(r, r.Command("init", "--home", r.Path("new")))
	term.expect("Repository to serve")
	term.press("octo\n")
	term.expect("is not a repository")
	term.press("octo/repo\n")
	term.expect("Your GitHub login")
	term.press("octocat\n")
	term.expectExit(0)
	settings, err := os.ReadFile(r.Path("new", "config.yaml"))
	r.Must(err)
	if !bytes.Contains(settings, []byte(`- name: "octo/repo"`)) || !bytes.Contains(settings, []byte(`["octocat"]`)) {
		t.Errorf("the answers are not in:\n%s", settings)
	}
}

func TestSendWithNoTextDoesNotWaitOnATerminal(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Declare("fix", v1.SessionSpec{})
	onTerminal(r, r.Command("sessions", "send", "fix")).expectExit(2)
}

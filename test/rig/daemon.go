package rig

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

type process struct {
	cmd   *exec.Cmd
	ended chan struct{}
}

// Program returns a command with the rig's environment.
func (r *Rig) Program(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = r.Dir
	for key, value := range r.Env {
		cmd.Env = append(cmd.Env, key+"="+value)
	}
	return cmd
}

// Command returns a command of the-loop's.
func (r *Rig) Command(args ...string) *exec.Cmd { return r.Program(Binary(r.T), args...) }

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Try runs a command of the-loop's, which may fail.
func (r *Rig) Try(args ...string) Result {
	r.T.Helper()
	return r.run(r.Command(args...))
}

func (r *Rig) run(cmd *exec.Cmd) Result {
	r.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		r.Must(err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (r *Rig) output(cmd *exec.Cmd) string {
	r.T.Helper()
	result := r.run(cmd)
	if result.Code != 0 {
		r.T.Fatalf("%s: exit code %d\n%s%s", cmd, result.Code, result.Stdout, result.Stderr)
	}
	return strings.TrimSpace(result.Stdout)
}

// Run runs a command of the-loop's that must succeed, and returns its standard output, trimmed.
func (r *Rig) Run(args ...string) string {
	r.T.Helper()
	return r.output(r.Command(args...))
}

// Git runs git in a folder.
func (r *Rig) Git(dir string, args ...string) string {
	r.T.Helper()
	return r.output(r.Program("git", append([]string{"-C", dir}, args...)...))
}

func (r *Rig) tmux(args ...string) *exec.Cmd {
	return r.Program("tmux", append([]string{"-u", "-N", "-S", r.Home.TmuxSocket()}, args...)...)
}

// Tmux runs a command on the home's tmux server, as a person would.
func (r *Rig) Tmux(args ...string) string {
	r.T.Helper()
	return r.output(r.tmux(args...))
}

// Start writes the config, starts the daemon and waits until it is ready. The arguments default to run.
func (r *Rig) Start(args ...string) {
	r.T.Helper()
	r.Launch(args...)
	r.Eventually("the daemon is ready", func() bool {
		select {
		case <-r.daemon.ended:
			r.T.Fatalf("the daemon ended: %v", r.daemon.cmd.ProcessState)
		default:
		}
		code, _ := r.Get("/readyz")
		return code == http.StatusOK
	})
}

// Launch is Start without the wait.
func (r *Rig) Launch(args ...string) {
	r.T.Helper()
	r.WriteConfig()
	if len(args) == 0 {
		args = []string{"run"}
	}
	log, err := os.OpenFile(r.Path("daemon.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	r.Must(err)
	defer log.Close()
	daemon := &process{cmd: r.Command(args...), ended: make(chan struct{})}
	daemon.cmd.Stdout, daemon.cmd.Stderr = log, log
	r.Must(daemon.cmd.Start())
	r.daemon = daemon
	go func() {
		_ = daemon.cmd.Wait() // Stop looks at the state.
		close(daemon.ended)
	}()
}

// PID is the daemon's.
func (r *Rig) PID() int { return r.daemon.cmd.Process.Pid }

// Stop sends SIGTERM, and fails the test unless the daemon ends cleanly.
func (r *Rig) Stop() {
	r.T.Helper()
	if state := r.end(syscall.SIGTERM); !state.Success() {
		r.T.Fatalf("the daemon's stop: %v", state)
	}
}

// Kill sends SIGKILL to the daemon, if there is one, and fails the test if it had already ended.
func (r *Rig) Kill() {
	if r.daemon == nil {
		return
	}
	if state := r.end(syscall.SIGKILL); state.Exited() {
		r.T.Errorf("the daemon had ended by itself: %v\n%s", state, r.Log())
	}
}

func (r *Rig) end(signal syscall.Signal) *os.ProcessState {
	daemon := r.daemon
	r.daemon = nil
	_ = daemon.cmd.Process.Signal(signal) // It may have ended already.
	<-daemon.ended
	return daemon.cmd.ProcessState
}

// Log returns what every daemon of this rig has logged.
func (r *Rig) Log() string {
	log, _ := os.ReadFile(r.Path("daemon.log"))
	return string(log)
}

var client = &http.Client{Timeout: Patience, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// Get fetches a path from the metrics listener. The code is 0 if it does not answer.
func (r *Rig) Get(path string) (code int, body string) {
	return read(client.Get("http://" + r.Config.Metrics.Listen + path))
}

func read(response *http.Response, err error) (code int, body string) {
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

// TmuxPID is the tmux server's, or 0 if none answers.
func (r *Rig) TmuxPID() int {
	pid, _ := strconv.Atoi(strings.TrimSpace(r.run(r.tmux("display-message", "-p", "#{pid}")).Stdout))
	return pid
}

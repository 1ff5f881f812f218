// Package ttyd is the only code that runs ttyd, which carries a terminal to the browser. One ttyd
// serves every session of a home. It listens on a private socket and outlives the daemon.
package ttyd

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"the-loop/internal/home"
	"the-loop/internal/proc"
)

const (
	// envMark holds the home's path in ttyd's environment. It finds a ttyd whose record was never written.
	envMark = "THE_LOOP_TTYD"

	startTimeout = 20 * time.Second
	stopGrace    = 2 * time.Second
)

// inherited is all that ttyd gets of the daemon's environment, which holds secrets.
var inherited = []string{"HOME", "PATH", "LANG", "TERMINFO", "TERMINFO_DIRS", "LD_LIBRARY_PATH"}

// Service is a home's one ttyd, whether or not that runs. It keeps nothing in memory.
type Service struct{ Home home.Dir }

// Settings is what a ttyd is started with.
type Settings struct {
	// Binary is the-loop itself, whose AttachCommand ttyd runs for each viewer.
	Binary   string
	ReadOnly bool
}

// Fingerprint is equal for equal Settings.
type Fingerprint string

// Fingerprint tells whether a running ttyd was started as these settings would start it.
func (s Service) Fingerprint(with Settings) Fingerprint {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", s.args(with), s.env(with)))
	return Fingerprint(fmt.Sprintf("%x", sum[:8]))
}

// args never has --url-arg, with which a URL could run tmux commands even on a read-only ttyd.
func (s Service) args(with Settings) []string {
	args := []string{
		"--interface", s.Home.TtydSocket(),
		"--auth-header", sessionHeader,
		"--debug", "3", // Errors and warnings.
		// Browsers allow few WebGL contexts, and the DOM's text can be read by assistive tools.
		"--client-option", "rendererType=dom",
		"--client-option", "disableLeaveAlert=true",
		"--client-option", "disableResizeOverlay=true",
		// The page reconnects, since it knows whether there is an agent to connect to.
		"--client-option", "disableReconnect=true",
	}
	if !with.ReadOnly {
		args = append(args, "--writable")
	}
	return append(args, with.Binary, AttachCommand)
}

func (s Service) env(with Settings) []string {
	env := []string{s.mark()}
	if with.ReadOnly {
		env = append(env, envReadOnly+"=1")
	}
	for _, key := range inherited {
		if value, ok := os.LookupEnv(key); ok {
			env = append(env, key+"="+value)
		}
	}
	return env
}

func (s Service) mark() string { return envMark + "=" + string(s.Home) }

// Instance is a ttyd that was started. Its record is what lets the next daemon adopt it.
type Instance struct {
	Process     proc.ID     `json:"process"`
	Fingerprint Fingerprint `json:"fingerprint"`
}

func (s Service) recordFile() string { return s.Home.State("ttyd.json") }

// Recorded returns the ttyd that was last started, which may have ended, or else the zero Instance.
func (s Service) Recorded() (Instance, error) {
	data, err := os.ReadFile(s.recordFile())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Instance{}, err
	}
	var instance Instance
	if json.Unmarshal(data, &instance) != nil {
		instance = Instance{} // A damaged record is as good as none: the mark still finds the process.
	}
	return instance, nil
}

func (s Service) dial(ctx context.Context) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", s.Home.TtydSocket())
}

// Listening reports whether anything accepts connections on the home's socket. An error means unknown.
func (s Service) Listening(ctx context.Context) (bool, error) {
	conn, err := s.dial(ctx)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return false, nil
	case err != nil:
		return false, err
	}
	return true, conn.Close()
}

// Start ends whatever ttyd the home has, starts a new one and returns once that listens.
func (s Service) Start(ctx context.Context, with Settings) (Instance, error) {
	// A second ttyd would take over the socket in silence.
	if err := errors.Join(s.Stop(ctx), s.Home.MakeSocketDir()); err != nil {
		return Instance{}, err
	}
	log, err := os.OpenFile(s.Home.State("ttyd.log"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return Instance{}, err
	}
	defer log.Close()
	cmd := exec.CommandContext(context.WithoutCancel(ctx), "ttyd", s.args(with)...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = s.env(with), "/", log, log
	// A session of its own keeps the Ctrl-C that stops the daemon away from it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return Instance{}, fmt.Errorf("start ttyd: %w", err)
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	if err := s.awaitSocket(ctx, exited); err != nil {
		_ = cmd.Process.Kill() // It may have ended already.
		said, _ := os.ReadFile(log.Name())
		return Instance{}, fmt.Errorf("start ttyd: %w; it said %q", err, strings.TrimSpace(string(said)))
	}
	return s.record(cmd.Process.Pid, with)
}

func (s Service) awaitSocket(ctx context.Context, exited <-chan error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	tick := time.NewTicker(5 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case err := <-exited:
			return errors.Join(errors.New("it ended at once"), err)
		case <-ctx.Done():
			return fmt.Errorf("it did not open its socket: %w", ctx.Err())
		case <-tick.C:
			if listening, _ := s.Listening(ctx); listening {
				return nil
			}
		}
	}
}

func (s Service) record(pid int, with Settings) (Instance, error) {
	info, err := proc.Lookup(pid)
	if err != nil {
		return Instance{}, fmt.Errorf("ttyd ended as it started: %w", err)
	}
	instance := Instance{Process: info.ID, Fingerprint: s.Fingerprint(with)}
	data, err := json.Marshal(instance)
	if err != nil {
		return Instance{}, err
	}
	return instance, renameio.WriteFile(s.recordFile(), data, 0o600)
}

// Stop ends every ttyd of a home, recorded or not, and its viewers. It is no error if there is none.
func (s Service) Stop(ctx context.Context) error {
	instance, _ := s.Recorded() // The mark finds it without the record.
	if _, err := proc.End(ctx, instance.Process, s.mark(), stopGrace); err != nil {
		return fmt.Errorf("stop ttyd: %w", err)
	}
	for _, path := range []string{s.Home.TtydSocket(), s.recordFile()} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

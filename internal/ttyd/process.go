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

// Settings is everything that a ttyd is started with.
type Settings struct {
	Home home.Dir
	// Attach is the command that ttyd runs for each viewer. It must call Attach.
	Attach   []string
	ReadOnly bool
}

// Fingerprint is equal for equal Settings.
type Fingerprint string

// Fingerprint tells whether a running ttyd was started as these settings would start it.
func (s Settings) Fingerprint() Fingerprint {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", s.args(), s.env()))
	return Fingerprint(fmt.Sprintf("%x", sum[:8]))
}

// args never has --url-arg, with which a URL could run tmux commands even on a read-only ttyd.
func (s Settings) args() []string {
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
	if !s.ReadOnly {
		args = append(args, "--writable")
	}
	return append(args, s.Attach...)
}

func (s Settings) env() []string {
	env := []string{mark(s.Home), home.EnvHome + "=" + string(s.Home)}
	if s.ReadOnly {
		env = append(env, envReadOnly+"=1")
	}
	for _, key := range inherited {
		if value, ok := os.LookupEnv(key); ok {
			env = append(env, key+"="+value)
		}
	}
	return env
}

func mark(dir home.Dir) string { return envMark + "=" + string(dir) }

// Instance is a ttyd that was started. Its record is what lets the next daemon adopt it.
type Instance struct {
	Process     proc.ID     `json:"process"`
	Fingerprint Fingerprint `json:"fingerprint"`
}

func recordFile(dir home.Dir) string { return dir.State("ttyd.json") }

// Recorded returns the ttyd that was last started, which may have ended, or else the zero Instance.
func Recorded(dir home.Dir) (Instance, error) {
	data, err := os.ReadFile(recordFile(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Instance{}, err
	}
	var instance Instance
	if json.Unmarshal(data, &instance) != nil {
		instance = Instance{} // A damaged record is as good as none: the mark still finds the process.
	}
	return instance, nil
}

func dial(ctx context.Context, dir home.Dir) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", dir.TtydSocket())
}

// Listening reports whether anything accepts connections on the home's socket. An error means unknown.
func Listening(ctx context.Context, dir home.Dir) (bool, error) {
	conn, err := dial(ctx, dir)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return false, nil
	case err != nil:
		return false, err
	}
	return true, conn.Close()
}

// Start ends whatever ttyd the home has, starts a new one and returns once that listens.
func Start(ctx context.Context, s Settings) (Instance, error) {
	// Older releases pass over flags that they do not know, and would be writable.
	switch version, err := Installed(ctx); {
	case err != nil:
		return Instance{}, fmt.Errorf("start ttyd: %w; `the-loop doctor` says how to install it", err)
	case !version.AtLeast(Oldest):
		return Instance{}, fmt.Errorf("ttyd %s is older than %s; `the-loop doctor` says how to upgrade it", version, Oldest)
	}
	// A second ttyd would take over the socket in silence.
	if err := errors.Join(Stop(ctx, s.Home), s.Home.MakeSocketDir()); err != nil {
		return Instance{}, err
	}
	log, err := os.OpenFile(s.Home.State("ttyd.log"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return Instance{}, err
	}
	defer log.Close()
	cmd := exec.CommandContext(context.WithoutCancel(ctx), "ttyd", s.args()...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = s.env(), "/", log, log
	// A session of its own keeps the Ctrl-C that stops the daemon away from it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return Instance{}, fmt.Errorf("start ttyd: %w", err)
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	if err := awaitSocket(ctx, s.Home, exited); err != nil {
		_ = cmd.Process.Kill() // It may have ended already.
		said, _ := os.ReadFile(log.Name())
		return Instance{}, fmt.Errorf("start ttyd: %w; it said %q", err, strings.TrimSpace(string(said)))
	}
	return record(s, cmd.Process.Pid)
}

func awaitSocket(ctx context.Context, dir home.Dir, exited <-chan error) error {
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
			if listening, _ := Listening(ctx, dir); listening {
				return nil
			}
		}
	}
}

func record(s Settings, pid int) (Instance, error) {
	info, err := proc.Lookup(pid)
	if err != nil {
		return Instance{}, fmt.Errorf("ttyd ended as it started: %w", err)
	}
	instance := Instance{Process: info.ID, Fingerprint: s.Fingerprint()}
	data, err := json.Marshal(instance)
	if err != nil {
		return Instance{}, err
	}
	return instance, renameio.WriteFile(recordFile(s.Home), data, 0o600)
}

// Stop ends every ttyd of a home, recorded or not, and its viewers. It is no error if there is none.
func Stop(ctx context.Context, dir home.Dir) error {
	instance, _ := Recorded(dir) // The mark finds it without the record.
	if _, err := proc.End(ctx, instance.Process, mark(dir), stopGrace); err != nil {
		return fmt.Errorf("stop ttyd: %w", err)
	}
	for _, path := range []string{dir.TtydSocket(), recordFile(dir)} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"the-loop/internal/home"
)

// ErrDaemonRunning means that another process holds the home's lock.
var ErrDaemonRunning = errors.New("another daemon is running")

func (s *Store) daemonLock() *flock.Flock { return flock.New(s.home.State("daemon.lock")) }

// LockDaemon makes this process the home's one controller, and so the writer of statuses. It waits
// until ctx ends, since a command may hold the lock for a moment.
func (s *Store) LockDaemon(ctx context.Context) (unlock func(), err error) {
	lock := s.daemonLock()
	if held, err := lock.TryLockContext(ctx, 5*time.Millisecond); !held {
		if ctx.Err() == nil {
			return nil, err
		}
		return nil, fmt.Errorf("%w on %s, as process %d; stop it first, or use another --home", ErrDaemonRunning, s.home, s.DaemonPID())
	}
	// The pid is only for messages, so a full disk must not stop the daemon here.
	_ = os.WriteFile(lock.Path(), []byte(strconv.Itoa(os.Getpid())+"\n"), 0o600)
	s.lastGood.own(true)
	s.statuses.own(true)
	return func() {
		s.lastGood.own(false)
		s.statuses.own(false)
		_ = lock.Unlock()
	}, nil
}

// DaemonRunning reports whether a process holds the home's lock.
func (s *Store) DaemonRunning() bool {
	lock := s.daemonLock()
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// DaemonPID returns the process that last took the lock, or 0.
func (s *Store) DaemonPID() int {
	data, _ := os.ReadFile(s.daemonLock().Path())
	pid, _ := strconv.Atoi(strings.TrimSpace(string(data)))
	return pid
}

// Mode is the command that runs the daemon, which decides how GitHub's events come in.
type Mode string

// The modes.
const (
	ModeRun     Mode = "run"
	ModeWebhook Mode = "gh-webhook start"
	ModePoll    Mode = "poll start"
)

// TakesWebhooks reports whether a daemon in this mode has the webhook receiver.
func (m Mode) TakesWebhooks() bool { return m != ModePoll }

// Polls reports whether a daemon in this mode polls, given the setting poll.enabled.
func (m Mode) Polls(enabled bool) bool { return m == ModePoll || m == ModeRun && enabled }

func modePath(dir home.Dir) string { return dir.State("daemon.mode") }

// SetMode notes the mode of a daemon that has started.
func (s *Store) SetMode(mode Mode) error {
	if LastMode(s.home) == mode {
		return nil
	}
	return s.disk.Replace(modePath(s.home), []byte(mode+"\n"))
}

// LastMode returns how a home's daemon runs or last ran, or ModeRun if that is not known.
func LastMode(dir home.Dir) Mode {
	data, _ := os.ReadFile(modePath(dir))
	if mode := Mode(strings.TrimSpace(string(data))); mode == ModeWebhook || mode == ModePoll {
		return mode
	}
	return ModeRun
}

package session

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"the-loop/hostprobe"
	"the-loop/internal/proc"
	"the-loop/internal/tmux"
)

// Tmux is what the controller asks of tmux. *tmux.Client is the real one.
type Tmux interface {
	tmux.Typist
	History(ctx context.Context, pane tmux.Pane) (string, error)
	Spawn(ctx context.Context, s tmux.Spawn) (tmux.Pane, error)
	RemovePane(ctx context.Context, pane tmux.Pane) error
	RemoveSession(ctx context.Context, pane tmux.Pane) error
	RestoreSize(ctx context.Context, pane tmux.Pane) error
	Reap(ctx context.Context) error
}

// System is what the controller asks of the operating system. *OS is the real one.
type System interface {
	// Identify returns the live process with a pid, or the zero ID.
	Identify(pid int) proc.ID
	Watch(id proc.ID, ended func())
	End(ctx context.Context, root proc.ID, mark string, grace time.Duration) (ended int, err error)
	// Locate finds a program as a shell would with this PATH, in this directory.
	Locate(program, path, dir string) (string, error)
}

// OS is the real operating system. Close it to end its watches.
type OS struct{ hostprobe.Exits }

// Identify implements System.
func (*OS) Identify(pid int) proc.ID {
	info, _ := proc.Lookup(pid) // The zero ID is the answer for a process that is gone.
	return info.ID
}

// End implements System.
func (*OS) End(ctx context.Context, root proc.ID, mark string, grace time.Duration) (int, error) {
	return proc.End(ctx, root, mark, grace)
}

// Locate implements System. A relative entry of PATH is skipped: it would let a checkout supply the agent.
func (*OS) Locate(program, path, dir string) (string, error) {
	if filepath.IsAbs(program) {
		return exec.LookPath(program)
	}
	if strings.ContainsRune(program, os.PathSeparator) {
		return exec.LookPath(filepath.Join(dir, program))
	}
	for _, entry := range filepath.SplitList(path) {
		if found, err := exec.LookPath(filepath.Join(entry, program)); err == nil && filepath.IsAbs(entry) {
			return found, nil
		}
	}
	return "", fmt.Errorf("%q is not on the daemon's PATH", program)
}

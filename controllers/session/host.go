package session

import (
	"context"
	"errors"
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
	Reap(ctx context.Context, pane tmux.Pane) error
}

// System is what the controller asks of the operating system. *OS is the real one.
type System interface {
	// Identify returns the live process with a pid, or the zero ID. After an error, nothing is known.
	Identify(pid int) (proc.ID, error)
	Watch(id proc.ID, ended func())
	End(ctx context.Context, root proc.ID, mark string, grace time.Duration) (ended int, err error)
	// Locate finds a program as a shell would with this PATH, in this directory.
	Locate(program, path, dir string) (string, error)
}

// OS is the real operating system. Close it to end its watches.
type OS struct{ hostprobe.Exits }

// Identify implements System.
func (o *OS) Identify(pid int) (proc.ID, error) {
	if id, ok := o.Running(pid); ok {
		return id, nil
	}
	info, err := proc.Lookup(pid)
	if errors.Is(err, proc.ErrGone) {
		return proc.ID{}, nil
	}
	return info.ID, err
}

// End implements System.
func (*OS) End(ctx context.Context, root proc.ID, mark string, grace time.Duration) (int, error) {
	return proc.End(ctx, root, mark, grace)
}

// Locate implements System.
func (*OS) Locate(program, path, dir string) (string, error) { return proc.Locate(program, path, dir) }

package ttyd

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"syscall"

	v1 "the-loop/api/v1"
	"the-loop/internal/home"
	"the-loop/internal/tmux"
)

// AttachCommand is the hidden command of the-loop that calls Attach.
const AttachCommand = "web-attach"

const (
	// sessionHeader carries a handle from our proxy to ttyd, which puts it in envHandle.
	sessionHeader = "X-Loop-Session"
	envHandle     = "TTYD_USER"
	envReadOnly   = "THE_LOOP_TTYD_READ_ONLY"
)

// handle stands for a session's name, which can be far longer than the 29 bytes that ttyd passes on.
type handle string

func handleOf(name v1.Name) handle {
	sum := sha256.Sum256([]byte(name))
	return handle(fmt.Sprintf("%x", sum[:14]))
}

// find returns the pane that we tagged as the agent of the handle's session.
func (h handle) find(panes []tmux.Pane) (found tmux.Pane, ok bool) {
	for _, pane := range panes {
		if pane.Agent != "" && handleOf(pane.Agent) == h && (!ok || found.Dead) {
			found, ok = pane, true
		}
	}
	return found, ok
}

// Attach is what ttyd runs for each viewer. It replaces this process with a tmux client, and returns
// only to say why not. The handle is only ever compared: tmux gets a pane id from its own listing.
func Attach(ctx context.Context) error {
	dir, wanted := home.Dir(os.Getenv(envMark)), handle(os.Getenv(envHandle))
	if dir == "" || wanted == "" {
		return errors.New("this command is for the web terminal\n  in a terminal:  the-loop sessions attach SESSION")
	}
	client, err := tmux.New(dir)
	if err != nil {
		return err
	}
	panes, err := client.List(ctx)
	if err != nil {
		return err
	}
	pane, ok := wanted.find(panes)
	if !ok {
		return errors.New("this session has no agent at the moment")
	}
	argv := client.AttachCommand(pane.ID, os.Getenv(envReadOnly) != "")
	return syscall.Exec(argv[0], argv, os.Environ())
}

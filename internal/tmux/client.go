// Package tmux is the only code that runs tmux. It talks to one private server, through plain
// clients, because control mode can crash tmux before 3.7.
package tmux

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"

	"the-loop/internal/home"
	"the-loop/internal/proc"
)

// maxBatch keeps a call well inside the timeout.
const maxBatch = 64

// Errors that callers tell apart.
var (
	// ErrSkipped means that a guard refused, and nothing was done.
	ErrSkipped = errors.New("the pane is not as it was seen")
	// ErrSocketLost means that our server runs but its socket does not lead to it. RestoreSocket mends that.
	ErrSocketLost = errors.New("the tmux server has lost its socket")

	errNoServer = errors.New("no tmux server is running")
	errTimeout  = errors.New("tmux did not answer in " + timeout.String())
)

// Client runs commands on a home's tmux server. Commands that wait at the same time share one call.
type Client struct {
	// Warn, if set before the first call, is told of each line of the home's tmux.conf that is skipped.
	Warn func(note string)

	home   home.Dir
	binary string

	mu      sync.Mutex
	waiting []*command
	// draining is true while a goroutine makes calls. One is enough, as the server does one thing at a time.
	draining bool
	// runner belongs to that goroutine.
	runner *runner

	serverMu sync.Mutex
	server   proc.ID
	searched bool
	version  atomic.Pointer[knownVersion]
}

type knownVersion struct {
	Version
	server proc.ID
}

// New finds tmux on PATH. It starts no server.
func New(dir home.Dir) (*Client, error) {
	binary, err := exec.LookPath("tmux")
	if err != nil {
		return nil, err
	}
	return &Client{home: dir, binary: binary}, nil
}

// command is one line of a batch.
type command struct {
	line string
	done chan struct{}
	reply
}

type reply struct {
	out string
	// complaints is the whole batch's: tmux does not say which line failed.
	complaints string
	err        error
}

// failure explains a reply that lacks the expected output.
func (r reply) failure(doing string) error {
	if r.err != nil {
		return fmt.Errorf("%s: %w", doing, r.err)
	}
	return fmt.Errorf("%s: tmux said %q", doing, r.complaints)
}

// do runs one line, which must be a single command whose last argument is in braces: a script that is
// cut short then fails to parse, where it would otherwise run in part.
func (c *Client) do(ctx context.Context, line string) reply {
	cmd := &command{line: line, done: make(chan struct{})}
	c.mu.Lock()
	c.waiting = append(c.waiting, cmd)
	if !c.draining {
		c.draining = true
		go c.drain() //nolint:contextcheck // A batch serves many callers and has its own deadline.
	}
	c.mu.Unlock()
	select {
	case <-cmd.done:
		return cmd.reply
	case <-ctx.Done():
		return reply{err: ctx.Err()}
	}
}

func (c *Client) drain() {
	for {
		c.mu.Lock()
		n := min(len(c.waiting), maxBatch)
		batch := c.waiting[:n:n]
		c.waiting = c.waiting[n:]
		if n == 0 {
			c.waiting, c.draining = nil, false
			c.mu.Unlock()
			return
		}
		c.mu.Unlock()
		c.runBatch(batch)
	}
}

func (c *Client) runBatch(batch []*command) {
	// The separator is random so that no screen can forge it.
	separator := rand.Text()
	var script strings.Builder
	for _, cmd := range batch {
		script.WriteString(cmd.line + "\ndisplay-message -p " + separator + "\n")
	}
	whole := c.runScript(script.String(), func(out []byte) progress {
		count := func(before string) int { return bytes.Count(out, []byte(before+separator+"\n")) }
		switch {
		case !bytes.HasSuffix(out, []byte(separator+"\n")) || count("") < len(batch):
			return underWay
		case count(done+"\n")+count(skipped+"\n") < len(batch):
			return failed
		}
		return succeeded
	})
	out := whole.out
	for _, cmd := range batch {
		var answered bool
		cmd.complaints = whole.complaints
		if cmd.out, out, answered = strings.Cut(out, separator+"\n"); !answered {
			cmd.reply = reply{err: whole.cause()}
		}
		close(cmd.done)
	}
}

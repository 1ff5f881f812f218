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
	"time"

	"the-loop/internal/home"
	"the-loop/internal/proc"
)

const (
	// timeout bounds one call. Passing it means that the outcome is unknown, not that nothing happened.
	timeout = 5 * time.Second
	// lanes is how many calls run at once: one slow listing then holds up no delivery.
	lanes = 2
	// maxBatch keeps a call well inside the timeout.
	maxBatch = 64
)

// Errors that callers tell apart.
var (
	// ErrSkipped means that a guard refused, and nothing was done.
	ErrSkipped = errors.New("the pane is not as it was seen")
	// ErrSocketLost means that our server runs but its socket does not lead to it. RestoreSocket mends that.
	ErrSocketLost = errors.New("the tmux server has lost its socket")

	errNoServer = errors.New("no tmux server is running")
)

// Client runs commands on a home's tmux server. Commands that wait at the same time share one call.
type Client struct {
	// Warn, if set before the first call, is told of each line of the home's tmux.conf that is skipped.
	Warn func(note string)

	home   home.Dir
	binary string

	mu      sync.Mutex
	waiting []*command
	running int

	serverMu sync.Mutex
	server   proc.ID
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
	if c.running < lanes {
		c.running++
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
			c.waiting = nil
			c.running--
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
	// A client's PATH would replace the one given to a new pane, so it gets none.
	out, complaints, err := c.exec(script.String(), []string{}, "-N", "source-file", "-")
	for _, cmd := range batch {
		var answered bool
		cmd.complaints = complaints
		if cmd.out, out, answered = strings.Cut(out, separator+"\n"); !answered {
			cmd.reply = reply{err: classify(complaints, err)}
		}
		close(cmd.done)
	}
}

func (c *Client) exec(stdin string, env []string, args ...string) (out, complaints string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, c.binary, append([]string{"-u", "-S", c.home.TmuxSocket()}, args...)...)
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	cmd.Env, cmd.Dir = env, "/"
	// A stopped server keeps the client's pipes open after the client is killed.
	cmd.WaitDelay = 500 * time.Millisecond
	if err = cmd.Run(); ctx.Err() != nil {
		err = ctx.Err()
	}
	return stdout.String(), strings.TrimSpace(stderr.String()), err
}

func classify(complaints string, err error) error {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("tmux did not answer in %s", timeout)
	case strings.HasPrefix(complaints, "no server running"),
		strings.HasPrefix(complaints, "error connecting") && strings.Contains(complaints, "No such file"):
		return errNoServer
	case complaints != "":
		return fmt.Errorf("tmux said %q", complaints)
	}
	return errors.Join(errors.New("tmux gave no answer"), err)
}

package tmux

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// timeout bounds one call. Passing it means that the outcome is unknown, not that nothing happened.
const timeout = 5 * time.Second

// call is one run of tmux that takes a script on standard input.
type call struct {
	script io.WriteCloser
	kill   context.CancelFunc
	// printed is signalled after each write to out.
	printed chan struct{}
	mu      sync.Mutex
	out     bytes.Buffer

	// The rest may be read once ended is closed.
	ended      chan struct{}
	complaints bytes.Buffer
	err        error
}

// begin starts a call, which then waits for its script.
func (c *Client) begin(env []string, args ...string) *call {
	ctx, kill := context.WithCancel(context.Background())
	k := &call{kill: kill, printed: make(chan struct{}, 1), ended: make(chan struct{})}
	cmd := exec.CommandContext(ctx, c.binary, append([]string{"-u", "-S", c.home.TmuxSocket()}, args...)...)
	cmd.Stdout, cmd.Stderr, cmd.Env, cmd.Dir = k, &k.complaints, env, "/"
	// A Ctrl-C meant for the daemon must not cut a delivery short.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// A stopped server keeps the client's pipes open after the client is killed.
	cmd.WaitDelay = 500 * time.Millisecond
	if k.script, k.err = cmd.StdinPipe(); k.err == nil {
		k.err = cmd.Start()
	}
	go func() {
		defer close(k.ended)
		defer kill()
		if k.err == nil {
			k.err = cmd.Wait()
		}
	}()
	return k
}

// beginScript is begin for a server that runs. A client's PATH would replace the one given to a new pane, so it gets none.
func (c *Client) beginScript() *call { return c.begin([]string{}, "-N", "source-file", "-") }

// Write takes standard output.
func (k *call) Write(p []byte) (int, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	select {
	case k.printed <- struct{}{}:
	default:
	}
	return k.out.Write(p)
}

// run hands over the script and waits until tmux ends, or has printed something that is enough.
func (k *call) run(script string, enough func(out []byte) bool) reply {
	deadline := time.AfterFunc(timeout, k.kill)
	if k.script != nil {
		_, _ = io.WriteString(k.script, script) // If tmux is not reading, how it ended says why.
		_ = k.script.Close()
	}
	for {
		select {
		case <-k.ended:
			r := reply{out: k.out.String(), complaints: strings.TrimSpace(k.complaints.String()), err: k.err}
			if !deadline.Stop() {
				r.err = context.DeadlineExceeded
			}
			return r
		case <-k.printed:
			if out, ok := k.outputIf(enough); ok {
				go func() {
					<-k.ended
					deadline.Stop()
				}()
				return reply{out: out}
			}
		}
	}
}

func (k *call) outputIf(enough func([]byte) bool) (string, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if enough == nil || !enough(k.out.Bytes()) {
		return "", false
	}
	return k.out.String(), true
}

// cause says why a call did not give the answer that was expected.
func (r reply) cause() error {
	switch {
	case errors.Is(r.err, context.DeadlineExceeded):
		return fmt.Errorf("tmux did not answer in %s", timeout)
	case strings.HasPrefix(r.complaints, "no server running"),
		strings.HasPrefix(r.complaints, "error connecting") && strings.Contains(r.complaints, "No such file"):
		return errNoServer
	case r.complaints != "":
		return fmt.Errorf("tmux said %q", r.complaints)
	}
	return errors.Join(errors.New("tmux gave no answer"), r.err)
}

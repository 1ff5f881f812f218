package tmux

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// timeout bounds one script. Passing it means that the outcome is unknown, not that nothing happened.
	timeout = 5 * time.Second
	// scriptsPerRunner is how many scripts share the cost of starting a client, which is most of the cost of one.
	// More would be no quicker, as the client counts its descriptors at each message.
	scriptsPerRunner = 40
)

// runner is one plain tmux client, started as `source-file PIPE ; source-file PIPE ; ...`. It runs each
// script as its pipe is closed. If the daemon is killed, all of them close, and it ends.
type runner struct {
	// pipes are those of the scripts still to come.
	pipes []io.WriteCloser
	kill  context.CancelFunc
	// printed is signalled after each write to out.
	printed chan struct{}
	mu      sync.Mutex
	out     []byte

	// The rest may be read once ended is closed.
	ended      chan struct{}
	complaints bytes.Buffer
	err        error
}

// startRunner starts a client that takes up to so many scripts. The arguments come before the first.
func (c *Client) startRunner(scripts int, env []string, args ...string) *runner {
	ctx, kill := context.WithCancel(context.Background())
	r := &runner{kill: kill, printed: make(chan struct{}, 1), ended: make(chan struct{})}
	cmd := exec.CommandContext(ctx, c.binary, append(append([]string{"-u", "-S", c.home.TmuxSocket()}, args...), "source-file", "-")...)
	cmd.Stdout, cmd.Stderr, cmd.Env, cmd.Dir = r, &r.complaints, env, "/"
	// A Ctrl-C meant for the daemon must not cut a delivery short.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// A stopped server keeps the client's pipes open after the client is killed.
	cmd.WaitDelay = 500 * time.Millisecond
	stdin, err := cmd.StdinPipe()
	if r.err = err; err == nil {
		r.pipes = append([]io.WriteCloser{stdin}, addPipes(cmd, scripts-1, filepath.Dir(c.home.TmuxSocket()))...)
		r.err = cmd.Start()
	}
	for _, inherited := range cmd.ExtraFiles {
		_ = inherited.Close()
	}
	go func(pipes []io.WriteCloser) {
		if r.err == nil {
			r.err = cmd.Wait()
		}
		kill()
		closeAll(pipes)
		close(r.ended)
	}(r.pipes)
	return r
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// addPipes gives a client further scripts to read, or as many as can be set up. The client opens each
// path, but the server first checks that it exists, which /dev/fd/N need not there; a link to it does.
func addPipes(cmd *exec.Cmd, n int, dir string) (pipes []io.WriteCloser) {
	const firstExtraFD = 3
	for fd := firstExtraFD; fd < firstExtraFD+n; fd++ {
		link := filepath.Join(dir, fmt.Sprint("script-", fd))
		if err := os.Symlink(fmt.Sprint("/dev/fd/", fd), link); err != nil && !errors.Is(err, fs.ErrExist) {
			break
		}
		read, write, err := os.Pipe()
		if err != nil {
			break
		}
		cmd.Args, cmd.ExtraFiles = append(cmd.Args, ";", "source-file", globEscaper.Replace(link)), append(cmd.ExtraFiles, read)
		pipes = append(pipes, write)
	}
	return pipes
}

func closeAll(pipes []io.WriteCloser) {
	for _, pipe := range pipes {
		_ = pipe.Close()
	}
}

// Write takes standard output.
func (r *runner) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.out = append(r.out, p...)
	select {
	case r.printed <- struct{}{}:
	default:
	}
	return len(p), nil
}

func (r *runner) usable() bool {
	select {
	case <-r.ended:
		return false
	default:
		return len(r.pipes) > 0
	}
}

// progress is how far a script's output shows it to be.
type progress int

const (
	underWay progress = iota
	succeeded
	// failed means that the runner must end, since only then are all of its complaints in.
	failed
)

// run hands over a script and returns what it printed. Without a judge, it waits for the client to end.
func (r *runner) run(script string, judge func(out []byte) progress) reply {
	deadline := time.AfterFunc(timeout, r.kill)
	defer deadline.Stop()
	if len(r.pipes) > 0 {
		_, _ = io.WriteString(r.pipes[0], script) // If tmux is not reading, how it ended says why.
		closeAll(r.pipes[:1])
		r.pipes = r.pipes[1:]
	}
	for {
		select {
		case <-r.ended:
			answer := reply{out: string(r.out), complaints: strings.TrimSpace(r.complaints.String()), err: r.err}
			if !deadline.Stop() {
				answer.err = context.DeadlineExceeded
			}
			return answer
		case <-r.printed:
			if out, ok := r.takeOutput(judge); ok {
				return reply{out: out}
			}
		}
	}
}

func (r *runner) takeOutput(judge func([]byte) progress) (out string, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if judge == nil {
		return "", false
	}
	switch judge(r.out) {
	case succeeded:
		out, r.out = string(r.out), nil
		return out, true
	case failed:
		closeAll(r.pipes)
	case underWay:
	}
	return "", false
}

// newRunner starts a client of a server that runs. Its PATH would replace the one given to a new pane, so it gets none.
func (c *Client) newRunner(scripts int) *runner { return c.startRunner(scripts, []string{}, "-N") }

// runScript uses a client that is already connected, if there is one.
func (c *Client) runScript(script string, judge func([]byte) progress) reply {
	// Such a client would hide a lost socket.
	if _, err := os.Stat(c.home.TmuxSocket()); err != nil {
		return c.newRunner(1).run(script, judge)
	}
	if c.runner == nil || !c.runner.usable() {
		c.runner = c.newRunner(scriptsPerRunner)
	}
	return c.runner.run(script, judge)
}

// cause says why a script did not give the answer that was expected.
func (r reply) cause() error {
	switch {
	case errors.Is(r.err, context.DeadlineExceeded):
		return errTimeout
	case strings.HasPrefix(r.complaints, "no server running"),
		strings.HasPrefix(r.complaints, "error connecting") && strings.Contains(r.complaints, "No such file"):
		return errNoServer
	case r.complaints != "":
		return fmt.Errorf("tmux said %q", r.complaints)
	}
	return errors.Join(errors.New("tmux gave no answer"), r.err)
}

// Package critic asks an agent for one review and waits for it. It is the only headless use of an agent.
package critic

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"the-loop/config"
	"the-loop/internal/harness"
	"the-loop/internal/home"
	"the-loop/internal/proc"
)

const (
	// MaxPrompt is the size at which Gemini CLI would cut a prompt short.
	MaxPrompt = 8 << 20
	// maxOutput is how much of each of an agent's streams is kept, from its end.
	maxOutput = 16 << 20
	// envMark finds the processes that leave their parent.
	envMark = "THE_LOOP_CRITIC"
	// grace is how long a process has to end by itself, and patience how long all may take.
	grace, patience = time.Second, 30 * time.Second
)

// ErrTimeout means that the critic was ended before it had answered.
var ErrTimeout = errors.New("timed out")

// Request is one review to ask for.
type Request struct {
	Harness config.Harness
	// Model replaces the one in the harness's arguments, if set.
	Model   string
	Prompt  string
	Workdir string
	// Environ is as os.Environ gives it. The critic gets what an agent would inherit of it.
	Environ []string
	Timeout time.Duration
}

// Run returns the review. However it ends, it leaves no process behind.
func Run(ctx context.Context, req Request) (string, error) {
	speaks, known := dialectOf(req.Harness.Kind)
	if !known {
		return "", fmt.Errorf("a %s harness has no headless mode; use claude, codex, gemini or cursor", req.Harness.Kind)
	}
	env := harness.Environ(req.Environ)
	maps.Copy(env, req.Harness.Env)
	env["PWD"], env[envMark] = req.Workdir, rand.Text()
	program, err := home.Expand(req.Harness.Command[0])
	if err == nil {
		program, err = proc.Locate(program, env["PATH"], req.Workdir)
	}
	if err != nil {
		return "", fmt.Errorf("%w; install it, or set the harness's command in config.yaml", err)
	}
	args, input := speaks.call(req, env)
	cmd := exec.Command(program, slices.Concat(req.Harness.Command[1:], args)...)
	for key, value := range env {
		cmd.Env = append(cmd.Env, key+"="+value)
	}
	var stdout, stderr tail
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = req.Workdir, strings.NewReader(input), &stdout, &stderr, patience

	ctx, cancel := context.WithTimeoutCause(ctx, req.Timeout, fmt.Errorf("%w after %s", ErrTimeout, req.Timeout))
	defer cancel()
	err = supervise(ctx, cmd, envMark+"="+env[envMark])
	if err != nil && !errors.As(err, new(*exec.ExitError)) {
		return "", err
	}
	said := speaks.read(stdout.data, stderr.data)
	why := cmp.Or(said.failure, lastLines(stderr.data), lastLines(stdout.data), "it printed nothing")
	switch name := filepath.Base(program); {
	case err != nil:
		return "", fmt.Errorf("%s failed (%w): %s", name, err, why)
	case said.failure != "" || strings.TrimSpace(said.review) == "":
		return "", fmt.Errorf("%s gave no review: %s", name, why)
	}
	return said.review, nil
}

// supervise runs a command until it or the context ends, and then ends all that it started.
func supervise(ctx context.Context, cmd *exec.Cmd, mark string) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	// cmd.Wait would also wait for any child that holds the output open.
	var cut error
	root, err := proc.Lookup(cmd.Process.Pid)
	if err == nil {
		if cut = root.Wait(ctx); cut != nil {
			cut = cmp.Or(context.Cause(ctx), cut)
		}
	}
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if _, err := proc.End(ending, root.ID, mark, grace); err != nil {
		return errors.Join(cut, fmt.Errorf("end the critic's processes: %w", err))
	}
	if err = cmd.Wait(); errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	return cmp.Or(cut, err)
}

// tail keeps at least the last maxOutput bytes written to it, where every agent puts its answer.
type tail struct{ data []byte }

func (t *tail) Write(more []byte) (int, error) {
	if len(t.data) > 2*maxOutput {
		t.data = t.data[:copy(t.data, t.data[len(t.data)-maxOutput:])]
	}
	t.data = append(t.data, more...)
	return len(more), nil
}

func lastLines(output []byte) string {
	const mostBytes, mostLines = 2000, 10
	output = bytes.TrimSpace(output)
	lines := strings.Split(strings.ToValidUTF8(string(output[max(0, len(output)-mostBytes):]), ""), "\n")
	return strings.Join(lines[max(0, len(lines)-mostLines):], "\n  ")
}

package workspace

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"the-loop/internal/home"
	"the-loop/internal/proc"
)

const (
	// stepTimeout allows for the first fetch of a large repository and for a slow setup.
	stepTimeout = 30 * time.Minute
	// stopGrace lets git remove its lock files when it is told to stop.
	stopGrace = 2 * time.Second
)

// command prepares a program that cannot ask anybody anything. Every process that it starts carries
// the owner's mark, by which endLeftovers finds it.
func command(ctx context.Context, owner, dir string, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Env = append(slices.DeleteFunc(cmd.Environ(), withheld), ownerMark(owner),
		// An empty GIT_ASKPASS also switches off core.askPass.
		"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never")
	// In a session of its own there is no /dev/tty on which ssh could ask for a passphrase.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace
	return cmd
}

// withheld picks the secret, what belongs to the daemon's supervisor, and what would aim git at
// another repository.
func withheld(entry string) bool {
	switch name, _, _ := strings.Cut(entry, "="); name {
	case home.EnvSecret, "SSH_ASKPASS", "NOTIFY_SOCKET",
		"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE":
		return true
	}
	return false
}

func ownerMark(owner string) string { return "THE_LOOP_PREPARING=" + owner }

// endLeftovers ends what an interrupted run left working on a clone or a worktree.
func endLeftovers(ctx context.Context, owner string) error {
	_, err := proc.End(ctx, proc.ID{}, ownerMark(owner), stopGrace)
	return err
}

// git runs git in dir, which is the clone or one of its worktrees, and returns its output.
func (c *clone) git(ctx context.Context, dir string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout, fmt.Errorf("no result within %s", c.timeout))
	defer cancel()
	cmd := command(ctx, c.root, dir, append([]string{"git"}, args...)...)
	if _, set := os.LookupEnv("GIT_HTTP_LOW_SPEED_TIME"); !set {
		cmd.Env = append(cmd.Env, "GIT_HTTP_LOW_SPEED_LIMIT=1", "GIT_HTTP_LOW_SPEED_TIME=120")
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	// An ssh master that outlives a successful git still holds its pipes, which Run reports as an error.
	if err := cmd.Run(); err != nil && (cmd.ProcessState == nil || !cmd.ProcessState.Success()) {
		if ctx.Err() != nil {
			return "", fmt.Errorf("git %s: %w", args[0], context.Cause(ctx))
		}
		return "", fmt.Errorf("git %s: %s", args[0], cmp.Or(summarize(stderr.String()), err.Error()))
	}
	return strings.TrimSpace(stdout.String()), nil
}

var urlCredentials = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://[^/\s]*@`) })

// summarize turns git's complaint into one short line without credentials.
func summarize(stderr string) string {
	const longest = 600
	line := strings.Join(strings.Fields(urlCredentials().ReplaceAllString(stderr, "://")), " ")
	if len(line) > longest {
		return "…" + strings.ToValidUTF8(line[len(line)-longest:], "")
	}
	return line
}

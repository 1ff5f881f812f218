// Package home knows where everything is in the-loop's one folder.
package home

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	v1 "the-loop/api/v1"
)

// Environment variables.
const (
	EnvHome   = "THE_LOOP_HOME"
	EnvSecret = "THE_LOOP_GH_WEBHOOK_SECRET"
)

// Dir is the absolute path of a home.
type Dir string

// Find returns the home named by the flag, else by $THE_LOOP_HOME, else ~/.the-loop.
func Find(flag string) (Dir, error) {
	path, err := Expand(cmp.Or(flag, os.Getenv(EnvHome), "~/.the-loop"))
	if err != nil {
		return "", err
	}
	path, err = filepath.Abs(path)
	// The sockets and the agents' marks derive from this path, so every spelling must give the same one.
	return Dir(resolve(path)), err
}

// resolve follows the links in the part of a path that exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// Expand replaces a leading ~ with the user's home directory.
func Expand(path string) (string, error) {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path, nil
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("cannot expand %s: %w", path, err)
	}
	return filepath.Join(user, path[1:]), nil
}

// Path joins names onto the home.
func (d Dir) Path(names ...string) string {
	return filepath.Join(string(d), filepath.Join(names...))
}

// Config is the settings file.
func (d Dir) Config() string { return d.Path("config.yaml") }

// Secret is the file that holds the webhook secret.
func (d Dir) Secret() string { return d.Path("webhook-secret") }

// Sessions is the folder of specs.
func (d Dir) Sessions() string { return d.Path("sessions") }

// Workspaces is the folder of clones and worktrees.
func (d Dir) Workspaces() string { return d.Path("workspaces") }

// State joins names onto the folder that only the-loop writes.
func (d Dir) State(names ...string) string { return d.Path("state", filepath.Join(names...)) }

// AgentDir is a session's own folder, for what its harness and its workspace keep. It goes with the session.
func (d Dir) AgentDir(name v1.Name) string { return d.State("agents", string(name)) }

// LastScreen is the file that holds what a session's agent showed when it last ended.
func (d Dir) LastScreen(name v1.Name) string { return filepath.Join(d.AgentDir(name), "screen.txt") }

// Hooks is the folder of hook logs. It is flat so that one watch covers every agent.
func (d Dir) Hooks() string { return d.State("hooks") }

// HookLog is the file to which an agent's hooks append.
func (d Dir) HookLog(name v1.Name) string { return filepath.Join(d.Hooks(), string(name)+".jsonl") }

// TmuxSocket is the socket of the private tmux server.
func (d Dir) TmuxSocket() string { return filepath.Join(d.sockets(), "tmux.sock") }

// TtydSocket is the socket of the web terminal.
func (d Dir) TtydSocket() string { return filepath.Join(d.sockets(), "ttyd.sock") }

// sockets is in the home, unless that would pass the 103 bytes that macOS allows a socket's path.
func (d Dir) sockets() string {
	if dir := d.State("run"); len(dir) <= 90 {
		return dir
	}
	sum := sha256.Sum256([]byte(d))
	return fmt.Sprintf("/tmp/the-loop-%d-%x", os.Getuid(), sum[:6])
}

// MakeSocketDir creates the folder of the sockets, and refuses one that somebody else controls.
func (d Dir) MakeSocketDir() error {
	dir := d.sockets()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || !info.IsDir() || int(stat.Uid) != os.Getuid() {
		return fmt.Errorf("%s is not a folder of yours; remove it and try again", dir)
	}
	return os.Chmod(dir, 0o700)
}

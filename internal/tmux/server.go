package tmux

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"

	"the-loop/internal/proc"
)

// options are what we rely on, and the few that make an agent's screen work as in a plain terminal.
var options = []string{
	"set-option -s exit-empty off",
	"set-option -s escape-time 10",
	"set-option -s focus-events on",
	`set-option -g update-environment ""`,
	"set-environment -gu " + envServer,
	"set-option -g status-left-length 60",
	`set-option -gqw remain-on-exit-format ""`,
	// Before 3.4, a person's own paste into a dead pane would crash the server.
	`set-hook -g pane-died { select-pane -d }`,
	`if-shell -F "#{m:*256color,#{default-terminal}}" "" { set-option -s default-terminal screen-256color }`,
}

// serverEnv is all that the server inherits. It reaches every pane, so it must hold nothing that can go stale or leak.
var serverEnv = []string{"HOME", "PATH", "USER", "LOGNAME", "SHELL", "LANG"}

func (c *Client) serverFile() string { return c.home.State("tmux-server.json") }

// knownServer returns the server that was last started. It tells a lost socket from a dead server.
func (c *Client) knownServer() proc.ID {
	c.serverMu.Lock()
	defer c.serverMu.Unlock()
	return c.loadServer()
}

func (c *Client) loadServer() proc.ID {
	if c.server.PID == 0 {
		if data, err := os.ReadFile(c.serverFile()); err == nil {
			_ = json.Unmarshal(data, &c.server) // Unreadable is the same as missing.
		}
	}
	if c.server.PID == 0 && !c.searched {
		c.server, c.searched = c.findServer(), true
	}
	return c.server
}

// envServer is in the server's own environment, and not in its panes'.
const envServer = "THE_LOOP_TMUX_SERVER"

func (c *Client) serverMark() string { return envServer + "=" + c.home.TmuxSocket() }

// findServer is for when state/ was removed, and with it both the record and the socket of a server
// whose agents still run. Starting a second server would double them all.
func (c *Client) findServer() (server proc.ID) {
	pids, _ := proc.Marked(c.serverMark())
	for _, pid := range pids {
		// The client that started it has the mark too, but is older.
		if info, err := proc.Lookup(pid); err == nil && info.Start >= server.Start {
			server = info.ID
		}
	}
	return server
}

func (c *Client) ensureServer() error {
	c.serverMu.Lock()
	defer c.serverMu.Unlock()
	if c.loadServer().Alive() {
		return nil
	}
	if err := errors.Join(c.home.MakeSocketDir(), os.MkdirAll(c.home.State("run"), 0o700), keepFileLimit()); err != nil {
		return err
	}
	env := []string{c.serverMark()}
	for _, key := range serverEnv {
		if value, ok := os.LookupEnv(key); ok {
			env = append(env, key+"="+value)
		}
	}
	script := always(append([]string{say(`"#{pid}"`)}, options...)...)
	r := c.startRunner(1, env, "-f", os.DevNull, "start-server", ";").run(script, nil)
	server, lookupErr := proc.Lookup(number(strings.TrimSpace(r.out)))
	if lookupErr != nil {
		return fmt.Errorf("start the tmux server: %w", r.cause())
	}
	c.applyBindings()
	data, err := json.Marshal(server.ID)
	if err == nil {
		err = renameio.WriteFile(c.serverFile(), data, 0o600)
	}
	if err == nil {
		c.server = server.ID
	}
	return err
}

// keepFileLimit lets the server, which needs a descriptor for each pane, inherit the limit that Go
// raised at start. Go restores the old one in children unless the program has set one itself.
func keepFileLimit() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	limit.Cur = min(limit.Cur, 65536)
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
}

// RestoreSocket asks our server to make its socket again. It is the remedy for ErrSocketLost.
func (c *Client) RestoreSocket() error {
	if err := c.home.MakeSocketDir(); err != nil {
		return err
	}
	return c.knownServer().Signal(syscall.SIGUSR1)
}

// Adopt applies our options, and the user's key bindings, to a server that an earlier daemon left.
func (c *Client) Adopt(ctx context.Context) error {
	if err := c.clearPastes(); err != nil {
		return err
	}
	if err := c.ifRunning(ctx, "set the server's options", options...); err != nil {
		return err
	}
	c.applyBindings()
	return nil
}

// Release lets the server end with its last session, so that a stopped daemon leaves nothing but agents.
func (c *Client) Release(ctx context.Context) error {
	return c.ifRunning(ctx, "release the server", "set-option -s exit-empty on")
}

// KillServer ends the server and hangs up on every pane. It is for throwaway homes.
func (c *Client) KillServer(ctx context.Context) error {
	server := c.knownServer()
	if err := server.Signal(syscall.SIGKILL); err != nil || !server.Alive() {
		return err
	}
	return server.Wait(ctx)
}

func (c *Client) ifRunning(ctx context.Context, doing string, commands ...string) error {
	r := c.do(ctx, always(append([]string{say(done)}, commands...)...))
	if errors.Is(r.err, errNoServer) {
		return nil
	}
	return r.outcome(doing)
}

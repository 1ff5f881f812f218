package tmux

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/proc"
)

// Our marks. A person's split inherits a session's options but not a pane's.
const (
	optSession = "@loop_session"
	optAgent   = "@loop_agent"
	optLaunch  = "@loop_launch"
	optLast    = "@loop_last"
)

// The size of a window that nobody is looking at.
const (
	Width  = 200
	Height = 50
)

// PaneID is tmux's id for a pane, such as %7. It is unique only within one server.
type PaneID string

func (id PaneID) target() string { return quote(string(id)) }

// LaunchID tells one start of an agent from every other. It holds only letters and digits.
type LaunchID string

// Pane is one line of a listing.
type Pane struct {
	ID  PaneID
	PID int
	// Agent and Launch are set on a pane that we started, and empty on a person's.
	Agent  v1.Name
	Launch LaunchID
	// Owner is set when we made the tmux session that holds the pane.
	Owner       v1.Name
	SessionID   string
	SessionName string

	Dead bool
	// Exit is as in v1.Exit: -1 until tmux has reaped the process.
	Exit int

	Clients       int
	Width, Height int
	// Output is when the window last printed, and Input when a client last pressed a key or attached.
	Output, Input time.Time
}

var paneFormat = strings.Join([]string{
	"#{pane_id}", "#{pane_pid}", "#{" + optAgent + "}", "#{" + optLaunch + "}", "#{" + optSession + "}", "#{session_id}",
	"#{pane_dead}", "#{pane_dead_status}", "#{pane_dead_signal}", "#{session_attached}",
	"#{window_width}", "#{window_height}", "#{window_activity}", "#{session_activity}", "#{session_name}",
}, "|")

// List returns every pane. No panes and no error means that there certainly are none.
func (c *Client) List(ctx context.Context) ([]Pane, error) {
	panes, err := c.list(ctx)
	if err != nil && !errors.Is(err, errTimeout) {
		return c.list(ctx) // A server that died during the first is known to be dead by now.
	}
	return panes, err
}

func (c *Client) list(ctx context.Context) ([]Pane, error) {
	server := c.knownServer()
	// list-panes fails on a server with no session, so it is asked only when there is one.
	r := c.do(ctx, always(say(`"#{pid}"`), `if-shell -F "#{S:1}" `+block("list-panes -a -F "+quote(paneFormat)), say(done)))
	pid, rest, _ := strings.Cut(r.out, "\n")
	absent := errors.Is(r.err, errNoServer)
	switch {
	case (absent || r.err == nil) && pid != strconv.Itoa(server.PID) && server.Alive():
		return nil, ErrSocketLost
	case absent:
		return nil, nil
	}
	if err := r.outcome("list panes"); err != nil {
		return nil, err
	}
	var panes []Pane
	for line := range strings.Lines(strings.TrimSuffix(rest, done+"\n")) {
		pane, err := parsePane(strings.TrimSuffix(line, "\n"))
		if err != nil {
			return nil, err
		}
		panes = append(panes, pane)
	}
	return panes, nil
}

func parsePane(line string) (Pane, error) {
	const fields = 15
	f := strings.SplitN(line, "|", fields)
	if len(f) != fields {
		return Pane{}, fmt.Errorf("list panes: unexpected line %q", line)
	}
	pane := Pane{
		ID: PaneID(f[0]), PID: number(f[1]), Agent: v1.Name(f[2]), Launch: LaunchID(f[3]), Owner: v1.Name(f[4]),
		SessionID: f[5], Dead: f[6] == "1", Exit: -1, Clients: number(f[9]), Width: number(f[10]), Height: number(f[11]),
		Output: time.Unix(int64(number(f[12])), 0), Input: time.Unix(int64(number(f[13])), 0), SessionName: f[14],
	}
	if f[7] != "" {
		pane.Exit = number(f[7])
	} else if f[8] != "" {
		pane.Exit = 128 + number(f[8])
	}
	return pane, nil
}

// number reads a numeric format, which tmux leaves empty where it does not apply.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// Reap makes tmux collect exit codes. Debian's 3.3a misses a SIGCHLD that comes while it closes a pane,
// so this sends more, each once the server has answered. A `run-shell` would hang if its own were missed.
func (c *Client) Reap(ctx context.Context, pane Pane) error {
	const signals, lastMoments = 3, 250 * time.Millisecond
	// A pane is dead once its terminal is closed, which comes just before its process ends.
	if process, err := proc.Lookup(pane.PID); err == nil {
		ending, cancel := context.WithTimeout(ctx, lastMoments)
		defer cancel()
		_ = process.Wait(ending) // One that lives on has no code to collect.
	}
	for range signals {
		if err := c.do(ctx, always(say(done))).outcome("collect exit codes"); err != nil {
			return err
		}
		if err := c.knownServer().Signal(syscall.SIGCHLD); err != nil {
			return fmt.Errorf("collect exit codes: %w", err)
		}
	}
	return nil
}

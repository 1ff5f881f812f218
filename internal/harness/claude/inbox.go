package claude

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/harness"
	"the-loop/internal/harness/paste"
	"the-loop/internal/harness/tui"
	"the-loop/internal/tmux"
)

// The inbox never answers. It silently drops what exceeds its limits, so these stay inside them.
const (
	inboxBurst    = 25
	inboxInterval = 2200 * time.Millisecond
	inboxMaxLine  = 1_000_000
	// inboxTries is how often in a row a prompt may vanish before the inbox is given up.
	inboxTries = 2
	// inboxAnswer is how long an agent that reads its inbox may take to hang up on an empty message.
	inboxAnswer = 250 * time.Millisecond
)

// posted is the last write to this process's inbox. It is kept in a file, since it must outlive the daemon.
type posted struct {
	harness.Attempt
	// Tries counts the writes of this prompt in a row.
	Tries int `json:"tries"`
	// Rested is when the inbox will again take a whole burst.
	Rested time.Time `json:"rested"`
	// Broken says why the inbox was given up.
	Broken string `json:"broken,omitempty"`
}

func postedPath(a harness.Agent) string { return filepath.Join(a.Dir, "claude-inbox.json") }

func lastPosted(a harness.Agent) (p posted) {
	if readJSON(postedPath(a), &p) != nil || p.At.Before(a.StartedAt) {
		return posted{}
	}
	return p
}

// unrested is how long the inbox needs until it takes a whole burst. A write from before the clock
// was set back counts as long ago.
func (p posted) unrested(now time.Time) time.Duration {
	if now.Before(p.At) {
		return 0
	}
	return max(p.Rested.Sub(now), 0)
}

func (p posted) throttled(now time.Time) bool { return p.unrested(now) > inboxBurst*inboxInterval }

// vanished reports whether the inbox has swallowed a prompt too often.
func (p posted) vanished(l look, now time.Time) bool {
	if p.Tries < inboxTries || now.Sub(p.At) < 2*lag || l.turn.Prompt == p.Prompt {
		return false
	}
	found, err := recorded(p.Attempt, l.transcript)
	return err == nil && !found
}

// stalled reports whether the inbox is there but is not being read. What was sent to the agent, by
// either way, is then still to come, however long that takes.
func stalled(socket string) bool {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return errors.Is(err, syscall.EAGAIN) // Earlier looks have filled its backlog.
	}
	defer conn.Close()
	if err = errors.Join(conn.CloseWrite(), conn.SetReadDeadline(time.Now().Add(inboxAnswer))); err == nil {
		_, err = conn.Read(make([]byte, 1))
	}
	return errors.Is(err, os.ErrDeadlineExceeded)
}

// pasteReason reports whether prompts must be pasted and, unless the settings ask for that, why.
func (l look) pasteReason(a harness.Agent, p posted, now time.Time) (byPaste bool, why string) {
	const then = ", so prompts are pasted, and wait while there is a draft"
	switch held := inboundPolicy(a).holds(l.mode); {
	case l.status.activity() == "":
		return true, "Claude Code's status file is unavailable, so its phase comes from hooks and the screen, and prompts are pasted"
	case a.Config.Delivery == config.DeliverByPaste:
		return true, ""
	case held != "":
		return true, held + then
	case !isSocket(l.status.Socket):
		return true, "Claude Code has no inbox socket" + then
	case p.Broken != "":
		return true, p.Broken + then
	case p.vanished(l, now):
		return true, "Claude Code's inbox socket drops messages" + then
	}
	return false, ""
}

func isSocket(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().Type() == fs.ModeSocket
}

// Deliver implements harness.Host.
func (h *Host) Deliver(ctx context.Context, a harness.Agent, m harness.Message) error {
	l, err := h.look(a)
	if err != nil {
		return fmt.Errorf("%w: %w", harness.ErrNotSent, err)
	}
	last := lastPosted(a)
	if byPaste, _ := l.pasteReason(a, last, h.now()); !byPaste {
		if line := inboxLine(l.id, m); len(line) <= inboxMaxLine {
			return post(ctx, a, l.status.Socket, last.next(m.Attempt), line)
		}
		h.tooLong.Store(a.Session, m.Prompt)
	} else if last.vanished(l, h.now()) {
		// Once the paste is in the transcript, nothing else would tell that the inbox had failed.
		last.Broken, last.Tries = "Claude Code's inbox socket drops messages", 0
		_ = writeJSON(postedPath(a), last) // At worst it is found out again.
	}
	screen, err := tui.Screen(ctx, a)
	if err != nil {
		return fmt.Errorf("%w: %w", harness.ErrNotSent, err)
	}
	if obstacle := pasteObstacle(screen); obstacle != "" {
		// As when tmux's guard refuses, this is no failure of the prompt. Observe now reports the obstacle.
		return fmt.Errorf("%w: it must be pasted, and %s: %w", harness.ErrNotSent, obstacle, tmux.ErrSkipped)
	}
	return paste.Send(ctx, a.Terminal, fmt.Sprintf("%s/%d", m.Token(), m.At.UnixNano()), m)
}

// pastedAt returns the time in the token of the pane's last paste. With none, it is long ago.
func pastedAt(screen tmux.Screen) time.Time {
	_, at, _ := strings.Cut(screen.Token, "/")
	nanos, _ := strconv.ParseInt(at, 10, 64)
	return time.Unix(0, nanos)
}

func (p posted) next(attempt harness.Attempt) posted {
	if p.Prompt != attempt.Prompt {
		p.Tries = 0
	}
	return posted{Attempt: attempt, Tries: p.Tries + 1, Rested: attempt.At.Add(p.unrested(attempt.At) + inboxInterval)}
}

// inboxLine names the conversation, which makes any other process drop it, and asks for a turn of its own.
// The text needs no quoting: the inbox gives !, / and @ no meaning.
func inboxLine(id v1.ConversationID, m harness.Message) []byte {
	type message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}
	line, _ := json.Marshal(struct {
		Type      string            `json:"type"`
		SessionID v1.ConversationID `json:"session_id"`
		Priority  string            `json:"priority"`
		Message   message           `json:"message"`
	}{"user", id, "later", message{"user", m.Header() + "\n" + paste.Disarm(m.Text)}})
	return append(line, '\n')
}

func post(ctx context.Context, a harness.Agent, socket string, p posted, line []byte) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		p.Number, p.Broken = 0, "Claude Code's inbox socket refuses connections"
		_ = writeJSON(postedPath(a), p) // At worst it is found out again.
		return fmt.Errorf("%w: %w", harness.ErrNotSent, err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	// An attempt that this file does not name was certainly not written.
	if err := writeJSON(postedPath(a), p); err != nil {
		return fmt.Errorf("%w: %w", harness.ErrNotSent, err)
	}
	if _, err := conn.Write(line); err != nil {
		return fmt.Errorf("write to Claude Code's inbox: %w", err)
	}
	return nil
}

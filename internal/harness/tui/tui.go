// Package tui is what the adapters share whose agents take a prompt as a paste, and keep a
// transcript of JSON lines.
package tui

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"the-loop/internal/harness"
	"the-loop/internal/harness/paste"
	"the-loop/internal/tmux"
)

const (
	// StartUp is how long an agent may take to draw its input box before that is worth a reason.
	StartUp = time.Minute
	// uptake is how long an agent on a loaded machine may take to record a paste, and perByte how much
	// longer for each byte: Gemini CLI draws a prompt first, and looks idle while it does.
	uptake, perByte = 20 * time.Second, 500 * time.Microsecond
	// inTransit is how long a paste of a killed daemon may still be on its way.
	inTransit = time.Second
)

// Sent is the last paste that was tried. It is kept in a file, since it must outlive the daemon and the pane.
type Sent struct {
	harness.Attempt
	Lines int `json:"lines"`
	Bytes int `json:"bytes"`
}

func sentPath(a harness.Agent) string { return filepath.Join(a.Dir, "last-paste.json") }

// Send records a paste and makes it. Its errors are as Host.Deliver's.
func Send(ctx context.Context, a harness.Agent, attempt harness.Attempt, framed string) error {
	data, err := json.Marshal(Sent{Attempt: attempt, Lines: strings.Count(framed, "\n") + 1, Bytes: len(framed)})
	if err == nil {
		err = os.WriteFile(sentPath(a), data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", harness.ErrNotSent, err)
	}
	return paste.SendText(ctx, a.Terminal, attempt.Token(), framed)
}

// LastSent returns the last paste that was tried on the agent's current process, or zero.
func LastSent(a harness.Agent) (sent Sent) {
	// A file that was cut short belongs to a paste that was never made.
	if data, _ := os.ReadFile(sentPath(a)); json.Unmarshal(data, &sent) != nil || sent.At.Before(a.StartedAt) {
		return Sent{}
	}
	return sent
}

// Fresh reports whether the paste was made so lately that the agent may not have read it yet.
func (s Sent) Fresh(screen tmux.Screen, now time.Time) bool {
	return Pasted(screen, s.Attempt) && now.Sub(s.At).Abs() < uptake+time.Duration(s.Bytes)*perByte
}

// Pasted reports whether the attempt is the pane's last. An adapter may add to the token after a slash.
func Pasted(screen tmux.Screen, attempt harness.Attempt) bool {
	token, _, _ := strings.Cut(screen.Token, "/")
	return token == attempt.Token()
}

// Unrecorded is the receipt for an attempt that no transcript holds.
func Unrecorded(ctx context.Context, a harness.Agent, attempt harness.Attempt, now time.Time) (harness.Receipt, error) {
	if a.Ended {
		// The next process knows nothing but the transcript.
		return harness.Missed, nil
	}
	screen, err := Screen(ctx, a)
	if err != nil {
		return "", err
	}
	if !Pasted(screen, attempt) && now.Sub(attempt.At) >= inTransit {
		return harness.Missed, nil
	}
	return harness.Awaited, nil
}

// Screen reads the agent's pane.
func Screen(ctx context.Context, a harness.Agent) (tmux.Screen, error) {
	if a.Terminal == nil {
		return tmux.Screen{}, tmux.ErrSkipped
	}
	return a.Terminal.Screen(ctx)
}

// RealPath returns a path as an agent sees it once it has changed to it.
func RealPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// Brief returns the start of a text, on one line.
func Brief(text string) string {
	const limit = 200
	return strings.Join(strings.Fields(strings.ToValidUTF8(text[:min(len(text), limit)], "")), " ")
}

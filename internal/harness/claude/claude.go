// Package claude hosts Claude Code. Its status file gives the phase, its inbox socket takes prompts
// without a key press, and its transcript confirms them. The first two are undocumented, so each has
// a fallback: hooks and the screen for the phase, and a paste for the prompt.
package claude

import (
	"cmp"
	"context"
	"path/filepath"
	"sync"
	"time"

	"the-loop/internal/harness"
	"the-loop/internal/harness/hooklog"
	"the-loop/internal/harness/tui"
)

// Host implements harness.Host and harness.Drafter.
type Host struct {
	now func() time.Time
	// statusFiles maps a session's name to the status file of an agent that runs under a wrapper.
	statusFiles sync.Map
	// tooLong maps a session's name to its last prompt that did not fit the inbox.
	tooLong sync.Map
	// trusting keeps launches from queueing on the lock of .claude.json, which is polled.
	trusting sync.Mutex
}

// New returns the host of every Claude Code session.
func New(now func() time.Time) *Host { return &Host{now: now} }

const envConfigDir = "CLAUDE_CONFIG_DIR"

func configDir(a harness.Agent) string {
	return inWorkdir(a, cmp.Or(a.Env[envConfigDir], filepath.Join(a.Env["HOME"], ".claude")))
}

// inWorkdir resolves a path as the agent would.
func inWorkdir(a harness.Agent, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(a.Workdir, path)
}

// HasDraft implements harness.Drafter. A view that hides the input box may hide a draft.
func (*Host) HasDraft(ctx context.Context, a harness.Agent) (bool, error) {
	screen, err := tui.Screen(ctx, a)
	return inputBox(screen) != boxEmpty || stashed(screen), err
}

// Receipt implements harness.Host. Only the transcript counts: a prompt that a hook has seen is still lost to a kill.
func (h *Host) Receipt(ctx context.Context, a harness.Agent, attempt harness.Attempt) (harness.Receipt, error) {
	l, err := h.look(a)
	if err != nil {
		return "", err
	}
	switch found, err := recorded(attempt, l.transcript); {
	case err != nil:
		return "", err
	case found:
		return harness.Received, nil
	case !a.Ended && lastPosted(a).Token() == attempt.Token():
		return harness.Awaited, nil
	}
	return tui.Unrecorded(ctx, a, attempt, h.now())
}

// Remains implements harness.Host.
func (h *Host) Remains(a harness.Agent, exitCode int) harness.Remains {
	defer h.statusFiles.Delete(a.Session)
	h.tooLong.Delete(a.Session)
	l, _ := h.look(a) // With an unreadable hook log, the exit code and the transcript must do.
	// Claude Code also ends in good order on SIGTERM and SIGHUP, and then gives the reason "other".
	// A wrapper may exit 0 whatever became of it.
	farewell := l.hook.Event == "" || l.hook.Event == hooklog.SessionEnd && l.hook.Kind != "other"
	// The transcript trails the end of a turn, which the hooks and the status file do not.
	turnOver := l.hook.Event != "" && !l.inTurn() || l.status.activity() == harness.Idle
	return harness.Remains{
		Quit:         exitCode == 0 && farewell,
		MidTurn:      !turnOver && endsMidTurn(l.transcript),
		Conversation: l.conversation(a),
	}
}

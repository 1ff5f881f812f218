// Package codex hosts OpenAI's Codex. Its transcript, which it calls a rollout, gives receipts and
// turns; its hooks name the conversation; and its screen says whether a paste is safe.
//
// Prompts are pasted and not given to `codex queue`, which needs an id that exists only after the first
// prompt, takes seconds, and keeps a message where the-loop can neither see nor drop it.
package codex

import (
	"context"
	"fmt"
	"time"

	"the-loop/internal/harness"
	"the-loop/internal/harness/hooklog"
	"the-loop/internal/harness/paste"
	"the-loop/internal/harness/tui"
)

// Host implements harness.Host.
type Host struct{ now func() time.Time }

// New returns the host of every Codex harness.
func New(now func() time.Time) *Host { return &Host{now: now} }

// Observe implements harness.Host.
func (h *Host) Observe(ctx context.Context, a harness.Agent) (harness.Report, error) {
	screen, err := tui.Screen(ctx, a)
	if err != nil {
		return harness.Report{}, err
	}
	hook, err := hooklog.Last(a.HookLog)
	if err != nil {
		return harness.Report{}, err
	}
	sent, now, seen := tui.LastSent(a), h.now(), read(screen)
	conversation := current(a)
	last, err := lastTurn(conversation.Transcript)
	if err != nil {
		return harness.Report{}, err
	}
	report := harness.Report{
		Activity: harness.Idle, Changed: hook.At, Conversation: conversation, Position: tui.End(conversation.Transcript),
		Resumable: true, Outage: last.outage(),
	}
	if hook.Event == "" && last.Timestamp.After(a.StartedAt) {
		report.Degraded = "Codex does not run the-loop's hooks, so changes of phase are seen late"
	}
	untouched := hook.Event == "" && sent.Prompt == ""
	unrecorded := last.Timestamp.IsZero() && tui.Pasted(screen, sent.Attempt) && shows(screen, sent.Attempt)
	switch {
	case seen.question != "":
		report.Activity, report.Detail = harness.NeedsInput, seen.question
	case seen.working, last.runningSince(a.StartedAt), sent.Fresh(screen, now) && last.Timestamp.Before(sent.At):
		report.Activity, report.Outage = harness.Busy, nil
	case untouched && (seen.loading || seen.box == hidden) && now.Sub(a.StartedAt) < tui.StartUp:
		report.Activity, report.Detail = harness.Starting, "waiting for Codex's input box"
	case seen.box == hidden:
		report.Blocked = "a view or a side chat is open in place of the input box"
	case seen.box == drafted:
		report.Blocked = paste.BlockedByDraft
	case screen.InputOff:
		report.Blocked = paste.BlockedByInputOff
	case unrecorded && !turnEnded(screen):
		// Codex looks idle until it has opened the conversation, however long that takes.
		report.Blocked = "Codex shows a prompt, but has yet to record it in " + sessionsDir(a)
	case unrecorded:
		report.Fatal = fmt.Sprintf("Codex took a prompt, but no conversation id or transcript of it is in %s, so nothing "+
			"could be confirmed or resumed; if a wrapper moves that folder, set CODEX_HOME in the harness's env", sessionsDir(a))
	}
	if report.Activity == harness.Idle {
		report.Background, err = hasJobs(conversation.Transcript, a.StartedAt)
	}
	return report, err
}

// Deliver implements harness.Host. A paste would approve a dialog, but one opens only during a turn,
// and it moves the cursor, which makes the terminal refuse the paste.
func (*Host) Deliver(ctx context.Context, a harness.Agent, m harness.Message) error {
	m.Text = escapeSkills(a, paste.Sanitize(m.Text))
	return tui.Send(ctx, a, m.Attempt, paste.Frame(m))
}

// Receipt implements harness.Host.
func (h *Host) Receipt(ctx context.Context, a harness.Agent, attempt harness.Attempt) (harness.Receipt, error) {
	found := false
	err := tui.Since(attempt.Position, current(a).Transcript, func(line []byte) bool {
		found = opens(line, attempt.PromptMarker())
		return !found
	})
	switch {
	case err != nil:
		return "", err
	case found:
		return harness.Received, nil
	}
	return tui.Unrecorded(ctx, a, attempt, h.now())
}

// Remains implements harness.Host.
func (*Host) Remains(a harness.Agent, exitCode int) harness.Remains {
	// What cannot be read shows no cut turn.
	conversation := current(a)
	last, _ := lastTurn(conversation.Transcript)
	hook, _ := hooklog.Last(a.HookLog)
	// A wrapper may exit 0 whatever became of Codex.
	quit := exitCode == 0 && (hook.Event == "" || hook.Event == hooklog.SessionEnd)
	return harness.Remains{Quit: quit, MidTurn: !quit && last.runningSince(a.StartedAt) && last.prompted, Conversation: conversation}
}

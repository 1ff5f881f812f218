package claude

import (
	"cmp"
	"context"
	"slices"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/harness/hooklog"
	"the-loop/internal/harness/tui"
	"the-loop/internal/tmux"
)

// lag is how far the hooks, the status file and the screen may trail each other.
const lag = 2 * time.Second

// look is what the files say about an agent.
type look struct {
	// hook is the newest record, and turn the newest that begins or ends a turn or a conversation.
	hook, turn hooklog.Record
	// mode is the last permission mode that a hook reported.
	mode string
	// jobs is the newest record that tells of jobs. Only a turn that ends well lists them, but they
	// outlast Esc, a failure and /clear.
	jobs       hooklog.Record
	status     status
	id         v1.ConversationID
	transcript string
}

func (h *Host) look(a harness.Agent) (l look, err error) {
	bounds := []hooklog.Event{hooklog.SessionStart, hooklog.UserPromptSubmit, hooklog.Stop, hooklog.StopFailure}
	err = hooklog.Backward(a.HookLog, func(r hooklog.Record) bool {
		if l.hook.Event == "" {
			l.hook = r
		}
		// Compacting starts a "session" in the middle of a turn.
		if l.turn.Event == "" && slices.Contains(bounds, r.Event) && r.Kind != "compact" {
			l.turn = r
		}
		l.mode = cmp.Or(l.mode, r.PermissionMode)
		if l.jobs.Event == "" && (r.Event == hooklog.Stop || r.Event == hooklog.PostToolUse) {
			l.jobs = r
		}
		return l.turn.Event == "" || l.mode == "" || l.jobs.Event == ""
	})
	l.status = h.ownStatus(a, cmp.Or(l.hook.Conversation.ID, a.Conversation.ID))
	l.id = cmp.Or(l.hook.Conversation.ID, l.status.SessionID, a.Conversation.ID)
	if l.transcript = l.hook.Conversation.Transcript; !exists(l.transcript) {
		if l.id == a.Conversation.ID && a.Conversation.Transcript != "" {
			l.transcript = a.Conversation.Transcript
		} else if l.hook.Event == "" && l.status.SessionID != "" {
			l.transcript = findTranscript(a, l.id)
		}
	}
	return l, err
}

func (l look) inTurn() bool { return l.turn.Event == hooklog.UserPromptSubmit }

// conversation names a transcript only once there is one, so that its absence later means a loss.
func (l look) conversation(a harness.Agent) harness.Conversation {
	switch {
	case exists(l.transcript):
		return harness.Conversation{ID: l.id, Transcript: l.transcript}
	case l.id == a.Conversation.ID:
		return a.Conversation
	}
	_ = markUnused(a, l.id) // At worst the task is said again.
	return harness.Conversation{ID: l.id}
}

// outage leaves out the failures that one prompt causes, since waiting does not cure those.
func (l look) outage() *harness.Outage {
	if l.turn.Event != hooklog.StopFailure || slices.Contains([]string{"unknown", "invalid_request", "max_output_tokens"}, l.turn.Kind) {
		return nil
	}
	return &harness.Outage{At: l.turn.At, Detail: cmp.Or(l.turn.Detail, l.turn.Kind)}
}

// question says what a person is asked.
func (l look) question() string {
	if l.hook.Event == hooklog.PermissionRequest && l.status.WaitingFor != "dialog open" {
		if l.hook.Detail == "AskUserQuestion" {
			return "Claude Code has a question"
		}
		return "Claude Code asks for permission to use " + l.hook.Detail
	}
	return "Claude Code waits for a person: " + cmp.Or(l.status.WaitingFor, "dialog open")
}

// Observe implements harness.Host. With a status file and an inbox, it runs no tmux command.
func (h *Host) Observe(ctx context.Context, a harness.Agent) (harness.Report, error) {
	l, err := h.look(a)
	if err != nil {
		return harness.Report{}, err
	}
	now := h.now()
	report := harness.Report{
		Activity: l.status.activity(), Conversation: l.conversation(a), Position: tui.End(l.transcript), Outage: l.outage(),
		Changed:   slices.MaxFunc([]time.Time{l.hook.At, l.status.changed()}, time.Time.Compare),
		Resumable: true, Background: l.status.Status == statusShell || l.jobs.Background || l.jobs.Event == hooklog.PostToolUse,
	}
	posted := lastPosted(a)
	byPaste, why := l.pasteReason(a, posted, now)
	switch report.Activity {
	case "":
		screen, err := tui.Screen(ctx, a)
		if err != nil {
			return harness.Report{}, err
		}
		report.Activity, report.Detail = l.withoutStatus(a, screen, now)
	case harness.NeedsInput:
		report.Detail = l.question()
	default:
	}
	if report.Activity == harness.Idle && l.inTurn() && now.Sub(report.Changed) < lag {
		// Either Esc ended the turn, which fires no hook, or the hook that tells of an outage is on its way.
		report.Activity = harness.Busy
	}
	if report.Activity != harness.Starting && (l.hook.Event != "" || report.Activity != harness.NeedsInput) {
		report.Degraded = why
	}
	sent := posted.At
	tooLong, _ := h.tooLong.Load(a.Session)
	switch {
	case report.Activity != harness.Idle:
		return report, nil
	case byPaste, tooLong == a.Next:
		screen, err := tui.Screen(ctx, a)
		if err != nil {
			return harness.Report{}, err
		}
		report.Blocked = pasteObstacle(screen)
		sent = slices.MaxFunc([]time.Time{sent, pastedAt(screen)}, time.Time.Compare)
	case posted.throttled(now):
		report.Blocked = "Claude Code's inbox takes one message in 2 seconds after a burst"
	}
	if sent.After(report.Changed) && !sent.Before(a.StartedAt) && now.Sub(sent) > lag && stalled(l.status.Socket) {
		// The status file says idle all the while, and a prompt that was sent again would be heard twice.
		report.Activity, report.Detail = harness.Busy, "Claude Code has yet to read the prompt: it has an editor open (Ctrl+G), or is stalled"
	}
	return report, nil
}

// withoutStatus tells the phase from the hooks and the screen.
func (l look) withoutStatus(a harness.Agent, screen tmux.Screen, now time.Time) (harness.Activity, string) {
	shown := inputBox(screen) != boxHidden
	if question, open := dialog(screen); open && !shown {
		if l.hook.Event == hooklog.PermissionRequest {
			question = l.question()
		}
		return harness.NeedsInput, question
	}
	switch {
	case l.hook.Event == "" && (!shown || now.Sub(a.StartedAt) < tui.StartUp):
		return harness.Starting, "waiting for Claude Code to show its input box and call its first hook"
	case l.turn.Kind == "startup" || l.turn.Kind == "resume":
		// The status file may be about to appear.
		if now.Sub(l.turn.At) < lag {
			return harness.Starting, ""
		}
	case l.inTurn() && !shown:
		return harness.Busy, ""
	}
	if working(screen) {
		return harness.Busy, ""
	}
	return harness.Idle, ""
}

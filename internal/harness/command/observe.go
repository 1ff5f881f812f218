package command

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"the-loop/internal/harness"
	"the-loop/internal/harness/hooklog"
	"the-loop/internal/harness/jsonl"
	"the-loop/internal/harness/paste"
	"the-loop/internal/tmux"
)

const (
	// settle is how long a program must outlive a paste that it has read, and shown no answer to, for
	// the paste to count. It is also how long a paste of a killed daemon may still be on its way.
	settle = time.Second
	// startUp is how long a program without a prompt counts as starting, and not as busy for a person.
	startUp = 30 * time.Second
)

// look is all the evidence of one pass.
type look struct {
	screen  tmux.Screen
	pattern *regexp.Regexp
	// phase is the program's last report, if it makes any.
	phase hooklog.Record
	// pasted is the pane's last paste, which may have been to an earlier process.
	pasted stamp
	now    time.Time
}

func lastPhase(a harness.Agent) (hooklog.Record, error) {
	return hooklog.Last(a.HookLog, hooklog.Idle, hooklog.Busy, hooklog.NeedsInput)
}

func (h *Host) look(ctx context.Context, a harness.Agent) (l look, err error) {
	if a.Terminal == nil {
		return l, tmux.ErrSkipped
	}
	if l.pattern, err = h.pattern(a.Config.PromptPattern); err != nil {
		return l, err
	}
	if l.phase, err = lastPhase(a); err != nil {
		return l, err
	}
	l.screen, err = a.Terminal.Screen(ctx)
	l.pasted, l.now = parseStamp(l.screen.Token), h.now()
	if err == nil && !l.atPrompt() {
		l.pattern, err = h.pattern(ownPattern(a))
	}
	return l, err
}

// cursorLine puts back the blanks before the cursor, which tmux trims.
func (l look) cursorLine() string {
	line := l.screen.Plain(l.screen.CursorY)
	return line + strings.Repeat(" ", max(0, l.screen.CursorX-utf8.RuneCountInString(line)))
}

func (l look) atPrompt() bool {
	line := l.cursorLine()
	return l.pattern != nil && (l.pattern.MatchString(line) || l.pattern.MatchString(strings.TrimRight(line, " ")))
}

func startsWithPrompt(pattern *regexp.Regexp, line string) bool {
	for i := range line + " " {
		if i > 0 && pattern.MatchString(line[:i]) {
			return true
		}
	}
	return false
}

// absorbed reports whether the program has read the last paste, and has either answered it or lived on.
func (l look) absorbed() bool {
	answered := l.phase.Event == hooklog.Idle && l.phase.At.After(l.pasted.at)
	if l.phase.Event == "" {
		answered = l.atPrompt() && digest(l.screen) != l.pasted.screen
	}
	return (answered || l.now.Sub(l.pasted.at).Abs() >= settle) && !hasUnreadInput(l.screen.TTY)
}

// Observe implements harness.Host.
func (h *Host) Observe(ctx context.Context, a harness.Agent) (harness.Report, error) {
	l, err := h.look(ctx, a)
	if err != nil {
		return harness.Report{}, err
	}
	report := harness.Report{
		Activity: harness.Busy, Changed: l.phase.At, Resumable: resumable(a),
		Position: position(jsonl.Size(a.HookLog), digest(l.screen)),
	}
	if l.phase.Event != "" && resumable(a) {
		named, err := hooklog.Last(a.HookLog, hooklog.Conversation)
		if err != nil {
			return harness.Report{}, err
		}
		report.Conversation = named.Conversation
	}
	prompted := l.pasted.at.After(a.StartedAt)
	switch {
	case l.phase.Event == hooklog.NeedsInput:
		report.Activity, report.Detail = harness.NeedsInput, l.phase.Detail
	case l.phase.Event == hooklog.Busy, prompted && !l.absorbed():
	case l.atPrompt(), l.phase.Event == hooklog.Idle && l.pattern == nil:
		report.Activity = harness.Idle
	case l.pattern != nil && startsWithPrompt(l.pattern, l.cursorLine()):
		report.Activity, report.Blocked = harness.Idle, paste.BlockedByDraft
	case l.phase.Event == hooklog.Idle:
		report.Activity, report.Blocked = harness.Idle, "the cursor's line does not match promptPattern"
	case !prompted:
		report.Detail = "waiting for the program to call `the-loop hook idle`"
		if l.pattern != nil {
			report.Detail = fmt.Sprintf("waiting for the cursor's line, now %q, to match promptPattern", l.cursorLine())
		}
		if l.now.Sub(a.StartedAt) < startUp {
			report.Activity = harness.Starting
		}
	}
	if report.Activity == harness.Idle && l.screen.InputOff {
		report.Blocked = paste.BlockedByInputOff
	}
	return report, nil
}

// Receipt implements harness.Host.
func (h *Host) Receipt(ctx context.Context, a harness.Agent, attempt harness.Attempt) (harness.Receipt, error) {
	offset, _ := splitPosition(attempt.Position)
	reported := false
	_, err := hooklog.Forward(a.HookLog, offset, func(r hooklog.Record) bool {
		reported = r.Event == hooklog.Received && r.Prompt == attempt.Prompt
		return !reported
	})
	if err != nil {
		return "", err
	}
	if reported {
		return harness.Received, nil
	}
	l, err := h.look(ctx, a)
	switch pasted := strings.HasPrefix(l.pasted.attempt, string(attempt.Prompt)+"."); {
	case a.Ended && errors.Is(err, tmux.ErrSkipped):
		return harness.Doubtful, nil
	case err != nil:
		return "", err
	case !pasted && (a.Ended || l.now.Sub(attempt.At) >= settle):
		return harness.Missed, nil
	case a.Ended:
		return harness.Doubtful, nil
	case pasted && !l.screen.Dead && l.absorbed():
		return harness.Received, nil
	}
	return harness.Awaited, nil
}

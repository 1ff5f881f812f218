// Package gemini hosts Google's Gemini CLI, by its screen and its transcript. It uses no hooks: Gemini
// takes them only from the user's files, the checkout's, or ones that root owns.
package gemini

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/harness/paste"
	"the-loop/internal/harness/tui"
	"the-loop/internal/tmux"
)

// Host implements harness.Host.
type Host struct{ now func() time.Time }

// New returns the host of every Gemini harness.
func New(now func() time.Time) *Host { return &Host{now: now} }

// Deliver implements harness.Host. Gemini turns an Enter that comes with a paste into a new line, so
// Observe finishes the job, even in another daemon.
func (*Host) Deliver(ctx context.Context, a harness.Agent, m harness.Message) error {
	m.Text = fold(paste.Sanitize(m.Text))
	// From six lines on a paste is shown as a label, which tells it from anything that a person typed or recalled.
	return tui.Send(ctx, a, m.Attempt, paste.Frame(m)+"\n\n\n")
}

const longestLine = 32_000

// fold breaks very long lines, at a space where there is one. The time that Gemini takes to draw a line
// grows with the square of its length, and it does nothing else meanwhile.
func fold(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		for len(line) > longestLine+1 {
			cut := strings.LastIndexByte(line[:longestLine], ' ') + 1
			if cut < longestLine/2 {
				for cut = longestLine; !utf8.RuneStart(line[cut]); {
					cut--
				}
			}
			b.WriteString(line[:cut] + "\n")
			line = line[cut:]
		}
		b.WriteString(line)
	}
	return b.String()
}

// Observe implements harness.Host. It also submits a paste that Deliver left in the input box.
func (h *Host) Observe(ctx context.Context, a harness.Agent) (harness.Report, error) {
	screen, err := tui.Screen(ctx, a)
	if err != nil {
		return harness.Report{}, err
	}
	now, seen, sent, chat := h.now(), read(screen), tui.LastSent(a), current(a)
	last, err := lastMessage(chat.path)
	if err != nil {
		return harness.Report{}, err
	}
	written := tui.Modified(chat.path)
	report := harness.Report{
		Activity: harness.Idle, Changed: written, Conversation: chat.conversation(a), Position: tui.End(chat.path),
		Resumable: true, Background: seen.background, Outage: cmp.Or(last.outage(), quotaOutage(a, last)),
	}
	fresh, inBox, outcome := sent.Fresh(screen, now), tui.Pasted(screen, sent.Attempt) && seen.holdsPaste(sent.Lines), taken
	if fresh || inBox {
		if outcome, err = fateOf(sent.Attempt, chat.path); err != nil {
			return harness.Report{}, err
		}
	}
	// Gemini draws its input box before it has opened the conversation, and then writes to the transcript.
	opened := written.After(a.StartedAt)
	switch {
	case seen.refusal() != "":
		report.Activity, report.Detail = harness.NeedsInput, seen.question
		if err = noteQuota(a, last, seen.refusal()); err == nil {
			report.Outage = quotaOutage(a, last)
			report.Background, err = startedJob(chat.path, a.StartedAt)
		}
	case seen.question != "":
		report.Activity, report.Detail, report.Outage = harness.NeedsInput, seen.question, nil
	case !opened && now.Sub(a.StartedAt) < tui.StartUp:
		report.Activity, report.Detail = harness.Starting, "waiting for Gemini CLI to open the conversation"
	case seen.working:
		report.Activity = harness.Busy
	case inBox && outcome == absent && !screen.InputOff:
		report.Activity, err = harness.Busy, submit(ctx, a, screen, sent.Attempt, len(seen.box), now)
	case fresh && outcome < refused:
		report.Activity = harness.Busy
	case seen.box == nil:
		report.Blocked = "a view is open in place of the input box"
	case !seen.empty():
		report.Blocked = paste.BlockedByDraft
	case screen.InputOff:
		report.Blocked = paste.BlockedByInputOff
	case chat.path == "":
		// It may only be late, as after a start-up dialog that was open for long, so the agent is not ended.
		report.Blocked = fmt.Sprintf("Gemini CLI has written no transcript under %s, so nothing could be confirmed or "+
			"resumed; if a wrapper moves that folder, set GEMINI_CLI_HOME in the harness's env", homeDir(a.Env))
	}
	if report.Activity == harness.Busy {
		report.Outage = nil
	}
	return report, err
}

// submit presses Enter on a box of so many rows. It presses again only once the last press shows as
// one more row, or has done nothing for seconds.
func submit(ctx context.Context, a harness.Agent, screen tmux.Screen, attempt harness.Attempt, rows int, now time.Time) error {
	const patience = 5 * time.Second
	prefix := fmt.Sprintf("%s/%d/", attempt.Token(), rows)
	if rest, pressed := strings.CutPrefix(screen.Token, prefix); pressed {
		if at, _ := strconv.ParseInt(rest, 10, 64); now.Sub(time.UnixMilli(at)).Abs() < patience {
			return nil
		}
	}
	// Gemini ignores an empty paste, which leaves the Enter and the terminal's guard.
	if err := a.Terminal.Paste(ctx, screen, prefix+strconv.FormatInt(now.UnixMilli(), 10), ""); !errors.Is(err, tmux.ErrSkipped) {
		return err
	}
	return nil
}

// Receipt implements harness.Host. Gemini takes a prompt back out of the conversation when the
// request for it fails, so it is safe only once the model has answered.
func (h *Host) Receipt(ctx context.Context, a harness.Agent, attempt harness.Attempt) (harness.Receipt, error) {
	working, waiting := false, false
	if !a.Ended {
		// The screen is read first: a turn that it shows as over is complete in the transcript.
		screen, err := tui.Screen(ctx, a)
		if err != nil {
			return "", err
		}
		seen := read(screen)
		working = seen.working
		waiting = working || seen.question != "" || !seen.empty() || tui.LastSent(a).Fresh(screen, h.now())
	}
	switch outcome, err := fateOf(attempt, current(a).path); {
	case err != nil:
		return "", err
	case outcome == absent:
		return tui.Unrecorded(ctx, a, attempt, h.now())
	case outcome == refused && !working, outcome == withdrawn && !waiting:
		return harness.Missed, nil
	case outcome == taken, !waiting:
		return harness.Received, nil
	}
	return harness.Awaited, nil
}

// Remains implements harness.Host.
func (*Host) Remains(a harness.Agent, exitCode int) harness.Remains {
	// A wrapper may exit 0 whatever became of Gemini, but only a quit puts its farewell in place of the input box.
	screen, _ := tui.Screen(context.Background(), a)
	quit, chat := exitCode == 0 && !read(screen).empty() && strings.Contains(screen.Text(), "To resume "), current(a)
	last, _ := lastMessage(chat.path) // What cannot be read shows no cut turn.
	cut := last.unfinished() && last.Timestamp.After(a.StartedAt) && quotaOutage(a, last) == nil
	return harness.Remains{Quit: quit, MidTurn: !quit && cut, Conversation: chat.conversation(a)}
}

// Usage implements harness.Host.
func (*Host) Usage(a harness.Agent, since harness.Cursor) (v1.Usage, harness.Cursor, error) {
	return tui.Usage(a, since, tokens)
}

package codex

import (
	"regexp"
	"strings"
	"sync"

	"the-loop/internal/harness"
	"the-loop/internal/harness/paste"
	"the-loop/internal/harness/tui"
	"the-loop/internal/tmux"
)

// box is the state of the main conversation's input box.
type box int

const (
	hidden box = iota
	drafted
	empty
)

// view is what a screen says.
type view struct {
	box box
	// question is what an open dialog asks.
	question string
	// loading is true for the box that Codex shows before it knows whether a dialog must come first.
	loading bool
	working bool
}

type screenPatterns struct{ input, placeholder, working, ended, choice, question *regexp.Regexp }

var patterns = sync.OnceValue(func() screenPatterns {
	return screenPatterns{
		input: regexp.MustCompile(`^[›»!]( |$)`),
		// It is dim, unlike typed text. A side chat has another.
		placeholder: regexp.MustCompile("\x1b\\[(?:\\d+;)?2m(?:\x1b\\[[0-9;]*m)*Ask Codex to do"),
		working:     regexp.MustCompile(`^\S.* \(\d.* • \S+ to interrupt\)`),
		ended:       regexp.MustCompile(`(?m)^(?:  Worked for |■ ).*\s+──`),
		choice:      regexp.MustCompile(`(?m)^[›>] \d+\. |This conversation is open in another app`),
		question: regexp.MustCompile(`(?m)^\W*((?:Would you like to|Trust this|Where should) .*?\?|` +
			`This conversation is open in another app|Hooks need review|Choose how you want to use Codex)`),
	}
})

func read(screen tmux.Screen) (v view) {
	p, row := patterns(), inputRow(screen)
	if row < 0 {
		if text := screen.Text(); p.choice.MatchString(text) {
			v.question = "Codex shows a dialog"
			if asked := p.question.FindAllStringSubmatch(text, -1); asked != nil {
				v.question = "Codex asks: " + tui.Brief(asked[len(asked)-1][1])
			}
		}
		return v
	}
	switch atStart := row == screen.CursorY && screen.CursorX == 2; {
	case atStart && p.placeholder.MatchString(screen.Lines[row]):
		v.box = empty
	case !atStart || !strings.HasSuffix(screen.Plain(row), "Ask a follow-up question"):
		v.box = drafted
	}
	const statusRows = 6
	for above := row - statusRows; above < row; above++ {
		v.working = v.working || p.working.MatchString(screen.Plain(above))
	}
	var footer string
	for below := row + 2; below < len(screen.Lines); below++ {
		footer += strings.TrimSpace(screen.Plain(below))
	}
	v.loading = v.box == empty && footer == "? for shortcuts"
	return v
}

// inputRow returns the first row of the input box that holds the cursor, or -1. Earlier prompts look
// the same, but while a dialog or a view is open the cursor rests at the margin or on the last row.
func inputRow(screen tmux.Screen) int {
	if screen.CursorX < 2 || screen.CursorY >= len(screen.Lines)-1 {
		return -1
	}
	for row := screen.CursorY; row >= 0; row-- {
		line := screen.Plain(row)
		if patterns().input.MatchString(line) {
			return row
		}
		if line != "" && !strings.HasPrefix(line, "  ") {
			break
		}
	}
	return -1
}

// turnEnded reports whether the last thing above the input box is the end of a turn, good or bad.
func turnEnded(screen tmux.Screen) bool { return patterns().ended.MatchString(screen.Text()) }

// shows reports whether Codex has echoed a prompt, or named the conversation after it.
func shows(screen tmux.Screen, attempt harness.Attempt) bool {
	text := screen.Text()
	return strings.Contains(text, attempt.PromptMarker()) || strings.Contains(text, "\n  "+paste.Footer)
}

package gemini

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"the-loop/internal/harness/tui"
	"the-loop/internal/tmux"
)

// view is what a screen says. The cursor is no guide: it leaves the box when a client loses focus.
type view struct {
	// box has the rows of the input box, and is nil if none is shown.
	box []string
	// question is what an open dialog asks.
	question            string
	working, background bool
}

const (
	asks = "Gemini CLI asks: "
	// refusals are the headings of the dialog that opens when the model's service refuses a turn.
	refusals = `Usage limit reached.*\.|We are currently experiencing.*\.`
)

type screenPatterns struct{ input, empty, pasted, working, background, choice, question, quota *regexp.Regexp }

var patterns = sync.OnceValue(func() screenPatterns {
	return screenPatterns{
		// The sign is * in YOLO mode and ! in shell mode. All of the conversation is indented further,
		// except the first rows of earlier prompts.
		input:      regexp.MustCompile(`^ ([>*!]|\(r:\))( |$)`),
		empty:      regexp.MustCompile(`^ [>*]   (Type your message|Press 'Esc' for NORMAL)`),
		pasted:     regexp.MustCompile(`^ [>*] \[Pasted Text: (\d+) lines( #\d+)?\] *$`),
		working:    regexp.MustCompile(`^ ?[⠁-⣿] |^ \S.*\(esc to cancel, \d`),
		background: regexp.MustCompile(`\d+ Background process`),
		choice:     regexp.MustCompile(`^ ?│ *● +\d+\. `),
		question:   regexp.MustCompile(`^ ?│ *(\w.*\?|` + refusals + `) *│$`),
		quota:      regexp.MustCompile(`^` + asks + `(` + refusals + `)`),
	}
})

func read(screen tmux.Screen) (v view) {
	p, rows := patterns(), strings.Split(screen.Text(), "\n")
	input, frame, choice, answer := -1, -1, -1, -1
	for i, row := range rows {
		switch {
		case p.input.MatchString(row):
			input = i
		case p.choice.MatchString(row):
			choice = i
		case strings.HasPrefix(strings.TrimPrefix(row, " "), "╰"):
			frame = i
		case strings.HasPrefix(row, "✦ "):
			answer = i
		}
	}
	// A setting keeps the box under a dialog. A tool's output can look like one, but the model speaks after it.
	if choice > answer || frame > max(input, answer) {
		v.question = question(rows[:max(choice, frame)+1])
	}
	if input > max(frame, answer) {
		v.box = boxAt(rows, input)
	}
	const statusRows = 6
	status := rows[max(0, input-statusRows):]
	v.working, v.background = slices.ContainsFunc(status, p.working.MatchString), slices.ContainsFunc(status, p.background.MatchString)
	return v
}

// boxAt returns the rows from the box's first up to the footer or rule below it.
func boxAt(rows []string, first int) []string {
	end := first + 1
	for end < len(rows) && (strings.TrimSpace(rows[end]) == "" || strings.HasPrefix(rows[end], "   ")) {
		end++
	}
	return rows[first:end]
}

// question returns what the frame at the end of the rows asks.
func question(rows []string) string {
	for _, row := range slices.Backward(rows) {
		if match := patterns().question.FindStringSubmatch(strings.TrimRight(row, " ")); match != nil {
			return asks + tui.Brief(match[1])
		}
		if strings.HasPrefix(strings.TrimPrefix(row, " "), "╭") {
			break
		}
	}
	return "Gemini CLI shows a dialog"
}

// refusal returns the heading of an open dialog for a spent quota, or "". That one replaces the input
// box, which a tool's output that looks like it does not.
func (v view) refusal() string {
	if v.box != nil || !patterns().quota.MatchString(v.question) {
		return ""
	}
	return strings.TrimPrefix(v.question, asks)
}

func (v view) empty() bool { return v.box != nil && patterns().empty.MatchString(v.box[0]) }

// holdsPaste reports whether the box holds a paste of so many lines and nothing else.
func (v view) holdsPaste(lines int) bool {
	if v.box == nil {
		return false
	}
	match := patterns().pasted.FindStringSubmatch(v.box[0])
	return match != nil && match[1] == strconv.Itoa(lines) && strings.TrimSpace(strings.Join(v.box[1:], "")) == ""
}

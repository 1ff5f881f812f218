package claude

import (
	"slices"
	"strings"

	"the-loop/internal/harness/paste"
	"the-loop/internal/harness/tui"
	"the-loop/internal/tmux"
)

// box is the state of the input box.
type box int

const (
	boxHidden box = iota
	boxEmpty
	boxDraft
)

const (
	// promptSign has a no-break space, which the same sign in the history and in menus does not.
	promptSign = "❯\u00a0"
	rule       = "──"
)

// boxRows returns the rows of the rules above and below the cursor.
func boxRows(screen tmux.Screen) (top, bottom int, found bool) {
	isRule := func(row int) bool { return strings.HasPrefix(screen.Plain(row), rule) }
	for top = screen.CursorY - 1; top >= 0 && !isRule(top); {
		top--
	}
	for bottom = screen.CursorY + 1; bottom < len(screen.Lines) && !isRule(bottom); {
		bottom++
	}
	return top, bottom, top >= 0 && bottom < len(screen.Lines)
}

func inputBox(screen tmux.Screen) box {
	top, bottom, found := boxRows(screen)
	first := screen.Plain(top + 1)
	switch {
	case found && strings.HasPrefix(first, "!"):
		return boxDraft // Shell mode, where a paste would run.
	case !found || !strings.HasPrefix(first, promptSign):
		return boxHidden
	case screen.CursorY != top+1 || screen.CursorX != len([]rune(promptSign)):
		return boxDraft
	case isSuggestion(screen.Lines[top+1]), bottom == top+2 && strings.TrimSpace(strings.TrimPrefix(first, promptSign)) == "":
		return boxEmpty
	}
	return boxDraft
}

// isSuggestion reports whether the input line is dim after the one character that is under the cursor.
func isSuggestion(styled string) bool {
	_, input, _ := strings.Cut(styled, promptSign)
	for _, dim := range []string{"\x1b[2m", "\x1b[0;2m"} {
		if before, _, found := strings.Cut(input, dim); found {
			return len([]rune(tmux.Screen{Lines: []string{before}}.Text())) <= 1
		}
	}
	return false
}

// stashed reports whether Ctrl+S has put a draft aside, which lasts only as long as the process.
func stashed(screen tmux.Screen) bool {
	top, _, found := boxRows(screen)
	return found && top > 0 && strings.Contains(screen.Plain(top-1), "draft stashed")
}

// pasteObstacle says why nothing may be pasted now, or is empty.
func pasteObstacle(screen tmux.Screen) string {
	switch state := inputBox(screen); {
	case screen.InputOff:
		return paste.BlockedByInputOff
	case state == boxDraft:
		return paste.BlockedByDraft
	case state == boxHidden:
		return "Claude Code does not show its input box"
	}
	return ""
}

// working looks for the hint under the input box, and for the spinner above it, which a status line cannot replace.
func working(screen tmux.Screen) bool {
	top, bottom, found := boxRows(screen)
	for row := 0; found && row < len(screen.Lines); row++ {
		line := screen.Plain(row)
		sign, rest, _ := strings.Cut(line, " ")
		spinner := slices.Contains([]string{"·", "✢", "✳", "✶", "✻", "✽", "*"}, sign) && strings.Contains(rest, "…")
		if row < top && spinner || row > bottom && strings.Contains(line, "esc to interrupt") {
			return true
		}
	}
	return false
}

// dialog says what an open dialog is about.
func dialog(screen tmux.Screen) (question string, open bool) {
	text := strings.Join(strings.Fields(screen.Text()), " ")
	shows := func(phrase string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(phrase)) }
	for _, known := range [][2]string{
		{"trust this folder", "Claude Code asks whether to trust this folder"},
		{"use this API key", "Claude Code asks whether to use the API key in its environment"},
		{"Select login method", "Claude Code asks for a login"},
		{"Paste code here", "Claude Code asks for a login"},
		{"Choose the text style", "Claude Code has not been set up: it asks for a theme, and then a login"},
		{"Bypass Permissions mode", "Claude Code asks to confirm bypass mode"},
	} {
		if shows(known[0]) {
			return known[1], true
		}
	}
	for _, hint := range []string{"Enter to confirm", "Enter to select", "Enter to continue", "Esc to cancel"} {
		if shows(hint) {
			sections := strings.Split(text, rule+" ")
			return "Claude Code shows a dialog: " + tui.Brief(sections[len(sections)-1]), true
		}
	}
	return "", false
}

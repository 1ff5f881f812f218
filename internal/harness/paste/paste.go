// Package paste turns a message into text that an agent's input box takes as one plain prompt.
package paste

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"the-loop/internal/harness"
	"the-loop/internal/tmux"
)

// Footer is the last line of a paste. Whatever stands just before Enter could change its meaning: a
// backslash makes it a new line, and a half-written mention makes it pick from a menu.
const Footer = "(end of request)"

// imagePath matches where Claude Code would see the end of a dropped picture's path: it would attach
// the file and swallow Enter. A full stop after the name prevents both.
var imagePath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(\.(?:png|jpe?g|gif|webp)['"\\]*)([\s\pZ]*$|[\s\pZ]* (?:/|[a-z]:\\))`)
})

// Frame returns a message as it is pasted: the header, the text behind "> ", and the footer.
// No line can then start with an agent's ! or /, or pass for a header.
func Frame(m harness.Message) string {
	var b strings.Builder
	b.WriteString(m.Header() + "\n")
	for line := range strings.SplitSeq(strings.TrimRight(escapeMentions(Sanitize(m.Text)), "\n"), "\n") {
		b.WriteString("> " + imagePath().ReplaceAllString(line, "$1 .$2") + "\n")
	}
	b.WriteString(Footer)
	return b.String()
}

// Sanitize is Disarm, less the invisible characters that make agents stop a paste for a review.
func Sanitize(text string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			return -1
		}
		return r
	}, Disarm(text))
}

// Disarm returns text that holds no key press and no terminal command. Line ends become \n, and
// control characters become their visible symbols.
func Disarm(text string) string {
	const controlPictures = '␀'
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n', r == '\t':
			return r
		case r == '\r', r == '\u0085', r == '\u2028', r == '\u2029':
			return '\n'
		case r < ' ':
			return controlPictures + r
		case r == '\x7f':
			return '␡'
		case unicode.IsControl(r):
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// escapeMentions leaves an odd number of backslashes before every @, since agents read the file that
// a bare @path names, some of them even in the middle of a word.
func escapeMentions(text string) string {
	var b strings.Builder
	b.Grow(len(text))
	escaped := false
	for i := range len(text) {
		if text[i] == '@' && !escaped {
			b.WriteByte('\\')
		}
		escaped = text[i] == '\\' && !escaped
		b.WriteByte(text[i])
	}
	return b.String()
}

// Send pastes a message into the screen that the caller has already seen and judged, and stamps the
// pane with the token. Its errors are as Host.Deliver's.
func Send(ctx context.Context, terminal harness.Terminal, token string, m harness.Message) error {
	return SendText(ctx, terminal, token, Frame(m))
}

// SendText is Send for a message that is already framed.
func SendText(ctx context.Context, terminal harness.Terminal, token, framed string) error {
	if terminal == nil {
		return fmt.Errorf("%w: %w", harness.ErrNotSent, tmux.ErrSkipped)
	}
	seen, err := terminal.Screen(ctx)
	if err != nil {
		return fmt.Errorf("%w: %w", harness.ErrNotSent, err)
	}
	if err = terminal.Paste(ctx, seen, token, framed); errors.Is(err, tmux.ErrSkipped) {
		return fmt.Errorf("%w: %w", harness.ErrNotSent, err)
	}
	return err
}

// Reasons for Report.Blocked.
const (
	BlockedByDraft    = "a draft is in the input box"
	BlockedByInputOff = "the pane's input is turned off; tmux select-pane -e turns it on"
)

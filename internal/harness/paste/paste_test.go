package paste_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"the-loop/internal/harness"
	"the-loop/internal/harness/paste"
)

func message(text string) harness.Message {
	return harness.Message{Attempt: harness.Attempt{Prompt: "p1", Number: 1}, Text: text}
}

func TestAnyTextIsFramedAsInertQuotedLines(t *testing.T) {
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"\x1b[201~", "\r", "\n", "\r\n", "!", "/", "@", `\`, "\u200b", "\u202e", "\xff", "\x9b", "\u009b", "\x00", "\x03", "a.png",
	}))
	bareMention := regexp.MustCompile(`(^|[^\\])(\\\\)*@`)
	rapid.Check(t, func(t *rapid.T) {
		m := message(strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), ""))
		framed := paste.Frame(m)
		hidden := func(r rune) bool { return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf) }
		if !utf8.ValidString(framed) || strings.ContainsFunc(framed, hidden) || bareMention.MatchString(framed) {
			t.Fatalf("not inert: %q", framed)
		}
		lines := strings.Split(framed, "\n")
		if lines[0] != m.Header() || lines[len(lines)-1] != paste.Footer {
			t.Fatalf("not framed: %q", framed)
		}
		for _, line := range lines[1 : len(lines)-1] {
			if !strings.HasPrefix(line, "> ") {
				t.Fatalf("not quoted: %q", line)
			}
		}
	})
}

func TestVisibleTextIsKeptWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[ -~\t\né語😀]*`).Draw(t, "text")
		if got := paste.Sanitize(text); got != text {
			t.Fatalf("got %q", got)
		}
	})
}

func TestAFrameReadsLikeAQuotedMessage(t *testing.T) {
	m := message("!ls\r\n\r\nsee @a/file \x1b[201~\\\n")
	want := m.Header() + "\n> !ls\n> \n> see \\@a/file ␛[201~\\\n" + paste.Footer
	if got := paste.Frame(m); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoPartOfALineEndsLikeAPicturesPath(t *testing.T) {
	m := message("/a.png /b.JPG \n'c.gif'\nd.png is fine")
	want := m.Header() + "\n> /a.png . /b.JPG . \n> 'c.gif' .\n> d.png is fine\n" + paste.Footer
	if got := paste.Frame(m); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

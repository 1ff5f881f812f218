package route

import (
	"bytes"
	"strings"
)

// prose returns Markdown with quotes, code and HTML comments blanked out, and the rest where it was.
// In doubt it blanks. A full parser would take minutes over one comment of deeply nested quotes.
func prose(body string) string {
	s := &scanner{body: body, plain: bytes.Repeat([]byte{' '}, len(body))}
	for line := range strings.Lines(body) {
		s.scanLine(line)
		s.at += len(line)
	}
	s.endParagraph()
	return string(s.plain)
}

type scanner struct {
	body  string
	plain []byte
	// at is where the current line starts, and paragraph how many bytes before that are an open paragraph.
	at, paragraph int
	// fence is the run that opened a block of code, at the column fenceAt.
	fence   string
	fenceAt int
	// quoted is true while a line would continue a quote even without a mark of its own.
	quoted, commented bool
	// tags counts the open HTML elements that quote.
	tags int
}

func (s *scanner) scanLine(line string) {
	text := strings.TrimSpace(line)
	margin := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	indent := len(margin) + 3*strings.Count(margin, "\t")
	content := withoutListMarks(text)
	switch fence := fenceIn(content); {
	case s.fence != "":
		if indent < s.fenceAt+4 && strings.HasPrefix(text, s.fence) && strings.Trim(text, s.fence[:1]) == "" {
			s.fence = ""
		}
	case s.commented:
		s.commented = !strings.Contains(text, "-->")
	case text == "":
		s.endParagraph()
	case indent >= 4 && s.paragraph == 0:
	case fence != "":
		s.endParagraph()
		s.fence, s.fenceAt = fence, indent+len(text)-len(content)
	case strings.HasPrefix(content, ">"):
		s.endParagraph()
		s.quoted = strings.Trim(content, "> \t") != ""
	case strings.HasPrefix(content, "<!--") && !strings.Contains(content, "-->"):
		s.endParagraph()
		s.commented = true
	case strings.HasPrefix(text, "#") && strings.HasPrefix(strings.TrimLeft(text, "#"), " "):
		s.endParagraph()
		s.keep(s.at, s.at+len(line))
	case !s.quoted || content != text:
		s.paragraph, s.quoted = s.paragraph+len(line), false
	}
}

func withoutListMarks(text string) string {
	for {
		rest, marks := strings.TrimLeft(text, "0123456789"), ".)"
		if len(rest) == len(text) {
			marks = "-+*"
		}
		if len(rest) < 2 || !strings.Contains(marks, rest[:1]) || rest[1] != ' ' && rest[1] != '\t' {
			return text
		}
		text = strings.TrimLeft(rest[1:], " \t")
	}
}

// runOf returns the run of one character that starts text.
func runOf(char, text string) string { return text[:len(text)-len(strings.TrimLeft(text, char))] }

// fenceIn returns the run with which a line opens a block of code, if it does.
func fenceIn(text string) string {
	if run := runOf("~", text); len(run) >= 3 {
		return run
	}
	if run := runOf("`", text); len(run) >= 3 && !strings.Contains(text[len(run):], "`") {
		return run
	}
	return ""
}

func (s *scanner) endParagraph() {
	s.keep(s.at-s.paragraph, s.at)
	s.paragraph, s.quoted = 0, false
}

// keep copies a paragraph, but for its spans of code, its comments and what is inside quoting elements.
func (s *scanner) keep(from, to int) {
	// lastRun says where the last run of backticks of each length is, and so whether a run opens a span.
	lastRun := map[int]int{}
	for i := from; i < to; {
		run := len(runOf("`", s.body[i:to]))
		if run > 0 {
			lastRun[run] = i
		}
		i += max(run, 1)
	}
	span := 0
	for i := from; i < to; {
		rest := s.body[i:to]
		run := len(runOf("`", rest))
		step := max(run, 1)
		switch {
		case span > 0:
			if run == span {
				span = 0
			}
		case run > 0 && lastRun[run] > i:
			span = run
		case strings.HasPrefix(rest, "<!--"):
			_, after, _ := strings.Cut(rest, "-->")
			step = len(rest) - len(after)
		case rest[0] == '<':
			s.tags = max(0, s.tags+quotingTag(rest[1:]))
		case s.tags == 0:
			s.plain[i] = rest[0]
		}
		i += step
	}
}

// quotingTag returns 1 if what follows a < opens an element that quotes, -1 if it closes one, and else 0.
func quotingTag(text string) int {
	text, closes := strings.CutPrefix(text, "/")
	for _, name := range []string{"blockquote", "code", "pre"} {
		if len(text) > len(name) && strings.EqualFold(text[:len(name)], name) && strings.IndexByte("> \t\r\n", text[len(name)]) >= 0 {
			if closes {
				return -1
			}
			return 1
		}
	}
	return 0
}

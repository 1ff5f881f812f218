package schema

import (
	"bytes"
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Source is the text of one YAML document, with its comments, as UTF-8.
type Source struct {
	File string
	Text []byte
	// skipped counts the file's lines before Text.
	skipped int
}

// Text returns a file as UTF-8 with no byte order mark.
func Text(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // These decoders do not fail.
	return text
}

// Lines yields each line of a text with its offset. A line keeps its end, which is LF, CRLF or CR.
func Lines(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for start := 0; start < len(text); {
			end := len(text)
			if i := bytes.IndexAny(text[start:], "\r\n"); i >= 0 {
				end = start + i + 1
				if bytes.HasPrefix(text[end-1:], []byte("\r\n")) {
					end++
				}
			}
			if !yield(start, text[start:end]) {
				return
			}
			start = end
		}
	}
}

// Split cuts a file into its documents. Comments that stand alone go with the next document, or the last.
// A file with nothing but comments has none.
func Split(file string, data []byte) []Source {
	text := Text(data)
	var sources []Source
	var start, skipped, number, lastStart int
	var filled bool
	for offset, line := range Lines(text) {
		number++
		// YAML forbids these markers inside any scalar, so the cut needs no parsing.
		rest, opens := cutMarker(line, "---")
		_, closes := cutMarker(line, "...")
		if filled && (opens || closes) {
			sources = append(sources, Source{File: file, Text: text[start:offset], skipped: skipped})
			lastStart, start, skipped, filled = start, offset, number-1, false
			if closes || len(bytes.TrimSpace(rest)) == 0 {
				start, skipped = offset+len(line), number
			}
		}
		filled = filled || !closes && line[0] != '%' && !blank(rest)
	}
	switch {
	case filled:
		sources = append(sources, Source{File: file, Text: text[start:], skipped: skipped})
	case len(sources) > 0 && len(bytes.TrimSpace(text[start:])) > 0:
		sources[len(sources)-1].Text = text[lastStart:]
	}
	return sources
}

func cutMarker(line []byte, marker string) (rest []byte, found bool) {
	if rest, found = bytes.CutPrefix(line, []byte(marker)); found && (len(rest) == 0 || rest[0] <= ' ') {
		return rest, true
	}
	return line, false
}

func blank(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) == 0 || line[0] == '#'
}

func (s Source) problem(line int, path Path, message string) Problem {
	return Problem{File: s.File, Line: s.skipped + line, Path: path, Message: message}
}

// firstLine returns the number of the first line from a given one that passes a test, or 0.
func (s Source) firstLine(from int, test func(line []byte) bool) int {
	number := 0
	for _, line := range Lines(s.Text) {
		if number++; number >= from && test(line) {
			return number
		}
	}
	return 0
}

// explain turns the parser's complaint into a problem with a line and a remedy.
func (s Source) explain(err error) Problem {
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), 1
	if place, rest, found := strings.Cut(message, ": "); found && strings.HasPrefix(place, "line ") {
		line, _ = strconv.Atoi(strings.TrimPrefix(place, "line "))
		message = rest
	}
	for _, cause := range causes {
		if !strings.Contains(message, cause.said) {
			continue
		}
		if cause.line == nil {
			return s.problem(line, nil, "not valid YAML: "+clip(message)+"; "+cause.advice)
		}
		// The parser may name the line after the fault, where it first could not go on.
		if found := s.firstLine(line-1, cause.line); found > 0 {
			return s.problem(found, nil, cause.advice)
		}
	}
	return s.problem(line, nil, "not valid YAML: "+clip(message))
}

// causes are tried in order. One with a test of lines holds only if a line passes it.
var causes = []struct {
	said   string
	line   func([]byte) bool
	advice string
}{
	{"control characters", hasControl, `this line holds a control character; remove it, or write it like "\x1b" in double quotes, and save the file as UTF-8`},
	{"", func(line []byte) bool { return !utf8.Valid(line) }, "this line is not UTF-8; save the file in that encoding"},
	{"tab", indentedWithTab, tabAdvice},
	{"cannot start any token", indentedWithTab, tabAdvice},
	{"", startsWith("<<<<<<< "), "this is a merge conflict; resolve it"},
	{"", startsWith("```"), "this line is a Markdown fence; remove it, and the one at the end"},
	{"", hasFalseSpace, "this line has a no-break space, as text copied from a web page may; type a plain space in its place"},
	{"max depth", nil, "no setting is nested so deeply"},
	{"mapping values are not allowed", nil, `check the indentation, and put quotes around a value that holds ": "`},
	{"cannot start any token", nil, "put quotes around a value that starts with @, ` or %"},
	{"unknown anchor", nil, "put quotes around a value that starts with *"},
	{"escape", nil, "use single quotes around a value that holds a backslash"},
	{"end of stream", nil, "a quote is not closed, or the file is cut short"},
	{"expected ','", nil, "a bracket is not closed, a value in brackets needs quotes, or the file is cut short"},
	{"expected ':'", nil, "a key needs a colon and a space after it; is the file cut short?"},
	{"did not find expected", nil, "check the indentation and the quotes from here on; is the file cut short?"},
}

const tabAdvice = "this line is indented with a tab, which YAML forbids; use spaces"

func startsWith(prefix string) func([]byte) bool {
	return func(line []byte) bool { return bytes.HasPrefix(line, []byte(prefix)) }
}

// hasFalseSpace finds a no-break space where YAML needs a plain one.
func hasFalseSpace(line []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(line, " -"), []byte("\u00a0")) || bytes.Contains(line, []byte(":\u00a0"))
}

func indentedWithTab(line []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t"))
}

func hasControl(line []byte) bool {
	return bytes.ContainsFunc(line, func(r rune) bool {
		return r < ' ' && r != '\t' && r != '\r' && r != '\n' || r >= 0x7f && r < 0xa0 && r != 0x85
	})
}

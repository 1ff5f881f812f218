package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"
)

// unsafe reports whether a character can move the cursor, start a sequence or reorder what is shown.
func unsafe(r rune) bool {
	return r != '\n' && r != '\t' && unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}

var styling = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;:?]*[mK]") })

// Clean returns text as valid UTF-8 with no control characters but line feeds and tabs.
// Another program's colours go whole, so that its output stays readable.
func Clean(text string) string {
	if strings.Contains(text, "\x1b[") {
		text = styling().ReplaceAllString(text, "")
	}
	return strings.Map(func(r rune) rune {
		if unsafe(r) {
			return -1
		}
		return r
	}, text)
}

// Line returns text cleaned and on one line.
func Line(text string) string {
	if text = Clean(text); strings.ContainsAny(text, "\n\t") {
		return strings.Join(strings.Fields(text), " ")
	}
	return text
}

// Indent puts a prefix before each line of text, and ends it with one line feed.
func Indent(prefix, text string) string {
	var out strings.Builder
	for line := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n") {
		out.WriteString(strings.TrimRight(prefix+line, " ") + "\n")
	}
	return out.String()
}

// JSON encodes a value and a line feed. It escapes what Clean would remove, so nothing is lost.
func JSON(value any, indent string) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return Escape(out.Bytes()), nil
}

// Escape writes what Clean would remove as \uXXXX. It is for JSON, and for YAML that has such characters
// only between double quotes.
func Escape(data []byte) []byte {
	var escaped []byte
	for rest := data; ; {
		i := bytes.IndexFunc(rest, unsafe)
		if i < 0 {
			return append(escaped, rest...)
		}
		r, size := utf8.DecodeRune(rest[i:])
		escaped, rest = fmt.Appendf(append(escaped, rest[:i]...), `\u%04x`, r), rest[i+size:]
	}
}

// Age writes a duration in its largest useful unit: 45s, 12m, 5h, 3d.
func Age(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < 2*time.Minute:
		return strconv.Itoa(int(max(d, 0)/time.Second)) + "s"
	case d < 2*time.Hour:
		return strconv.Itoa(int(d/time.Minute)) + "m"
	case d < 2*day:
		return strconv.Itoa(int(d/time.Hour)) + "h"
	}
	return strconv.Itoa(int(d/day)) + "d"
}

// Count writes a number and a regular noun: 1 prompt, 2 prompts.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Command writes a command line that a POSIX shell reads back as the same arguments.
func Command(argv ...string) string {
	const bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:=@%+,"
	words := make([]string, len(argv))
	for i, word := range argv {
		if words[i] = word; word == "" || strings.Trim(word, bare) != "" {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

package console

import (
	"bytes"
	"encoding/json"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func hostile() *rapid.Generator[string] {
	pieces := rapid.SampledFrom([]string{
		"\x1b", "\x1b[31m", "\x1b[2J", "\x1b]0;title\a", "[", "m", "\r", "\n", "\t", "\x00", "\x7f", "\u009b", "\x9b", "\u202e", "é", "a", " ", `\`, `"`,
	})
	return rapid.Map(rapid.SliceOf(rapid.OneOf(pieces, rapid.String())), func(p []string) string { return strings.Join(p, "") })
}

func steers(text string) bool {
	return !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool {
		return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control)
	})
}

func TestNoTextReachesATerminalWithControlCharacters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := hostile().Draw(t, "text")
		var out bytes.Buffer
		stream := New(&out)
		stream.Printf("%s %v %s", text, errors.New(text), Red.Of(text))
		table := stream.Table("", text)
		table.Row(Green.Of(text), Plain.Of(text))
		table.Flush()
		if steers(out.String()) {
			t.Fatalf("printed %q", out.String())
		}
	})
}

func TestJSONIsSafeAndLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.ToValidUTF8(hostile().Draw(t, "text"), "?")
		data, err := JSON(text, "")
		var back string
		if err != nil || steers(string(data)) || json.Unmarshal(data, &back) != nil || back != text {
			t.Fatalf("%q became %q and came back as %q (%v)", text, data, back, err)
		}
	})
}

func TestCleanKeepsAnotherProgramsOutputReadable(t *testing.T) {
	if got, want := Clean("\x1b[1;32mok\x1b[0m\tnaïve 🙂\r\n"), "ok\tnaïve 🙂\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestColumnsLineUpInColourAndAcrossFlushes(t *testing.T) {
	var out bytes.Buffer
	table := (&Stream{w: &out, colour: true}).Table("", "A", "B", "C")
	table.Row(Red.Of("naïve"), Plain.Of(""), Plain.Of("two\nlines"))
	table.Flush()
	table.Row(Cells(Plain, "x", "y", "")...)
	table.Flush()
	if !strings.Contains(out.String(), "\x1b[31mnaïve\x1b[0m") {
		t.Errorf("no colour in %q", out.String())
	}
	if got, want := Clean(out.String()), "A       B   C\nnaïve   -   two lines\nx       y\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAShellReadsACommandBackAsTheSameArguments(t *testing.T) {
	want := []string{"plain", "", "two words", "it's", "$HOME", "a#b", "~", "*", "a;b"}
	out, err := exec.Command("sh", "-c", Command(append([]string{"printf", `%s\n`}, want...)...)).Output()
	if got := strings.Split(strings.TrimSuffix(string(out), "\n"), "\n"); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}

func TestAgeUsesTheLargestUsefulUnit(t *testing.T) {
	for d, want := range map[time.Duration]string{-time.Second: "0s", 119 * time.Second: "119s", time.Hour: "60m", 47 * time.Hour: "47h", 72 * time.Hour: "3d"} {
		if got := Age(d); got != want {
			t.Errorf("Age(%s) = %s, want %s", d, got, want)
		}
	}
}

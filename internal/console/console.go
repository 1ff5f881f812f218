// Package console writes for a person: text that cannot steer the terminal, colour where it is
// wanted, tables and progress.
package console

import (
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/term"
)

// Colour is an SGR parameter. The zero value is the terminal's own colour.
type Colour string

// The colours.
const (
	Plain  Colour = ""
	Bold   Colour = "1"
	Dim    Colour = "2"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
	Cyan   Colour = "36"
)

// Text is a string in a colour, which only a Stream that has colour shows.
type Text struct {
	Colour Colour
	Value  string
}

// Of returns text in this colour.
func (c Colour) Of(text string) Text { return Text{c, text} }

func (t Text) String() string { return t.Value }

// Stream is standard output or standard error. Everything that it formats is cleaned.
type Stream struct {
	w        io.Writer
	terminal bool
	colour   bool

	mu  sync.Mutex
	err error
}

// New returns a Stream that has colour if w is a terminal and NO_COLOR is not set.
func New(w io.Writer) *Stream {
	terminal := IsTerminal(w) && os.Getenv("TERM") != "dumb"
	return &Stream{w: w, terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == ""}
}

// IsTerminal reports whether a reader or writer is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Write passes bytes on as they are. It is for what is already safe, such as the result of JSON.
func (s *Stream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.w.Write(data)
	if s.err == nil {
		s.err = err
	}
	return n, err
}

// Err returns the first error in writing, so that output cut short is not taken for success.
func (s *Stream) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Printf is fmt.Printf, but it cleans each argument and shows a Text in its colour.
func (s *Stream) Printf(format string, args ...any) {
	safe := make([]any, len(args))
	for i, arg := range args {
		safe[i] = argument{s, arg}
	}
	_, _ = fmt.Fprintf(s, format, safe...) // Err reports it.
}

type argument struct {
	stream *Stream
	value  any
}

func (a argument) Format(f fmt.State, verb rune) {
	text, _ := a.value.(Text)
	_, _ = io.WriteString(f, a.stream.paint(text.Colour, Clean(fmt.Sprintf(fmt.FormatString(f, verb), a.value))))
}

func (s *Stream) paint(colour Colour, text string) string {
	if !s.colour || colour == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(colour) + "m" + text + "\x1b[0m"
}

// width returns the terminal's columns, or 0 when there is no limit.
func (s *Stream) width() int {
	file, ok := s.w.(*os.File)
	if !ok || !s.terminal {
		return 0
	}
	columns, _, _ := term.GetSize(int(file.Fd()))
	return columns
}

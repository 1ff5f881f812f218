// Package standin is a terminal program that takes the place of a coding agent in the demo and the
// tests. It reads prompts as an agent's input box does, shows them, and does no work.
package standin

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"
)

// PromptPattern is the promptPattern of a command harness that runs the stand-in.
const PromptPattern = `^stand-in> ?$`

const (
	prompt     = "stand-in> "
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
	// shownLines is how much of a prompt is put on the screen.
	shownLines = 30
)

// Turn is one line of the stand-in's log.
type Turn struct {
	At   time.Time `json:"at"`
	PID  int       `json:"pid"`
	Text string    `json:"text"`
	// Started marks the line that each process writes when it is ready; it has no text.
	Started      bool   `json:"started,omitempty"`
	Conversation string `json:"conversation,omitempty"`
}

type agent struct {
	log, gate, conversation string
	turn                    time.Duration
	out                     *bufio.Writer
}

// Main runs the stand-in on standard input and output, and returns its exit code. Ctrl-D quits.
func Main(args []string) int {
	// The command line catches these, and an agent must die of them.
	signal.Reset(os.Interrupt, syscall.SIGTERM)
	a := agent{out: bufio.NewWriter(os.Stdout), conversation: os.Getenv("THE_LOOP_CONVERSATION")}
	flags := flag.NewFlagSet("stand-in", flag.ContinueOnError)
	flags.StringVar(&a.log, "log", "", "append each prompt to this `file` as JSON; {session} stands for the session's name")
	flags.StringVar(&a.gate, "gate", "", "a turn goes on for as long as this `file` exists; {session} as in -log")
	flags.DurationVar(&a.turn, "turn", 0, "how long a turn takes")
	flags.Bool("resume", false, "accepted, so that a harness can have resumeArgs")
	if flags.Parse(args) != nil {
		return 2
	}
	named := strings.NewReplacer("{session}", os.Getenv("THE_LOOP_SESSION"))
	a.log, a.gate = named.Replace(a.log), named.Replace(a.gate)
	if err := a.run(os.Stdin); err != nil {
		fmt.Fprintln(os.Stderr, "stand-in:", err)
		return 1
	}
	return 0
}

func (a *agent) run(terminal *os.File) error {
	cooked, err := term.MakeRaw(int(terminal.Fd()))
	if err != nil {
		return fmt.Errorf("it needs a terminal: %w", err)
	}
	defer func() { _ = term.Restore(int(terminal.Fd()), cooked) }()
	if err := a.record(Turn{Started: true}); err != nil {
		return err
	}
	a.show("\x1b[?2004hThis is the-loop's stand-in agent. It is no AI: it shows each prompt and does nothing.\n\n" + prompt)
	for keys := bufio.NewReaderSize(terminal, 64<<10); ; {
		text, quit, err := a.readPrompt(keys)
		if quit || err != nil {
			return err
		}
		if err := a.work(text); err != nil {
			return err
		}
	}
}

// readPrompt reads typed keys and pastes up to an Enter.
func (a *agent) readPrompt(keys *bufio.Reader) (text string, quit bool, err error) {
	const ctrlC, ctrlD, ctrlU, backspace = 3, 4, 21, 127
	var input []byte
	for {
		key, err := keys.ReadByte()
		switch {
		case err != nil:
			return "", false, err
		case key == '\r':
			return string(input), false, nil
		case key == ctrlD:
			return "", true, nil
		case key == ctrlC || key == ctrlU || key == backspace:
			if runes := bytes.Runes(input); key == backspace && len(runes) > 0 {
				input = []byte(string(runes[:len(runes)-1]))
			} else {
				input = nil
			}
			a.show("\r\x1b[K" + prompt + string(input))
		case key == '\x1b':
			pasted, err := readEscape(keys)
			if err != nil {
				return "", false, err
			}
			input = append(input, pasted...)
		case key >= ' ':
			input = append(input, key)
			a.show(string([]byte{key}))
		}
	}
}

// readEscape returns the text of a paste, and swallows any other escape sequence.
func readEscape(keys *bufio.Reader) (pasted []byte, err error) {
	if next, _ := keys.Peek(min(keys.Buffered(), len(pasteStart)-1)); string(next) != pasteStart[1:] {
		if bytes.HasPrefix(next, []byte("[")) {
			_, err = keys.Discard(min(bytes.IndexFunc(next[1:], func(r rune) bool { return r >= '@' })+2, len(next)))
		}
		return nil, err
	}
	for !bytes.HasSuffix(pasted, []byte(pasteEnd)) {
		chunk, err := keys.ReadBytes('~')
		if err != nil {
			return nil, err
		}
		pasted = append(pasted, chunk...)
	}
	return pasted[len(pasteStart)-1 : len(pasted)-len(pasteEnd)], nil
}

func (a *agent) work(text string) error {
	if text == "" {
		a.show("\n" + prompt)
		return nil
	}
	if err := a.record(Turn{Text: text}); err != nil {
		return err
	}
	shown := strings.SplitN(text[:min(len(text), 4<<10)], "\n", shownLines+1)
	a.show("\r\x1b[K" + strings.Join(shown[:min(len(shown), shownLines)], "\n") + "\n")
	for wait := a.turn; wait > 0 || a.gated(); wait = 0 {
		<-time.After(max(wait, 10*time.Millisecond))
	}
	a.show(fmt.Sprintf("(stand-in: read %d bytes)\n\n%s", len(text), prompt))
	return nil
}

func (a *agent) gated() bool {
	_, err := os.Stat(a.gate)
	return err == nil
}

func (a *agent) show(text string) {
	_, _ = io.WriteString(a.out, strings.ReplaceAll(text, "\n", "\r\n"))
	_ = a.out.Flush() // A terminal that has gone shows as the next read's error.
}

func (a *agent) record(turn Turn) error {
	if a.log == "" {
		return nil
	}
	turn.At, turn.PID, turn.Conversation = time.Now(), os.Getpid(), a.conversation
	file, err := os.OpenFile(a.log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	return json.NewEncoder(file).Encode(turn)
}

package tmux

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Screen is what a pane shows.
type Screen struct {
	// Lines has one entry for each row, without trailing blanks, and with SGR sequences if it was read Styled.
	Lines            []string
	CursorX, CursorY int
	// History counts the rows that have scrolled off, up to tmux's limit.
	History int
	Dead    bool
	// InputOff is true when a person has turned the pane's input off, which drops pastes.
	InputOff bool
	// Token is that of the last paste.
	Token string
	// TTY is the path of the pane's terminal device.
	TTY string
}

var sequences = regexp.MustCompile("\x1b\\[[0-9;:]*m|\x1b]8;.*?\x1b\\\\|[\x0e\x0f]")

// Plain returns a row without its styling, or "" for a row that does not exist.
func (s Screen) Plain(row int) string {
	if row < 0 || row >= len(s.Lines) {
		return ""
	}
	return sequences.ReplaceAllString(s.Lines[row], "")
}

// Text returns the whole screen without its styling.
func (s Screen) Text() string { return sequences.ReplaceAllString(strings.Join(s.Lines, "\n"), "") }

func (p Pane) unchanged() string { return equal("#{"+optLaunch+"}", string(p.Launch)) }

// Styling says whether a screen is read with its SGR sequences, which costs the server five times as much.
type Styling bool

// The ways to read a screen.
const (
	Styled   Styling = true
	Unstyled Styling = false
)

// Screen reads a pane of ours. It returns ErrSkipped if the pane is gone or has another launch.
func (c *Client) Screen(ctx context.Context, pane Pane, styling Styling) (Screen, error) {
	const state = `"#{cursor_x}|#{cursor_y}|#{history_size}|#{pane_dead}|#{pane_input_off}|#{` + optLast + `}|#{pane_tty}|` + done + `"`
	t := pane.ID.target()
	capture := "capture-pane -p -t " + t
	if styling == Styled {
		capture += " -e"
	}
	r := c.do(ctx, when(pane.ID, pane.unchanged(), capture, "display-message -p -t "+t+" "+state))
	if err := r.outcome("read the screen"); err != nil {
		return Screen{}, err
	}
	lines := strings.Split(strings.TrimSuffix(r.out, "\n"), "\n")
	last := len(lines) - 1
	f := strings.Split(lines[last], "|")
	if len(f) != 8 {
		return Screen{}, fmt.Errorf("read the screen: unexpected line %q", lines[last])
	}
	return Screen{
		Lines: lines[:last], CursorX: number(f[0]), CursorY: number(f[1]), History: number(f[2]),
		Dead: f[3] == "1", InputOff: f[4] == "1", Token: f[5], TTY: f[6],
	}, nil
}

// History returns a pane's scrollback and screen as plain text, with wrapped lines joined.
func (c *Client) History(ctx context.Context, pane Pane) (string, error) {
	r := c.do(ctx, when(pane.ID, pane.unchanged(), "capture-pane -p -J -S - -t "+pane.ID.target(), say(done)))
	if err := r.outcome("read the scrollback"); err != nil {
		return "", err
	}
	var text strings.Builder
	for line := range strings.Lines(strings.TrimSuffix(r.out, done+"\n")) {
		text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return strings.Trim(text.String(), "\n"), nil
}

// inlineLimit is the size from which a file is quicker than tmux's parser.
const inlineLimit = 8 << 10

// Paste types text, which must already be free of control characters, as one bracketed paste and one
// Enter. The buffer frames itself, because send-keys and paste-buffer -p both fail in copy mode.
// It returns ErrSkipped if the pane is dead or carries the token, or has moved its cursor or taken
// another paste since it was seen.
func (c *Client) Paste(ctx context.Context, pane Pane, seen Screen, token, text string) error {
	if seen.Token == token {
		return ErrSkipped
	}
	version, err := c.serverVersion(ctx)
	if err != nil {
		return err
	}
	buffer, framed := rand.Text(), "\x1b[200~"+text+"\x1b[201~\r"
	var load string
	if len(framed) <= inlineLimit {
		load = "set-buffer -b " + buffer + " -- " + quote(framed)
	} else {
		path := c.home.State("run", pasteFile(os.Getpid())+buffer)
		defer os.Remove(path)
		if err := os.WriteFile(path, []byte(framed), 0o600); err != nil {
			return err
		}
		load = "load-buffer -b " + buffer + " " + literal(path)
	}
	t := pane.ID.target()
	// tmux before 3.4 crashes on a paste into a dead pane, so the test and the paste are one command,
	// and come after the load, during which the server does other work.
	ready := equal(
		"#{"+optLaunch+"}/#{pane_dead}#{pane_input_off}/#{cursor_x}/#{cursor_y}/#{"+optLast+"}",
		fmt.Sprintf("%s/00/%d/%d/%s", pane.Launch, seen.CursorX, seen.CursorY, seen.Token))
	paste := when(pane.ID, ready,
		"paste-buffer "+version.pasteFlags()+" -b "+buffer+" -t "+t, "set-option -p -t "+t+" "+optLast+" "+quote(token), say(done))
	return c.do(ctx, always(load, paste, "delete-buffer -b "+buffer)).outcome("paste")
}

// pasteFile starts the name of the files through which a process makes its large pastes.
func pasteFile(pid int) string { return fmt.Sprintf("paste-%d-", pid) }

// clearPastes removes the files that a daemon left when it was killed during a paste.
func (c *Client) clearPastes() error {
	dir := c.home.State("run")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, "paste-") && !strings.HasPrefix(name, pasteFile(os.Getpid())) {
			_ = os.Remove(filepath.Join(dir, name)) // The next start tries again.
		}
	}
	return os.MkdirAll(dir, 0o700)
}

// RestoreSize undoes what a small client did to a window, unless a client has attached since.
func (c *Client) RestoreSize(ctx context.Context, pane Pane) error {
	t := pane.ID.target()
	// resize-window fixes the size; the next client must be able to change it again.
	return c.do(ctx, when(pane.ID, equal("#{session_attached}", "0"),
		fmt.Sprintf("resize-window -t %s -x %d -y %d", t, Width, Height), "set-option -w -u -t "+t+" window-size", say(done),
	)).outcome("resize the window")
}

// RemovePane removes a pane of ours, and its tmux session if no other pane is in it.
func (c *Client) RemovePane(ctx context.Context, pane Pane) error {
	return c.do(ctx, when(pane.ID, pane.unchanged(), "kill-pane -t "+pane.ID.target(), say(done))).outcome("remove the pane")
}

// RemoveSession removes the tmux session that holds a pane, if we made it for the pane's Owner.
func (c *Client) RemoveSession(ctx context.Context, pane Pane) error {
	ours := fmt.Sprintf("#{&&:#{%s},%s}", optSession, equal("#{"+optSession+"}", string(pane.Owner)))
	return c.do(ctx, when(pane.ID, ours, "kill-session -t "+pane.ID.target(), say(done))).outcome("remove the tmux session")
}

// AttachCommand returns the command that joins a terminal to a pane. Run it without $TMUX.
// The pane's id picks its session and window even after a person has renamed or added some.
func (c *Client) AttachCommand(pane PaneID, readOnly bool) []string {
	argv := []string{c.binary, "-u", "-N", "-S", c.home.TmuxSocket(), "attach-session", "-t", string(pane)}
	if readOnly {
		argv = append(argv, "-r")
	}
	return argv
}

// Terminal is one look at a pane: it reads the screen at most once.
type Terminal struct {
	client  Typist
	pane    Pane
	styling Styling
	screen  *Screen
}

// Typist is the part of a Client that a Terminal uses.
type Typist interface {
	Screen(ctx context.Context, pane Pane, styling Styling) (Screen, error)
	Paste(ctx context.Context, pane Pane, seen Screen, token, text string) error
}

// NewTerminal starts a look at a pane.
func NewTerminal(client Typist, pane Pane, styling Styling) *Terminal {
	return &Terminal{client: client, pane: pane, styling: styling}
}

// Screen reads the pane, or returns what it read before.
func (t *Terminal) Screen(ctx context.Context) (Screen, error) {
	if t.screen == nil {
		screen, err := t.client.Screen(ctx, t.pane, t.styling)
		if err != nil {
			return Screen{}, err
		}
		t.screen = &screen
	}
	return *t.screen, nil
}

// Paste is Client.Paste for this pane.
func (t *Terminal) Paste(ctx context.Context, seen Screen, token, text string) error {
	t.screen = nil
	return t.client.Paste(ctx, t.pane, seen, token, text)
}

package tmux

import (
	"fmt"
	"strings"
)

// quote makes text one argument of a tmux command, with nothing in it expanded. NUL cannot be carried.
func quote(text string) string {
	var b strings.Builder
	b.Grow(len(text) + 2)
	b.WriteByte('"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == 0:
		case c < ' ' || c > '~' || strings.IndexByte(`"\$~%`, c) >= 0:
			b.Write([]byte{'\\', '0' + c>>6, '0' + c>>3&7, '0' + c&7})
		default:
			b.WriteByte(c)
		}
	}
	b.WriteByte('"')
	return b.String()
}

// literal quotes an argument that tmux reads as a format, where #(...) would run a command.
func literal(text string) string { return quote(strings.ReplaceAll(text, "#", "##")) }

// block joins commands so that a failure skips the rest of them.
func block(commands ...string) string { return "{ " + strings.Join(commands, " ; ") + " }" }

// always returns a line that runs the commands.
func always(commands ...string) string { return "if-shell -F 1 " + block(commands...) }

// when returns a line that runs the commands if the format is true of a pane, in one step of the server.
// The format must match positively, since tmux tests some other pane when this one is missing.
func when(pane PaneID, format string, commands ...string) string {
	test := fmt.Sprintf("#{&&:%s,%s}", equal("#{pane_id}", string(pane)), format)
	return fmt.Sprintf("if-shell -F -t %s %s %s %s", pane.target(), quote(test), block(commands...), block(say(skipped)))
}

func equal(format, value string) string { return "#{==:" + format + "," + value + "}" }

func say(word string) string { return "display-message -p " + word }

// What a line prints to tell its outcome.
const (
	done    = "done"
	skipped = "skipped"
)

// outcome turns the reply to a line that ends by saying done into an error.
func (r reply) outcome(doing string) error {
	switch {
	case r.out == skipped+"\n":
		return ErrSkipped
	case strings.HasSuffix(r.out, done+"\n"):
		return nil
	}
	return r.failure(doing)
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
	"the-loop/internal/tmux"
)

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	var tail int
	cmd := &cobra.Command{
		Use:   "logs SESSION",
		Short: "Print what a session's agent has shown",
		Long: `Print the agent's scrollback and screen as plain text, or its last screen if it no longer runs.
--follow goes on printing lines as they settle, through restarts, until the session is closed.`,
		Example: `  the-loop sessions logs octo/repo#15
  the-loop sessions logs 15 -f --tail 20`,
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing new lines")
	cmd.Flags().IntVar(&tail, "tail", -1, "start with only this many `lines`; -1 is all")
	return a.onSession(cmd, func(cmd *cobra.Command, t target) error {
		client, err := tmux.New(t.store.Home())
		if err != nil {
			return err
		}
		text, _, err := screenText(cmd.Context(), client, t)
		if err != nil {
			return err
		}
		a.out.Printf("%s", lastLines(text, tail))
		if follow {
			return a.followScreen(cmd.Context(), client, t, text)
		}
		if text == "" {
			a.errOut.Printf("The agent of %s has shown nothing yet.\n", t.name)
		}
		return nil
	})
}

// screenText returns whole lines from the live pane, else from the screen that was saved.
func screenText(ctx context.Context, client *tmux.Client, t target) (text string, live bool, err error) {
	pane, live, err := agentPane(ctx, client, t.name)
	if live {
		text, err = client.History(ctx, pane)
	}
	if err == nil && !live || errors.Is(err, tmux.ErrSkipped) {
		var saved []byte
		if saved, err = os.ReadFile(t.store.Home().LastScreen(t.name)); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		text, live = string(saved), false
	}
	if err != nil {
		return "", false, fmt.Errorf("read the screen of %s: %w", t.name, err)
	}
	if text = strings.TrimRight(text, "\n"); text != "" {
		text += "\n"
	}
	return text, live, nil
}

func (a *app) followScreen(ctx context.Context, client *tmux.Client, t target, shown string) error {
	screen := settledAt(shown)
	for a.out.Err() == nil {
		v, err := look(t.store, t.name)
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		// The daemon mends a tmux that does not answer, so a failed read is only a gap.
		if text, live, err := screenText(ctx, client, t); err == nil {
			a.out.Printf("%s", screen.next(text))
			if v.State() == v1.Closed && v.Agent.Launch == "" && !live {
				a.out.Printf("%s", screen.next(text))
				return nil
			}
		}
		if !pause(ctx, 250*time.Millisecond) {
			break
		}
	}
	return nil
}

// settling turns pictures of a screen, which an agent redraws in place, into a stream of lines.
type settling struct{ shown, last []string }

func settledAt(picture string) *settling { return &settling{linesOf(picture), linesOf(picture)} }

// next returns the lines not yet shown that are in both this picture and the last. A spinner never is.
func (s *settling) next(picture string) string {
	lines := linesOf(picture)
	settled, _ := compareScreens(s.last, lines)
	_, added := compareScreens(s.shown, settled)
	s.shown, s.last = settled, lines
	return strings.Join(added, "")
}

// compareScreens splits the lines of a screen into those that an earlier one had and the rest. The top
// may have scrolled away and the bottom been redrawn. A general diff gives up on a large scroll.
func compareScreens(before, after []string) (kept, added []string) {
	scrolled, same := 0, 0
	for skip := 0; len(before)-skip > same; skip++ {
		n := 0
		for n < len(after) && skip+n < len(before) && before[skip+n] == after[n] {
			n++
		}
		if n > same {
			scrolled, same = skip, n
		}
	}
	redrawn := map[string]int{}
	for _, line := range before[scrolled+same:] {
		redrawn[line]++
	}
	kept = slices.Clone(after[:same])
	for _, line := range after[same:] {
		if redrawn[line]--; redrawn[line] >= 0 {
			kept = append(kept, line)
		} else {
			added = append(added, line)
		}
	}
	return kept, added
}

func linesOf(text string) []string { return slices.Collect(strings.Lines(text)) }

// lastLines returns the last n lines, or all of them if n is negative.
func lastLines(text string, n int) string {
	if n < 0 {
		return text
	}
	lines := linesOf(text)
	return strings.Join(lines[max(len(lines)-n, 0):], "")
}

package cli

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	v1 "the-loop/api/v1"
	"the-loop/internal/console"
	"the-loop/internal/store"
)

func (a *app) sendCommand() *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:   "send SESSION [TEXT...]",
		Short: "Queue a prompt for a session's agent",
		Long: `Queue a prompt from the arguments, a file or standard input. It is on disk when the command ends,
and is delivered when the agent is next idle. A sleeping session wakes for it.`,
		Example: `  the-loop sessions send octo/repo#15 "Also update the changelog"
  the-loop sessions send 15 -f review.md
  go test ./... 2>&1 | the-loop sessions send 15`,
	}
	cmd.Flags().StringVarP(&file, "file", "f", "", "read the prompt from this `file`, or with - from standard input")
	return a.onSessionAndArgs(cmd, func(cmd *cobra.Command, t target) error {
		text, err := a.promptText(cmd, file, t.rest)
		if err != nil {
			return err
		}
		_, err = a.queuePrompt(a.out, t, text)
		return err
	})
}

// queuePrompt queues a text for a session, says so on report, and warns if it will have to wait.
func (a *app) queuePrompt(report *console.Stream, t target, text string) (v1.PromptID, error) {
	entry, err := t.store.Send(t.name, text, v1.FromCLI, a.configOrDefault(t.store.Home()).Limits.MaxQueued)
	if errors.Is(err, store.ErrQueueFull) {
		return "", fmt.Errorf("%w\n  see why:    the-loop sessions describe %s\n  make room:  the-loop queue drop %[2]s ID", err, t.name)
	}
	if err != nil {
		return "", err
	}
	report.Printf("prompt %s queued for %s\n", entry.ID, t.name)
	if record, err := t.store.Get(t.name); err == nil && record.State() == v1.Suspended {
		a.warnf("%s is suspended, so the prompt waits\n  run it again:  the-loop sessions resume %[1]s", t.name)
	}
	a.warnIfDown(t.store, "the prompt waits in the queue")
	return entry.ID, nil
}

func (a *app) promptText(cmd *cobra.Command, file string, args []string) (string, error) {
	text, source := strings.Join(args, " "), "the prompt"
	switch {
	case file != "" && len(args) > 0:
		return "", usagef("give the prompt as arguments or with --file, not both")
	case file == "" && len(args) == 0 && console.IsTerminal(a.in):
		return "", usagef("give the prompt as arguments, with --file, or on standard input")
	case file == "" && (len(args) == 0 || text == "-"):
		file = "-"
	}
	if file != "" {
		data, err := a.readInput(cmd.Context(), file, store.MaxPromptSize)
		if err != nil {
			return "", err
		}
		text = strings.TrimRight(strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n"), "\n")
		if file != "-" {
			source = file
		}
	}
	if !utf8.ValidString(text) {
		return "", fmt.Errorf("%s is not UTF-8 text; convert it, for example with iconv -t UTF-8", source)
	}
	return text, nil
}

package cli

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"the-loop/internal/harness/hooklog"
)

// hookCommand always succeeds and prints nothing on standard output, because agents obey both:
// exit code 2 blocks a prompt, and output joins the conversation.
func (a *app) hookCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "hook [idle | busy | needs-input [WHY] | received HEADER | conversation ID]",
		Short:  "Tell the daemon what an agent is doing",
		Hidden: true, DisableFlagParsing: true,
		Example: `  the-loop hook idle
  the-loop hook needs-input pick a branch`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && (args[0] == "--help" || args[0] == "-h") {
				return cmd.Help()
			}
			path := os.Getenv(hooklog.EnvPath)
			if path == "" {
				return nil
			}
			var record hooklog.Record
			var err error
			if len(args) == 0 {
				record, err = interruptible(cmd.Context(), func() (hooklog.Record, error) { return hooklog.FromPayload(a.in) })
			} else {
				record, err = hooklog.FromWords(hooklog.Event(args[0]), args[1:])
			}
			if record.At = time.Now(); err == nil {
				err = hooklog.Append(path, record)
			}
			if err != nil {
				a.warnf("nothing was reported: %v", err)
			}
			return nil
		},
	}
}

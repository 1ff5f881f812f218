package cli

import (
	"github.com/spf13/cobra"

	"the-loop/internal/ttyd"
)

// webAttachCommand is what ttyd runs for each viewer. It takes no argument, so a URL has none to give it.
func webAttachCommand() *cobra.Command {
	return noArgs(&cobra.Command{
		Use:    ttyd.AttachCommand,
		Short:  "Join the web terminal to a session",
		Hidden: true,
		RunE:   func(cmd *cobra.Command, _ []string) error { return ttyd.Attach(cmd.Context()) },
	})
}

package cli

import (
	"os"

	"github.com/spf13/cobra"

	"the-loop/internal/standin"
)

func (a *app) standInCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "stand-in",
		Short:              "Run the stand-in agent of the demo",
		Example:            "  the-loop stand-in --turn 2s",
		Hidden:             true,
		DisableFlagParsing: true,
		Args:               cobra.ArbitraryArgs,
		Run:                func(_ *cobra.Command, args []string) { os.Exit(standin.Main(args)) },
	}
}

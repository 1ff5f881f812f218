package cli

import (
	"bufio"
	"context"
	"os"

	"github.com/spf13/cobra"

	"the-loop/internal/console"
	"the-loop/internal/demo"
)

func (a *app) demoCommand() *cobra.Command {
	opts := demo.Options{Out: a.out, ErrOut: a.errOut}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See the main job in a throwaway home, with no account, token or network",
		Long: `Run the real daemon in a throwaway home: label an issue, comment on it, kill its agent and close it.
The agent is a stand-in unless you name your own. On a terminal, the demo waits while you attach.
It serves the web page if ttyd is installed, and cleans up after itself, even on Ctrl-C.`,
		Example: `  the-loop demo
  the-loop demo --harness claude`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if console.IsTerminal(a.in) && console.IsTerminal(os.Stdout) {
				opts.Linger = a.awaitEnter
			}
			return demo.Run(cmd.Context(), opts)
		},
	}
	choiceFlag(cmd, &opts.Harness, "harness", "", "use your own agent, which spends a few tokens", "claude", "codex", "gemini")
	return noArgs(cmd)
}

func (a *app) awaitEnter(ctx context.Context) error {
	a.out.Printf("\n%s ", console.Bold.Of("Press Enter to finish and clean up."))
	_, _ = interruptible(ctx, func() (string, error) { return bufio.NewReader(a.in).ReadString('\n') }) // Ctrl-D will do too.
	return ctx.Err()
}

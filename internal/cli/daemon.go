package cli

import (
	"github.com/spf13/cobra"

	"the-loop/config"
	"the-loop/internal/deps"
	"the-loop/internal/store"
)

func (a *app) runCommand() *cobra.Command {
	return a.daemonCommand(store.ModeRun, &cobra.Command{
		Use:   "run",
		Short: "Run the daemon in the foreground",
		Long: `Run the controller, the webhook receiver and whatever else config.yaml enables.
A home has one daemon. Stopping it leaves the agents running, and the next one takes them over.`,
		Example: `  the-loop run
  the-loop run --verbose --home /srv/the-loop`,
	})
}

func (a *app) webhookCommand() *cobra.Command {
	cmd := group("gh-webhook", "Take GitHub's events by webhook alone", "  the-loop gh-webhook start")
	cmd.AddCommand(a.daemonCommand(store.ModeWebhook, &cobra.Command{
		Use:     "start",
		Short:   "Run the daemon with the webhook receiver and without polling",
		Example: cmd.Example,
	}))
	return cmd
}

func (a *app) pollCommand() *cobra.Command {
	cmd := group("poll", "Take GitHub's events by polling alone", "  the-loop poll start")
	cmd.AddCommand(a.daemonCommand(store.ModePoll, &cobra.Command{
		Use:     "start",
		Short:   "Run the daemon with polling, which needs a token but no public address",
		Example: "  GH_TOKEN=$(gh auth token) the-loop poll start",
	}))
	return cmd
}

func (a *app) daemonCommand(mode store.Mode, cmd *cobra.Command) *cobra.Command {
	opts := DaemonOptions{Mode: mode}
	cmd.Flags().BoolVarP(&opts.Verbose, "verbose", "v", false, "log debug messages too")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		st, err := a.openStore()
		if err != nil {
			return err
		}
		opts.Home = st.Home()
		cfg, _, err := config.Load(opts.Home.Config()) // The daemon logs the warnings.
		if err != nil {
			return err
		}
		if err := deps.Check(cmd.Context(), cfg); err != nil {
			return err
		}
		return a.Daemon(cmd.Context(), opts)
	}
	return noArgs(cmd)
}

// Package cli is the command line. Commands read and write the same store as the daemon, so they
// work while it is down. Results go to standard output, and everything else to standard error.
package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	v1 "the-loop/api/v1"
	"the-loop/internal/console"
	"the-loop/internal/home"
	"the-loop/internal/store"
)

// Wiring is what the commands need from the packages above this one.
type Wiring struct {
	Version string
	// Daemon runs until ctx ends.
	Daemon func(ctx context.Context, opts DaemonOptions) error
	// Settle does the controller's stopping work for one session in this process, and starts nothing.
	// It is called while the daemon is down, and takes the daemon's lock itself.
	Settle func(ctx context.Context, st *store.Store, name v1.Name) error
}

// DaemonOptions say which daemon to run.
type DaemonOptions struct {
	Home    home.Dir
	Mode    store.Mode
	Verbose bool
}

// Main runs the command that args, less the program's name, ask for, and returns its exit code.
// The first SIGINT or SIGTERM ends the command's context, and a second ends the process.
func Main(ctx context.Context, args []string, wiring Wiring) int {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	a := &app{Wiring: wiring, in: os.Stdin, out: console.New(os.Stdout), errOut: console.New(os.Stderr)}
	a.root = a.rootCommand()
	a.root.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
	cmd, err := a.root.ExecuteContextC(ctx)
	return a.report(cmd, errors.Join(err, a.out.Err()))
}

func (a *app) rootCommand() *cobra.Command {
	root := group("the-loop", "Keep a coding agent in tmux for each GitHub issue, and deliver every comment to it", `  the-loop demo                       # see it work, with no account or network
  the-loop init --repo octo/repo --user octocat
  the-loop run
  the-loop sessions list`)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.Version = a.Version
	root.SetVersionTemplate(a.versionLine())
	root.PersistentFlags().StringVar(&a.homeFlag, "home", "", "the `folder` of settings and state (default $THE_LOOP_HOME, else ~/.the-loop)")
	_ = root.MarkPersistentFlagDirname("home")

	addSection(root, "Start here:",
		a.demoCommand(),
		a.initCommand(),
		a.runCommand(),
	)
	addSection(root, "Sessions:",
		a.sessionsCommand(),
		a.applyCommand(),
		a.diffCommand(),
		a.queueCommand(),
		a.eventsCommand(),
		a.criticCommand(),
	)
	addSection(root, "Operate:",
		a.statusCommand(),
		a.doctorCommand(),
		a.webhookCommand(),
		a.pollCommand(),
	)
	root.AddCommand(
		a.versionCommand(),
		a.hookCommand(),
		a.standInCommand(),
		webAttachCommand(),
	)
	a.finish(root)
	return root
}

func (a *app) sessionsCommand() *cobra.Command {
	sessions := group("sessions", "Watch and steer sessions", `  the-loop sessions list
  the-loop sessions attach octo/repo#15
  the-loop sessions describe 15`)
	sessions.Aliases = []string{"session"}
	sessions.Long = sessions.Short + ".\n\n" + sessionForms
	addSection(sessions, "Watch and steer:",
		a.listCommand(),
		a.describeCommand(),
		a.attachCommand(),
		a.sendCommand(),
		a.logsCommand(),
		a.waitCommand(),
	)
	addSection(sessions, "Change:",
		a.closeCommand(),
		a.suspendCommand(),
		a.resumeCommand(),
		a.restartCommand(),
		a.editCommand(),
		a.deleteCommand(),
		a.registerCommand(),
		a.importCommand(),
	)
	return sessions
}

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/console"
	"the-loop/internal/critic"
	"the-loop/internal/home"
	"the-loop/internal/store"
	"the-loop/internal/workspace"
)

const addACritic = "add one to config.yaml:  critics: [{name: second, harness: codex}]"

func (a *app) criticCommand() *cobra.Command {
	cmd := group("critic", "Ask another agent for a one-off review", `  the-loop critic list
  the-loop critic run second octo/repo#15 --prompt "Review this branch" --deliver`)
	cmd.Aliases = []string{"critics"}
	cmd.AddCommand(a.criticListCommand(), a.criticRunCommand())
	return cmd
}

func (a *app) settings() (*config.Config, error) {
	dir, err := a.home()
	if err != nil {
		return nil, err
	}
	return a.loadConfig(dir)
}

func (a *app) criticListCommand() *cobra.Command {
	var output format
	cmd := noArgs(&cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List the critics in config.yaml", Example: "  the-loop critic list -o json",
		RunE: func(*cobra.Command, []string) error {
			cfg, err := a.settings()
			switch {
			case err != nil:
				return err
			case output != "":
				return a.printData(output, map[string][]config.Critic{"items": append([]config.Critic{}, cfg.Critics...)})
			case len(cfg.Critics) == 0:
				a.errOut.Printf("There are no critics.\n  %s\n", addACritic)
				return nil
			}
			table := a.out.Table("", "NAME", "HARNESS", "MODEL")
			for _, c := range cfg.Critics {
				table.Row(console.Cells(console.Plain, c.Name, string(c.Harness), cmp.Or(c.Model, "-"))...)
			}
			table.Flush()
			return nil
		},
	})
	choiceFlag(cmd, &output, "output", "o", "print for a program", formatJSON, formatYAML)
	return cmd
}

type criticFlags struct {
	prompt, promptFile, cwd string
	timeout                 time.Duration
	deliver                 bool
	output                  format
}

// review is what `critic run -o json` prints.
type review struct {
	Critic  string         `json:"critic"`
	Harness v1.HarnessName `json:"harness"`
	Model   string         `json:"model,omitempty"`
	Session v1.Name        `json:"session,omitempty"`
	Workdir string         `json:"workdir"`
	Review  string         `json:"review"`
	Seconds float64        `json:"durationSeconds"`
	// Queued is the prompt that --deliver made of it.
	Queued v1.PromptID `json:"queued,omitempty"`
}

func (a *app) criticRunCommand() *cobra.Command {
	var flags criticFlags
	cmd := &cobra.Command{
		Use:   "run NAME [SESSION]",
		Short: "Run a critic once and print its review",
		Long:  "Run a critic once, headless, in the current folder or a session's, and print its review.\n\n" + sessionForms,
		Example: `  the-loop critic run second --prompt "Review the last commit"
  { echo "Review this diff:"; git diff main; } | the-loop critic run second --prompt-file - -o json
  the-loop critic run second octo/repo#15 --prompt "Review this branch" --deliver`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a critic\n  see them:            the-loop critic list")
			}
			return flags.check(sessionArgs(cmd, args[1:]))
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.runCritic(cmd, args[0], sessionArgs(cmd, args[1:]), flags)
		},
	}
	a.acceptSession(cmd)
	sessions := cmd.ValidArgsFunction
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return sessions(cmd, args[1:], prefix)
		}
		cfg, err := a.settings()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return criticNames(cfg), cobra.ShellCompDirectiveNoFileComp
	}
	cmd.Flags().StringVar(&flags.prompt, "prompt", "", "the `text` of the request")
	cmd.Flags().StringVar(&flags.promptFile, "prompt-file", "", "read the request from this `file`, or with - from standard input")
	cmd.Flags().StringVar(&flags.cwd, "cwd", "", "the `folder` to run in (default the session's, else the current one)")
	durationFlag(cmd, &flags.timeout, "timeout", 15*time.Minute, "end the critic and all that it started after this long")
	cmd.Flags().BoolVar(&flags.deliver, "deliver", false, "also queue the review for the session's agent")
	choiceFlag(cmd, &flags.output, "output", "o", "print for a program", formatJSON, formatYAML)
	_ = cmd.MarkFlagDirname("cwd")
	return cmd
}

func (f criticFlags) check(sessions []string) error {
	switch {
	case len(sessions) > 1:
		return fmt.Errorf("a critic takes one session, but was also given %q", sessions[1])
	case (f.prompt == "") == (f.promptFile == ""):
		return errors.New("give the request with either --prompt or --prompt-file")
	case f.deliver && len(sessions) == 0:
		return errors.New("--deliver needs a session to deliver to, such as octo/repo#15")
	case f.timeout <= 0:
		return errors.New("--timeout must be longer than zero")
	}
	return nil
}

func criticNames(cfg *config.Config) (names []string) {
	for _, c := range cfg.Critics {
		names = append(names, c.Name)
	}
	return names
}

func findCritic(cfg *config.Config, name string) (config.Critic, error) {
	names := criticNames(cfg)
	if i := slices.Index(names, name); i >= 0 {
		return cfg.Critics[i], nil
	}
	if len(names) == 0 {
		return config.Critic{}, fmt.Errorf("there is no critic %q\n  %s", name, addACritic)
	}
	return config.Critic{}, fmt.Errorf("there is no critic %q; use one of %s", name, strings.Join(names, ", "))
}

func (a *app) runCritic(cmd *cobra.Command, name string, sessions []string, flags criticFlags) error {
	cfg, err := a.settings()
	if err != nil {
		return err
	}
	chosen, err := findCritic(cfg, name)
	if err != nil {
		return err
	}
	req := critic.Request{Model: chosen.Model, Environ: os.Environ(), Timeout: flags.timeout}
	if req.Harness, err = cfg.Harness(chosen.Harness); err != nil {
		return err
	}
	t, workdir, err := a.criticPlace(sessions, flags)
	if err != nil {
		return err
	}
	if req.Prompt, err = a.criticPrompt(cmd, flags); err != nil {
		return err
	}
	req.Workdir = workdir
	began, progress := time.Now(), a.errOut.Progress("waiting for "+name)
	text, err := critic.Run(cmd.Context(), req)
	progress.Stop()
	if errors.Is(err, critic.ErrTimeout) {
		return fmt.Errorf("critic %s %w and was ended; allow longer with --timeout", name, err)
	} else if err != nil {
		return fmt.Errorf("critic %s: %w", name, err)
	}
	result := review{
		Critic: name, Harness: chosen.Harness, Model: chosen.Model, Session: t.name, Workdir: workdir, Review: text,
		Seconds: time.Since(began).Round(time.Millisecond).Seconds(),
	}
	if flags.deliver {
		result.Queued, err = a.queuePrompt(a.errOut, t, fmt.Sprintf("The critic %q reviewed this work. Weigh what it says, and act on what is right.\n\n%s", name, text))
	}
	// A review that could not be queued is still printed.
	if flags.output != "" {
		return errors.Join(err, a.printData(flags.output, result))
	}
	a.out.Printf("%s\n", strings.TrimRight(text, "\n"))
	return err
}

func (a *app) criticPrompt(cmd *cobra.Command, flags criticFlags) (text string, err error) {
	if text = flags.prompt; flags.promptFile != "" {
		text, err = a.promptText(cmd, flags.promptFile, nil)
	}
	switch {
	case err != nil:
		return "", err
	case strings.TrimSpace(text) == "":
		return "", errors.New("the prompt is empty")
	case len(text) > critic.MaxPrompt:
		return "", fmt.Errorf("the prompt has %d bytes, and the limit is %d", len(text), critic.MaxPrompt)
	}
	return text, nil
}

// criticPlace returns the session, if one is named, and the folder to run in.
func (a *app) criticPlace(sessions []string, flags criticFlags) (t target, dir string, err error) {
	dir, advice := flags.cwd, "choose another with --cwd"
	if len(sessions) > 0 {
		var record store.Record
		if t.store, err = a.openStore(); err != nil {
			return t, "", err
		}
		if t.name, err = resolve(t.store, sessions[0]); err != nil {
			return t, "", err
		}
		if record, err = t.store.Get(t.name); err != nil {
			return t, "", err
		}
		if flags.deliver && record.State() == v1.Closed {
			return t, "", fmt.Errorf("%s is closed, so no review can be delivered to it\n  run it again:  the-loop sessions resume %[1]s", t.name)
		}
		if dir == "" {
			dir = cmp.Or(record.Spec.Spec.Workdir, workspace.Dir(t.store.Home(), t.name))
			advice = "see why with `the-loop sessions describe " + string(t.name) + "`, or " + advice
		}
	}
	if dir, err = home.Expand(dir); err != nil {
		return t, "", err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return t, "", err
	}
	if _, err := os.Stat(dir + "/."); err != nil {
		return t, "", fmt.Errorf("the folder %s cannot be used: %w; %s", dir, errors.Unwrap(err), advice)
	}
	return t, dir, nil
}

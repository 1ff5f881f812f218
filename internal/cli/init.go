package cli

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"the-loop/api/schema"
	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/console"
	"the-loop/internal/deps"
	"the-loop/internal/home"
	"the-loop/internal/store"
)

// setup is one run of `init`.
type setup struct {
	*app
	repos, users []string
	systemd      bool
	dir          home.Dir
}

func (a *app) initCommand() *cobra.Command {
	s := &setup{app: a}
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Create the home, its settings and the webhook secret",
		Long: `Check that tmux and git are there, and ttyd if the web is enabled, and create what is missing in the home.
It is safe to repeat: config.yaml and the secret are never overwritten. Without a terminal it asks nothing.`,
		Example: `  the-loop init
  the-loop init --repo octo/repo --user octocat
  the-loop init --systemd`,
		RunE: func(cmd *cobra.Command, _ []string) error { return s.run(cmd.Context()) },
	}
	cmd.Flags().StringSliceVar(&s.repos, "repo", nil, "a repository to serve, as `owner/name` or owner/*; may be repeated")
	cmd.Flags().StringSliceVar(&s.users, "user", nil, "a GitHub `login` that may start and steer agents; may be repeated")
	cmd.Flags().BoolVar(&s.systemd, "systemd", false, "also write a systemd user unit, with your PATH and a file for keys")
	return noArgs(cmd)
}

func (s *setup) run(ctx context.Context) (err error) {
	if err := s.checkAnswers(); err != nil {
		return usageError{err}
	}
	if s.dir, err = s.home(); err != nil {
		return err
	}
	cfg, err := s.loadConfig(s.dir)
	if err != nil {
		return err
	}
	if err := deps.Check(ctx, cfg); err != nil {
		return err
	}
	if missing(s.dir.Config()) && len(s.repos)+len(s.users) == 0 && console.IsTerminal(s.in) && console.IsTerminal(os.Stderr) {
		if err := s.interview(ctx); err != nil {
			return err
		}
	}
	if err := s.create(); err != nil {
		return err
	}
	if cfg, _, err = config.Load(s.dir.Config()); err != nil {
		return err
	}
	if s.systemd {
		if err := s.installUnit(); err != nil {
			return err
		}
	}
	s.mentionUnlisted(cfg)
	s.printNextSteps(cfg)
	return nil
}

// checkAnswers holds the repositories and users to the rules of config.yaml.
func (s *setup) checkAnswers() error {
	for _, repo := range s.repos {
		if _, _, err := config.Parse("", config.Starter([]string{repo}, nil)); err != nil {
			return fmt.Errorf("%q is not a repository; write it like octo/repo or octo/*", repo)
		}
	}
	for _, user := range s.users {
		if _, _, err := config.Parse("", config.Starter([]string{}, []string{user})); err != nil {
			return fmt.Errorf("%q is not a GitHub login; write it like octocat", user)
		}
	}
	_, _, err := config.Parse("the new config.yaml", config.Starter(s.repos, s.users))
	return err
}

func (s *setup) interview(ctx context.Context) error {
	lines := bufio.NewReader(s.in)
	ask := func(question string, answers *[]string) error {
		for {
			s.errOut.Printf("%s (Enter to skip): ", console.Bold.Of(question))
			line, err := interruptible(ctx, func() (string, error) { return lines.ReadString('\n') })
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			*answers = strings.Fields(strings.ReplaceAll(line, ",", " "))
			if err = s.checkAnswers(); err == nil {
				return nil
			}
			s.errOut.Printf("%v\n", err)
		}
	}
	if err := ask("Repository to serve, as owner/name", &s.repos); err != nil {
		return err
	}
	return ask("Your GitHub login", &s.users)
}

func missing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func (s *setup) create() error {
	if err := store.Init(s.dir); err != nil {
		return err
	}
	if _, err := store.Open(s.dir, store.Options{}); err != nil {
		return err
	}
	files := []struct {
		path, content string
		// generated is true for a file that nobody edits, and that a new version of the-loop brings up to date.
		generated bool
	}{
		{s.dir.Config(), string(config.Starter(s.repos, s.users)), false},
		{s.dir.Secret(), rand.Text() + rand.Text() + "\n", false},
		{s.dir.Path(schema.Config.File), schema.Config.JSON, true},
		{s.dir.Path(schema.Session.File), schema.Session.JSON, true},
	}
	changed := false
	for _, file := range files {
		verb := "created"
		if !missing(file.path) {
			if !file.generated || holds(file.path, file.content) {
				continue
			}
			verb = "updated"
		}
		if err := (store.OSDisk{}).Replace(file.path, []byte(file.content)); err != nil {
			return err
		}
		changed = true
		s.out.Printf("%s %s\n", console.Green.Of(verb), file.path)
	}
	if !changed {
		s.out.Printf("%s is already set up\n", s.dir)
	}
	return nil
}

func holds(path, content string) bool {
	data, err := os.ReadFile(path)
	return err == nil && string(data) == content
}

// mentionUnlisted tells of flags that had no effect, because config.yaml was already there.
func (s *setup) mentionUnlisted(cfg *config.Config) {
	for _, repo := range s.repos {
		if _, served := cfg.Repository(v1.Repository(repo)); !served {
			s.warnf("%s was not added, because init never changes %s\n  add this under repositories:  - name: %[1]s", repo, s.dir.Config())
		}
	}
	for _, user := range s.users {
		if !cfg.Routing.Authorized(user) {
			s.warnf("%s was not added, because init never changes %s\n  add it to routing.authorizedUsers", user, s.dir.Config())
		}
	}
}

func (s *setup) printNextSteps(cfg *config.Config) {
	program, secret := s.program(), "the secret in "+s.dir.Secret()
	if os.Getenv(home.EnvSecret) != "" {
		secret = "the secret in $" + home.EnvSecret
	}
	var steps []string
	if len(cfg.Repositories) == 0 || len(cfg.Routing.AuthorizedUsers) == 0 {
		steps = append(steps, "Name your repositories and authorizedUsers in "+s.dir.Config())
	}
	start := fmt.Sprintf("Start the daemon, in one of two ways:\n     with a GitHub token and no public address:  %s poll start\n"+
		"     with a webhook:                             %[1]s run\n       and have GitHub reach http://%s%s,\n       signing with %s",
		program, cfg.Webhook.Listen, cfg.Webhook.Path, secret)
	if s.systemd {
		start = s.serviceStep(cfg, secret)
	}
	steps = append(steps, "Check the set-up:  "+program+" doctor", start,
		fmt.Sprintf("Add the label %q to an issue, and see its agent:  %s sessions list", cfg.Routing.AutoExecuteLabel, program))
	s.heading("Next")
	for i, step := range steps {
		s.out.Printf("  %d. %s\n", i+1, step)
	}
}

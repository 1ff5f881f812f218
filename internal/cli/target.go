package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
)

const sessionForms = `SESSION is a name, owner/repo#15, github:owner/repo#15, the URL of an issue or pull request,
or a number that only one session has. --work-item takes the same forms.`

// target is the session that a command is about, and the arguments that came after it.
type target struct {
	store *store.Store
	name  v1.Name
	rest  []string
}

// onSession makes cmd take exactly one SESSION, or --work-item, and call run with it.
func (a *app) onSession(cmd *cobra.Command, run func(*cobra.Command, target) error) *cobra.Command {
	a.onSessionAndArgs(cmd, run)
	cmd.Args = cobra.MatchAll(needSession, atMostOneSession)
	return cmd
}

// onSessionAndArgs is onSession for a command that takes more arguments after the session.
func (a *app) onSessionAndArgs(cmd *cobra.Command, run func(*cobra.Command, target) error) *cobra.Command {
	a.acceptSession(cmd)
	cmd.Args = needSession
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		st, err := a.openStore()
		if err != nil {
			return err
		}
		args = sessionArgs(cmd, args)
		name, err := resolve(st, args[0])
		if err != nil {
			return err
		}
		return run(cmd, target{store: st, name: name, rest: args[1:]})
	}
	return cmd
}

// acceptSession adds --work-item, and completes session names as the first argument.
func (a *app) acceptSession(cmd *cobra.Command) {
	cmd.Flags().String("work-item", "", "the session, as `owner/repo#15`, in place of the argument")
	_ = cmd.RegisterFlagCompletionFunc("work-item", cobra.NoFileCompletions)
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(sessionArgs(cmd, args)) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return a.completeSessions(cmd, args, prefix)
	}
}

// sessionArgs returns the arguments with --work-item, if it was given, as the first.
func sessionArgs(cmd *cobra.Command, args []string) []string {
	if flag := cmd.Flags().Lookup("work-item"); flag.Changed {
		return append([]string{flag.Value.String()}, args...)
	}
	return args
}

func atMostOneSession(cmd *cobra.Command, args []string) error {
	if refs := sessionArgs(cmd, args); len(refs) > 1 {
		return fmt.Errorf("%s takes one session, but was also given %q", cmd.CommandPath(), refs[1])
	}
	return nil
}

func needSession(cmd *cobra.Command, args []string) error {
	if len(sessionArgs(cmd, args)) == 0 {
		return errors.New("name a session, such as octo/repo#15\n  live sessions:       the-loop sessions list")
	}
	return nil
}

// resolve also takes the tmux target that `sessions list` shows.
func resolve(st *store.Store, ref string) (v1.Name, error) {
	name, err := st.Resolve(ref)
	if bare, isTarget := strings.CutPrefix(ref, v1.Name("").TmuxSession()); isTarget && errors.Is(err, store.ErrNotFound) {
		if name, bareErr := st.Resolve(bare); bareErr == nil {
			return name, nil
		}
	}
	return name, err
}

// completeSessions offers the names of sessions that are not already on the command line.
func (a *app) completeSessions(_ *cobra.Command, args []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	st, err := a.openStore()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	specs, _ := st.SpecNames() // While the folder is away, these are the last that were in it.
	for _, name := range specs {
		if strings.HasPrefix(string(name), prefix) && !slices.Contains(args, string(name)) && name.Validate() == nil {
			names = append(names, cobra.CompletionWithDesc(string(name), string(cmp.Or(st.Status(name).Phase, v1.PhasePending))))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// resolver finds the session that a person means.
type resolver func(st *store.Store, ref string) (v1.Name, error)

// resolveAll fails if any reference does, so that a command does all that it was asked or nothing.
func resolveAll(st *store.Store, refs []string, find resolver) (names []v1.Name, err error) {
	for _, ref := range refs {
		name, err := find(st, ref)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, nil
}

// orLeftover resolves a session that has a spec, or else one of which something is left.
func orLeftover(isLeft func(*store.Store, v1.Name) bool) resolver {
	return func(st *store.Store, ref string) (v1.Name, error) {
		name, err := resolve(st, ref)
		if !errors.Is(err, store.ErrNotFound) {
			return name, err
		}
		guesses := []v1.Name{v1.Name(ref)}
		if item, err := v1.ParseWorkItem(ref); err == nil {
			guesses = []v1.Name{item.HashedName(), item.Name()}
		}
		for _, guess := range guesses {
			// A name that has a spec belongs to another work item, or resolve would have found it.
			if record, err := st.Get(guess); err == nil && !record.Exists() && isLeft(st, guess) {
				return guess, nil
			}
		}
		return "", err
	}
}

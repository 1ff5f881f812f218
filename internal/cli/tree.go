package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// group returns a command that only holds others. A word that names none of them is wrong usage.
func group(name, short, example string) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Example: example, SuggestionsMinimumDistance: 2,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			var hints strings.Builder
			for _, meant := range suggestions(cmd, args[0]) {
				hints.WriteString("\n  did you mean:  " + meant)
			}
			return fmt.Errorf("%s has no command %q%s", cmd.CommandPath(), args[0], &hints)
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
}

// suggestions also looks one level down, for the person who types `the-loop attach`.
func suggestions(cmd *cobra.Command, word string) (paths []string) {
	for _, child := range cmd.Commands() {
		if found, _, _ := child.Find([]string{word}); found != child {
			paths = append(paths, found.CommandPath())
		}
	}
	for _, name := range cmd.SuggestionsFor(word) {
		paths = append(paths, cmd.CommandPath()+" "+name)
	}
	return paths
}

// addSection adds commands under a heading of the parent's help.
func addSection(parent *cobra.Command, title string, commands ...*cobra.Command) {
	parent.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	parent.AddCommand(commands...)
}

// finish adds cobra's own commands, and makes each command say when it has got past its usage checks.
func (a *app) finish(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	like := group("completion", "Print a script that makes a shell complete commands and session names", `  source <(the-loop completion bash)
  the-loop completion zsh > "${fpath[1]}/_the-loop"
  the-loop completion fish > ~/.config/fish/completions/the-loop.fish`)
	completion.Short, completion.Long, completion.Example, completion.Args, completion.RunE = like.Short, "", like.Example, like.Args, like.RunE

	walk(root, func(cmd *cobra.Command) {
		run := cmd.RunE
		if run == nil {
			return
		}
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			a.started = true
			return run(cmd, args)
		}
	})
}

func walk(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		walk(child, visit)
	}
}

// noArgs refuses arguments, and completes none.
func noArgs(cmd *cobra.Command) *cobra.Command {
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("%s takes no argument, but was given %q", cmd.CommandPath(), args[0])
		}
		return nil
	}
	return cmd
}

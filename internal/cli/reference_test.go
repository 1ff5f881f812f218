package cli

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

//go:generate go test -run TestTheReferenceIsTrue . -update

var update = flag.Bool("update", false, "rewrite the generated part of docs/cli.md")

// eachDocumented visits the commands that do something and that help shows.
func eachDocumented(visit func(*cobra.Command)) {
	walk(new(app).rootCommand(), func(cmd *cobra.Command) {
		isCompletion := cmd.Name() == "completion"
		if cmd.HasParent() && !cmd.Hidden && cmd.Parent().Name() != "completion" && (isCompletion || !cmd.HasSubCommands()) {
			visit(cmd)
		}
	})
}

func title(cmd *cobra.Command) string { return strings.TrimPrefix(cmd.CommandPath(), "the-loop ") }

func reference() string {
	var index, pages strings.Builder
	index.WriteString("| Command | Does |\n|---|---|\n")
	eachDocumented(func(cmd *cobra.Command) {
		fmt.Fprintf(&index, "| [`%s`](#%s) | %s |\n", title(cmd), strings.ReplaceAll(title(cmd), " ", "-"), cmd.Short)
		about := cmd.Long
		if about == "" {
			about = cmd.Short + "."
		}
		fmt.Fprintf(&pages, "\n### %s\n\n`%s %s`", title(cmd), cmd.Parent().CommandPath(), cmd.Use)
		if len(cmd.Aliases) > 0 {
			fmt.Fprintf(&pages, " (also `%s`)", strings.Join(cmd.Aliases, "`, `"))
		}
		fmt.Fprintf(&pages, "\n\n%s\n\n```sh\n%s\n```\n%s", about, regexp.MustCompile(`(?m)^  `).ReplaceAllString(cmd.Example, ""), flagTable(cmd))
	})
	return index.String() + pages.String()
}

func flagTable(cmd *cobra.Command) string {
	var rows strings.Builder
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if f.Hidden || f.Name == "work-item" && strings.Contains(cmd.Use, "SESSION") {
			return
		}
		value, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + value)
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if preset := f.DefValue; preset != "" && preset != "false" && preset != "[]" {
			usage += " (default " + preset + ")"
		}
		fmt.Fprintf(&rows, "| `%s` | %s |\n", name, strings.NewReplacer("|", `\|`, "*", `\*`).Replace(usage))
	})
	if rows.Len() == 0 {
		return ""
	}
	return "\n| Flag | Meaning |\n|---|---|\n" + rows.String()
}

func TestTheReferenceIsTrue(t *testing.T) {
	const path, marker = "../../docs/cli.md", "<!-- The rest is written by `make generate` from the commands' help. -->\n\n"
	page, err := os.ReadFile(path)
	must(t, err)
	intro, _, _ := strings.Cut(string(page), marker)
	want := intro + marker + reference()
	if *update {
		must(t, os.WriteFile(path, []byte(want), 0o644))
	} else if string(page) != want {
		t.Errorf("docs/cli.md is out of date; run `go generate ./internal/cli`:\n%s", udiff.Unified("now", "true", string(page), want))
	}
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	invocation, word := regexp.MustCompile(`the-loop ((?:"[^"]*"|'[^']*'|\S#|[^|&>)#\n])+)`), regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`)
	eachDocumented(func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example of itself", title(cmd))
		}
		for _, m := range invocation.FindAllStringSubmatch(cmd.Example, -1) {
			args := word.FindAllString(m[1], -1)
			for i := range args {
				args[i] = strings.Trim(args[i], `"'`)
			}
			found, rest, err := new(app).rootCommand().Find(args)
			if err == nil {
				err = found.ParseFlags(rest)
			}
			if err == nil {
				err = found.ValidateArgs(found.Flags().Args())
			}
			if err != nil {
				t.Errorf("%s: %v", m[0], err)
			}
		}
	})
}

package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	v1 "the-loop/api/v1"
	"the-loop/internal/console"
	"the-loop/internal/doctor"
)

func (a *app) statusCommand() *cobra.Command {
	return a.examination(doctor.Vitals, &cobra.Command{
		Use:   "status",
		Short: "Say whether all is well",
		Long: `Say whether all is well. It exits with 1 if the daemon is down or failing its health checks,
config.yaml is bad, or a session cannot go on without a person.`,
		Example: `  the-loop status
  the-loop status -o json`,
	})
}

func (a *app) doctorCommand() *cobra.Command {
	var harness string
	checks := func() []doctor.Check {
		if harness != "" {
			return []doctor.Check{doctor.Rehearsal(v1.HarnessName(harness))}
		}
		return doctor.All()
	}
	cmd := a.examination(checks, &cobra.Command{
		Use:   "doctor",
		Short: "Find what is wrong, and say how to mend it",
		Long: `Check the tools, the settings, the secret, the ports, each agent's login, git access to each
repository and every session. It changes nothing, and exits with 1 if a check fails.

With --harness, it instead runs that agent in a throwaway home against a built-in mock model, at no
cost in tokens, and reports which of start, deliver, confirm and resume work.`,
		Example: `  the-loop doctor
  the-loop doctor -o json
  the-loop doctor --harness claude`,
	})
	cmd.Flags().StringVar(&harness, "harness", "", "try out the harness of this `name`")
	return cmd
}

func (a *app) examination(checks func() []doctor.Check, cmd *cobra.Command) *cobra.Command {
	var f format
	choiceFlag(cmd, &f, "output", "o", "the format", formatJSON, formatYAML)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.examine(cmd.Context(), f, checks()) }
	return noArgs(cmd)
}

func (a *app) examine(ctx context.Context, f format, checks []doctor.Check) error {
	dir, err := a.home()
	if err != nil {
		return err
	}
	progress := a.errOut.Progress("checking")
	findings := doctor.Run(ctx, doctor.Admit(dir), checks)
	if progress.Stop(); ctx.Err() != nil {
		return ctx.Err()
	}
	for i, found := range findings {
		findings[i].Detail, findings[i].Remedy = a.forThisHome(found.Detail), a.forThisHome(found.Remedy)
	}
	healthy := doctor.Healthy(findings)
	if f == "" {
		a.printFindings(findings)
	} else if err := a.printData(f, struct {
		Healthy  bool             `json:"healthy"`
		Findings []doctor.Finding `json:"findings"`
	}{healthy, findings}); err != nil {
		return err
	}
	if !healthy {
		return errReported
	}
	return nil
}

func (a *app) printFindings(findings []doctor.Finding) {
	colours := map[doctor.Level]console.Colour{doctor.OK: console.Green, doctor.Warn: console.Yellow, doctor.Fail: console.Red}
	width := 0
	for _, f := range findings {
		width = max(width, len(f.Subject))
	}
	margin := strings.Repeat(" ", len("fail  ")+width+2)
	for _, f := range findings {
		detail := strings.TrimLeft(console.Indent(margin, f.Detail), " ")
		a.out.Printf("%s  %s  %s", colours[f.Level].Of(fmt.Sprintf("%-4s", f.Level)), fmt.Sprintf("%-*s", width, f.Subject), detail)
		for line := range strings.Lines(f.Remedy) {
			a.out.Printf("%s%s\n", margin, console.Cyan.Of("→ "+strings.TrimSpace(line)))
		}
	}
}

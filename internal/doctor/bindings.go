package doctor

import (
	"context"
	"strings"

	"the-loop/internal/tmux"
)

func checkBindings(_ context.Context, p Patient) (findings []Finding) {
	if skipped := tmux.SkippedBindings(p.Home); len(skipped) > 0 {
		findings = append(findings, Finding{Warn, "tmux keys", strings.Join(skipped, "\n"), "none is needed: the other lines are used"})
	}
	return findings
}

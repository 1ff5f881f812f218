package doctor

import (
	"context"

	"the-loop/internal/prompt"
)

func checkTemplates(_ context.Context, p Patient) (findings []Finding) {
	for _, problem := range prompt.Problems(p.Home) {
		findings = append(findings, Finding{Warn, "templates", problem.Error(), "mend or remove the file; the built-in template is used meanwhile"})
	}
	return findings
}

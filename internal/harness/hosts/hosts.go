// Package hosts lists the agents that can host a session.
package hosts

import (
	"time"

	"the-loop/config"
	"the-loop/internal/harness"
	"the-loop/internal/harness/claude"
	"the-loop/internal/harness/codex"
	"the-loop/internal/harness/command"
	"the-loop/internal/harness/gemini"
)

// New returns an adapter for each kind of harness.
func New() map[config.HarnessKind]harness.Host {
	return map[config.HarnessKind]harness.Host{
		config.KindClaude:  claude.New(time.Now),
		config.KindCodex:   codex.New(time.Now),
		config.KindGemini:  gemini.New(time.Now),
		config.KindCommand: command.New(time.Now),
	}
}

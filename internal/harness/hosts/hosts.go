// Package hosts lists the agents that can host a session.
package hosts

import (
	"time"

	"the-loop/config"
	"the-loop/internal/harness"
	"the-loop/internal/harness/command"
)

// New returns an adapter for each kind of harness.
func New() map[config.HarnessKind]harness.Host {
	return map[config.HarnessKind]harness.Host{
		config.KindCommand: command.New(time.Now),
	}
}

package config

import (
	"fmt"
	"strconv"
	"strings"

	"the-loop/api/schema"
)

// Starter returns the config.yaml that init writes. Parse tells whether the names in it are valid.
func Starter[R ~string](repos []R, users []string) []byte {
	repoLines := "#  - name: octo/repo\n#    setup: [make, deps]   # runs once in each new worktree\n"
	if len(repos) > 0 {
		repoLines = ""
	}
	for _, repo := range repos {
		repoLines += "  - name: " + strconv.Quote(string(repo)) + "\n"
	}
	logins := make([]string, len(users))
	for i, user := range users {
		logins[i] = strconv.Quote(user)
	}
	d := Default()
	return fmt.Appendf([]byte(schema.Config.Link(".")), starter, repoLines, strings.Join(logins, ", "),
		d.Routing.AutoExecuteLabel, d.Routing.DefaultHarness, d.Webhook.Listen, d.Webhook.Path, d.Poll.Interval,
		d.Web.Listen, d.Limits.MaxRunning, d.Limits.IdleTimeout, d.Limits.TurnsPerHour)
}

const starter = `# Settings of the-loop. Every key is optional, and a running daemon picks up changes.

# Only these repositories are served. "octo/*" stands for all of an owner's.
repositories:
%s
routing:
  # Only these GitHub users can start or steer an agent. Empty refuses everyone.
  authorizedUsers: [%s]
  # autoExecuteLabel: %q
  # defaultHarness: %s

# The values from here on are the defaults.

# webhook:
#   listen: %q
#   path: %s

# poll:   # needs only a token, and no tunnel
#   enabled: false
#   interval: %s

# web:   # needs ttyd
#   enabled: false
#   listen: %q

# limits:
#   maxRunning: %d
#   idleTimeout: %s
#   turnsPerHour: %d
`

// Package conformance_test is the one suite that every host passes: the real program, behind the real
// daemon, against the mock model. A new harness adds a line to hosts.
package conformance_test

import (
	"path/filepath"
	"testing"

	"the-loop/config"
	"the-loop/test/agentrig"
)

// host is one way of running an agent.
type host struct {
	name string
	kind config.HarnessKind
	// prepare changes the rig before the daemon starts.
	prepare func(*agentrig.Rig)
	// degraded is true when the Degraded condition must be present.
	degraded bool
	// confirmsLate is true when a prompt counts only once the model has answered it.
	confirmsLate bool
}

var hosts = []host{
	{name: "command", kind: config.KindCommand},
	{name: "claude", kind: config.KindClaude},
	{name: "claude without socket and status file", kind: config.KindClaude, prepare: withoutStatusFile, degraded: true},
	{name: "claude under a wrapper", kind: config.KindClaude, prepare: wrapped},
	{name: "codex", kind: config.KindCodex},
	{name: "gemini", kind: config.KindGemini, confirmsLate: true},
}

// withoutStatusFile puts plain files where Claude Code wants its two folders.
func withoutStatusFile(r *agentrig.Rig) {
	r.Write(filepath.Join(r.UserHome, ".claude", "sessions"), "")
	r.Write(filepath.Join(r.UserHome, "cc-socks"), "")
}

// wrapped keeps a shell above the agent, as a sandbox or a version manager may.
func wrapped(r *agentrig.Rig) {
	r.Write(r.Path("wrapper"), "#!/bin/sh\n\"$@\"\nexit $?\n")
	r.Harness(func(h *config.Harness) { h.Command = append([]string{r.Path("wrapper")}, h.Command...) })
}

// TestEveryHostKeepsThePromises takes one agent through all of them, because a start costs seconds.
func TestEveryHostKeepsThePromises(t *testing.T) {
	for _, h := range hosts {
		t.Run(h.name, func(t *testing.T) {
			t.Parallel()
			s := &suite{Rig: agentrig.New(t, h.kind), host: h}
			if h.prepare != nil {
				h.prepare(s.Rig)
			}
			for _, p := range promises {
				t.Log("promise:", p.name)
				p.check(s)
			}
		})
	}
}

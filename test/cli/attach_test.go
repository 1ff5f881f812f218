package cli_test

import (
	"slices"
	"strings"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/test/rig"
)

const detach = "\x02d"

// quickKeysAreKeys stops tmux from taking keys that come faster than a person's for a paste.
var quickKeysAreKeys = []string{"set-option", "-g", "assume-paste-time", "0"}

func withIdleAgent(t *testing.T) (*rig.Rig, v1.SessionStatus) {
	t.Helper()
	t.Parallel()
	r := rig.New(t)
	r.Declare("fix", v1.SessionSpec{})
	r.Start()
	status := r.AwaitPhase("fix", v1.PhaseIdle)
	r.Tmux(quickKeysAreKeys...)
	return r, status
}

func TestAttachSteersTheAgentAndDetachingDisturbsNothing(t *testing.T) {
	r, before := withIdleAgent(t)
	term := onTerminal(r, r.Command("sessions", "attach", "fix"))
	term.expect("stand-in>")
	term.press("typed\r")
	r.AwaitPrompt("fix", "typed")
	r.Send("fix", "queued-while-attached")
	term.expect("queued-while-attached")
	term.press(detach)
	term.expectExit(0)

	r.Send("fix", "after the detach")
	r.AwaitPrompt("fix", "after the detach")
	if after := r.AwaitPhase("fix", v1.PhaseIdle); after.PID != before.PID || after.Restarts != 0 {
		t.Errorf("the agent was process %d, and is now %d after %d restarts", before.PID, after.PID, after.Restarts)
	}
}

func TestAReadOnlyAttachSeesDeliveriesAndCannotType(t *testing.T) {
	r, _ := withIdleAgent(t)
	term := onTerminal(r, r.Command("sessions", "attach", "-r", "fix"))
	term.expect("stand-in>")
	term.press("typed\r")
	r.Send("fix", "queued-while-attached")
	term.expect("queued-while-attached")
	term.press(detach)
	term.expectExit(0)

	r.Send("fix", "after the detach")
	if prompts := r.AwaitPrompt("fix", "after the detach"); slices.ContainsFunc(prompts, func(p string) bool { return strings.Contains(p, "typed") }) {
		t.Errorf("keys got through: %q", prompts)
	}
}

func TestAttachWorksFromInsideAnotherTmux(t *testing.T) {
	r, before := withIdleAgent(t)
	r.Write(r.Path("outer.conf"), "set -g assume-paste-time 0\n")
	term := onTerminal(r, r.Program("tmux", "-S", r.Path("outer.sock"), "-f", r.Path("outer.conf"), "new-session", rig.Binary(t), "sessions", "attach", "fix"))
	term.expect("stand-in>")
	term.press("nested\r")
	r.AwaitPrompt("fix", "nested")
	term.press("\x02" + detach)
	term.expectExit(0)
	if after := r.AwaitPhase("fix", v1.PhaseIdle); after.PID != before.PID {
		t.Errorf("the agent was process %d, and is now %d", before.PID, after.PID)
	}
}

func TestAttachRefusesToShowASessionInsideItself(t *testing.T) {
	r, _ := withIdleAgent(t)
	pane := r.Tmux("new-window", "-d", "-P", "-F", "#{pane_id}", "-t", "=loop-fix:", "sh", "-c", `"$0" sessions attach fix; read -r line`, rig.Binary(t))
	r.Eventually("attach refuses", func() bool {
		return strings.Contains(r.Tmux("capture-pane", "-p", "-t", pane), "already inside loop-fix")
	})
}

func TestAttachFindsTheAgentAfterARenameAndWithTheDaemonDown(t *testing.T) {
	r, _ := withIdleAgent(t)
	r.Stop()
	r.Tmux("new-window", "-t", "=loop-fix:", "cat")
	r.Tmux("rename-session", "-t", "=loop-fix", "mine")
	term := onTerminal(r, r.Command("sessions", "attach", "fix"))
	term.expect("stand-in>")
	term.press(detach)
	term.expectExit(0)
}

func TestAttachWakesASleepingSession(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Declare("fix", v1.SessionSpec{Start: v1.OnDemand})
	r.Start()
	r.AwaitPhase("fix", v1.PhaseSleeping)
	term := onTerminal(r, r.Command("sessions", "attach", "fix"))
	term.expect("stand-in>")
	term.press(detach)
	term.expectExit(0)
}

package e2e

import (
	"strings"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/mockmodel"
	"the-loop/test/agentrig"
)

func TestClaudeStaysAwakeForAJobThatAnInterruptedTurnScheduled(t *testing.T) {
	r, name := startClaude(t, "the task", func(r *agentrig.Rig) {
		r.Model.Script(func(turn mockmodel.Turn) mockmodel.Reply {
			if turn.ToolResult {
				return mockmodel.Reply{Hold: make(chan struct{})}
			}
			return mockmodel.Reply{Call: &mockmodel.Call{Tool: "CronCreate", Input: map[string]any{"cron": "0 0 1 7 *", "prompt": "look again"}}}
		})
	}), claudeSession
	r.AwaitScreen(name, "Scheduled")
	r.Eventually("the turn goes on", func() bool { return len(r.Model.Turns()) == 2 })
	r.Press(name, "Escape")
	before := r.AwaitPhase(name, v1.PhaseIdle)
	// A changed spec waits for a job as the idle timeout does, and says that it waits.
	r.Declare(name, v1.SessionSpec{Workdir: r.Path("work"), Env: map[string]string{"NEW": "1"}, IdleTimeout: v1.Duration(time.Millisecond)})
	after := r.Await(name, "waits for the job, or has lost it", func(s v1.SessionStatus) bool {
		return strings.Contains(s.Reason, "background job") || s.PID != before.PID
	})
	if after.PID != before.PID {
		t.Errorf("the agent was ended: %+v", r.Events(name, v1.EventStopped))
	}
}

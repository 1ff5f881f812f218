package e2e

import (
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/mockmodel"
)

func TestTheTokensOfCodexsSubagentsCountOnce(t *testing.T) {
	t.Parallel()
	for feature, call := range map[string]mockmodel.Call{
		"multi_agent":    {Namespace: "multi_agent_v1", Tool: "spawn_agent", Input: map[string]any{"message": "a part", "fork_context": true}},
		"multi_agent_v2": {Namespace: "collaboration", Tool: "spawn_agent", Input: map[string]any{"message": "a part", "task_name": "part"}},
	} {
		t.Run(feature, func(t *testing.T) {
			p := newPasted(t, config.KindCodex)
			p.Harness(func(h *config.Harness) { h.Args = []string{"--enable", feature} })
			p.Model.Script(func(mockmodel.Turn) (reply mockmodel.Reply) {
				if len(p.Model.Turns()) == 1 {
					reply.Call = &call
				}
				return reply
			})
			p.Start()
			// The call, the answer to its result, and the subagent's.
			p.Eventually("three replies are asked for", func() bool { return len(p.Model.Turns()) >= 3 })
			p.says("one more turn")
			p.Await("a", "has counted each reply once", func(s v1.SessionStatus) bool {
				return s.Tokens.Total() == int64((mockmodel.InputTokens+mockmodel.OutputTokens)*len(p.Model.Turns()))
			})
		})
	}
}

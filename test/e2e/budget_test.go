package e2e

import (
	"strings"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/test/agentrig"
	"the-loop/test/rig"
)

func TestASpentTokenBudgetHoldsTheQueueUntilItIsRaised(t *testing.T) {
	t.Parallel()
	r, issue := agentrig.New(t, config.KindClaude), rig.IssueNumber(1)
	r.Config.Limits.TokenBudget = 1
	r.Start()
	r.Accept(issue.Labeled("the task"))
	r.Await(issue.Name(), "has used tokens", func(s v1.SessionStatus) bool { return s.Tokens.Total() > 0 })
	r.Accept(issue.Comment("over the budget"))
	status := r.AwaitCondition(issue.Name(), v1.QueueHeld, "TokenBudgetSpent")
	if status.QueueDepth != 1 || strings.Contains(r.Heard(issue.Name()), "over the budget") {
		t.Fatalf("status = %+v", status)
	}
	r.Config.Limits.TokenBudget = 1_000_000
	r.WriteConfig()
	r.AwaitOnceInOrder(issue.Name(), "the task", "over the budget")
}

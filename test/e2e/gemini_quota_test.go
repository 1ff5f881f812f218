package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/mockmodel"
	"the-loop/test/agentrig"
)

func TestGeminisSpentQuotaHoldsTheQueueAndTheWorkResumes(t *testing.T) {
	p := newPasted(t, config.KindGemini)
	p.Config.Limits.OutageRetry = v1.Duration(time.Second)
	p.Model.Script(func(mockmodel.Turn) mockmodel.Reply {
		return mockmodel.Reply{Status: http.StatusTooManyRequests, RetryAfter: 8 * time.Hour}
	})
	p.Start()
	p.Send("a", "behind the limit")
	p.AwaitHeard("a", "the task")
	before := p.Status("a")
	p.AwaitCondition("a", v1.QueueHeld, "ModelUnavailable")
	p.Model.Script(agentrig.Answer)
	after := p.AwaitOnceInOrder("a", "the task", "behind the limit")
	if heard := p.Heard("a"); !strings.Contains(heard, "model was unavailable") || strings.Contains(heard, "middle of a turn") {
		t.Errorf("the agent was told:\n%s", heard)
	}
	if after.ConversationID != before.ConversationID || after.Restarts != 0 {
		t.Errorf("%+v became %+v", before, after)
	}
}

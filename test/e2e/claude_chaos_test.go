package e2e

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/test/agentrig"
	"the-loop/test/rig"
)

func TestKillsAroundRealClaudeCodeLoseAndRepeatNothing(t *testing.T) {
	killsAround(t, config.KindClaude)
}

func TestKillsAroundRealCodexLoseAndRepeatNothing(t *testing.T) { killsAround(t, config.KindCodex) }

func killsAround(t *testing.T, kind config.HarnessKind) {
	t.Parallel()
	const rounds, eventsPerRound = 6, 4
	r := agentrig.New(t, kind)
	r.Start()
	issue := rig.IssueNumber(15)
	name, said := issue.Name(), []string{"the first task"}
	r.Accept(issue.Labeled(said[0]))
	before := r.AwaitOnceInOrder(name, said...)

	kills := []func(){
		func() { r.KillAgent(name) },
		func() { r.Kill(); r.Start() },
		func() {
			server, err := strconv.Atoi(r.Tmux("display-message", "-p", "#{pid}"))
			r.Must(err)
			r.Must(syscall.Kill(server, syscall.SIGKILL))
		},
	}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range rounds {
		first := len(said)
		for range eventsPerRound {
			said = append(said, fmt.Sprintf("event %02d of the storm", len(said)))
			r.Accept(issue.Comment(said[len(said)-1]))
		}
		r.AwaitHeard(name, said[first+1])
		// This spreads the kills over the steps of a delivery; nothing is waited for.
		time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
		kills[round%len(kills)]()
	}
	r.Accept(issue.Comment("the calm"))
	after := r.AwaitOnceInOrder(name, append(said, "the calm")...)
	if strings.Contains(r.Heard(name), "possible repeat") || after.ConversationID != before.ConversationID || after.Parked > 0 {
		t.Errorf("a prompt was labelled as a repeat or parked, or the conversation changed: %+v", r.Events(name, v1.EventDeliveryFailed))
	}
}

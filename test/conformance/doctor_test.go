package conformance_test

import (
	"regexp"
	"strings"
	"testing"

	"the-loop/config"
	"the-loop/test/agentrig"
)

func TestDoctorRehearsesEveryHostAwayFromTheUsersOwnModel(t *testing.T) {
	for _, h := range hosts {
		if h.prepare != nil {
			continue
		}
		t.Run(h.name, func(t *testing.T) {
			t.Parallel()
			r := agentrig.New(t, h.kind)
			r.WriteConfig()
			out := r.Run("doctor", "--harness", string(r.Config.Routing.DefaultHarness))
			if !regexp.MustCompile(`^ok +start .*\nok +deliver .*\nok +confirm .*\nok +resume `).MatchString(out) || len(r.Model.Turns()) > 0 {
				t.Errorf("%d turns reached the user's model, and doctor said:\n%s", len(r.Model.Turns()), out)
			}
		})
	}
}

func TestDoctorShowsTheLastWordsOfAnAgentThatCannotStart(t *testing.T) {
	t.Parallel()
	r := agentrig.New(t, config.KindCommand)
	r.Harness(func(h *config.Harness) { h.Command = []string{"sh", "-c", "echo no licence; sleep 0.1; exit 1"} })
	r.WriteConfig()
	if result := r.Try("doctor", "--harness", "stand-in"); result.Code != 1 || !strings.Contains(result.Stdout, "no licence") {
		t.Errorf("got %+v", result)
	}
}

package e2e

import (
	"fmt"
	"strings"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/test/rig"
)

func TestAnImportedSessionResumesAtItsNextEventAndSkipsThoseItHad(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	issue := rig.IssueNumber(15)
	had := issue.Comment("already heard")
	r.Write(r.Path("record.json"), fmt.Sprintf(`{"workItem": {"ref": "github:octo/repo#15"}, "harness": %q, "harnessSessionId": "begun-elsewhere",
		"cwd": %q, "status": "active", "runner": "process", "recentDeliveries": [%q], "pullRequests": [16]}`, rig.StandIn, r.Dir, had.ID))
	r.Start()
	r.Run("sessions", "import", r.Path("record.json"))
	r.AwaitPhase(issue.Name(), v1.PhaseSleeping)

	r.Post(had)
	r.Accept(rig.IssueNumber(16).Comment("on the pull request"))
	if prompts := r.AwaitPrompt(issue.Name(), "on the pull request"); len(prompts) != 1 {
		t.Errorf("it was told more than the new comment:\n%s", strings.Join(prompts, "\n"))
	}
	if start := r.StandInLog(issue.Name())[0]; start.Conversation != "begun-elsewhere" {
		t.Errorf("it started on conversation %q", start.Conversation)
	}
}

func TestABadConfigIsReportedAndAGoodOneIsTakenWithoutARestart(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Start()
	r.Write(r.Home.Config(), "routing:\n  authorisedUsers: [hubot]\n")
	r.Eventually("the fault is logged", func() bool { return strings.Contains(r.Log(), "did you mean authorizedUsers?") })
	issue := rig.IssueNumber(1)
	r.Accept(issue.Labeled("under the last good settings"))
	r.AwaitPrompt(issue.Name(), "under the last good settings")

	r.Config.Routing.AuthorizedUsers = []string{"hubot"}
	r.WriteConfig()
	r.Eventually("the new user is heard", func() bool {
		r.Post(issue.CommentBy("hubot", "under the new settings"))
		return len(r.Events(issue.Name(), v1.EventQueued)) > 1
	})
	r.AwaitPrompt(issue.Name(), "under the new settings")
}

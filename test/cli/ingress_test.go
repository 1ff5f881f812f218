package cli_test

import (
	"net"
	"os"
	"strings"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/test/mockgithub"
	"the-loop/test/rig"
)

func TestHintsNameTheCommandThatLastRanTheDaemon(t *testing.T) {
	t.Parallel()
	r := withGitHub(t)
	r.Declare("fix", v1.SessionSpec{Start: v1.OnDemand})
	for _, command := range []string{"poll start", "gh-webhook start", "run"} {
		r.Env["GH_TOKEN"] = mockgithub.Token
		r.Start(strings.Fields(command)...)
		r.Stop()
		// Neither a start that fails nor a command that stands in for the daemon counts.
		delete(r.Env, "GH_TOKEN")
		expectMatch(t, r.Try("poll", "start").Stderr, "there is no GitHub token")
		r.Declare("other", v1.SessionSpec{Start: v1.OnDemand})
		r.Run("sessions", "delete", "other")

		hint := " the-loop " + command + "$"
		expectMatch(t, r.Try("sessions", "list").Stderr, "start it: "+hint)
		expectMatch(t, r.Try("sessions", "attach", "fix").Stderr, "start it: +"+hint)
		expectMatch(t, r.Run("sessions", "describe", "fix"), "start it: "+hint)
		expectMatch(t, r.Try("status").Stdout, "→"+hint)
		expectMatch(t, r.Try("status", "--home", string(r.Home)).Stdout, `→ the-loop --home \S+ `+command+"$")
	}
}

func TestDoctorAsksOfAPollingDaemonOnlyWhatPollingNeeds(t *testing.T) {
	t.Parallel()
	r := withGitHub(t)
	r.Must(os.Remove(r.Home.Secret()))
	stranger, err := net.Listen("tcp", r.Config.Webhook.Listen)
	r.Must(err)
	defer stranger.Close()
	doctor := func() string {
		report := r.Try("doctor").Stdout
		if strings.Contains(report, "webhook.listen") || strings.Contains(report, "secret") {
			t.Errorf("the webhook is not in use:\n%s", report)
		}
		return report
	}

	r.Start("poll", "start")
	expectMatch(t, r.Run("status"), `^ok +daemon +running as process \d+ \(poll start\), and healthy$`)
	delete(r.Env, "GH_TOKEN")
	expectMatch(t, doctor(), `^warn +github +the daemon has a token, but there is none here`)
	r.Stop()
	expectMatch(t, doctor(), `^fail +github +there is no token`)
}

// withGitHub returns a rig that has a token for a mock.
func withGitHub(t *testing.T) *rig.Rig {
	r, hub := rig.New(t), mockgithub.New(t)
	hub.Repo(string(rig.Repo), r.Config.Routing.AutoExecuteLabel)
	r.Config.GitHub.APIURL, r.Env["GH_TOKEN"] = hub.APIURL, mockgithub.Token
	return r
}

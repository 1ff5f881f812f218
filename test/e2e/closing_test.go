package e2e

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/test/rig"
)

func TestClosingEndsWhatTheAgentLeftAndNothingElse(t *testing.T) {
	for name, daemonUp := range map[string]bool{"by the daemon": true, "while the daemon is down": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			spec := script(r, `leave() { echo $! >> "$HOME/$THE_LOOP_SESSION"; }
				(nohup sleep 600 >/dev/null 2>&1 & leave)
				(set -m; sh -c 'trap "" HUP TERM; exec sleep 600' & leave)
				if command -v setsid >/dev/null; then (setsid sleep 600 & leave); fi
				env -i sleep 600 & leave
				echo last words; printf 'ready> '; exec sleep 600`)
			r.Declare("s-1", spec)
			r.Declare("s-12", spec)
			r.Start()
			family := func(name v1.Name) []int {
				pids := []int{r.AwaitPhase(name, v1.PhaseIdle).PID}
				data, err := os.ReadFile(r.Path("user", string(name)))
				r.Must(err)
				for field := range strings.FieldsSeq(string(data)) {
					pid, _ := strconv.Atoi(field)
					pids = append(pids, pid)
				}
				return pids
			}
			one, twelve := family("s-1"), family("s-12")
			r.Tmux("new-session", "-d", "-s", "loop-stranger", "cat")
			if !daemonUp {
				r.Stop()
				r.Write(r.Home.Config(), "not: [even valid")
			}
			r.Run("sessions", "close", "s-1")
			for i := range one {
				if rig.Alive(one[i]) || !rig.Alive(twelve[i]) {
					t.Errorf("process %d of s-1 alive: %v; of s-12: %v", i, rig.Alive(one[i]), rig.Alive(twelve[i]))
				}
			}
			if r.HasTmuxSession("s-1") || !r.HasTmuxSession("s-12") || !r.HasTmuxSession("stranger") {
				t.Errorf("tmux has: %s", r.Tmux("list-sessions"))
			}
			if logs := r.Run("sessions", "logs", "s-1"); !strings.Contains(logs, "last words") {
				t.Errorf("the last screen is %q", logs)
			}
			r.Run("sessions", "close", "s-12")
		})
	}
}

// busyIssue starts a daemon whose one agent is in a turn, with a comment waiting behind it.
func busyIssue(t *testing.T, grace time.Duration) (r *rig.Rig, issue rig.Issue, release func()) {
	t.Helper()
	t.Parallel()
	r, issue = rig.New(t), rig.IssueNumber(1)
	r.Config.Limits.CloseGrace = v1.Duration(grace)
	r.Start()
	release = r.HoldTurns(issue.Name())
	r.Accept(issue.Labeled("the task"))
	r.Accept(issue.Comment("too late"))
	r.Await(issue.Name(), "is in its first turn", func(s v1.SessionStatus) bool { return s.Phase == v1.PhaseBusy && s.QueueDepth == 1 })
	return r, issue, release
}

func TestACloseFromGitHubLetsTheTurnFinishAndParksTheQueue(t *testing.T) {
	r, issue, release := busyIssue(t, time.Hour)
	r.Accept(issue.Event("closed", ""))
	r.Await(issue.Name(), "finishes its turn", func(s v1.SessionStatus) bool { return strings.Contains(s.Reason, "may finish") && rig.Alive(s.PID) })
	release()
	if status := r.AwaitPhase(issue.Name(), v1.PhaseClosed); status.Parked != 1 || r.HasTmuxSession(issue.Name()) {
		t.Errorf("after the close: %+v", status)
	}
	wantPrompts(r, issue.Name(), "the task")
}

func TestTheGraceOfACloseRunsOut(t *testing.T) {
	r, issue, _ := busyIssue(t, 200*time.Millisecond)
	r.Accept(issue.Event("closed", ""))
	r.AwaitPhase(issue.Name(), v1.PhaseClosed)
}

func TestSessionsCloseDoesNotWaitForTheTurn(t *testing.T) {
	r, issue, _ := busyIssue(t, time.Hour)
	r.Accept(issue.Event("closed", ""))
	r.Run("sessions", "close", "1")
	if r.HasTmuxSession(issue.Name()) {
		t.Error("the agent still runs")
	}
}

func TestAStaleSaveCannotReviveAClosedSession(t *testing.T) {
	r, before := running(t, "a")
	r.Declare("a", v1.SessionSpec{Prompt: "the task", State: v1.Closed})
	closed := r.AwaitPhase("a", v1.PhaseClosed)
	r.Declare("a", v1.SessionSpec{Prompt: "the task"})
	if got := r.Await("a", "has seen the save", func(s v1.SessionStatus) bool { return s.ObservedGeneration > closed.ObservedGeneration }); got.Phase != v1.PhaseClosed {
		t.Fatalf("a stale save made it %s", got.Phase)
	}
	r.Run("sessions", "resume", "a")
	if after := r.AwaitSuccessor("a", before); after.ConversationID != before.ConversationID {
		t.Error("a resume changed the conversation")
	}
	wantPrompts(r, "a", "the task")
}

func TestAResumeShowsWhileTheDaemonIsDown(t *testing.T) {
	r, _ := running(t, "a")
	r.Stop()
	r.Run("sessions", "close", "a")
	r.Run("sessions", "resume", "a")
	if list := r.Run("sessions", "list"); !strings.Contains(list, string(v1.PhasePending)) {
		t.Errorf("the list is %q", list)
	}
}

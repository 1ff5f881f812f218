package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/internal/home"
	"the-loop/internal/proc"
	"the-loop/test/rig"
)

func TestTheDaemonRestartsWithoutDisturbingAnAgent(t *testing.T) {
	r, before := running(t, "a")
	r.Tmux("send-keys", "-t", before.TmuxPane, "-l", "half a sentence")
	for _, stop := range []func(){r.Stop, r.Kill} {
		stop()
		r.Start()
	}
	r.Send("a", "next")
	r.Await("a", "waits for the person", func(s v1.SessionStatus) bool {
		_, held := s.Condition(v1.QueueHeld)
		return held
	})
	r.Tmux("send-keys", "-t", before.TmuxPane, "Enter")
	wantPrompts(r, "a", "the task", "half a sentence", "next")
	if after := r.AwaitPhase("a", v1.PhaseIdle); after.PID != before.PID || after.Restarts != 0 {
		t.Errorf("process %d became %d", before.PID, after.PID)
	}
}

func TestAHomeHasOneDaemonThatLogsJSON(t *testing.T) {
	r, _ := running(t, "a")
	if second := r.Try("run"); second.Code != 1 || !strings.Contains(second.Stderr, fmt.Sprint("process ", r.PID())) {
		t.Errorf("a second daemon: %+v", second)
	}
	r.Stop()
	for line := range strings.Lines(r.Log()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
}

func TestEachSpawnGetsTheDaemonsEnvironmentLessWhatIsNotItsOwn(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	spec := script(r, `env > "$HOME/env.new"; mv "$HOME/env.new" "$HOME/env"; printf 'ready> '; exec sleep 600`)
	const awkward = `a "b" $HOME ~ #{pid} \ é;`
	spec.Env = map[string]string{"AWKWARD": awkward, "PATH": "/bin:/usr/bin:/mine"}
	r.Declare("a", spec)
	environment := func() string {
		data, err := os.ReadFile(r.Path("user", "env"))
		r.Must(err)
		return "\n" + string(data) + r.Tmux("show-environment", "-g") + r.Tmux("show-environment", "-t", "=loop-a")
	}
	r.Env[home.EnvSecret], r.Env["NOTIFY_SOCKET"], r.Env["CLAUDECODE"], r.Env["KEY"] = rig.Secret, r.Path("notify"), "1", "old"
	r.Start()
	before := r.AwaitPhase("a", v1.PhaseIdle)
	for text, want := range map[string]bool{
		rig.Secret: false, "NOTIFY_SOCKET": false, "CLAUDECODE": false,
		"\nKEY=old\n": true, "\nAWKWARD=" + awkward + "\n": true, "\nPATH=/bin:/usr/bin:/mine\n": true,
	} {
		if strings.Contains(environment(), text) != want {
			t.Errorf("has %q: want %v in %s", text, want, environment())
		}
	}
	r.Stop()
	delete(r.Env, "KEY")
	r.Env["OTHER"] = "new"
	r.Start()
	r.Signal(before.PID, syscall.SIGKILL)
	r.AwaitSuccessor("a", before)
	if got := environment(); strings.Contains(got, "\nKEY=") || !strings.Contains(got, "\nOTHER=new\n") {
		t.Errorf("the second agent has the first daemon's environment: %s", got)
	}
}

func TestTwoHundredEventsReachTwentySessionsWholeAndInOrder(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Start()
	const sessions, each = 20, 10
	text := func(issue, i int) string {
		return fmt.Sprintf("<%d.%d %s end>", issue, i, strings.Repeat("é\t😀 x", i*i*30))
	}
	var senders sync.WaitGroup
	for issue := 1; issue <= sessions; issue++ {
		r.Accept(rig.IssueNumber(issue).Labeled("the task"))
		senders.Go(func() {
			for i := range each {
				if code, body := r.Post(rig.IssueNumber(issue).Comment(text(issue, i))); code != 202 {
					t.Errorf("%d: %s", code, body)
				}
			}
		})
	}
	senders.Wait()
	for issue := 1; issue <= sessions; issue++ {
		want := []string{"the task"}
		for i := range each {
			want = append(want, text(issue, i))
		}
		wantPrompts(r, rig.IssueNumber(issue).Name(), want...)
	}
}

func TestTheDaemonsWaitingClientsEndWithItAndTheirDeathHarmsNothing(t *testing.T) {
	r, before := running(t, "a")
	clients := func() (waiting []proc.Info) {
		r.Eventually("clients stand by", func() bool {
			all, _ := proc.All()
			waiting = proc.Tree(all, r.PID())[1:]
			return len(waiting) > 0
		})
		return waiting
	}
	for _, client := range clients() {
		r.Must(client.Signal(syscall.SIGKILL))
	}
	r.Send("a", "next")
	wantPrompts(r, "a", "the task", "next")
	waiting := clients()
	r.Kill()
	for _, client := range waiting {
		r.Eventually("a client ends", func() bool { return !client.Alive() })
	}
	if r.TmuxPID() == 0 || !rig.Alive(before.PID) {
		t.Error("the server or the agent is gone")
	}
}

// Package chaos sends events through random kills of the daemon, the agents and the tmux server, and
// counts what arrives. `make chaos` runs the long form.
package chaos

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/test/rig"
)

var (
	events   = flag.Int("events", 200, "how many events to send")
	sessions = flag.Int("sessions", 5, "how many sessions they go to")
	kills    = flag.Int("kills", 20, "how many kills they go through")
	seed     = flag.Uint64("seed", 1, "chooses the kills and the sessions")
)

type tally struct{ lost, misrouted, reordered, unlabelled, labelled int }

func TestNothingIsLostThroughKillsOfAnything(t *testing.T) {
	t.Parallel()
	if got := storm(t, killDaemon, killDaemon, killAgent, killAgent, killAgent, killServer); got != (tally{labelled: got.labelled}) {
		t.Errorf("%+v", got)
	}
}

func TestKillsOfTheDaemonAloneRepeatNothing(t *testing.T) {
	t.Parallel()
	if got := storm(t, killDaemon); got != (tally{}) {
		t.Errorf("%+v", got)
	}
}

type kill func(r *rig.Rig, random *rand.Rand) (killed bool)

func killDaemon(r *rig.Rig, _ *rand.Rand) bool {
	r.Kill()
	r.Start()
	return true
}

func killAgent(r *rig.Rig, random *rand.Rand) bool {
	return r.Signal(r.Status(rig.IssueNumber(1+random.IntN(*sessions)).Name()).PID, syscall.SIGKILL)
}

func killServer(r *rig.Rig, _ *rand.Rand) bool { return r.Signal(r.TmuxPID(), syscall.SIGKILL) }

func storm(t *testing.T, kinds ...kill) tally {
	r, random := rig.New(t), rand.New(rand.NewPCG(*seed, 0))
	r.Start()
	for issue := 1; issue <= *sessions; issue++ {
		r.Accept(rig.IssueNumber(issue).Labeled("the task"))
	}
	addressee := make([]int, *events)
	for i := range addressee {
		addressee[i] = 1 + random.IntN(*sessions)
	}
	settle(r)
	for round := range *kills {
		// Each kill falls among a few events that are on their way.
		sent := make(chan struct{})
		go func() {
			defer close(sent)
			for i := round * *events / *kills; i < (round+1)**events / *kills; i++ {
				redeliverUntilTaken(t, r, rig.IssueNumber(addressee[i]).Comment(fmt.Sprintf("<event %d>", i)))
			}
		}()
		time.Sleep(time.Duration(random.IntN(30_000)) * time.Microsecond)
		r.Eventually("something is killed", func() bool { return kinds[random.IntN(len(kinds))](r, random) })
		<-sent
		// With no pause, agents would spend the storm backing off, and the kills would hit nothing.
		if round%4 == 3 {
			settle(r)
		}
	}
	settle(r)
	got := count(r, addressee)
	fmt.Printf("%s: %d events, %d sessions, %d kills: lost %d, misrouted %d, reordered %d, repeated unlabelled %d, repeated with the label %d\n",
		t.Name(), *events, *sessions, *kills, got.lost, got.misrouted, got.reordered, got.unlabelled, got.labelled)
	return got
}

// redeliverUntilTaken does what a repository's admin would about a delivery that got no answer.
func redeliverUntilTaken(t *testing.T, r *rig.Rig, d rig.Delivery) {
	for began := time.Now(); time.Since(began) < rig.Patience && t.Context().Err() == nil; time.Sleep(2 * time.Millisecond) {
		if code, _ := r.Post(d); code/100 == 2 {
			return
		}
	}
}

func settle(r *rig.Rig) {
	for issue := 1; issue <= *sessions; issue++ {
		r.AwaitPhase(rig.IssueNumber(issue).Name(), v1.PhaseIdle)
	}
}

var eventNumber = regexp.MustCompile(`<event (\d+)>`)

func count(r *rig.Rig, addressee []int) (got tally) {
	arrived := map[int]bool{}
	for issue := 1; issue <= *sessions; issue++ {
		last := -1
		for _, prompt := range r.Prompts(rig.IssueNumber(issue).Name()) {
			for _, match := range eventNumber.FindAllStringSubmatch(prompt, -1) {
				i, _ := strconv.Atoi(match[1])
				switch {
				case addressee[i] != issue:
					got.misrouted++
					continue
				case i < last:
					got.reordered++
				case arrived[i] && strings.Contains(prompt, "possible repeat"):
					got.labelled++
				case arrived[i]:
					got.unlabelled++
				}
				arrived[i], last = true, max(last, i)
			}
		}
	}
	got.lost = len(addressee) - len(arrived)
	return got
}

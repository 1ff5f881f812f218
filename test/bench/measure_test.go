// Package bench measures the real binary against its speed goals. Run it with `make bench`.
//
// Times are in U: one tmux command plus one durable file write, measured in the same run. That is the
// floor for one delivery, and it makes figures comparable between machines.
package bench

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/proc"
	"the-loop/internal/store"
	"the-loop/test/rig"
)

type samples []time.Duration

func (s samples) quantile(q float64) time.Duration {
	return slices.Sorted(slices.Values(s))[min(int(q*float64(len(s))), len(s)-1)]
}

func (s samples) median() time.Duration { return s.quantile(0.5) }

func timed(n int, fn func()) (s samples) {
	for range n {
		began := time.Now()
		fn()
		s = append(s, time.Since(began))
	}
	return s
}

func ms(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

// unit is U.
type unit time.Duration

func (u unit) of(d time.Duration) float64 { return float64(d) / float64(u) }

func (u unit) show(d time.Duration) string { return fmt.Sprintf("%.1f U (%s)", u.of(d), ms(d)) }

// measureUnit needs the rig's tmux server to be up.
func measureUnit(r *rig.Rig) unit {
	record := bytes.Repeat([]byte("x"), 1024)
	command := timed(200, func() { r.Tmux("display-message", "-p", "x") }).median()
	write := timed(200, func() { r.Must(store.OSDisk{}.Replace(r.Path("record"), record)) }).median()
	fmt.Printf("\nU = %s: a tmux command takes %s, and a durable write %s\n", ms(command+write), ms(command), ms(write))
	return unit(command + write)
}

// row prints a measure beside its goal.
func row(measure, got, goal string, met bool) {
	fmt.Printf("%-52s %-26s goal %-22s %s\n", measure, got, goal, map[bool]string{true: "met", false: "MISSED"}[met])
}

// note prints a measure that has no goal.
func note(measure, got string) { fmt.Printf("%-52s %s\n", measure, got) }

// fleet is a daemon with a live stand-in for each of the first issues, and sleeping specs besides.
type fleet struct {
	*rig.Rig
	live int
	sent int
}

func newFleet(b *testing.B, live, specs int) *fleet {
	f := &fleet{Rig: rig.New(b), live: live}
	f.Config.Limits.MaxQueued = 1_000_000
	for n := 1; n <= specs; n++ {
		start := v1.Immediately
		if n > live {
			start = v1.OnDemand
		}
		f.Must(os.WriteFile(f.SpecPath(rig.IssueNumber(n).Name()), specText(f.Rig, n, start), 0o600))
	}
	return f
}

func specText(r *rig.Rig, n int, start v1.StartPolicy) []byte {
	issue := rig.IssueNumber(n)
	return fmt.Appendf(nil, "apiVersion: the-loop/v1\nkind: Session\nmetadata:\n  name: %s\n  labels: {team: team-%d}\n"+
		"spec:\n  workItem: %q\n  workdir: %s\n  start: %s\n  idleTimeout: 2h\n", issue.Name(), n%7, v1.WorkItem(issue), r.Dir, start)
}

func (f *fleet) awaitIdle() {
	for n := 1; n <= f.live; n++ {
		f.AwaitPhase(rig.IssueNumber(n).Name(), v1.PhaseIdle)
	}
}

// padding brings a payload to the size of GitHub's own, which repeat the repository and users at length.
var padding = `{"padding":[` + strings.Repeat(`{"url":"https://api.github.com/repos/octo/repo/issues","id":12345},`, 200) + `{}],`

// comment returns a delivery of about size bytes of text, and the tag by which its prompt is known.
func (f *fleet) comment(issue rig.Issue, size int) (d rig.Delivery, tag string) {
	f.sent++
	tag = fmt.Sprintf("<event %d>", f.sent)
	const line = "Please look at the retry logic again, it drops the last attempt.\n"
	d = issue.Comment(tag + "\n" + strings.Repeat(line, size/len(line)))
	d.Body = append([]byte(padding), d.Body[1:]...)
	return d, tag
}

// arrival waits for a prompt and returns when the agent had read its Enter.
func (f *fleet) arrival(name v1.Name, tag string) (at time.Time) {
	f.Eventually(tag, func() bool {
		for _, turn := range slices.Backward(f.StandInLog(name)) {
			if strings.Contains(turn.Text, tag) {
				at = turn.At
				return true
			}
		}
		return false
	})
	return at
}

// latency posts comments one at a time, round the live sessions, and times each to its submitted prompt.
func (f *fleet) latency(n, size int) (s samples) {
	for i := range n {
		issue := rig.IssueNumber(1 + i%f.live)
		d, tag := f.comment(issue, size)
		began := time.Now()
		f.Accept(d)
		// Looking at once would take one of two cores from what is being measured.
		time.Sleep(15*time.Millisecond + time.Duration(size/8)*time.Microsecond)
		s = append(s, f.arrival(issue.Name(), tag).Sub(began))
		f.AwaitPhase(issue.Name(), v1.PhaseIdle)
		f.ForgetPrompts(issue.Name())
	}
	return s
}

func (f *fleet) megabytes() float64 {
	info, err := proc.Lookup(f.PID())
	f.Must(err)
	return float64(info.RSS) / 1e6
}

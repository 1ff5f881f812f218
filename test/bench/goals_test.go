package bench

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	v1 "the-loop/api/v1"
	"the-loop/test/rig"
)

func BenchmarkGoals(b *testing.B) {
	f := newFleet(b, 20, 20)
	f.Start()
	f.awaitIdle()
	u := measureUnit(f.Rig)
	latency := f.latency(400, 200)
	p50, p99 := latency.median(), latency.quantile(0.99)
	row("webhook to submitted prompt, p50", u.show(p50), "2 U", u.of(p50) <= 2)
	row("webhook to submitted prompt, p99", u.show(p99), "5 U", u.of(p99) <= 5)
	f.burst(u)
	healing := f.healing()
	row("agent killed to new process started, p50", u.show(healing), "8 U", u.of(healing) <= 8)
	list := timed(50, func() { f.Run("sessions", "list") }).median()
	row("sessions list, 20 sessions", u.show(list), "4 U", u.of(list) <= 4)
	row("daemon memory (RSS), 20 sessions", fmt.Sprintf("%.1f MB", f.megabytes()), "29 MB", f.megabytes() <= 29)
	f.intake()
	f.Stop()

	b.Run("baselines", func(b *testing.B) { baselines(b, u) })
	b.Run("claude", func(b *testing.B) { claude(b, u) })
	b.Run("scale", func(b *testing.B) { scale(b, p50) })
}

func (f *fleet) burst(u unit) {
	const events = 200
	var runs samples
	right := 0
	for range 5 {
		deliveries, tags := make([]rig.Delivery, events), make([]string, events)
		for i := range events {
			deliveries[i], tags[i] = f.comment(rig.IssueNumber(1+i%f.live), 200)
		}
		began := time.Now()
		for _, d := range deliveries {
			f.Accept(d)
		}
		var took time.Duration
		f.awaitIdle()
		for n := range f.live {
			name := rig.IssueNumber(1 + n).Name()
			for turn, read := range f.StandInLog(name) {
				if i := turn*f.live + n; i < events && strings.Contains(read.Text, tags[i]) {
					right++
				}
				took = max(took, read.At.Sub(began))
			}
			f.ForgetPrompts(name)
		}
		runs = append(runs, took)
	}
	share := 100 * float64(right) / float64(events*len(runs))
	row("200 events over 20 sessions, one sender", u.show(runs.median()), "140 U", u.of(runs.median()) <= 140)
	row("  reaching the right agent, in order", fmt.Sprintf("%.1f%%", share), "100%", share == 100)
}

// healing times each kill until the new process has started and says so.
func (f *fleet) healing() time.Duration {
	var s samples
	for n := 1; n <= f.live; n++ {
		name := rig.IssueNumber(n).Name()
		before := f.AwaitPhase(name, v1.PhaseIdle)
		began := time.Now()
		f.Must(syscall.Kill(before.PID, syscall.SIGKILL))
		time.Sleep(100 * time.Millisecond)
		f.AwaitSuccessor(name, before)
		s = append(s, f.StandInLog(name)[0].At.Sub(began))
	}
	return s.median()
}

// intake has the controller deliver all the while, on the same cores as the senders.
func (f *fleet) intake() {
	const each = 250
	deliveries := make([][]rig.Delivery, f.live)
	for sender := range deliveries {
		for range each {
			d, _ := f.comment(rig.IssueNumber(1+sender), 200)
			deliveries[sender] = append(deliveries[sender], d)
		}
	}
	var senders sync.WaitGroup
	began := time.Now()
	for _, mine := range deliveries {
		senders.Go(func() {
			for _, d := range mine {
				if code, body := f.Post(d); code != http.StatusAccepted {
					f.T.Errorf("%d: %s", code, body)
				}
			}
		})
	}
	senders.Wait()
	rate := float64(each*f.live) / time.Since(began).Seconds()
	row("intake, 20 senders, durable", fmt.Sprintf("%.0f a second", rate), "1,000 a second", rate >= 1000)
}

func scale(b *testing.B, small time.Duration) {
	f := newFleet(b, 200, 10_000)
	cold := timed(1, func() { f.Start() })[0]
	f.awaitIdle()
	f.AwaitPhase(rig.IssueNumber(9999).Name(), v1.PhaseSleeping)
	p50 := f.latency(400, 200).median()
	row("10,000 specs, 200 live: delivery p50", fmt.Sprintf("%.2f times (%s)", float64(p50)/float64(small), ms(p50)), "2 times 20 sessions'", p50 <= 2*small)
	list := timed(9, func() { f.Run("sessions", "list") }).median()
	row("  sessions list", ms(list), "500 ms", list <= 500*time.Millisecond)
	idle, memory := f.idleShare(), f.megabytes()
	row("  idle, over a whole resync, with tmux clients", fmt.Sprintf("%.2f%% of a core", idle), "1%", idle < 1)
	row("  daemon memory (RSS)", fmt.Sprintf("%.1f MB", memory), "150 MB", memory < 150)
	f.Stop()
	warm := timed(1, func() { f.Start() })[0]
	row("  ready, the first time and after a restart", ms(cold)+", "+ms(warm), "3 s", max(cold, warm) <= 3*time.Second)
}

// idleShare is the percentage of a core that the daemon and its children take.
func (f *fleet) idleShare() float64 {
	const resync, ticksPerSecond = 2 * time.Minute, 100
	used := func() float64 {
		process, err := procfs.NewProc(f.PID())
		f.Must(err)
		stat, err := process.Stat()
		f.Must(err)
		return stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond
	}
	time.Sleep(5 * time.Second)
	before := used()
	time.Sleep(resync)
	return 100 * (used() - before) / resync.Seconds()
}

package bench

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	"the-loop/test/rig"
)

var soakFor = flag.Duration("soak", 30*time.Minute, "how long BenchmarkSoak runs")

// footprint is what must not creep.
type footprint struct{ memoryMB, goroutines, descriptors, stateMB float64 }

// BenchmarkSoak sends 10 events a second and kills an agent every 2 s, and the tmux server every minute.
func BenchmarkSoak(b *testing.B) {
	const readings = 10
	f, random := newFleet(b, 20, 20), rand.New(rand.NewPCG(1, 1))
	f.Start()
	f.awaitIdle()
	fmt.Printf("\n%8s %8s %10s %11s %12s %9s %9s\n", "minutes", "events", "memory MB", "goroutines", "descriptors", "state MB", "trail MB")
	var all []footprint
	began, ticks := time.Now(), time.NewTicker(100*time.Millisecond)
	defer ticks.Stop()
	for reading := 1; reading <= readings; reading++ {
		for ; time.Since(began) < *soakFor*time.Duration(reading)/readings; <-ticks.C {
			issue := rig.IssueNumber(1 + random.IntN(f.live))
			d, _ := f.comment(issue, 2000)
			if f.Accept(d); f.sent%600 == 0 {
				f.Signal(f.TmuxPID(), syscall.SIGKILL)
			} else if f.sent%20 == 0 {
				f.Signal(f.Status(issue.Name()).PID, syscall.SIGKILL)
			}
		}
		f.awaitIdle()
		trail := f.folderMB(f.Home.State("events"))
		now := footprint{f.megabytes(), f.gauge("go_goroutines"), f.gauge("process_open_fds"), f.folderMB(f.Home.State()) - trail}
		fmt.Printf("%8.1f %8d %10.1f %11.0f %12.0f %9.1f %9.1f\n", time.Since(began).Minutes(), f.sent, now.memoryMB, now.goroutines, now.descriptors, now.stateMB, trail)
		all = append(all, now)
	}
	// The trail and the ids of events are kept until limits.retention, so those do grow, by a known amount.
	const idsMBPerEvent, ledgerSlackMB = 400e-6, 20 * 0.14
	// A tmux client starts with a pipe for each of its 40 scripts, and uses them up.
	const descriptorSlack = 40 + 10
	early, late := all[readings/3], all[readings-1]
	ids := idsMBPerEvent * float64(f.sent)
	if late.memoryMB > early.memoryMB*1.1+ids || late.goroutines > early.goroutines+10 || late.descriptors > early.descriptors+descriptorSlack ||
		late.stateMB > early.stateMB+ledgerSlackMB+ids {
		b.Errorf("the daemon grew from %+v to %+v", early, late)
	}
}

func (f *fleet) gauge(name string) float64 {
	_, metrics := f.Get("/metrics")
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindStringSubmatch(metrics)
	if match == nil {
		f.T.Fatalf("there is no metric %s", name)
	}
	value, err := strconv.ParseFloat(match[1], 64)
	f.Must(err)
	return value
}

func (f *fleet) folderMB(dir string) (megabytes float64) {
	f.Must(filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() { // A temporary file may go as it is reached.
			megabytes += float64(info.Size()) / 1e6
		}
		return nil
	}))
	return megabytes
}

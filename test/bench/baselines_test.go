package bench

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
	"the-loop/test/rig"
	"the-loop/test/testtool"
)

func baselines(b *testing.B, u unit) {
	plainDriver(b, u)
	supervisord(b, u)
}

// plainDriver is what one would write first: store the event, then fork tmux once for each step.
// It takes no webhook and checks no receipt.
func plainDriver(b *testing.B, u unit) {
	f := newFleet(b, 20, 20)
	f.Start()
	f.awaitIdle()
	f.Stop()
	drive := func(i int) (v1.Name, string) {
		name, tag := rig.IssueNumber(1+i%f.live).Name(), fmt.Sprintf("<event %d>", i)
		target := "=" + name.TmuxSession() + ":"
		f.Must(store.OSDisk{}.Replace(f.Path("event"), []byte(tag+strings.Repeat(" word", 40))))
		f.Tmux("has-session", "-t", target)
		f.Tmux("capture-pane", "-p", "-t", target)
		f.Tmux("load-buffer", "-b", "event", f.Path("event"))
		f.Tmux("paste-buffer", "-p", "-d", "-b", "event", "-t", target)
		f.Tmux("send-keys", "-t", target, "Enter")
		return name, tag
	}
	var one samples
	for i := range 100 {
		began := time.Now()
		one = append(one, f.arrival(drive(i)).Sub(began))
	}
	began := time.Now()
	for i := range 199 {
		drive(100 + i)
	}
	all := f.arrival(drive(299)).Sub(began)
	note("baseline, one tmux fork a step: one prompt, p50", u.show(one.median()))
	note("baseline, one tmux fork a step: 200 events", u.show(all))
}

func supervisord(b *testing.B, u unit) {
	r := rig.New(b)
	r.Write(r.Path("supervisord.conf"), fmt.Sprintf(`[supervisord]
nodaemon=true
logfile=%[1]s/supervisord.log
pidfile=%[1]s/supervisord.pid
childlogdir=%[1]s
[program:agent]
command=/bin/sh -c 'echo $$ > %[1]s/pid.new; mv %[1]s/pid.new %[1]s/pid; exec sleep 600'
autorestart=true
startsecs=0
`, r.Dir))
	daemon := r.Program(testtool.Need(b, "supervisord"), "-c", r.Path("supervisord.conf"))
	r.Must(daemon.Start())
	defer func() {
		r.Must(daemon.Process.Signal(syscall.SIGTERM))
		r.Must(daemon.Wait())
	}()
	var s samples
	for pid := awaitPID(r, 0); len(s) < 7; {
		time.Sleep(time.Duration(len(s)) * 140 * time.Millisecond) // It works in ticks of a second, so kills fall all over one.
		s = append(s, timed(1, func() {
			r.Must(syscall.Kill(pid, syscall.SIGKILL))
			pid = awaitPID(r, pid)
		})...)
	}
	note("baseline, supervisord: killed to new process, p50", u.show(s.median()))
}

func awaitPID(r *rig.Rig, old int) (pid int) {
	r.Eventually("a new process", func() bool {
		data, _ := os.ReadFile(r.Path("pid"))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(data)))
		return pid != 0 && pid != old
	})
	return pid
}

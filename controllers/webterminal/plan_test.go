package webterminal

import (
	"errors"
	"testing"
	"time"

	"the-loop/hostprobe"
	"the-loop/internal/proc"
	"the-loop/internal/ttyd"
)

func TestPlanLeadsToExactlyOneTtydOrNone(t *testing.T) {
	on, off := want{Enabled: true, Fingerprint: "now"}, want{Fingerprint: "now"}
	ours := ttyd.Instance{Process: proc.ID{PID: 7}, Fingerprint: "now"}
	old := ttyd.Instance{Process: proc.ID{PID: 7}, Fingerprint: "before"}
	for _, c := range []struct {
		name       string
		want       want
		seen       hostprobe.Ttyd
		sinceStart time.Duration
		action     action
	}{
		{"none is started", on, hostprobe.Ttyd{}, time.Hour, start},
		{"the right one is adopted", on, hostprobe.Ttyd{Instance: ours, Alive: true, Listening: true}, time.Hour, keep},
		{"a dead one is replaced", on, hostprobe.Ttyd{Instance: ours}, time.Hour, start},
		{"one that keeps dying waits", on, hostprobe.Ttyd{Instance: ours}, 0, wait},
		{"one without its socket is replaced", on, hostprobe.Ttyd{Instance: ours, Alive: true}, time.Hour, start},
		{"a stranger on the socket is replaced", on, hostprobe.Ttyd{Instance: ours, Listening: true}, time.Hour, start},
		{"an unrecorded one is replaced", on, hostprobe.Ttyd{Listening: true}, time.Hour, start},
		{"new settings never wait", on, hostprobe.Ttyd{Instance: old, Alive: true, Listening: true}, 0, start},
		{"disabling ends it", off, hostprobe.Ttyd{Instance: ours, Alive: true, Listening: true}, 0, stop},
		{"disabling ends an unrecorded one", off, hostprobe.Ttyd{Listening: true}, time.Hour, stop},
		{"disabled and absent is done", off, hostprobe.Ttyd{}, time.Hour, rest},
		{"unknown never kills", on, hostprobe.Ttyd{Instance: old, Err: errors.New("too many open files")}, time.Hour, wait},
	} {
		if got := plan(c.want, c.seen, c.sinceStart); got.Action != c.action {
			t.Errorf("%s: got %+v, want %s", c.name, got, c.action)
		}
	}
}

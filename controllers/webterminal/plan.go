package webterminal

import (
	"time"

	"the-loop/hostprobe"
	"the-loop/internal/ttyd"
)

// restartPause is the least time between two starts of the same ttyd, so that one which keeps dying costs little.
const restartPause = time.Second

// want is the desired state.
type want struct {
	Enabled     bool
	Fingerprint ttyd.Fingerprint
}

type action string

const (
	// rest and keep change nothing: no ttyd is wanted, or the right one runs.
	rest action = "rest"
	keep action = "keep"
	// wait changes nothing either, and looks again soon.
	wait action = "wait"
	// start ends whatever runs first.
	start action = "start"
	stop  action = "stop"
)

type step struct {
	Action action
	Reason string
}

// plan returns the next step toward exactly one ttyd, or none. It touches nothing.
func plan(w want, seen hostprobe.Ttyd, sinceStart time.Duration) step {
	recorded := seen.Instance != ttyd.Instance{}
	switch {
	case seen.Err != nil:
		return step{wait, "ttyd could not be observed"}
	case !w.Enabled && (recorded || seen.Listening):
		return step{stop, "web.enabled is off"}
	case !w.Enabled:
		return step{rest, "web.enabled is off"}
	case !recorded:
		return step{start, "web.enabled is on"}
	case seen.Fingerprint != w.Fingerprint:
		return step{start, "its settings changed"}
	case seen.Alive && seen.Listening:
		return step{keep, "it runs as wanted"}
	case sinceStart < restartPause:
		return step{wait, "it failed just after its start"}
	case seen.Alive:
		return step{start, "it lost its socket"}
	default:
		return step{start, "it ended"}
	}
}

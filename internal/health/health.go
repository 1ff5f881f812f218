// Package health says whether the daemon's loops still turn, and serves that as /healthz and /readyz.
package health

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"the-loop/hostprobe"
	"the-loop/reconcile"
)

// How long each thing may take before it counts as a fault. All are far beyond what load explains.
const (
	// passGrace is how long a pass may ignore its deadline.
	passGrace = 30 * time.Second
	// probeSilence is how long the prober may go without a result. Even a hung tmux gives it one.
	probeSilence = 2 * time.Minute
	// blindness is how old the last good listing may be.
	blindness = 15 * time.Second
)

// Checker judges the daemon from memory, so it answers even when tmux or the disk hangs.
type Checker struct {
	now     func() time.Time
	engines []reconcile.Monitor

	mu                  sync.Mutex
	lastProbe, lastGood time.Time
	probeErr            error
}

// New returns a Checker that watches a prober and engines, none of which may have started yet.
func New(now func() time.Time, prober *hostprobe.Prober, engines ...reconcile.Monitor) *Checker {
	c := &Checker{now: now, engines: engines, lastProbe: now()}
	prober.OnProbe(func(probe hostprobe.Probe) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.lastProbe, c.probeErr = now(), probe.Err; probe.Err == nil {
			c.lastGood = c.lastProbe
		}
	})
	return c
}

// Live returns what has stalled in the daemon itself, which a restart would mend.
func (c *Checker) Live() (err error) {
	for _, engine := range c.engines {
		if overdue := engine.Overdue(); overdue > passGrace {
			err = errors.Join(err, fmt.Errorf("a pass of the %s controller is %s past its deadline", engine.Name(), overdue.Round(time.Second)))
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if silence := c.now().Sub(c.lastProbe); silence > probeSilence {
		err = errors.Join(err, fmt.Errorf("the host probe has not finished for %s", silence.Round(time.Second)))
	}
	return err
}

// Ready returns why the daemon cannot act: it has stalled, or it cannot see tmux.
func (c *Checker) Ready() error {
	if err := c.Live(); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch age := c.now().Sub(c.lastGood); {
	case c.lastGood.IsZero():
		return errors.Join(errors.New("tmux has not been listed yet"), c.probeErr)
	case age > blindness:
		return errors.Join(fmt.Errorf("tmux was last listed %s ago", age.Round(time.Second)), c.probeErr)
	}
	return nil
}

// Handler answers 200 while check passes, and otherwise 503 with the reason.
func Handler(check func() error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
}

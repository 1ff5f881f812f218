package service

import (
	"context"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/go-logr/logr"
)

// Report tells systemd that the daemon has started, and then feeds its watchdog for as long as live
// passes, until ctx ends. Outside systemd it only waits.
func Report(ctx context.Context, live func() error, log logr.Logger) error {
	tell := func(state string) {
		if _, err := daemon.SdNotify(false, state); err != nil {
			log.Error(err, "cannot reach systemd", "state", state)
		}
	}
	timeout, err := daemon.SdWatchdogEnabled(false)
	if err != nil {
		return err
	}
	tell(daemon.SdNotifyReady)
	defer tell(daemon.SdNotifyStopping)
	for ticks := time.Tick(timeout / 3); ; { // With no watchdog the channel is nil.
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		if err := live(); err != nil {
			log.Error(err, "the daemon has stalled; systemd restarts it unless it recovers")
			continue
		}
		tell(daemon.SdNotifyWatchdog)
	}
}

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"the-loop/config"
	"the-loop/hostprobe"
	"the-loop/internal/cli"
	"the-loop/internal/metrics"
	"the-loop/internal/route"
	"the-loop/internal/store"
	"the-loop/internal/tmux"
	"the-loop/reconcile"
)

// components are wired in this order, each able to use what those before it set.
var components = []func(*daemon) error{
	wireMetrics,
	wireControllers,
	wireWebhook,
	wireGitHub,
	wireWeb,
	wireNotifications,
	wireHealth,
}

// daemon is what the components share.
type daemon struct {
	cli.DaemonOptions
	log    logr.Logger
	self   string
	store  *store.Store
	config *config.Live
	tmux   *tmux.Client
	prober *hostprobe.Prober
	router *route.Router
	// records are the sessions as they were at the start.
	records []store.Record
	engines []reconcile.Monitor
	// metrics are kept in registry.
	metrics  metrics.Metrics
	registry *prometheus.Registry
	// onReload is called after the config has changed.
	onReload []func()
	// loops run once everything is wired. If one fails, the daemon stops.
	loops []func(context.Context) error
}

const (
	// lockWait covers a command that is standing in for the daemon, or a daemon that is stopping.
	lockWait = time.Second
	// drainTime is how long requests under way get to finish at a stop.
	drainTime = 2 * time.Second
)

func runDaemon(ctx context.Context, opts cli.DaemonOptions) error {
	setGCPercent(100)
	st, err := store.Open(opts.Home, store.Options{})
	if err != nil {
		return err
	}
	d, unlock, err := newDaemon(ctx, st, newLogger(os.Stderr, opts.Verbose))
	if err != nil {
		return err
	}
	defer unlock()
	d.DaemonOptions = opts
	var warnings []string
	if d.config, warnings, err = config.NewLive(st.Home().Config()); err != nil {
		return err
	}
	d.warn(warnings)
	st.OnEvent(d.logEvent)
	if d.records, err = st.Load(); err != nil {
		d.log.Error(err, "some sessions cannot be read")
	}
	for _, wire := range components {
		if err := wire(d); err != nil {
			return err
		}
	}
	if err := st.SetMode(opts.Mode); err != nil {
		d.log.Error(err, "cannot note how the daemon was started, so hints and doctor may assume another way")
	}
	d.log.Info("started", "home", opts.Home, "version", version, "sessions", len(d.records))
	d.records = nil
	group, ctx := errgroup.WithContext(ctx)
	for _, loop := range append(d.loops, d.followConfig) {
		group.Go(func() error { return loop(ctx) })
	}
	err = group.Wait()
	d.log.Info("stopped; the agents keep running")
	return err
}

func newDaemon(ctx context.Context, st *store.Store, log logr.Logger) (d *daemon, unlock func(), err error) {
	d = &daemon{log: log, store: st}
	if d.self, err = os.Executable(); err != nil {
		return nil, nil, err
	}
	if d.tmux, err = tmux.New(st.Home()); err != nil {
		return nil, nil, err
	}
	d.tmux.Warn = func(note string) { d.warn([]string{note}) }
	d.prober = hostprobe.New(d.tmux, st.Now)
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	unlock, err = st.LockDaemon(ctx)
	return d, unlock, err
}

func (d *daemon) warn(warnings []string) {
	for _, warning := range warnings {
		d.log.Info("warning: " + warning)
	}
}

func (d *daemon) followConfig(ctx context.Context) error {
	return d.config.Watch(ctx, func(warnings []string, err error) {
		if err != nil {
			d.log.Error(err, "the config is not usable; the last good one stays in force")
			return
		}
		d.log.Info("the config was reloaded")
		d.warn(warnings)
		for _, fn := range d.onReload {
			fn()
		}
	})
}

// serve binds a server's address now, so that a port in use stops the start, and serves it as a loop.
// The key is the setting that holds the address.
func (d *daemon) serve(key string, server *http.Server) error {
	listener, err := net.Listen("tcp", server.Addr)
	if err != nil {
		return fmt.Errorf("%w\n  stop what holds that address, or change %s in %s", err, key, d.Home.Config())
	}
	d.log.Info("listening", "on", key, "address", listener.Addr().String())
	d.loops = append(d.loops, func(ctx context.Context) error {
		failed := make(chan error, 1)
		go func() { failed <- server.Serve(listener) }()
		select {
		case err := <-failed:
			return fmt.Errorf("%s: %w", key, err)
		case <-ctx.Done():
		}
		drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
		defer cancel()
		if err := server.Shutdown(drain); !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		return server.Close()
	})
	return nil
}

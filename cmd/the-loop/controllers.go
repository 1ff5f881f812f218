package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/go-logr/logr"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/controllers/retention"
	"the-loop/controllers/session"
	"the-loop/controllers/sweep"
	"the-loop/hostprobe"
	"the-loop/internal/harness"
	"the-loop/internal/harness/hosts"
	"the-loop/internal/store"
	"the-loop/internal/tmux"
	"the-loop/internal/workspace"
	"the-loop/reconcile"
)

const (
	// workers is high because a pass mostly waits, and those that wait on tmux together share one call.
	workers = 32
	resync  = 2 * time.Minute
)

func (d *daemon) sessionOptions(system session.System, cfg func() *config.Config) session.Options {
	return session.Options{
		Store: d.store, Config: cfg, Prober: d.prober, Tmux: d.tmux, System: system, Hosts: hosts.New(),
		Env: harness.Environ(os.Environ()), Self: d.self,
	}
}

func wireControllers(d *daemon) error {
	var controller *session.Controller
	pass := func(ctx context.Context, name v1.Name) (reconcile.Result, error) {
		return controller.Reconcile(ctx, name)
	}
	sessions := reconcile.New("session", pass, reconcile.Options[v1.Name]{Log: d.log, Workers: workers, Keys: d.sessionNames, Resync: resync})
	zombies := reconcile.New("sweep", sweep.New(d.store, d.config.Get, d.prober).Reconcile, reconcile.Options[v1.Name]{Log: d.log})
	pruner := retention.New(d.store, d.config.Get)
	old := reconcile.New("retention", pruner.Reconcile, reconcile.Options[v1.Name]{
		Log: d.log, Keys: pruner.Keys, Resync: retention.Interval, Deadline: 10 * time.Minute,
	})
	d.engines = append(d.engines, sessions, zombies, old)

	system, workspaces := &session.OS{}, workspace.NewManager(d.Home, d.log.WithName("workspace"), sessions.Add)
	opts := d.sessionOptions(system, d.config.Get)
	opts.Workspaces, opts.Wake, opts.Orphan = workspaces, sessions.Add, zombies.Add
	controller = session.New(opts, d.records)

	d.store.OnChange(sessions.Add)
	d.prober.OnProbe(func(probe hostprobe.Probe) {
		for _, name := range probe.Changed {
			sessions.Add(name)
		}
		if errors.Is(probe.Err, tmux.ErrSocketLost) {
			if err := d.tmux.RestoreSocket(); err != nil {
				d.log.Error(err, "cannot restore tmux's socket")
			}
		}
	})
	d.onReload = append(d.onReload, controller.LimitsChanged, sessions.Resync)

	watching := make(chan struct{})
	d.loops = append(d.loops, d.prober.Run, zombies.Run, old.Run, d.tendServer,
		func(ctx context.Context) error { return d.store.Watch(ctx, func() { close(watching) }) },
		func(ctx context.Context) error {
			defer system.Close()
			defer workspaces.Close()
			// What changes before the watch begins is found by the first resync, so that must come after.
			select {
			case <-watching:
			case <-ctx.Done():
			}
			return sessions.Run(ctx)
		})
	return nil
}

// sessionNames covers panes of ours too, of which nothing may be stored.
func (d *daemon) sessionNames() []v1.Name {
	names, err := d.store.Names()
	if err != nil {
		d.log.Error(err, "cannot list every session")
	}
	var live []v1.Name
	for name := range d.prober.LastGood().Sessions {
		live = append(live, name)
	}
	return append(live, names...)
}

// tendServer keeps the tmux server up while the daemon is, and lets an empty one go with it.
func (d *daemon) tendServer(ctx context.Context) error {
	if err := d.tmux.Adopt(ctx); err != nil && ctx.Err() == nil {
		d.log.Error(err, "cannot set up the tmux server that was left running")
	}
	<-ctx.Done()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = d.tmux.Release(ctx) // At worst an empty server stays.
	return nil
}

// settle stands in for a daemon that is down, for as long as it takes to stop one session.
func settle(ctx context.Context, st *store.Store, name v1.Name) error {
	d, unlock, err := newDaemon(ctx, st, logr.Discard())
	if err != nil {
		return err
	}
	defer unlock()
	system := &session.OS{}
	defer system.Close()
	cfg, _, err := config.Load(st.Home().Config())
	if err != nil {
		cfg = config.Default() // Ending an agent needs no settings, so a mistake in them must not prevent it.
	}
	opts := d.sessionOptions(system, func() *config.Config { return cfg })
	opts.Wake, opts.Orphan, opts.StopOnly = func(v1.Name) {}, func(v1.Name) {}, true
	_, err = session.New(opts, nil).Reconcile(ctx, name)
	return err
}

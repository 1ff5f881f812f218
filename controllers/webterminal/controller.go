// Package webterminal keeps exactly one ttyd running while the web is enabled, and none otherwise.
// It adopts the one that an earlier daemon left, and leaves it running when this one stops.
package webterminal

import (
	"context"
	"time"

	"github.com/go-logr/logr"

	"the-loop/config"
	"the-loop/hostprobe"
	"the-loop/internal/deps"
	"the-loop/internal/ttyd"
	"the-loop/reconcile"
)

// key names the one thing that this controller reconciles.
type key string

const theTtyd key = "ttyd"

// resync bounds how long a lost socket goes unnoticed. An exit or a new setting is seen at once.
const resync = 10 * time.Second

// Options are what a Controller needs.
type Options struct {
	Ttyd   ttyd.Service
	Config func() *config.Config
	// Binary is the path of the-loop itself.
	Binary string
	Now    func() time.Time
	Log    logr.Logger
}

// Controller makes the host's ttyd match the settings.
type Controller struct {
	opts    Options
	engine  *reconcile.Engine[key]
	exits   hostprobe.Exits
	started time.Time
}

// New returns a Controller that has done nothing yet.
func New(opts Options) *Controller {
	c := &Controller{opts: opts}
	c.engine = reconcile.New("webterminal", c.pass, reconcile.Options[key]{
		Log: opts.Log, Resync: resync, Keys: func() []key { return []key{theTtyd} },
	})
	return c
}

// Monitor is for metrics and health checks.
func (c *Controller) Monitor() reconcile.Monitor { return c.engine }

// Wake asks for a pass now, as after a change of the settings.
func (c *Controller) Wake() { c.engine.Add(theTtyd) }

// Run reconciles until ctx ends.
func (c *Controller) Run(ctx context.Context) error {
	defer c.exits.Close()
	return c.engine.Run(ctx)
}

func (c *Controller) pass(ctx context.Context, _ key) (reconcile.Result, error) {
	cfg, service := c.opts.Config(), c.opts.Ttyd
	settings := ttyd.Settings{Binary: c.opts.Binary, ReadOnly: cfg.Web.ReadOnly}
	seen := hostprobe.ObserveTtyd(ctx, service)
	next := plan(want{Enabled: cfg.Web.Enabled, Fingerprint: service.Fingerprint(settings)}, seen, c.opts.Now().Sub(c.started))
	switch next.Action {
	case rest:
	case keep:
		c.exits.Watch(seen.Process, c.Wake)
	case wait:
		return reconcile.Result{After: restartPause}, seen.Err
	case stop:
		c.opts.Log.Info("stopping ttyd", "reason", next.Reason)
		return reconcile.Result{}, service.Stop(ctx)
	case start:
		// The web may have been enabled since the daemon checked, and an old ttyd would be writable unasked.
		if err := deps.Check(ctx, cfg); err != nil {
			return reconcile.Result{}, reconcile.Terminal(err)
		}
		instance, err := service.Start(ctx, settings)
		if err != nil {
			return reconcile.Result{}, err
		}
		c.started = c.opts.Now()
		c.opts.Log.Info("started ttyd", "reason", next.Reason, "pid", instance.Process.PID)
		c.exits.Watch(instance.Process, c.Wake)
	}
	return reconcile.Result{}, nil
}

package main

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"the-loop/internal/health"
	"the-loop/internal/metrics"
	"the-loop/internal/notify"
	"the-loop/internal/service"
	"the-loop/internal/ttyd"
)

// wireMetrics registers every metric whether or not its source is enabled, so that all start at zero.
func wireMetrics(d *daemon) error {
	d.registry = prometheus.NewRegistry()
	d.metrics = metrics.New(d.registry, version)
	d.metrics.WatchEvents(d.store)
	d.metrics.WatchSessions(d.store, d.config.Get)
	d.metrics.WatchProber(d.prober, d.store.Now)
	d.metrics.WatchConfig(d.config.Err)
	d.metrics.WatchTtyd(func() bool {
		instance, err := ttyd.Service{Home: d.Home}.Recorded()
		return err == nil && instance.Process.Alive()
	})
	return nil
}

func wireNotifications(d *daemon) error {
	notifier := notify.New(d.store, d.config.Get, d.log, d.metrics.Notifications())
	d.engines, d.loops, d.onReload = append(d.engines, notifier), append(d.loops, notifier.Run), append(d.onReload, notifier.Resync)
	return nil
}

// wireHealth comes last: it watches every engine, and tells systemd that every listener is bound.
func wireHealth(d *daemon) error {
	for _, engine := range d.engines {
		d.metrics.WatchEngine(engine)
	}
	checker, mux := health.New(d.store.Now, d.prober, d.engines...), http.NewServeMux()
	// Compression would cost a megabyte of memory to save bytes on loopback.
	mux.Handle("GET /metrics", promhttp.HandlerFor(d.registry, promhttp.HandlerOpts{DisableCompression: true, MaxRequestsInFlight: 8}))
	mux.Handle("GET /healthz", health.Handler(checker.Live))
	mux.Handle("GET /readyz", health.Handler(checker.Ready))
	d.loops = append(d.loops, func(ctx context.Context) error { return service.Report(ctx, checker.Live, d.log) })
	return d.serve("metrics.listen", &http.Server{
		Addr: d.config.Get().Metrics.Listen, Handler: mux,
		ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute,
	})
}

package main

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"the-loop/internal/health"
)

func wireMetrics(d *daemon) error {
	checker, mux := health.New(d.store.Now, d.prober, d.engines...), http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.NewRegistry(), promhttp.HandlerOpts{}))
	mux.Handle("GET /healthz", health.Handler(checker.Live))
	mux.Handle("GET /readyz", health.Handler(checker.Ready))
	return d.serve("metrics.listen", &http.Server{Addr: d.config.Get().Metrics.Listen, Handler: mux, ReadHeaderTimeout: 10 * time.Second})
}

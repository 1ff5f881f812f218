// Package metrics describes the daemon to Prometheus. Counters and histograms follow what happens;
// gauges are worked out at each scrape, without tmux. Every label's values are bounded,
// except session, which is only on gauges and goes when its session closes.
package metrics

import (
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"the-loop/hostprobe"
	"the-loop/reconcile"
)

// Metrics registers the daemon's metrics, and connects them to their sources.
type Metrics struct {
	registry prometheus.Registerer
	auto     promauto.Factory
}

// New registers the metrics of the process itself.
func New(registry prometheus.Registerer, version string) Metrics {
	m := Metrics{registry: registry, auto: promauto.With(registry)}
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.gauge("theloop_build_info", "Always 1; the labels say what is running.",
		prometheus.Labels{"version": version, "goversion": runtime.Version()}, func() float64 { return 1 })
	return m
}

// WatchEngine measures a controller. Call it before the controller runs.
func (m Metrics) WatchEngine(engine reconcile.Monitor) {
	labels := prometheus.Labels{"controller": engine.Name()}
	took := m.histogram("theloop_reconcile_duration_seconds", "How long a controller's passes take.", labels, workBuckets())
	failed := m.counter("theloop_reconcile_errors_total", "Passes that ended in an error.", labels)
	m.gauge("theloop_workqueue_depth", "Keys that wait for a worker.", labels, func() float64 { return float64(engine.Depth()) })
	engine.OnPass(func(pass reconcile.Pass) {
		took.Observe(pass.Took.Seconds())
		if pass.Err != nil {
			failed.Inc()
		}
	})
}

// WatchProber measures the listing of tmux. Call it before the first one.
func (m Metrics) WatchProber(prober *hostprobe.Prober, now func() time.Time) {
	took := m.histogram("theloop_probe_duration_seconds", "How long a listing of tmux takes.", nil, workBuckets())
	failed := m.counter("theloop_probe_errors_total", "Listings of tmux that failed.", nil)
	started := now()
	m.gauge("theloop_probe_last_success_age_seconds", "Time since the last good listing of tmux, or since the daemon started.", nil, func() float64 {
		if at := prober.LastGood().At; !at.IsZero() {
			return now().Sub(at).Seconds()
		}
		return now().Sub(started).Seconds()
	})
	prober.OnProbe(func(probe hostprobe.Probe) {
		took.Observe(probe.Took.Seconds())
		if probe.Err != nil {
			failed.Inc()
		}
	})
}

// WatchConfig shows whether config.yaml is in force.
func (m Metrics) WatchConfig(problem func() error) {
	m.gauge("theloop_config_valid", "0 while config.yaml has a mistake and its last good version is in force.", nil,
		func() float64 { return oneIf(problem() == nil) })
}

// WatchTtyd shows whether the web terminal runs.
func (m Metrics) WatchTtyd(up func() bool) {
	m.gauge("theloop_ttyd_up", "1 while the web terminal runs; 0 when it is down or the web is off.", nil, func() float64 { return oneIf(up()) })
}

// Notifications returns the function that counts an attempt to notify.
func (m Metrics) Notifications() func(error) {
	results := m.counters("theloop_notifications_total", "Attempts to send a notification.", "result")
	sent, failed := results.WithLabelValues("sent"), results.WithLabelValues("failed")
	return func(err error) {
		if err != nil {
			failed.Inc()
		} else {
			sent.Inc()
		}
	}
}

// workBuckets run from a cache hit to a command that times out.
func workBuckets() []float64 {
	return []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, 1, 5, 30}
}

func (m Metrics) gauge(name, help string, labels prometheus.Labels, value func() float64) {
	m.auto.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, value)
}

func (m Metrics) counter(name, help string, labels prometheus.Labels) prometheus.Counter {
	return m.auto.NewCounter(prometheus.CounterOpts{Name: name, Help: help, ConstLabels: labels})
}

func (m Metrics) counters(name, help string, labels ...string) *prometheus.CounterVec {
	return m.auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

func (m Metrics) histogram(name, help string, labels prometheus.Labels, buckets []float64) prometheus.Histogram {
	return m.auto.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, ConstLabels: labels, Buckets: buckets})
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

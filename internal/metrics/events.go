package metrics

import (
	"sync"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
)

// WatchEvents counts what this process writes to the trail.
func (m Metrics) WatchEvents(s *store.Store) {
	deliveries := m.counters("theloop_deliveries_total", "Prompts handed to an agent, attempts that failed, and events that were parked.", "result")
	delivered, repeated := deliveries.WithLabelValues("delivered"), deliveries.WithLabelValues("possible_repeat")
	failed, parked := deliveries.WithLabelValues("failed"), deliveries.WithLabelValues("parked")
	latency := m.histogram("theloop_delivery_latency_seconds", "Time from accepting an event to sending it, with any wait in the queue.", nil,
		[]float64{.005, .01, .025, .05, .1, .25, 1, 2.5, 10, 30, 60, 300, 900, 3600})
	turns := m.histogram("theloop_turn_duration_seconds", "How long agents' turns take.", nil,
		[]float64{1, 5, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200})
	zombies := m.counter("theloop_zombies_killed_total", "Agents that were ended because they had no spec.", nil)
	restarts := m.counters("theloop_restarts_total", "Agents that were replaced.", "reason")
	for _, reason := range v1.RestartReasons() {
		restarts.WithLabelValues(string(reason))
	}
	tokens := &tokenCounter{
		counters: m.counters("theloop_tokens_total", "Tokens that agents used, as their transcripts say.", "kind", "model"),
		models:   map[string]bool{},
	}
	tokens.add(v1.ModelUsage{Model: otherModel})

	s.OnEvent(func(event v1.Event) {
		took := max(0, time.Duration(event.Took).Seconds())
		switch event.Type {
		case v1.EventDelivered:
			latency.Observe(took)
			if event.Reason == v1.ReasonPossibleRepeat {
				repeated.Inc()
			} else {
				delivered.Inc()
			}
		case v1.EventDeliveryFailed:
			failed.Inc()
		case v1.EventParked:
			parked.Inc()
		case v1.EventTurnEnded:
			turns.Observe(took)
		case v1.EventRestarted:
			restarts.WithLabelValues(string(event.Reason)).Inc()
		case v1.EventZombieKilled:
			zombies.Inc()
		case v1.EventTokensUsed:
			for _, usage := range event.Tokens {
				tokens.add(usage)
			}
		}
	})
}

// A transcript is a file that an agent can write, so its model names are bounded in number and length.
const (
	maxModels    = 32
	maxModelName = 128
	otherModel   = "other"
)

type tokenCounter struct {
	counters *prometheus.CounterVec
	mu       sync.Mutex
	models   map[string]bool
}

func (c *tokenCounter) add(usage v1.ModelUsage) {
	model := c.label(usage.Model)
	for kind, count := range map[string]int64{
		"input": usage.Input, "output": usage.Output, "cache_read": usage.CacheRead, "cache_write": usage.CacheWrite,
	} {
		c.counters.WithLabelValues(kind, model).Add(float64(max(0, count)))
	}
}

func (c *tokenCounter) label(model string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.models[model] && (len(c.models) >= maxModels || model == "" || len(model) > maxModelName || !utf8.ValidString(model)) {
		return otherModel
	}
	c.models[model] = true
	return model
}

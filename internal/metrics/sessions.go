package metrics

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/proc"
	"the-loop/internal/store"
)

// WatchSessions shows the sessions that are not closed, as their statuses stand at each scrape.
func (m Metrics) WatchSessions(s *store.Store, cfg func() *config.Config) {
	c := &sessionCollector{store: s, config: cfg}
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		c.all = append(c.all, prometheus.NewDesc(name, help, labels, nil))
		return c.all[len(c.all)-1]
	}
	c.sessions = describe("theloop_sessions", "Sessions that are not closed.", "phase", "harness")
	c.queued = describe("theloop_queued_events", "Events that wait in all queues.")
	c.parked = describe("theloop_parked_events", "Events that wait for a person to retry or drop them.")
	c.oldest = describe("theloop_queue_oldest_age_seconds", "Age of the oldest queued event, leaving out suspended sessions.")
	c.memory = describe("theloop_agent_memory_bytes", "Resident memory of the agents and their children.", "harness")
	c.depth = describe("theloop_queue_depth", "Events that wait for a session.", "session")
	c.age = describe("theloop_session_queue_age_seconds", "Age of a session's oldest queued event, while it has one and is not suspended.", "session")
	c.blocked = describe("theloop_session_blocked_seconds", "Time that a session has spent in a phase in which it cannot work.", "session", "phase")
	c.sessionMemory = describe("theloop_session_memory_bytes", "Resident memory of a live agent and its children.", "session")
	m.registry.MustRegister(c)
}

type sessionCollector struct {
	store  *store.Store
	config func() *config.Config

	all                                      []*prometheus.Desc
	sessions, queued, parked, oldest, memory *prometheus.Desc
	depth, age, blocked, sessionMemory       *prometheus.Desc
}

// Describe implements prometheus.Collector.
func (c *sessionCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range c.all {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (c *sessionCollector) Collect(out chan<- prometheus.Metric) {
	emit := func(desc *prometheus.Desc, value float64, labels ...string) {
		// A label that is not UTF-8 costs its own series, not the daemon.
		if metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...); err == nil {
			out <- metric
		}
	}
	cfg, now, items := c.config(), c.store.Now(), c.store.Published()
	harnesses, memory := atZero(cfg), memoryOf(items)
	var queued, parked int
	var oldest float64
	for i := range items {
		name, status := string(items[i].Metadata.Name), &items[i].Status
		if status.Phase == v1.PhaseClosed {
			continue
		}
		totals := harnesses.of(cmp.Or(status.Harness, cfg.HostName(items[i].Spec)))
		totals.phases[status.Phase]++
		queued, parked = queued+status.QueueDepth, parked+status.Parked
		emit(c.depth, float64(status.QueueDepth), name)
		if status.QueueDepth > 0 && status.Phase != v1.PhaseSuspended {
			age := secondsSince(status.OldestQueued, now)
			oldest = max(oldest, age)
			emit(c.age, age, name)
		}
		if isBlocked(status.Phase) {
			emit(c.blocked, secondsSince(status.PhaseSince, now), name, string(status.Phase))
		}
		if bytes := memory[status.PID]; bytes > 0 {
			totals.memory += bytes
			emit(c.sessionMemory, float64(bytes), name)
		}
	}
	emit(c.queued, float64(queued))
	emit(c.parked, float64(parked))
	emit(c.oldest, oldest)
	for name, totals := range harnesses {
		emit(c.memory, float64(totals.memory), string(name))
		for _, phase := range v1.Phases() {
			if phase != v1.PhaseClosed {
				emit(c.sessions, float64(totals.phases[phase]), string(phase), string(name))
			}
		}
	}
}

// harnessTotals sums up the sessions of one harness.
type harnessTotals struct {
	phases map[v1.Phase]int
	memory int64
}

type byHarness map[v1.HarnessName]*harnessTotals

func (all byHarness) of(name v1.HarnessName) *harnessTotals {
	if all[name] == nil {
		all[name] = &harnessTotals{phases: map[v1.Phase]int{}}
	}
	return all[name]
}

// atZero has an entry for every harness that can host a session.
func atZero(cfg *config.Config) byHarness {
	all := byHarness{}
	for _, kind := range []config.HarnessKind{config.KindClaude, config.KindCodex, config.KindGemini} {
		all.of(v1.HarnessName(kind))
	}
	for name := range cfg.Harnesses {
		if _, err := cfg.Host(v1.SessionSpec{Harness: name}); err == nil {
			all.of(name)
		}
	}
	return all
}

func isBlocked(phase v1.Phase) bool {
	return phase == v1.PhaseNeedsInput || phase == v1.PhaseCrashLoopBackOff || phase == v1.PhasePending || phase == v1.PhaseUnknown
}

func secondsSince(then, now time.Time) float64 {
	if then.IsZero() {
		return 0
	}
	return max(0, now.Sub(then).Seconds())
}

// memoryOf sums each live agent's process tree, by the agent's pid. Some agents are a small launcher
// with the real program below it.
func memoryOf(items []v1.Item) map[int]int64 {
	memory := map[int]int64{}
	for i := range items {
		if status := &items[i].Status; status.Phase.Live() && status.PID > 0 {
			memory[status.PID] = 0
		}
	}
	if len(memory) == 0 {
		return nil
	}
	all, _ := proc.All() // Without the list, the memory shows as zero and the rest of the scrape stands.
	parents := make(map[int]int, len(all))
	for _, p := range all {
		parents[p.PID] = p.Parent
	}
	for _, p := range all {
		// The list is not taken at one instant, so a reused pid could close a circle.
		for pid, steps := p.PID, 0; pid != 0 && steps < len(all); pid, steps = parents[pid], steps+1 {
			if _, agent := memory[pid]; agent {
				memory[pid] += p.RSS
				break
			}
		}
	}
	return memory
}

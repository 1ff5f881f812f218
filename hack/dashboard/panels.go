package main

import (
	"fmt"
	"strconv"
)

// row is a titled group of panels. They fill lines of the grid from left to right.
type row struct {
	title  string
	panels []panel
}

// panel is a graph, or with verdict a single number.
type panel struct {
	title, description string
	unit               unit
	// width is in columns, of which a line has 24.
	width   uint32
	stacked bool
	verdict *verdict
	queries []query
}

// verdict turns a number red from a limit upward.
type verdict struct {
	redFrom float64
}

// query is PromQL in which {*} or {*, stands for the chosen instances.
type query struct{ expr, legend string }

// unit is one of Grafana's unit ids.
type unit string

const (
	count     unit = "short"
	seconds   unit = "s"
	bytes     unit = "bytes"
	perSecond unit = "cps"
)

func rows() []row {
	return []row{
		{"Is anything stuck?", []panel{
			check("Daemons down", "While the daemon is down nothing is delivered or healed.", count, 1, `count(up{*, job="the-loop"}) - sum(up{*, job="the-loop"})`),
			check("Need input", "Agents that wait for a person: the-loop sessions attach.", count, 1, `sum(theloop_sessions{*, phase="NeedsInput"})`),
			check("Crash-looping", "the-loop sessions logs shows the last screen.", count, 1, `sum(theloop_sessions{*, phase="CrashLoopBackOff"})`),
			check("Oldest queued event", "Suspended sessions are left out.", seconds, 1800, `max(theloop_queue_oldest_age_seconds{*})`),
			check("Parked events", "They wait for the-loop queue retry, or drop.", count, 1, `sum(theloop_parked_events{*})`),
			check("Last look at tmux", "While tmux does not answer, nothing is changed.", seconds, 60, `max(theloop_probe_last_success_age_seconds{*})`),
			graph("Blocked sessions", "How long each has been unable to work. Empty is good.", seconds, 24,
				query{`topk(20, max by (session, phase) (theloop_session_blocked_seconds{*}))`, "{{session}}: {{phase}}"}),
		}},
		{"Sessions", []panel{
			stack("Sessions by phase", "Closed sessions are left out.", count, 12, query{`sum by (phase) (theloop_sessions{*})`, "{{phase}}"}),
			graph("Agent memory", "Each agent with its children, and all of them together.", bytes, 12,
				query{`sum(theloop_agent_memory_bytes{*})`, "all"},
				query{`topk(10, sum by (session) (theloop_session_memory_bytes{*}))`, "{{session}}"}),
		}},
		{"Queues", []panel{
			graph("Queue depth", "Events that wait for their agent.", count, 12,
				query{`sum(theloop_queued_events{*})`, "all"},
				query{`topk(10, sum by (session) (theloop_queue_depth{*}) > 0)`, "{{session}}"}),
			graph("Queue age", "How long the oldest event has waited.", seconds, 12,
				query{`max(theloop_queue_oldest_age_seconds{*})`, "all"},
				query{`topk(10, max by (session) (theloop_session_queue_age_seconds{*}))`, "{{session}}"}),
		}},
		{"Latency", []panel{
			graph("Delivery latency", "From accepting an event to sending it, with any wait for a turn to end.", seconds, 8, quantiles("theloop_delivery_latency_seconds")...),
			graph("Turn duration", "From a prompt to the agent's return to idle.", seconds, 8, quantiles("theloop_turn_duration_seconds")...),
			stack("Deliveries", "In the 5 minutes before each point.", count, 8, recent("theloop_deliveries_total", "result")),
		}},
		{"Healing", []panel{
			stack("Restarts and zombies", "In the 5 minutes before each point.", count, 8, recent("theloop_restarts_total", "reason"),
				query{`sum(increase(theloop_zombies_killed_total{*}[5m]))`, "zombies killed"}),
			graph("Pass and probe time, p99", "How long controllers and the listing of tmux take.", seconds, 8,
				query{`histogram_quantile(0.99, sum by (le, controller) (rate(theloop_reconcile_duration_seconds_bucket{*}[$__rate_interval])))`, "{{controller}}"},
				query{quantile(0.99, "theloop_probe_duration_seconds"), "probe"}),
			graph("Errors", "In the 5 minutes before each point.", count, 8, recent("theloop_reconcile_errors_total", "controller"),
				query{`sum(increase(theloop_probe_errors_total{*}[5m]))`, "probe"},
				query{`sum(increase(theloop_notifications_total{*, result="failed"}[5m]))`, "notifications"}),
		}},
		{"Ingress", []panel{
			stack("Webhook requests", "In the 5 minutes before each point.", count, 8, recent("theloop_webhook_requests_total", "outcome")),
			graph("Time to answer", "For signed requests, with the write to disk.", seconds, 8, quantiles("theloop_webhook_duration_seconds")...),
			graph("GitHub quota", "Requests that are left this hour. It is not known without a token.", count, 8,
				query{`min by (instance) (theloop_github_quota_remaining{*} and theloop_github_quota_known{*} == 1)`, "{{instance}}"}),
		}},
		{"Tokens", []panel{
			stack("Tokens by kind", "As the agents' transcripts say.", perSecond, 12,
				query{`sum by (kind) (rate(theloop_tokens_total{*}[$__rate_interval]))`, "{{kind}}"}),
			stack("Tokens by model", "Since the daemon started, without cache reads, as a token budget counts them.", count, 12,
				query{`sum by (model) (theloop_tokens_total{*, kind!="cache_read"})`, "{{model}}"}),
		}},
		{"Daemon", []panel{
			graph("Work queues", "Keys that wait for a worker.", count, 8, query{`sum by (controller) (theloop_workqueue_depth{*})`, "{{controller}}"}),
			graph("Daemon memory", "Resident, without the agents.", bytes, 8, query{`process_resident_memory_bytes{*, job="the-loop"}`, "{{instance}}"}),
			graph("Config and web terminal", "1 is good. ttyd is 0 when the web is off.", count, 8,
				query{`min(theloop_config_valid{*})`, "config valid"}, query{`min(theloop_ttyd_up{*})`, "ttyd up"}),
		}},
	}
}

func check(title, description string, u unit, redFrom float64, expr string) panel {
	return panel{title: title, description: description, unit: u, width: 4, verdict: &verdict{redFrom}, queries: []query{{expr, title}}}
}

func graph(title, description string, u unit, width uint32, queries ...query) panel {
	return panel{title: title, description: description, unit: u, width: width, queries: queries}
}

func stack(title, description string, u unit, width uint32, queries ...query) panel {
	p := graph(title, description, u, width, queries...)
	p.stacked = true
	return p
}

// recent counts rare events, for which a rate for each second would be hard to read.
func recent(counter, label string) query {
	return query{fmt.Sprintf("sum by (%s) (increase(%s{*}[5m]))", label, counter), "{{" + label + "}}"}
}

func quantiles(histogram string) (queries []query) {
	for _, percent := range []int{50, 99} {
		queries = append(queries, query{quantile(float64(percent)/100, histogram), "p" + strconv.Itoa(percent)})
	}
	return queries
}

func quantile(q float64, histogram string) string {
	return fmt.Sprintf("histogram_quantile(%g, sum by (le) (rate(%s_bucket{*}[$__rate_interval])))", q, histogram)
}

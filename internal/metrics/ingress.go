package metrics

import (
	"time"

	"the-loop/internal/webhook"
)

// Webhooks returns the function that counts a request to the receiver.
func (m Metrics) Webhooks() webhook.Observer {
	requests := m.counters("theloop_webhook_requests_total", "Requests to the receiver. The event is unverified unless the signature was right.", "event", "outcome")
	answers := m.histogram("theloop_webhook_duration_seconds", "Time to answer a signed request, with the write to disk.", nil, workBuckets())
	for _, outcome := range webhook.Outcomes() {
		if outcome == webhook.Unauthorized || outcome == webhook.Invalid || outcome == webhook.Failed {
			requests.WithLabelValues(webhook.Unverified, string(outcome))
		}
		if outcome != webhook.Unauthorized {
			for _, event := range append(webhook.Events(), webhook.OtherEvent) {
				requests.WithLabelValues(event, string(outcome))
			}
		}
	}
	return func(event string, outcome webhook.Outcome, took time.Duration) {
		requests.WithLabelValues(event, string(outcome)).Inc()
		if event != webhook.Unverified {
			answers.Observe(took.Seconds())
		}
	}
}

// WatchQuota shows what GitHub last said of the token's quota.
func (m Metrics) WatchQuota(quota func() (remaining int, known bool)) {
	m.gauge("theloop_github_quota_remaining", "Requests that are left of GitHub's hourly quota; 0 while that is not known.", nil, func() float64 {
		remaining, _ := quota()
		return float64(max(0, remaining))
	})
	m.gauge("theloop_github_quota_known", "1 once GitHub has said what is left of the quota.", nil, func() float64 {
		_, known := quota()
		return oneIf(known)
	})
}

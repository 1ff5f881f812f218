# runbook_url is relative to the-loop's repository. Put the address of your copy in front of it.
groups:
  - name: the-loop
    rules:
      - alert: TheLoopDown
        expr: up{job="the-loop"} == 0 or absent(up{job="the-loop"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The daemon is not answering, so nothing is delivered or healed."
          runbook_url: docs/operations.md#theloopdown

      - alert: TheLoopQueueStuck
        expr: theloop_session_queue_age_seconds > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "An event has waited more than 30 minutes for {{ $labels.session }}."
          runbook_url: docs/operations.md#theloopqueuestuck

      - alert: TheLoopCrashLoop
        # Between crashes the session is Starting, which must not reset the alert.
        expr: max by (instance, session) (max_over_time(theloop_session_blocked_seconds{phase="CrashLoopBackOff"}[3m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The agent of {{ $labels.session }} keeps crashing."
          runbook_url: docs/operations.md#theloopcrashloop

      - alert: TheLoopInputAwaited
        expr: theloop_session_blocked_seconds{phase="NeedsInput"} > 900
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.session }} has waited more than 15 minutes for a person."
          runbook_url: docs/operations.md#theloopinputawaited

      - alert: TheLoopProbeStale
        expr: theloop_probe_last_success_age_seconds > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "tmux does not answer, so nothing is delivered or healed."
          runbook_url: docs/operations.md#theloopprobestale

      - alert: TheLoopSignaturesFailing
        # Strangers knock on every public address, so it takes refusals with no signed request beside them.
        expr: |
          sum by (instance) (increase(theloop_webhook_requests_total{outcome="unauthorized"}[15m])) >= 2
          unless sum by (instance) (increase(theloop_webhook_requests_total{event!="unverified"}[15m])) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Webhooks are refused for their signature, and none is accepted."
          runbook_url: docs/operations.md#theloopsignaturesfailing

      - alert: TheLoopEventsParked
        expr: theloop_parked_events > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Events did not reach their agent and wait for a person."
          runbook_url: docs/operations.md#theloopeventsparked

      - alert: TheLoopReconcileFailing
        expr: rate(theloop_reconcile_errors_total[2m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.controller }} controller keeps failing."
          runbook_url: docs/operations.md#theloopreconcilefailing

      - alert: TheLoopConfigInvalid
        expr: theloop_config_valid == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "config.yaml has a mistake, so the daemon would not start again."
          runbook_url: docs/operations.md#theloopconfiginvalid

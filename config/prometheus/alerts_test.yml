# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  # A restart is not an outage.
  - interval: 1m
    input_series:
      - series: up{job="the-loop", instance="host"}
        values: 1x4 0 1x4 0x10
    alert_rule_test:
      - {alertname: TheLoopDown, eval_time: 6m, exp_alerts: []}
      - alertname: TheLoopDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical, instance: host, job: the-loop}
            exp_annotations:
              summary: The daemon is not answering, so nothing is delivered or healed.
              runbook_url: docs/operations.md#theloopdown

  # An event may wait for a long turn.
  - interval: 1m
    input_series:
      - series: theloop_session_queue_age_seconds{instance="host", session="a"}
        values: 0+60x40
    alert_rule_test:
      - {alertname: TheLoopQueueStuck, eval_time: 30m, exp_alerts: []}
      - alertname: TheLoopQueueStuck
        eval_time: 37m
        exp_alerts:
          - exp_labels: {severity: warning, instance: host, session: a}
            exp_annotations:
              summary: An event has waited more than 30 minutes for a.
              runbook_url: docs/operations.md#theloopqueuestuck

  # A few quick crashes are healed without a person.
  - interval: 1m
    input_series:
      - series: theloop_session_blocked_seconds{instance="host", session="a", phase="CrashLoopBackOff"}
        values: 1 stale _x8 0 stale 0 60 stale 0 60 120
    alert_rule_test:
      - {alertname: TheLoopCrashLoop, eval_time: 6m, exp_alerts: []}
      - alertname: TheLoopCrashLoop
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, instance: host, session: a}
            exp_annotations:
              summary: The agent of a keeps crashing.
              runbook_url: docs/operations.md#theloopcrashloop

  # A dialog may stay open for a while, and waiting for a place is something else.
  - interval: 1m
    input_series:
      - series: theloop_session_blocked_seconds{instance="host", session="a", phase="NeedsInput"}
        values: 0+60x20
      - series: theloop_session_blocked_seconds{instance="host", session="b", phase="Pending"}
        values: 9000+60x20
    alert_rule_test:
      - {alertname: TheLoopInputAwaited, eval_time: 14m, exp_alerts: []}
      - alertname: TheLoopInputAwaited
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, instance: host, session: a, phase: NeedsInput}
            exp_annotations:
              summary: a has waited more than 15 minutes for a person.
              runbook_url: docs/operations.md#theloopinputawaited

  # tmux may be slow for a moment.
  - interval: 1m
    input_series:
      - series: theloop_probe_last_success_age_seconds{instance="host"}
        values: 1 70 2 1+60x6
    alert_rule_test:
      - {alertname: TheLoopProbeStale, eval_time: 2m, exp_alerts: []}
      - alertname: TheLoopProbeStale
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, instance: host}
            exp_annotations:
              summary: tmux does not answer, so nothing is delivered or healed.
              runbook_url: docs/operations.md#theloopprobestale

  # Refusals beside signed requests are a stranger's.
  - interval: 1m
    input_series:
      - series: theloop_webhook_requests_total{instance="host", event="unverified", outcome="unauthorized"}
        values: 0+1x40
      - series: theloop_webhook_requests_total{instance="host", event="issues", outcome="accepted"}
        values: 0+1x10 10x30
    alert_rule_test:
      - {alertname: TheLoopSignaturesFailing, eval_time: 10m, exp_alerts: []}
      - alertname: TheLoopSignaturesFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: host}
            exp_annotations:
              summary: Webhooks are refused for their signature, and none is accepted.
              runbook_url: docs/operations.md#theloopsignaturesfailing

  # A parked event that is retried soon needs no alert.
  - interval: 1m
    input_series:
      - series: theloop_parked_events{instance="host"}
        values: 1x9 0 1x20
    alert_rule_test:
      - {alertname: TheLoopEventsParked, eval_time: 16m, exp_alerts: []}
      - alertname: TheLoopEventsParked
        eval_time: 27m
        exp_alerts:
          - exp_labels: {severity: warning, instance: host}
            exp_annotations:
              summary: Events did not reach their agent and wait for a person.
              runbook_url: docs/operations.md#theloopeventsparked

  # A pass that fails is tried again.
  - interval: 1m
    input_series:
      - series: theloop_reconcile_errors_total{instance="host", controller="session"}
        values: 0 3x14 3+30x15
    alert_rule_test:
      - {alertname: TheLoopReconcileFailing, eval_time: 12m, exp_alerts: []}
      - alertname: TheLoopReconcileFailing
        eval_time: 29m
        exp_alerts:
          - exp_labels: {severity: warning, instance: host, controller: session}
            exp_annotations:
              summary: The session controller keeps failing.
              runbook_url: docs/operations.md#theloopreconcilefailing

  # A file may be wrong while it is edited.
  - interval: 1m
    input_series:
      - series: theloop_config_valid{instance="host"}
        values: 1 0 0 1 0x15
    alert_rule_test:
      - {alertname: TheLoopConfigInvalid, eval_time: 2m, exp_alerts: []}
      - alertname: TheLoopConfigInvalid
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: host}
            exp_annotations:
              summary: config.yaml has a mistake, so the daemon would not start again.
              runbook_url: docs/operations.md#theloopconfiginvalid

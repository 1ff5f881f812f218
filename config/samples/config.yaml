# yaml-language-server: $schema=../../api/schema/config.schema.json
repositories:
  - name: octo/repo
    setup: [make, deps] # runs once in each new worktree
  - name: octo/*

routing:
  authorizedUsers: [octocat]

poll:
  enabled: true
  interval: 1m

limits:
  maxRunning: 4
  turnsPerHour: 30
  retention: 30d

harnesses:
  claude:
    args: [--model, opus]
  repl:
    kind: command
    command: [python3, -q]
    promptPattern: "^>>> ?$"

critics:
  - name: second
    harness: codex

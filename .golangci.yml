version: "2"

run:
  timeout: 10m

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocritic
    - loggercheck
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # Imports point downward: see docs/architecture.md.
    depguard:
      rules:
        api-and-engine-stand-alone:
          list-mode: lax
          files: ["**/api/v1/*.go", "**/reconcile/*.go", "!$test"]
          deny:
            - {pkg: the-loop/, desc: "api/v1 and reconcile import nothing of ours"}
        settings-know-only-the-api:
          list-mode: lax
          files: ["**/api/schema/*.go", "${config-path}/config/**", "!$test"]
          allow: [the-loop/api/, the-loop/config]
          deny:
            - {pkg: the-loop/, desc: "api/schema and config import only api"}
        hostprobe-only-observes:
          list-mode: lax
          files: ["**/hostprobe/*.go", "!$test"]
          allow: [the-loop/api/, the-loop/internal/tmux, the-loop/internal/proc, the-loop/internal/ttyd]
          deny:
            - {pkg: the-loop/, desc: "hostprobe reads tmux, processes and ttyd, and nothing else"}
        internal-points-downward:
          list-mode: lax
          files: ["${config-path}/internal/**", "!$test"]
          deny:
            - {pkg: the-loop/controllers, desc: "controllers are wired in by cmd/the-loop"}
        product-ships-no-tooling:
          list-mode: lax
          files: ["$all", "!$test", "!${config-path}/test/**", "!${config-path}/hack/**"]
          deny:
            - {pkg: the-loop/test, desc: "test/ is for tests and hack/"}
            - {pkg: the-loop/hack, desc: "hack/ is never imported"}
            - {pkg: github.com/grafana/, desc: "the dashboard is generated in hack/"}
        work-queue-stays-in-the-engine:
          list-mode: lax
          files: ["$all", "!**/reconcile/*.go", "!${config-path}/hack/**"]
          deny:
            - {pkg: k8s.io/client-go, desc: "only reconcile knows the work queue"}
    errcheck:
      exclude-functions: [(net/http.ResponseWriter).Write, io.WriteString]
    forbidigo:
      forbid:
        - {pattern: ^time\.Sleep$, msg: "wait for an outcome, or on a context"}
    gocritic:
      disabled-checks: [ifElseChain, appendAssign]
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-return
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming
    staticcheck:
      # ST1005: errors are read by people, so some start with a name or span lines.
      checks: [all, -ST1000, -ST1003, -ST1005, -ST1020, -ST1021, -ST1022, -QF1001, -QF1008]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: '(_test\.go$|^test/|^hack/)', linters: [forbidigo]}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

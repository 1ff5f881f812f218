package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	v1 "the-loop/api/v1"
	"the-loop/config"
)

func parse(t *testing.T, text string) *config.Config {
	t.Helper()
	cfg, warnings, err := config.Parse("config.yaml", []byte(text))
	if err != nil || len(warnings) > 0 {
		t.Fatalf("%v %v\n%s", err, warnings, text)
	}
	return cfg
}

func TestAFileThatSetsNothingGivesTheDefaults(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "{}", "---\n", "\ufeff# nothing\r\n", "routing:\nlimits:\n  maxRunning:\nharnesses:\ncritics: []\n", string(config.Starter[string](nil, nil))} {
		if diff := cmp.Diff(config.Default(), parse(t, text)); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
	if cfg, _, err := config.Load(filepath.Join(t.TempDir(), "absent.yaml")); err != nil || !cmp.Equal(cfg, config.Default()) {
		t.Error(cfg, err)
	}
}

func TestEveryListenerBindsLoopbackByDefault(t *testing.T) {
	t.Parallel()
	cfg := parse(t, "web: {enabled: true}")
	for _, address := range []string{cfg.Web.Listen, cfg.Webhook.Listen, cfg.Metrics.Listen} {
		if !strings.HasPrefix(address, "127.0.0.1:") {
			t.Errorf("a listener binds %s", address)
		}
	}
}

func TestALinkToAMissingFileIsNotTakenForNoFile(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.Symlink("elsewhere.yaml", path); err != nil {
		t.Fatal(err)
	}
	if _, _, err := config.Load(path); err == nil || !strings.Contains(err.Error(), "is a link") {
		t.Fatal(err)
	}
}

func TestGivenKeysReplaceOnlyTheirOwnDefaults(t *testing.T) {
	t.Parallel()
	want := config.Default()
	want.Limits.TurnsPerHour, want.Limits.IdleTimeout, want.Limits.Retention = 0, 0, v1.Duration(8*24*time.Hour)
	want.Web.Enabled, want.Routing.AuthorizedUsers = true, []string{"no", "0123"}
	want.Harnesses = map[v1.HarnessName]config.Harness{
		"claude": {Args: []string{"--model", "opus"}},
		"fast":   {Kind: config.KindClaude, Args: []string{"--model", "opus"}},
		"codex":  {},
	}
	got := parse(t, `
limits: {turnsPerHour: 0, idleTimeout: 0, retention: 8d}
web: {enabled: yes}
routing: {authorizedUsers: [no, 0123]}
harnesses:
  claude: &base {args: [--model, opus]}
  fast: {<<: *base, kind: claude}
  codex:
`)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
}

func TestTheStarterHoldsItsArgumentsAndItsCommentsAreTheDefaults(t *testing.T) {
	t.Parallel()
	text := string(config.Starter([]v1.Repository{"octo/repo", "octo/*"}, []string{"octocat", "null"}))
	want := config.Default()
	want.Repositories, want.Routing.AuthorizedUsers = []config.Repository{{Name: "octo/repo"}, {Name: "octo/*"}}, []string{"octocat", "null"}
	head, tail, _ := strings.Cut(text, "are the defaults.")
	uncommented := strings.NewReplacer("# auto", "auto", "# default", "default").Replace(head) + strings.ReplaceAll(tail, "\n# ", "\n")
	for _, text := range []string{text, uncommented} {
		if diff := cmp.Diff(want, parse(t, text)); diff != "" {
			t.Error(diff)
		}
	}
	if !strings.HasPrefix(text, "# yaml-language-server: $schema=./config.schema.json\n") {
		t.Error("the schema is not linked")
	}
}

func TestRunnerIsIgnoredWithOneWarning(t *testing.T) {
	t.Parallel()
	cfg, warnings, err := config.Parse("config.yaml", []byte("routing:\n  runner: process\n"))
	want := []string{"config.yaml: routing.runner: is ignored, because tmux is the only runner; remove it"}
	if err != nil || !cmp.Equal(cfg, config.Default()) || !cmp.Equal(warnings, want) {
		t.Fatal(cfg, warnings, err)
	}
}

func TestAnErrorNamesThePlaceTheFaultAndTheRemedy(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"routing:\n  authorisedUsers: [a]":                 "config.yaml:2: routing.authorisedUsers: unknown key; did you mean authorizedUsers?",
		"routing:\nauthorizedUsers: [a]":                   "config.yaml:2: authorizedUsers: unknown key; it belongs under routing",
		"repos: []":                                        "did you mean repositories?",
		"github: {url: x}":                                 "did you mean apiURL?",
		"routing: {authorizedUsers: octocat}":              "write it like [octocat]",
		"routing: {authorizedUsers: ['@octocat']}":         "with no @",
		"routing: {autoExecuteLabel: ''}":                  "routing.autoExecuteLabel: is empty",
		"routing:\n  defaultHarness: cursor":               "config.yaml:2: routing.defaultHarness: cursor cannot host a session, because it cannot be given a conversation id",
		"routing: {defaultHarness: codx}":                  "did you mean codex?",
		"repositories: [octo/repo]":                        `repositories[0]: expected keys and values, not "octo/repo"; write it as name: "octo/repo"`,
		"repositories:\n- setup: [make]":                   "config.yaml:2: repositories[0].name: is missing; add it, like name: octo/repo",
		"repositories: [{name: repo}]":                     "write it as owner/name",
		"repositories: [{name: octo/..}]":                  "is not a name that GitHub allows",
		"repositories: [{name: octo/repo.git}]":            "write it as octo/repo",
		"repositories:\n- name: a/b\n- name: A/b":          "config.yaml:3: repositories[1].name: A/b is listed twice",
		"repositories: [{name: a/*, cloneURL: /x}]":        "would be cloned for every repository of a",
		"repositories: [{name: a/b, cloneURL: -x}]":        "starts with a dash",
		"repositories: [{name: a/b, setup: ['']}]":         "names no program",
		"webhook: {listen: 8787}":                          `webhook.listen: "8787" is not an address; write a host and a port up to 65535, like 127.0.0.1:8787`,
		"metrics: {listen: 'localhost:99999'}":             "metrics.listen:",
		"metrics: {listen: '127.0.0.1:8787'}":              "is also webhook.listen",
		"webhook: {path: hook}":                            "starts with a slash",
		"webhook: {path: '/{x}'}":                          "write a plain path",
		"webhook: {path: ''}":                              "webhook.path: is empty",
		"github: {apiURL: api.github.com}":                 "github.apiURL: is not an http or https URL",
		"web: {allowedHosts: ['https://a.example']}":       "with no scheme",
		"web: {enabled: 2}":                                "use true or false",
		"poll: {interval: 0s}":                             "poll.interval: must be more than zero",
		"limits: {maxRunning: 0}":                          "use 1 or more",
		"limits: {maxQueued: 99999999999999999999}":        "is too large",
		"limits: {retention: 7d}":                          "use more than 7 days",
		"harnesses:\n  repl: {command: [sh]}":              "config.yaml:2: harnesses.repl.kind: is missing",
		"harnesses: {repl: {kind: comand}}":                "did you mean command?",
		"harnesses: {repl: {kind: command}}":               "harnesses.repl.command: is missing",
		"harnesses: {claude: {promptPattern: '('}}":        "harnesses.claude.promptPattern: error parsing regexp",
		"harnesses: {claude: {env: {1A: x}}}":              "a variable's name",
		`harnesses: {claude: {env: {A: "\0"}}}`:            "holds a NUL",
		"critics: [{name: a, harness: nope}]":              `critics[0].harness: there is no harness "nope"`,
		"critics: [&c {name: a, harness: codex}, *c]":      "a names two critics",
		"notifications: [{url: 'http://a', command: [b]}]": "needs either a url or a command",
		"poll: {}\n---\nweb: {}":                           "config.yaml:3: a second document",
	} {
		if _, _, err := config.Parse("config.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q\n got: %v\nwant: %s", text, err, want)
		}
	}
}

// Package config holds the settings of config.yaml: their types, defaults, schema and loading.
package config

import (
	"time"

	v1 "the-loop/api/v1"
)

// Config is config.yaml with its defaults applied. It is never changed once loaded.
type Config struct {
	Repositories  []Repository               `json:"repositories,omitempty"`
	Routing       Routing                    `json:"routing,omitzero"`
	Webhook       Webhook                    `json:"webhook,omitzero"`
	Poll          Poll                       `json:"poll,omitzero"`
	GitHub        GitHub                     `json:"github,omitzero"`
	Metrics       Metrics                    `json:"metrics,omitzero"`
	Web           Web                        `json:"web,omitzero"`
	Limits        Limits                     `json:"limits,omitzero"`
	Harnesses     map[v1.HarnessName]Harness `json:"harnesses,omitempty"`
	Critics       []Critic                   `json:"critics,omitempty"`
	Notifications []Notification             `json:"notifications,omitempty"`
}

// Repository is a served repository, or with a name such as octo/* all of an owner's.
type Repository struct {
	Name     v1.Repository `json:"name"`
	CloneURL string        `json:"cloneURL,omitempty"`
	Setup    []string      `json:"setup,omitempty"`
}

// Routing says who may start and steer agents, and how.
type Routing struct {
	AuthorizedUsers  []string       `json:"authorizedUsers,omitempty"`
	AutoExecuteLabel string         `json:"autoExecuteLabel,omitempty"`
	DefaultHarness   v1.HarnessName `json:"defaultHarness,omitempty"`
}

// Webhook is the receiver's listener.
type Webhook struct {
	Listen string `json:"listen,omitempty"`
	Path   string `json:"path,omitempty"`
}

// Poll is the ingress that needs only a token.
type Poll struct {
	Enabled  bool        `json:"enabled,omitempty"`
	Interval v1.Duration `json:"interval,omitempty"`
}

// GitHub says where the API is.
type GitHub struct {
	APIURL string `json:"apiURL,omitempty"`
}

// Metrics is the listener of /metrics, /healthz and /readyz.
type Metrics struct {
	Listen string `json:"listen,omitempty"`
}

// Web is the page and its terminal.
type Web struct {
	Enabled      bool     `json:"enabled,omitempty"`
	Listen       string   `json:"listen,omitempty"`
	ReadOnly     bool     `json:"readOnly,omitempty"`
	AllowedHosts []string `json:"allowedHosts,omitempty"`
	// URL is the address at which people reach the page, where that is not Listen.
	URL string `json:"url,omitempty"`
}

// Limits bound what sessions may use, and how long things are kept.
type Limits struct {
	MaxRunning  int         `json:"maxRunning,omitempty"`
	IdleTimeout v1.Duration `json:"idleTimeout,omitempty"`
	// TurnsPerHour holds a session's queue. Zero means no limit.
	TurnsPerHour int `json:"turnsPerHour,omitempty"`
	MaxQueued    int `json:"maxQueued,omitempty"`
	// TokenBudget holds a session's queue. Zero means no limit.
	TokenBudget int64 `json:"tokenBudget,omitempty"`
	// CloseGrace is how long a running turn may go on after a close or pause from GitHub.
	CloseGrace v1.Duration `json:"closeGrace,omitempty"`
	// ZombieGrace is how long an agent lives on after its spec file is removed.
	ZombieGrace v1.Duration `json:"zombieGrace,omitempty"`
	// OutageRetry is the first wait after a model's rate limit or outage. It doubles up to 15m.
	OutageRetry v1.Duration `json:"outageRetry,omitempty"`
	// Retention is how long closed sessions, finished events and the trail are kept.
	// It must be longer than GitHub's redelivery window, which is at most 7 days.
	Retention v1.Duration `json:"retention,omitempty"`
}

// Harness says how to run one kind of agent.
type Harness struct {
	Kind    HarnessKind       `json:"kind,omitempty"`
	Command []string          `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	// PromptPattern matches the cursor's line when a command harness is idle.
	PromptPattern string `json:"promptPattern,omitempty"`
	// ResumeArgs are added when a command harness continues a conversation.
	ResumeArgs []string `json:"resumeArgs,omitempty"`
}

// HarnessKind names the adapter that drives a harness.
type HarnessKind string

// The adapters.
const (
	KindClaude  HarnessKind = "claude"
	KindCodex   HarnessKind = "codex"
	KindGemini  HarnessKind = "gemini"
	KindCursor  HarnessKind = "cursor"
	KindCommand HarnessKind = "command"
)

// Critic is a named one-shot reviewer.
type Critic struct {
	Name    string         `json:"name"`
	Harness v1.HarnessName `json:"harness"`
	Model   string         `json:"model,omitempty"`
}

// Notification is a place to tell when a session needs a person. It has a URL or a Command.
type Notification struct {
	URL     string   `json:"url,omitempty"`
	Command []string `json:"command,omitempty"`
}

// Default returns the settings of an empty config.yaml.
func Default() *Config {
	return &Config{
		Routing: Routing{AutoExecuteLabel: "the-loop: auto-execute", DefaultHarness: "claude"},
		Webhook: Webhook{Listen: "127.0.0.1:8787", Path: "/gh-webhook"},
		Poll:    Poll{Interval: v1.Duration(30 * time.Second)},
		GitHub:  GitHub{APIURL: "https://api.github.com"},
		Metrics: Metrics{Listen: "127.0.0.1:9787"},
		Web:     Web{Listen: "127.0.0.1:7681"},
		Limits: Limits{
			MaxRunning:   10,
			IdleTimeout:  v1.Duration(30 * time.Minute),
			TurnsPerHour: 60,
			MaxQueued:    1000,
			CloseGrace:   v1.Duration(5 * time.Minute),
			ZombieGrace:  v1.Duration(10 * time.Second),
			OutageRetry:  v1.Duration(15 * time.Second),
			Retention:    v1.Duration(14 * 24 * time.Hour),
		},
	}
}

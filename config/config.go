// Package config holds the settings of config.yaml: their types, defaults, schema and loading.
package config

import (
	"time"

	v1 "the-loop/api/v1"
)

// Config is config.yaml with its defaults applied. It is never changed once loaded.
// The comments on the fields become the schema and the docs: after a change, run go generate ./api/schema.
type Config struct {
	// Repositories are the repositories to serve. Events from any other are ignored.
	Repositories []Repository `json:"repositories,omitempty"`
	// Routing says who may start and steer agents, and how.
	Routing Routing `json:"routing,omitzero"`
	// Webhook is the only listener that is meant for a tunnel.
	Webhook Webhook `json:"webhook,omitzero"`
	// Poll is the way in that needs only a token.
	Poll Poll `json:"poll,omitzero"`
	// GitHub says where the API is.
	GitHub GitHub `json:"github,omitzero"`
	// Metrics is the listener of /metrics, /healthz and /readyz.
	Metrics Metrics `json:"metrics,omitzero"`
	// Web is the page and its terminal.
	Web Web `json:"web,omitzero"`
	// Limits bound what sessions may use, and how long things are kept.
	Limits Limits `json:"limits,omitzero"`
	// Harnesses are ways to run an agent, by name. claude, codex, gemini and cursor exist without an entry.
	Harnesses map[v1.HarnessName]Harness `json:"harnesses,omitempty"`
	// Critics are named one-shot reviewers.
	Critics []Critic `json:"critics,omitempty"`
	// Notifications are the places to tell when a session needs a person.
	Notifications []Notification `json:"notifications,omitempty"`
}

// Repository is a served repository, or with a name such as octo/* all of an owner's.
type Repository struct {
	// Name is the repository as owner/name, or owner/* for all of an owner's. An exact entry wins.
	Name v1.Repository `json:"name"`
	// CloneURL is what git clones. Unset, it follows from the GitHub host and the name.
	CloneURL string `json:"cloneURL,omitempty"`
	// Setup is a program and its arguments, run once in each new worktree.
	Setup []string `json:"setup,omitempty"`
}

// Routing says who may start and steer agents, and how.
type Routing struct {
	// AuthorizedUsers are the GitHub logins that may start and steer agents, in any letter case. Empty refuses everyone.
	AuthorizedUsers []string `json:"authorizedUsers,omitempty"`
	// AutoExecuteLabel is the label that starts a session.
	AutoExecuteLabel string `json:"autoExecuteLabel,omitempty"`
	// DefaultHarness is the harness of a session that names none.
	DefaultHarness v1.HarnessName `json:"defaultHarness,omitempty"`
}

// Webhook is the receiver's listener.
type Webhook struct {
	// Listen is the address that receives webhooks. A change needs a restart.
	Listen string `json:"listen,omitempty"`
	// Path is the path to which GitHub posts.
	Path string `json:"path,omitempty"`
}

// Poll is the ingress that needs only a token.
type Poll struct {
	// Enabled turns on polling in the daemon.
	Enabled bool `json:"enabled,omitempty"`
	// Interval is the time between polls.
	Interval v1.Duration `json:"interval,omitempty"`
}

// GitHub says where the API is.
type GitHub struct {
	// APIURL is the root of the REST API, such as https://HOST/api/v3 for GitHub Enterprise Server.
	// A change needs a restart.
	APIURL string `json:"apiURL,omitempty"`
}

// Metrics is the listener of /metrics, /healthz and /readyz.
type Metrics struct {
	// Listen is the address of /metrics, /healthz and /readyz. A change needs a restart.
	Listen string `json:"listen,omitempty"`
}

// Web is the page and its terminal.
type Web struct {
	// Enabled turns on the page and its terminal, which needs ttyd.
	Enabled bool `json:"enabled,omitempty"`
	// Listen is the address of the page. The page has no login, so keep it on loopback.
	Listen string `json:"listen,omitempty"`
	// ReadOnly lets the page show sessions but not type in them or change them.
	ReadOnly bool `json:"readOnly,omitempty"`
	// AllowedHosts are further host names by which the page may be reached, as through a proxy.
	AllowedHosts []string `json:"allowedHosts,omitempty"`
	// URL is the address at which people reach the page, where that is not web.listen.
	URL string `json:"url,omitempty"`
}

// Limits bound what sessions may use, and how long things are kept.
type Limits struct {
	// MaxRunning is how many agents may run at once.
	MaxRunning int `json:"maxRunning,omitempty"`
	// IdleTimeout is given to each session that GitHub starts: how long its agent may be idle before it sleeps.
	// Zero means never.
	IdleTimeout v1.Duration `json:"idleTimeout,omitempty"`
	// TurnsPerHour is how many prompts a session gets in an hour before its queue is held. Zero means no limit.
	TurnsPerHour int `json:"turnsPerHour,omitempty"`
	// MaxQueued is how many prompts may wait for one session.
	MaxQueued int `json:"maxQueued,omitempty"`
	// TokenBudget is how many tokens a session may use before its queue is held. Zero means no limit.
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
	// Kind is the adapter that drives the program. Unset, it is the harness's name.
	Kind HarnessKind `json:"kind,omitempty"`
	// Command is the program and its first arguments. Unset, it is the kind's own program.
	Command []string `json:"command,omitempty"`
	// Args are added to the command.
	Args []string `json:"args,omitempty"`
	// Env is added to the agent's environment.
	Env map[string]string `json:"env,omitempty"`
	// PromptPattern is a regular expression that matches the cursor's line when a command harness is idle.
	PromptPattern string `json:"promptPattern,omitempty"`
	// ResumeArgs are added when a command harness continues a conversation.
	ResumeArgs []string `json:"resumeArgs,omitempty"`
	// Delivery is how Claude Code gets its prompts: auto uses its inbox socket where that works, and paste always pastes.
	Delivery Delivery `json:"delivery,omitempty"`
}

// Delivery is a way in for prompts.
type Delivery string

// The ways in. The zero value means DeliverAuto.
const (
	DeliverAuto    Delivery = "auto"
	DeliverByPaste Delivery = "paste"
)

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

// Kinds lists the adapters.
func Kinds() []HarnessKind {
	return []HarnessKind{KindClaude, KindCodex, KindGemini, KindCursor, KindCommand}
}

// Critic is a named one-shot reviewer.
type Critic struct {
	// Name is the name by which the critic is run.
	Name string `json:"name"`
	// Harness is the harness that runs the review.
	Harness v1.HarnessName `json:"harness"`
	// Model is the model to ask. Unset, it is the harness's own default.
	Model string `json:"model,omitempty"`
}

// Notification is a place to tell when a session needs a person. It has a URL or a Command.
type Notification struct {
	// URL receives a POST. An entry has either this or a command.
	URL string `json:"url,omitempty"`
	// Command is a program and its arguments, run for each notification.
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

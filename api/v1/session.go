// Package v1 defines a Session: what a person or a webhook wants, and what the controller saw.
// It holds names, defaults and validation, and does no I/O.
package v1

// The header of every spec file.
const (
	APIVersion = "the-loop/v1"
	Kind       = "Session"
)

// Session is one agent's desired state, as kept in sessions/<name>.yaml.
// The comments on the fields become the schema and the docs: after a change, run go generate ./api/schema.
type Session struct {
	// APIVersion is the version of this format.
	APIVersion string `json:"apiVersion"`
	// Kind is the kind of thing that the file describes.
	Kind string `json:"kind"`
	// Metadata identifies the session.
	Metadata Metadata `json:"metadata,omitzero"`
	// Spec says what should run. One of workItem and workdir is needed.
	Spec SessionSpec `json:"spec"`
}

// NewSession returns a Session with its header filled in.
func NewSession(name Name, spec SessionSpec) Session {
	return Session{APIVersion: APIVersion, Kind: Kind, Metadata: Metadata{Name: name}, Spec: spec}
}

// Metadata identifies a session.
type Metadata struct {
	// Name is the session's name, and its file's. Unset, it is taken from the file's name.
	Name Name `json:"name,omitempty"`
	// Labels are for selecting sessions with -l.
	Labels map[string]string `json:"labels,omitempty"`
	// Generation counts the changes to the spec. the-loop sets it; a value in a file is ignored.
	Generation int64 `json:"generation,omitempty"`
}

// SessionSpec says what should run. One of WorkItem and Workdir is needed.
type SessionSpec struct {
	// WorkItem is the issue or pull request whose events reach this session.
	WorkItem WorkItem `json:"workItem,omitzero"`
	// Workdir is the folder in which the agent runs. Unset, it is the work item's own worktree.
	Workdir string `json:"workdir,omitempty"`
	// Harness is the harness that runs the agent. Unset, it is routing.defaultHarness.
	Harness HarnessName `json:"harness,omitempty"`
	// Prompt is the task. It is said once, at the first start.
	Prompt string `json:"prompt,omitempty"`
	// Args are added to the harness's arguments.
	Args []string `json:"args,omitempty"`
	// Env is added to the agent's environment, over the harness's.
	Env map[string]string `json:"env,omitempty"`
	// State is the desired state. A suspended session keeps its queue.
	State State `json:"state,omitempty"`
	// Start is when the agent first runs: at once, or at the first prompt or attach.
	Start StartPolicy `json:"start,omitempty"`
	// IdleTimeout is how long the agent may be idle before it sleeps. Unset or zero means never.
	IdleTimeout Duration `json:"idleTimeout,omitempty"`
	// ConversationID names a conversation that began elsewhere and is resumed at the first start.
	ConversationID ConversationID `json:"conversationID,omitempty"`
	// TokenBudget holds the queue once that many tokens are used. Zero means limits.tokenBudget.
	TokenBudget int64 `json:"tokenBudget,omitempty"`
}

// HarnessName is a key of the config's harnesses, or a built-in harness.
type HarnessName string

// ConversationID is an agent's own id for a conversation.
type ConversationID string

// State is the desired state of a session. The zero value means Running.
type State string

// The desired states.
const (
	Running   State = "Running"
	Suspended State = "Suspended"
	Closed    State = "Closed"
)

// StartPolicy says when a session first gets an agent. The zero value means Immediately.
type StartPolicy string

// The start policies.
const (
	Immediately StartPolicy = "Immediately"
	OnDemand    StartPolicy = "OnDemand"
)

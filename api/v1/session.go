// Package v1 defines a Session: what a person or a webhook wants, and what the controller saw.
// It holds names, defaults and validation, and does no I/O.
package v1

// The header of every spec file.
const (
	APIVersion = "the-loop/v1"
	Kind       = "Session"
)

// Session is one agent's desired state, as kept in sessions/<name>.yaml.
type Session struct {
	APIVersion string      `json:"apiVersion"`
	Kind       string      `json:"kind"`
	Metadata   Metadata    `json:"metadata"`
	Spec       SessionSpec `json:"spec"`
}

// NewSession returns a Session with its header filled in.
func NewSession(name Name, spec SessionSpec) Session {
	return Session{APIVersion: APIVersion, Kind: Kind, Metadata: Metadata{Name: name}, Spec: spec}
}

// Metadata identifies a session.
type Metadata struct {
	Name   Name              `json:"name"`
	Labels map[string]string `json:"labels,omitempty"`
	// Generation counts the changes to the spec. The store sets it; a value in a file is ignored.
	Generation int64 `json:"generation,omitempty"`
}

// SessionSpec says what should run. One of WorkItem and Workdir is needed.
type SessionSpec struct {
	WorkItem WorkItem          `json:"workItem,omitzero"`
	Workdir  string            `json:"workdir,omitempty"`
	Harness  HarnessName       `json:"harness,omitempty"`
	Prompt   string            `json:"prompt,omitempty"`
	Args     []string          `json:"args,omitempty"`
	Env      map[string]string `json:"env,omitempty"`
	State    State             `json:"state,omitempty"`
	Start    StartPolicy       `json:"start,omitempty"`
	// IdleTimeout is how long the agent may be idle before it sleeps. Zero means never.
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

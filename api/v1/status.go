package v1

import "time"

// Item is a session together with its status: one entry of `sessions list -o json`.
type Item struct {
	Session
	Status SessionStatus `json:"status"`
}

// SessionStatus is what the controller last saw.
type SessionStatus struct {
	Phase Phase `json:"phase"`
	// Reason says in plain words why the session is in its phase, or why its queue waits.
	// It may quote the screen and name local paths; a condition's Reason never does.
	Reason             string         `json:"reason"`
	Conditions         []Condition    `json:"conditions"`
	ObservedGeneration int64          `json:"observedGeneration"`
	TmuxSocket         string         `json:"tmuxSocket"`
	TmuxTarget         string         `json:"tmuxTarget"`
	PID                int            `json:"pid"`
	ConversationID     ConversationID `json:"conversationID"`
	Restarts           int            `json:"restarts"`
	QueueDepth         int            `json:"queueDepth"`

	// Parked counts the events that were set aside and wait for `queue retry` or `queue drop`.
	Parked int `json:"parked,omitempty"`
	// OldestQueued is when the longest-waiting event was accepted.
	OldestQueued time.Time `json:"oldestQueued,omitzero"`
	// Harness and Workdir are the spec's, with the defaults applied.
	Harness HarnessName `json:"harness,omitempty"`
	Workdir string      `json:"workdir,omitempty"`
	// TmuxPane is the agent's pane id, which survives splits and renames.
	TmuxPane     string    `json:"tmuxPane,omitempty"`
	PhaseSince   time.Time `json:"phaseSince,omitzero"`
	LastActivity time.Time `json:"lastActivity,omitzero"`
	LastExit     *Exit     `json:"lastExit,omitempty"`
	Tokens       Usage     `json:"tokens,omitempty"`
}

// Exit describes how an agent last ended by itself.
type Exit struct {
	At time.Time `json:"at"`
	// Code is the exit status, 128 plus the number of a fatal signal, or -1 when tmux lost the pane.
	Code int `json:"code"`
	// Screen is the last lines that the agent showed.
	Screen string `json:"screen,omitempty"`
}

// Phase is a session's condition in one word.
type Phase string

// The phases.
const (
	PhasePending          Phase = "Pending"
	PhaseStarting         Phase = "Starting"
	PhaseIdle             Phase = "Idle"
	PhaseBusy             Phase = "Busy"
	PhaseNeedsInput       Phase = "NeedsInput"
	PhaseSleeping         Phase = "Sleeping"
	PhaseSuspended        Phase = "Suspended"
	PhaseCrashLoopBackOff Phase = "CrashLoopBackOff"
	PhaseClosed           Phase = "Closed"
	PhaseUnknown          Phase = "Unknown"
)

// Phases lists every phase.
func Phases() []Phase {
	return []Phase{
		PhasePending, PhaseStarting, PhaseIdle, PhaseBusy, PhaseNeedsInput,
		PhaseSleeping, PhaseSuspended, PhaseCrashLoopBackOff, PhaseClosed, PhaseUnknown,
	}
}

// Live reports whether an agent runs in this phase.
func (p Phase) Live() bool {
	return p == PhaseStarting || p == PhaseIdle || p == PhaseBusy || p == PhaseNeedsInput
}

// Condition is one fact about a session. Ready is always present; the others only while true.
type Condition struct {
	Type    ConditionType   `json:"type"`
	Status  ConditionStatus `json:"status"`
	Reason  Reason          `json:"reason"`
	Message string          `json:"message,omitempty"`
	Since   time.Time       `json:"lastTransitionTime,omitzero"`
}

// ConditionType names a condition.
type ConditionType string

// The condition types.
const (
	// Ready is true when the session is as its spec wants and needs nobody.
	Ready ConditionType = "Ready"
	// Reconciling means that the controller is working toward the spec.
	Reconciling ConditionType = "Reconciling"
	// Stalled means that nothing moves until a person acts.
	Stalled ConditionType = "Stalled"
	// QueueHeld means that events wait for something other than the end of a turn.
	QueueHeld ConditionType = "QueueHeld"
	// SpecInvalid means that the file is unusable and its last good version is in force.
	SpecInvalid ConditionType = "SpecInvalid"
	// Degraded means that the harness works through a fallback.
	Degraded ConditionType = "Degraded"
	// ConversationLost means that the agent had to start a new conversation.
	ConversationLost ConditionType = "ConversationLost"
	// LedgerDamaged means that part of the session's stored state cannot be read.
	LedgerDamaged ConditionType = "LedgerDamaged"
	// WorkspaceKept means that a worktree outlived its retention because it holds work.
	WorkspaceKept ConditionType = "WorkspaceKept"
)

// ConditionStatus is True or False.
type ConditionStatus string

// The condition statuses.
const (
	True  ConditionStatus = "True"
	False ConditionStatus = "False"
)

// Reason is a CamelCase word from a fixed set, safe as a metric label and on a public page.
type Reason string

// Condition returns the condition of the given type, if it is present.
func (s SessionStatus) Condition(t ConditionType) (Condition, bool) {
	for _, c := range s.Conditions {
		if c.Type == t {
			return c, true
		}
	}
	return Condition{}, false
}

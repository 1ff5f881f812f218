package store

import (
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/harness"
	"the-loop/internal/proc"
	"the-loop/internal/tmux"
)

// Agent is the controller's memory of a session's agent. Nothing else writes it.
type Agent struct {
	// Launch is stored before the spawn and cleared once the agent's end has been dealt with.
	Launch tmux.LaunchID `json:"launch,omitempty"`
	// Process is zero until the spawn is known to have happened.
	Process   proc.ID   `json:"process,omitzero"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	// Inner is the agent's own process once that is known, which differs from Process under a wrapper.
	// Deserted is when it was first found to have ended before the wrapper.
	Inner    proc.ID   `json:"inner,omitzero"`
	Deserted time.Time `json:"deserted,omitzero"`
	// Stopping is stored before the controller ends the agent, so that the end is not taken for a crash.
	Stopping v1.Reason `json:"stopping,omitempty"`

	// Harness, Kind, Workdir and Fingerprint are as they were at the last launch.
	Harness     v1.HarnessName     `json:"harness,omitempty"`
	Kind        config.HarnessKind `json:"kind,omitempty"`
	Workdir     string             `json:"workdir,omitempty"`
	Fingerprint string             `json:"fingerprint,omitempty"`

	Conversation harness.Conversation `json:"conversation,omitzero"`
	// Seed is the spec's conversationID that Conversation grew from.
	Seed v1.ConversationID `json:"seed,omitempty"`
	// Lost is the conversation that the last launch could not find.
	Lost v1.ConversationID `json:"lost,omitempty"`

	// Ended is why no agent runs. CutTurn is true if it was in the middle of a turn.
	Ended    v1.Reason `json:"ended,omitempty"`
	CutTurn  bool      `json:"cutTurn,omitempty"`
	LastExit *v1.Exit  `json:"lastExit,omitempty"`
	// Failure is the harness's word on why the agent can never work.
	Failure  string `json:"failure,omitempty"`
	Restarts int    `json:"restarts,omitempty"`
	// Crashes counts the quick deaths in a row.
	Crashes int `json:"crashes,omitempty"`

	// Outage is the last failed turn that was dealt with, and Outages counts those in a row.
	Outage  time.Time `json:"outage,omitzero"`
	Outages int       `json:"outages,omitempty"`

	Usage       v1.Usage       `json:"usage,omitempty"`
	UsageCursor harness.Cursor `json:"usageCursor,omitempty"`
}

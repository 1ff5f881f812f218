// Package hooklog is the file through which an agent tells the controller what it is doing.
// `the-loop hook` appends one small record for each call; adapters read the newest few.
package hooklog

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/harness/jsonl"
)

// EnvPath is the variable that names an agent's hook log.
const EnvPath = "THE_LOOP_HOOK_LOG"

// Event is an agent's own name for a hook, or one of the words below.
type Event string

// The words that any program can give `the-loop hook`.
const (
	Idle         Event = "idle"
	Busy         Event = "busy"
	NeedsInput   Event = "needs-input"
	Received     Event = "received"
	Conversation Event = "conversation"
)

// The hooks that Claude Code named and other agents adopted.
const (
	SessionStart      Event = "SessionStart"
	SessionEnd        Event = "SessionEnd"
	UserPromptSubmit  Event = "UserPromptSubmit"
	PermissionRequest Event = "PermissionRequest"
	PostToolUse       Event = "PostToolUse"
	Notification      Event = "Notification"
	Stop              Event = "Stop"
	StopFailure       Event = "StopFailure"
)

// Record is one call of the hook. It never holds a prompt's text or a tool's input.
type Record struct {
	At    time.Time `json:"at"`
	Event Event     `json:"event"`
	// Kind refines the event: a start's source, an end's reason, a failure's error or a notification's type.
	Kind string `json:"kind,omitempty"`
	// Detail is a short text for people: a tool's name, a notification or an error message.
	Detail       string               `json:"detail,omitempty"`
	Conversation harness.Conversation `json:"conversation,omitzero"`
	// Prompt is the id in the header of the message that the agent took.
	Prompt         v1.PromptID `json:"prompt,omitempty"`
	PermissionMode string      `json:"permissionMode,omitempty"`
	// Background is true when the agent said that it has jobs running or scheduled.
	Background bool `json:"background,omitempty"`
}

// Append adds a record in one write, so that hooks that run at once do not mix their lines.
func Append(path string, r Record) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append(line, '\n'))
	return errors.Join(err, file.Close())
}

// decoded skips a line that a full disk cut short.
func decoded(visit func(Record) bool) func([]byte) bool {
	return func(line []byte) bool {
		var r Record
		return json.Unmarshal(line, &r) != nil || visit(r)
	}
}

// Forward visits the records from an offset on, until visit returns false. It returns the next offset.
func Forward(path string, offset int64, visit func(Record) bool) (int64, error) {
	return jsonl.Forward(path, offset, decoded(visit))
}

// Backward visits the records from the newest to the oldest, until visit returns false.
func Backward(path string, visit func(Record) bool) error {
	return jsonl.Backward(path, decoded(visit))
}

// Last returns the newest record of one of the events, or of any if none is named. It is zero if there is none.
func Last(path string, events ...Event) (last Record, err error) {
	err = Backward(path, func(r Record) bool {
		if len(events) == 0 || slices.Contains(events, r.Event) {
			last = r
		}
		return last.Event == ""
	})
	return last, err
}

package hooklog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
)

const (
	maxDetail = 200
	// maxPayload is far above the largest prompt, and bounds what a tool's output can cost.
	maxPayload = 64 << 20
)

// FromWords returns the record for a call such as `the-loop hook needs-input pick a branch`.
func FromWords(event Event, words []string) (Record, error) {
	r, text := Record{Event: event}, strings.Join(words, " ")
	switch event {
	case Idle, Busy, NeedsInput:
		r.Detail = shorten(text)
	case Received:
		if r.Prompt = cmp.Or(promptIn(text), promptIn(harness.MarkerPrefix+text)); r.Prompt == "" {
			return Record{}, errors.New("received needs the message's first line, or the token in it")
		}
	case Conversation:
		if len(words) != 1 || text == "" || len(text) > maxDetail {
			return Record{}, errors.New("conversation needs one id")
		}
		r.Conversation.ID = v1.ConversationID(text)
	default:
		return Record{}, fmt.Errorf("%q is not one of idle, busy, needs-input, received and conversation", event)
	}
	return r, nil
}

// payload is what Claude Code, Codex and Gemini CLI write to a hook.
type payload struct {
	Event            Event             `json:"hook_event_name"`
	SessionID        v1.ConversationID `json:"session_id"`
	Transcript       string            `json:"transcript_path"`
	Source           string            `json:"source"`
	Reason           string            `json:"reason"`
	Error            string            `json:"error"`
	NotificationType string            `json:"notification_type"`
	Message          string            `json:"message"`
	Tool             string            `json:"tool_name"`
	LastMessage      string            `json:"last_assistant_message"`
	Prompt           string            `json:"prompt"`
	PermissionMode   string            `json:"permission_mode"`
	BackgroundTasks  []json.RawMessage `json:"background_tasks"`
	Crons            []json.RawMessage `json:"session_crons"`
}

// FromPayload returns the record for the JSON that an agent writes to its hooks.
func FromPayload(input io.Reader) (Record, error) {
	var p payload
	// A field whose type changes in a new version of an agent must not cost the others.
	var mistyped *json.UnmarshalTypeError
	if err := json.NewDecoder(io.LimitReader(input, maxPayload)).Decode(&p); err != nil && !errors.As(err, &mistyped) {
		return Record{}, fmt.Errorf("read the hook's JSON: %w", err)
	}
	if p.Event == "" {
		return Record{}, errors.New("the hook's JSON has no hook_event_name")
	}
	if p.Event == StopFailure {
		p.Message = p.LastMessage
	}
	return Record{
		Event:          p.Event,
		Kind:           shorten(cmp.Or(p.Source, p.Reason, p.Error, p.NotificationType)),
		Detail:         shorten(cmp.Or(p.Message, p.Tool)),
		Conversation:   harness.Conversation{ID: p.SessionID, Transcript: p.Transcript},
		Prompt:         promptIn(p.Prompt),
		PermissionMode: p.PermissionMode,
		Background:     len(p.BackgroundTasks)+len(p.Crons) > 0,
	}, nil
}

// promptIn returns the id in the first marker of a text.
func promptIn(text string) v1.PromptID {
	_, rest, _ := strings.Cut(text, harness.MarkerPrefix)
	id, _, found := strings.Cut(rest, ".")
	if !found || len(id) > maxDetail || strings.ContainsAny(id, " \n]") {
		return ""
	}
	return v1.PromptID(id)
}

// shorten returns the start of a text, on one line.
func shorten(text string) string {
	return strings.Join(strings.Fields(strings.ToValidUTF8(text[:min(len(text), maxDetail)], "")), " ")
}

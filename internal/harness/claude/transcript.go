package claude

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/harness/jsonl"
	"the-loop/internal/harness/tui"
)

// record is one line of a transcript.
type record struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Sidechain bool      `json:"isSidechain"`
	Summary   bool      `json:"isCompactSummary"`
	Message   struct {
		ID         string  `json:"id"`
		Model      string  `json:"model"`
		Content    content `json:"content"`
		StopReason string  `json:"stop_reason"`
		Usage      tokens  `json:"usage"`
	} `json:"message"`
	Attachment struct {
		Type   string  `json:"type"`
		Prompt content `json:"prompt"`
	} `json:"attachment"`
}

// content is the text of a message, which is a string or a list of blocks. A tool's result is not part of it.
type content string

// UnmarshalJSON takes any other shape for no text.
func (c *content) UnmarshalJSON(data []byte) error {
	var blocks []struct {
		Text content `json:"text"`
	}
	if json.Unmarshal(data, (*string)(c)) != nil && json.Unmarshal(data, &blocks) == nil {
		for _, block := range blocks {
			*c += block.Text
		}
	}
	return nil
}

// prompt returns what a record adds to the conversation from the user's side. Many others repeat such
// text, and some of them are written for a prompt that a kill then loses.
func (r record) prompt() string {
	switch {
	case r.Sidechain || r.Summary:
	case r.Type == "user":
		return string(r.Message.Content)
	case r.Attachment.Type == "queued_command":
		return string(r.Attachment.Prompt)
	}
	return ""
}

// recorded reports whether any attempt at a prompt entered the conversation after this one's position.
func recorded(attempt harness.Attempt, transcript string) (found bool, err error) {
	marker := attempt.PromptMarker()
	err = tui.Since(attempt.Position, transcript, func(line []byte) bool {
		r, ok := tui.Decode[record](line, marker)
		found = ok && strings.Contains(r.prompt(), marker)
		return !found
	})
	return found, err
}

func hasPrompt(transcript string) (found bool, err error) {
	_, err = jsonl.Forward(transcript, 0, func(line []byte) bool {
		r, ok := tui.Decode[record](line, `"user"`)
		found = ok && r.Type == "user"
		return !found
	})
	return found, err
}

// endsMidTurn reports whether the model owes the conversation an answer.
func endsMidTurn(transcript string) (cut bool) {
	_ = jsonl.Backward(transcript, func(line []byte) bool { // What cannot be read is not resumed either.
		r, ok := tui.Decode[record](line, `"message"`)
		switch {
		case !ok || r.Sidechain:
			return true
		case r.Type == "assistant":
			cut = r.Message.StopReason == "" || r.Message.StopReason == "tool_use"
		case r.Type == "user":
			cut = !slices.ContainsFunc([]string{"[Request interrupted", "<command-", "<local-command-", "<bash-"}, func(local string) bool {
				return strings.HasPrefix(r.prompt(), local)
			})
		default:
			return true
		}
		return false
	})
	return cut
}

// findTranscript looks in every project, since a conversation may have begun in another folder.
func findTranscript(a harness.Agent, id v1.ConversationID) string {
	if uuid.Validate(string(id)) != nil {
		return ""
	}
	root := filepath.Join(configDir(a), "projects")
	projects, _ := os.ReadDir(root) // Without the folder there is none.
	for _, project := range projects {
		if path := filepath.Join(root, project.Name(), string(id)+".jsonl"); exists(path) {
			return path
		}
	}
	return ""
}

// HasTranscript implements harness.Archivist.
func (*Host) HasTranscript(a harness.Agent) bool { return findTranscript(a, a.Conversation.ID) != "" }

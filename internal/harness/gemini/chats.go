package gemini

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/harness/jsonl"
	"the-loop/internal/harness/tui"
)

// chat is a conversation and its transcript, tmp/PROJECT/chats/session-TIME-ID.jsonl, if it has one.
type chat struct {
	id   v1.ConversationID
	path string
}

// conversation names the transcript only once there is something in it to lose.
func (c chat) conversation(a harness.Agent) harness.Conversation {
	if c.path != a.Conversation.Transcript {
		if used, _ := resumable(c.path); !used {
			c.path = ""
		}
	}
	return harness.Conversation{ID: c.id, Transcript: c.path}
}

// chatsIn lists the transcripts of a project's folder.
func chatsIn(project string) (paths []string) {
	entries, _ := os.ReadDir(filepath.Join(project, "chats")) // It comes with the first chat.
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "session-") && strings.HasSuffix(entry.Name(), ".jsonl") {
			paths = append(paths, filepath.Join(project, "chats", entry.Name()))
		}
	}
	return paths
}

func header(path string) (r record) {
	// A transcript that cannot be read has no id, and so is nobody's.
	_, _ = jsonl.Forward(path, 0, func(line []byte) bool {
		_ = json.Unmarshal(line, &r)
		return false
	})
	return r
}

// find looks for a conversation among those of the agent's folder, as --resume does.
func find(a harness.Agent, id v1.ConversationID) chat {
	var registry struct {
		Projects map[string]string `json:"projects"`
	}
	data, _ := os.ReadFile(filepath.Join(homeDir(a.Env), "projects.json"))
	_ = json.Unmarshal(data, &registry) // Without it no folder has a conversation.
	found, project := chat{id: id}, registry.Projects[tui.RealPath(a.Workdir)]
	if project == "" || id == "" {
		return found
	}
	for _, path := range chatsIn(filepath.Join(homeDir(a.Env), "tmp", project)) {
		if strings.HasSuffix(path, string(id[:min(len(id), 8)])+".jsonl") && header(path).SessionID == id {
			if found.path == "" || jsonl.Size(path) > jsonl.Size(found.path) {
				found.path = path
			}
		}
	}
	return found
}

// current follows the agent to the conversation that it has open. Several agents may share a folder,
// so the newest transcript proves nothing.
func current(a harness.Agent) chat {
	known := chat{a.Conversation.ID, a.Conversation.Transcript}
	if known.path == "" {
		if known = find(a, known.id); known.path == "" {
			return known
		}
	}
	project, written := filepath.Dir(filepath.Dir(known.path)), tui.Modified(known.path)
	// After a person's /resume, our next prompt shows where they went.
	if sent := tui.LastSent(a); written.Before(sent.At) {
		if path := tui.Holder(chatsIn(project), sent.Attempt, opens); path != "" {
			known, written = chat{header(path).SessionID, path}, tui.Modified(path)
		}
	}
	if at := lastClear(a, project, written); !at.IsZero() {
		if next := firstBegun(project, at); next.id != "" {
			_ = writeID(a, begunFile, next.id) // At worst a lost conversation is reported in error.
			return next
		}
	}
	return known
}

// lastClear returns when a person last began a new conversation in this process, if that was after a time.
func lastClear(a harness.Agent, project string, after time.Time) (at time.Time) {
	history := filepath.Join(project, "logs.json")
	if !tui.Modified(history).After(after) {
		return at
	}
	var entries []struct {
		SessionID v1.ConversationID `json:"sessionId"`
		Message   string            `json:"message"`
		Timestamp time.Time         `json:"timestamp"`
	}
	data, _ := os.ReadFile(history)
	_ = json.Unmarshal(data, &entries) // It is rewritten in place; the next look sees it whole.
	// Gemini files all that is typed under the id that it started with.
	ours := []v1.ConversationID{readID(a, launchedFile), a.Conversation.ID}
	for _, entry := range entries {
		command := strings.TrimSpace(entry.Message)
		if (command == "/clear" || command == "/new") && slices.Contains(ours, entry.SessionID) && entry.Timestamp.After(after) {
			at = entry.Timestamp
		}
	}
	return at
}

// firstBegun returns the conversation that a command at a time began.
func firstBegun(project string, at time.Time) (first chat) {
	const latest = 30 * time.Second
	limit := at.Add(latest)
	for _, path := range chatsIn(project) {
		if tui.Modified(path).Before(at.Add(-time.Second)) {
			continue
		}
		if h := header(path); !h.StartTime.Before(at) && h.StartTime.Before(limit) {
			first, limit = chat{h.SessionID, path}, h.StartTime
		}
	}
	return first
}

package claude

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/harness/tui"
	"the-loop/internal/proc"
)

// status is <config>/sessions/<pid>.json. A killed process leaves it behind.
type status struct {
	PID        int               `json:"pid"`
	ProcStart  string            `json:"procStart"`
	SessionID  v1.ConversationID `json:"sessionId"`
	StartedAt  int64             `json:"startedAt"`
	Socket     string            `json:"messagingSocketPath"`
	Status     string            `json:"status"`
	WaitingFor string            `json:"waitingFor"`
	UpdatedAt  int64             `json:"statusUpdatedAt"`
}

// statusShell means that the turn is over and a background task runs.
const statusShell = "shell"

// activity is empty when there is no file, or it holds a word that this adapter does not know.
func (s status) activity() harness.Activity {
	switch s.Status {
	case "idle", statusShell:
		return harness.Idle
	case "busy":
		return harness.Busy
	case "waiting":
		return harness.NeedsInput
	}
	return ""
}

func statusDir(a harness.Agent) string { return filepath.Join(configDir(a), "sessions") }

func (h *Host) readStatus(path string) (s status) {
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &s) == nil {
		return s
	}
	if written := tui.Modified(path); h.now().Sub(written) < lag {
		// It is being rewritten, so something is happening.
		return status{Status: "busy", StartedAt: written.UnixMilli(), UpdatedAt: written.UnixMilli()}
	}
	return status{}
}

// statusesOf returns the status files that name a conversation, by path.
func (h *Host) statusesOf(a harness.Agent, id v1.ConversationID) map[string]status {
	found := map[string]status{}
	entries, _ := os.ReadDir(statusDir(a)) // Without the folder there are none.
	for _, entry := range entries {
		if path := filepath.Join(statusDir(a), entry.Name()); strings.HasSuffix(path, ".json") {
			if s := h.readStatus(path); id != "" && s.SessionID == id {
				found[path] = s
			}
		}
	}
	return found
}

// ownStatus returns the status of the agent's current process, or zero. Under a wrapper, which may even
// have pids of its own, that is the first process to have opened the conversation since the launch.
func (h *Host) ownStatus(a harness.Agent, id v1.ConversationID) (own status) {
	// An agent that was adopted is older than its StartedAt.
	current := func(s status) bool { return s.StartedAt >= a.StartedAt.UnixMilli() || s.PID == a.PID && s.running() }
	path := filepath.Join(statusDir(a), strconv.Itoa(a.PID)+".json")
	if known, ok := h.statusFiles.Load(a.Session); ok {
		path, _ = known.(string)
	}
	if s := h.readStatus(path); current(s) {
		return s
	}
	for path, s := range h.statusesOf(a, id) {
		if current(s) && (own.StartedAt == 0 || s.StartedAt < own.StartedAt) {
			own = s
			h.statusFiles.Store(a.Session, path)
		}
	}
	return own
}

// running reports whether the process that wrote the status still runs.
func (s status) running() bool {
	info, err := proc.Lookup(s.PID)
	// Only on Linux is procStart a number; elsewhere the pid must do.
	start, unparsed := strconv.ParseUint(s.ProcStart, 10, 64)
	return err == nil && (unparsed != nil || start == info.Start)
}

func (s status) changed() time.Time {
	if s.UpdatedAt == 0 {
		return time.Time{}
	}
	return time.UnixMilli(s.UpdatedAt)
}

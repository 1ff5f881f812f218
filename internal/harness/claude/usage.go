package claude

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/harness/jsonl"
	"the-loop/internal/harness/tui"
)

type tokens struct {
	Input      int64 `json:"input_tokens,omitempty"`
	Output     int64 `json:"output_tokens,omitempty"`
	CacheRead  int64 `json:"cache_read_input_tokens,omitempty"`
	CacheWrite int64 `json:"cache_creation_input_tokens,omitempty"`
}

// meter is the cursor of Usage.
type meter struct {
	Path string  `json:"path"`
	Main reading `json:"main"`
	// Subagents have a transcript each, which is named here by its file.
	Subagents map[string]reading `json:"subagents,omitempty"`
	// Nothing up to Floor counts: it is history that was imported, copied by a fork or returned to.
	Floor  time.Time `json:"floor"`
	Newest time.Time `json:"newest,omitzero"`
}

// reading is the place in one file. A reply has a record for each of its blocks, each with the
// totals so far, so the last reply and what was counted of it are kept too.
type reading struct {
	Offset  int64  `json:"offset"`
	Reply   string `json:"reply,omitempty"`
	Counted tokens `json:"counted,omitzero"`
}

// Usage implements harness.Host.
func (*Host) Usage(a harness.Agent, since harness.Cursor) (used v1.Usage, _ harness.Cursor, err error) {
	m := meter{Floor: a.StartedAt}
	_ = json.Unmarshal([]byte(since), &m) // No cursor means the start.
	current := a.Conversation.Transcript
	switched := current != "" && current != m.Path
	if !switched && jsonl.Size(m.Path) == m.Main.Offset {
		return nil, since, nil
	}
	if err = m.readAll(&used); err == nil && switched {
		if m = (meter{Path: current, Floor: m.Floor, Newest: m.Newest}); m.Newest.After(m.Floor) {
			m.Floor = m.Newest
		}
		err = m.readAll(&used)
	}
	if err != nil {
		return nil, since, err
	}
	cursor, err := json.Marshal(m)
	return used, harness.Cursor(cursor), err
}

func (m *meter) readAll(used *v1.Usage) (err error) {
	if m.Path == "" {
		return nil
	}
	if m.Main, err = m.read(m.Path, m.Main, used); err != nil {
		return err
	}
	dir := filepath.Join(strings.TrimSuffix(m.Path, ".jsonl"), "subagents")
	entries, _ := os.ReadDir(dir) // Most conversations have none.
	known := m.Subagents
	m.Subagents = map[string]reading{}
	for _, entry := range entries {
		if name := entry.Name(); err == nil && strings.HasSuffix(name, ".jsonl") {
			m.Subagents[name], err = m.read(filepath.Join(dir, name), known[name], used)
		}
	}
	return err
}

func (m *meter) read(path string, at reading, used *v1.Usage) (_ reading, err error) {
	size := jsonl.Size(path)
	if size == at.Offset {
		return at, nil
	}
	if !tui.Modified(path).After(m.Floor.Add(-time.Minute)) {
		return reading{Offset: size}, nil
	}
	floor := m.Floor
	if size < at.Offset && m.Newest.After(floor) {
		floor = m.Newest // The file was rewritten, and is read again.
	}
	at.Offset, err = jsonl.Forward(path, at.Offset, func(line []byte) bool {
		r, ok := tui.Decode[record](line, `"usage"`)
		total := r.Message.Usage
		if !ok || r.Type != "assistant" || total == (tokens{}) || !r.Timestamp.After(floor) {
			return true
		}
		if r.Message.ID != at.Reply {
			at.Reply, at.Counted = r.Message.ID, tokens{}
		}
		if total != at.Counted {
			*used = used.Add(v1.ModelUsage{
				Model: r.Message.Model, Input: max(0, total.Input-at.Counted.Input), Output: max(0, total.Output-at.Counted.Output),
				CacheRead: max(0, total.CacheRead-at.Counted.CacheRead), CacheWrite: max(0, total.CacheWrite-at.Counted.CacheWrite),
			})
		}
		if at.Counted = total; r.Timestamp.After(m.Newest) {
			m.Newest = r.Timestamp
		}
		return true
	})
	return at, err
}

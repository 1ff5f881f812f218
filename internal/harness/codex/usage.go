package codex

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/harness/tui"
)

// meter is the cursor of Usage. Each subagent has a rollout of its own.
type meter struct {
	Main      harness.Cursor                 `json:"main"`
	Subagents map[v1.ConversationID]subagent `json:"subagents,omitempty"`
}

type subagent struct {
	Rollout string         `json:"rollout,omitempty"`
	Read    harness.Cursor `json:"read,omitempty"`
}

// Usage implements harness.Host.
func (*Host) Usage(a harness.Agent, since harness.Cursor) (used v1.Usage, _ harness.Cursor, err error) {
	if a.Conversation.Transcript == "" {
		return nil, since, nil
	}
	m := meter{Subagents: map[v1.ConversationID]subagent{}}
	_ = json.Unmarshal([]byte(since), &m) // No cursor means the start.
	unread := slices.Sorted(maps.Keys(m.Subagents))
	visit := func(line []byte) (v1.ModelUsage, time.Time) {
		for _, id := range spawned(line) {
			if _, known := m.Subagents[id]; !known {
				m.Subagents[id], unread = subagent{}, append(unread, id)
			}
		}
		return tokens(line)
	}
	used, m.Main, err = tui.Usage(a, m.Main, visit)
	for ; err == nil && len(unread) > 0; unread = unread[1:] {
		id, s := unread[0], m.Subagents[unread[0]]
		a.Conversation = harness.Conversation{ID: id, Transcript: s.Rollout}
		if s.Rollout == "" {
			s.Rollout = findRollout(a)
			a.Conversation.Transcript = s.Rollout
		}
		var more v1.Usage
		more, s.Read, err = tui.Usage(a, s.Read, visit)
		m.Subagents[id], used = s, used.Add(more...)
	}
	if err != nil {
		return nil, since, err
	}
	cursor, err := json.Marshal(m)
	return used, harness.Cursor(cursor), err
}

// spawned returns the subagents whose start a record tells of, in either version of Codex's tools for them.
func spawned(line []byte) []v1.ConversationID {
	if r, _ := tui.Decode[record](line, `"kind":"started"`); r.Payload.Item.Subagent != "" {
		return []v1.ConversationID{r.Payload.Item.Subagent}
	}
	r, _ := tui.Decode[record](line, `"tool":"spawn_agent"`)
	return r.Payload.Item.Receivers
}

// tokens reads one response's usage, whose input includes what the cache served and took.
func tokens(line []byte) (v1.ModelUsage, time.Time) {
	r, ok := tui.Decode[record](line, `"type":"token_usage_record"`)
	if !ok {
		return v1.ModelUsage{}, time.Time{}
	}
	used := r.Payload.Usage
	return v1.ModelUsage{
		Model: r.Payload.Model, Input: max(0, used.Input-used.CacheRead-used.CacheWrite), Output: used.Output,
		CacheRead: used.CacheRead, CacheWrite: used.CacheWrite,
	}, r.Timestamp
}

package codex

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/harness/hooklog"
	"the-loop/internal/harness/jsonl"
	"the-loop/internal/harness/tui"
)

// record is a line of a rollout.
type record struct {
	Timestamp time.Time `json:"timestamp"`
	Type      string    `json:"type"`
	Payload   struct {
		Type    string `json:"type"`
		Role    string `json:"role"`
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
		Error struct {
			Message string          `json:"message"`
			Info    json.RawMessage `json:"codex_error_info"`
		} `json:"error"`
		Item struct {
			Process   string              `json:"process_id"`
			Receivers []v1.ConversationID `json:"receiver_thread_ids"`
			Subagent  v1.ConversationID   `json:"agent_thread_id"`
		} `json:"item"`
		Model string `json:"model"`
		Usage struct {
			Input      int64 `json:"input_tokens"`
			Output     int64 `json:"output_tokens"`
			CacheRead  int64 `json:"cached_input_tokens"`
			CacheWrite int64 `json:"cache_write_input_tokens"`
		} `json:"usage"`
	} `json:"payload"`
}

func sessionsDir(a harness.Agent) string { return filepath.Join(homeDir(a), "sessions") }

// rollouts returns the files sessions/YYYY/MM/DD/rollout-TIME-ID.jsonl of the days that match a pattern.
func rollouts(a harness.Agent, day string) []string {
	paths, _ := fs.Glob(os.DirFS(sessionsDir(a)), day+"/rollout-*.jsonl") // The pattern is well formed.
	for i, path := range paths {
		paths[i] = filepath.Join(sessionsDir(a), path)
	}
	return paths
}

func idOf(rollout string) v1.ConversationID {
	const start = len("rollout-2006-01-02T15-04-05-")
	name := strings.TrimSuffix(filepath.Base(rollout), ".jsonl")
	return v1.ConversationID(name[min(start, len(name)):])
}

// findRollout returns the transcript of the agent's stored conversation, or "".
func findRollout(a harness.Agent) string {
	if jsonl.Size(a.Conversation.Transcript) > 0 {
		return a.Conversation.Transcript
	}
	for _, path := range rollouts(a, "*/*/*") {
		if idOf(path) == a.Conversation.ID && jsonl.Size(path) > 0 {
			return path
		}
	}
	return ""
}

// current returns the conversation that last took a prompt. Codex names one no sooner.
func current(a harness.Agent) harness.Conversation {
	var named harness.Conversation
	// With an unreadable log, the search below finds it.
	_ = hooklog.Backward(a.HookLog, func(r hooklog.Record) bool {
		// A side chat has no transcript, and a subagent has one under another id.
		if r.Event != hooklog.SessionEnd && idOf(r.Conversation.Transcript) == r.Conversation.ID && jsonl.Size(r.Conversation.Transcript) > 0 {
			named = r.Conversation
		}
		return named.ID == ""
	})
	if sent := tui.LastSent(a); named.ID == "" && sent.Prompt != "" && tui.Modified(a.Conversation.Transcript).Before(sent.At) {
		// Hooks can be turned off. A rollout is filed under the day on which its conversation was opened.
		for _, day := range slices.Compact([]string{sent.At.Local().Format("2006/01/02"), a.StartedAt.Local().Format("2006/01/02")}) {
			if path := tui.Holder(rollouts(a, day), sent.Attempt, opens); path != "" {
				return harness.Conversation{ID: idOf(path), Transcript: path}
			}
		}
	}
	return cmp.Or(named, a.Conversation)
}

// opens reports whether a record is a user's message, as the model is shown it, that starts with marker.
func opens(line []byte, marker string) bool {
	r, ok := tui.Decode[record](line, marker)
	return ok && r.Type == "response_item" && r.Payload.Role == "user" && len(r.Payload.Content) > 0 &&
		strings.HasPrefix(r.Payload.Content[0].Text, marker)
}

// turn is the record that last began or ended a turn. It is zero if there is none.
type turn struct {
	record
	// prompted is true when the prompt that began it is recorded too.
	prompted bool
}

const turnStarted = "task_started"

func lastTurn(transcript string) (last turn, err error) {
	err = jsonl.Backward(transcript, func(line []byte) bool {
		// Inside a string these quotes would be escaped, so no text can pass for a record.
		last.prompted = last.prompted || bytes.Contains(line, []byte(`"type":"UserMessage"`)) || opens(line, harness.MarkerPrefix)
		for _, event := range []string{turnStarted, "task_complete", "turn_aborted"} {
			if r, ok := tui.Decode[record](line, `"type":"`+event+`"`); ok && r.Payload.Type == event {
				last.record = r
				return false
			}
		}
		return true
	})
	return last, err
}

// runningSince leaves out a turn of an earlier process, whose end is never recorded.
func (t turn) runningSince(start time.Time) bool {
	return t.Payload.Type == turnStarted && t.Timestamp.After(start)
}

// hasJobs reports whether a command still runs that the process, which began at start, left running
// after a turn. The screen does not show it, but Codex lists such commands for the model.
func hasJobs(transcript string, start time.Time) (running bool, err error) {
	const list = "<command_sessions>"
	ended := map[string]bool{}
	err = jsonl.Backward(transcript, func(line []byte) bool {
		if r, ok := tui.Decode[record](line, `"type":"CommandExecution"`); ok {
			ended[r.Payload.Item.Process] = true
		}
		if r, ok := tui.Decode[record](line, `"text":"`+list); ok && r.Payload.Role == "developer" && r.Timestamp.After(start) {
			_, listed, _ := strings.Cut(string(line), list+"running ")
			for id := range strings.FieldsSeq(listed[:max(0, strings.IndexAny(listed, `<;\`))]) {
				running = running || !ended[id]
			}
			return false
		}
		r, ok := tui.Decode[record](line, `"type":"`+turnStarted+`"`)
		return !ok || r.Timestamp.After(start)
	})
	return running, err
}

// passing matches the errors that go away by themselves, unlike a refused key or too long a context.
var passing = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`usage_limit|rate_limit|overloaded|internal_server|stream.disconnected|status(_code":|:? )(429|5\d\d|null)`)
})

func (t turn) outage() *harness.Outage {
	failure := t.Payload.Error
	if !passing().Match(failure.Info) && !passing().MatchString(failure.Message) {
		return nil
	}
	return &harness.Outage{At: t.Timestamp, Detail: tui.Brief(failure.Message)}
}

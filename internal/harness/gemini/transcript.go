package gemini

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/harness/jsonl"
	"the-loop/internal/harness/tui"
)

// record is a line of a transcript: its header, a message, or a change to earlier messages.
type record struct {
	SessionID v1.ConversationID `json:"sessionId"`
	StartTime time.Time         `json:"startTime"`

	ID        string     `json:"id"`
	Timestamp time.Time  `json:"timestamp"`
	Type      author     `json:"type"`
	Content   content    `json:"content"`
	ToolCalls []struct{} `json:"toolCalls"`
	Model     string     `json:"model"`
	Tokens    *struct {
		Input, Output, Cached, Thoughts, Tool int64
	} `json:"tokens"`

	RewindTo string `json:"$rewindTo"`
	Patch    struct {
		RemoveIDs []string `json:"removeIds"`
	} `json:"$patch"`
}

type author string

const (
	byUser  author = "user"
	byModel author = "gemini"
	notice  author = "info"
	failure author = "error"
)

// content is the start of a message, which is a string or a list of parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	var parts []struct {
		Text string `json:"text"`
	}
	if json.Unmarshal(data, (*string)(c)) != nil && json.Unmarshal(data, &parts) == nil && len(parts) > 0 {
		*c = content(parts[0].Text)
	}
	return nil
}

func (c content) startsWith(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(string(c), prefix) })
}

func parse(line []byte) record {
	r, _ := tui.Decode[record](line, "")
	return r
}

// spoken reports whether a record is part of the dialogue, and not Gemini's own preamble or a command.
func (r record) spoken() bool {
	return r.Type == byModel || r.Type == byUser && !r.Content.startsWith("/", "?", "<session_context>", "<hook_context>")
}

func (r record) cancellation() bool {
	return r.Type == notice && r.Content.startsWith("Request cancelled", "User cancelled")
}

func (r record) unfinished() bool { return r.Type == byUser || len(r.ToolCalls) > 0 }

// passing matches the errors that go away by themselves, unlike a refused key or a bad request.
var passing = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)"code\\?": *(429|5\d\d)|quota|rate.?limit|try again later|overloaded|fetch failed`)
})

func (r record) outage() *harness.Outage {
	if r.Type != failure || !r.Content.startsWith("[API Error") || !passing().MatchString(string(r.Content)) {
		return nil
	}
	return &harness.Outage{At: r.Timestamp, Detail: tui.Brief(string(r.Content))}
}

// opens reports whether a record is a user's message that starts with marker.
func opens(line []byte, marker string) bool {
	r, ok := tui.Decode[record](line, marker)
	return ok && r.Type == byUser && r.Content.startsWith(marker)
}

// lastMessage returns the last record that began, advanced or ended a turn. It is zero if there is none.
func lastMessage(transcript string) (last record, err error) {
	err = jsonl.Backward(transcript, func(line []byte) bool {
		if r := parse(line); r.spoken() || r.cancellation() || r.Type == failure {
			last = r
		}
		return last.Type == ""
	})
	return last, err
}

// resumable reports whether anything that was said is still in the conversation, which --resume requires.
func resumable(transcript string) (bool, error) {
	type message struct {
		id     string
		spoken bool
	}
	var kept []message
	_, err := jsonl.Forward(transcript, 0, func(line []byte) bool {
		switch r := parse(line); {
		case r.RewindTo != "":
			kept = kept[:max(0, slices.IndexFunc(kept, func(m message) bool { return m.id == r.RewindTo }))]
		case len(r.Patch.RemoveIDs) > 0:
			kept = slices.DeleteFunc(kept, func(m message) bool { return slices.Contains(r.Patch.RemoveIDs, m.id) })
		case r.ID != "":
			kept = append(kept, message{r.ID, r.spoken()})
		}
		return true
	})
	return slices.ContainsFunc(kept, func(m message) bool { return m.spoken }), err
}

// fate is how far a prompt got.
type fate int

const (
	absent fate = iota
	// asked means that it is recorded and the model has yet to answer.
	asked
	// withdrawn means that it was taken out again, for a reason that is not recorded yet.
	withdrawn
	// refused means that it was taken out because the request failed.
	refused
	// taken means that the model answered it, or a person saw it and cancelled it.
	taken
)

func fateOf(attempt harness.Attempt, transcript string) (outcome fate, err error) {
	// The whole token, since an earlier attempt may be there with a fate of its own.
	marker, id := harness.MarkerPrefix+attempt.Token()+"]", ""
	var later []string
	err = tui.Since(attempt.Position, transcript, func(line []byte) bool {
		if outcome == absent {
			if opens(line, marker) {
				outcome, id = asked, parse(line).ID
			}
			return true
		}
		r := parse(line)
		later = append(later, r.ID)
		switch {
		// A rewind may go back further, to the notice of an earlier failure.
		case r.RewindTo != "" && !slices.Contains(later, r.RewindTo), slices.Contains(r.Patch.RemoveIDs, id):
			outcome = withdrawn
		case r.cancellation(), outcome == asked && r.Type == byModel:
			outcome = taken
		case outcome == withdrawn && (r.Type == failure || r.spoken()):
			outcome = refused
		}
		return outcome < refused
	})
	return outcome, err
}

// tokens reads one response's usage, whose input includes what the cache served.
func tokens(line []byte) (v1.ModelUsage, time.Time) {
	r, ok := tui.Decode[record](line, `"tokens":{`)
	if !ok || r.Tokens == nil {
		return v1.ModelUsage{}, time.Time{}
	}
	used := r.Tokens
	return v1.ModelUsage{
		Model: r.Model, Input: max(0, used.Input-used.Cached) + used.Tool, Output: used.Output + used.Thoughts, CacheRead: used.Cached,
	}, r.Timestamp
}

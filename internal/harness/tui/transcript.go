package tui

import (
	"bytes"
	"encoding/json"
	"os"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/harness/jsonl"
)

// place is a harness.Cursor into a transcript.
type place struct {
	Path   string `json:"path"`
	Offset int64  `json:"offset"`
	// Counted is the time of the last record whose tokens were counted.
	Counted time.Time `json:"counted,omitzero"`
}

func placeOf(cursor harness.Cursor) (p place) {
	_ = json.Unmarshal([]byte(cursor), &p) // No cursor, or another adapter's, means the start.
	return p
}

func (p place) cursor() harness.Cursor {
	data, _ := json.Marshal(p)
	return harness.Cursor(data)
}

// End returns the position after a transcript's last record.
func End(transcript string) harness.Cursor {
	return place{Path: transcript, Offset: jsonl.Size(transcript)}.cursor()
}

// Since visits the records after a position until visit returns false: first in the position's own
// transcript and then, if a person has changed the conversation, in the current one.
func Since(position harness.Cursor, current string, visit func(line []byte) bool) error {
	p, more := placeOf(position), true
	_, err := jsonl.Forward(p.Path, p.Offset, func(line []byte) bool {
		more = visit(line)
		return more
	})
	if err == nil && more && current != p.Path {
		_, err = jsonl.Forward(current, 0, visit)
	}
	return err
}

// Modified returns when a file was last written, or zero.
func Modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Holder returns which of the transcripts took an attempt, or "". opens tells the record of the
// prompt from others that quote it.
func Holder(transcripts []string, attempt harness.Attempt, opens func(line []byte, marker string) bool) string {
	for _, path := range transcripts {
		if Modified(path).Before(attempt.At) {
			continue
		}
		found := false
		// One that cannot be read is somebody else's.
		_ = jsonl.Backward(path, func(line []byte) bool {
			found = opens(line, attempt.PromptMarker())
			return !found
		})
		if found {
			return path
		}
	}
	return ""
}

// Decode parses a record if it holds the text, which spares the parsing of nearly all others.
func Decode[Record any](line []byte, text string) (r Record, ok bool) {
	ok = bytes.Contains(line, []byte(text)) && json.Unmarshal(line, &r) == nil
	return r, ok
}

// Usage is Host.Usage for a transcript whose records tokens can read. A record counts only if it is
// newer than the last one counted, because agents repeat records and people return to old conversations.
func Usage(a harness.Agent, since harness.Cursor, tokens func(line []byte) (v1.ModelUsage, time.Time)) (usage v1.Usage, _ harness.Cursor, err error) {
	p, transcript := placeOf(since), a.Conversation.Transcript
	if transcript == "" {
		return nil, since, nil
	}
	if p.Counted.IsZero() {
		p.Counted = a.StartedAt // What a conversation used before it was taken on is not the session's.
	}
	count := func(line []byte) bool {
		if used, at := tokens(line); at.After(p.Counted) {
			usage, p.Counted = usage.Add(used), at
		}
		return true
	}
	if p.Offset, err = jsonl.Forward(p.Path, p.Offset, count); err == nil && p.Path != transcript {
		p.Path = transcript
		p.Offset, err = jsonl.Forward(transcript, 0, count)
	}
	if err != nil {
		return nil, since, err
	}
	return usage, p.cursor(), nil
}

package hooklog_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"the-loop/internal/harness"
	"the-loop/internal/harness/hooklog"
)

func TestARecordKeepsThePromptsIDAndNotItsText(t *testing.T) {
	header := harness.Attempt{Prompt: "p7", Number: 2}.Header()
	r, err := hooklog.FromPayload(strings.NewReader(`{"error":{"new":"shape"},"hook_event_name":"UserPromptSubmit",
		"session_id":"c1","transcript_path":"/t","prompt":"<pasted>` + header + strings.Repeat(" secret", 50_000) + `"}`))
	want := hooklog.Record{Event: hooklog.UserPromptSubmit, Prompt: "p7", Conversation: harness.Conversation{ID: "c1", Transcript: "/t"}}
	if err != nil || r != want {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestAReceiptNamesAHeaderOrAToken(t *testing.T) {
	attempt := harness.Attempt{Prompt: "p7", Number: 2}
	for _, text := range []string{attempt.Header(), attempt.Token()} {
		if r, err := hooklog.FromWords(hooklog.Received, []string{text}); err != nil || r.Prompt != "p7" {
			t.Errorf("%q: got %+v, %v", text, r, err)
		}
	}
	if _, err := hooklog.FromWords(hooklog.Received, nil); err == nil {
		t.Error("a receipt for nothing was accepted")
	}
}

func TestLastSkipsOtherEventsAndBrokenLines(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	if err := os.WriteFile(path, []byte(`{"event":"idle"}`+"\n"+`{"event":"busy"}`+"\n"+`{"event":"id`+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := hooklog.Append(path, hooklog.Record{Event: hooklog.Received}); err != nil {
		t.Fatal(err)
	}
	if r, err := hooklog.Last(path, hooklog.Idle, hooklog.Busy); err != nil || r.Event != hooklog.Busy {
		t.Errorf("got %+v, %v", r, err)
	}
}

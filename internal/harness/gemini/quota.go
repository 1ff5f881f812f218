package gemini

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"the-loop/internal/harness"
	"the-loop/internal/harness/jsonl"
	"the-loop/internal/harness/tui"
)

// Gemini has no setting against its dialog for a spent quota, and records nothing of it. So it is
// noted in a file, from which the next process knows why the last turn has no end.
func quotaPath(a harness.Agent) string { return filepath.Join(a.Dir, "gemini-quota.json") }

// quotaOutage returns the outage that was noted after a message, or nil.
func quotaOutage(a harness.Agent, last record) *harness.Outage {
	var noted harness.Outage
	if data, _ := os.ReadFile(quotaPath(a)); json.Unmarshal(data, &noted) != nil || !noted.At.Equal(last.Timestamp) {
		return nil
	}
	return &noted
}

// noteQuota records that the dialog came after a message.
func noteQuota(a harness.Agent, last record, detail string) error {
	if quotaOutage(a, last) != nil {
		return nil
	}
	data, err := json.Marshal(harness.Outage{At: last.Timestamp, Detail: detail, NoDraftAt: tui.LastSent(a).At})
	if err != nil {
		return err
	}
	return os.WriteFile(quotaPath(a), data, 0o600)
}

// startedJob reports whether the process that began at start has put a command in the background.
// Only the screen says whether one still runs, and a dialog hides that.
func startedJob(transcript string, start time.Time) (started bool, err error) {
	err = jsonl.Backward(transcript, func(line []byte) bool {
		r, ok := tui.Decode[record](line, `"is_background":true`)
		started = ok && !(r.Type == byModel && r.Timestamp.Before(start))
		return !ok
	})
	return started, err
}

package store

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "the-loop/api/v1"
)

// testdata/format-1 was written by the daemon. It must never be made again: if this test fails, an
// upgrade would lose what people have queued. Like a backup, it has no empty folders.
func TestAHomeOfFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/format-1")); err != nil {
		t.Fatal(err)
	}
	w := newWorldIn(t, dir)
	const suspended, closed = "github-octo-repo-1", "github-octo-repo-2"
	queued, _, err := contents(w.Store, suspended)
	w.must(err)
	_, parked, err := contents(w.Store, closed)
	w.must(err)
	for _, texts := range [][]string{queued, parked} {
		if len(texts) != 2 || !strings.Contains(texts[0], "\nfirst\n") || !strings.Contains(texts[1], "\nsecond\n") {
			t.Errorf("prompts = %q", texts)
		}
	}
	w.update(closed, func(tx *Tx) error {
		task, err := tx.Task()
		if !strings.Contains(task, "the task") || tx.Life.Latch != v1.Closed || tx.Agent.Conversation.ID == "" || !tx.HandlersOwn() {
			t.Errorf("task %q, ledger %+v", task, tx.Ledger)
		}
		return err
	})
	var phases []string
	for _, item := range w.List() {
		phases = append(phases, string(item.Status.Phase))
	}
	if got := strings.Join(phases, " "); got != "Suspended Closed Sleeping" || !w.seen(suspended, "commented 1") {
		t.Errorf("phases are %s, or a key is forgotten", got)
	}

	readsEveryField[transaction](w, "ledgers/*", 1)
	readsEveryField[boardLine[statusRecord]](w, "status.jsonl", 1)
	readsEveryField[boardLine[goodSpec]](w, "specs.jsonl", 1)
	readsEveryField[v1.Event](w, "events/*", 0)
}

// readsEveryField fails for a field that was renamed, which would otherwise be dropped in silence.
func readsEveryField[T any](w *world, pattern string, headerLines int) {
	paths, _ := filepath.Glob(w.home.State(pattern))
	if len(paths) == 0 {
		w.t.Errorf("there is no %s", pattern)
	}
	for _, path := range paths {
		for _, line := range bytes.Split(bytes.TrimSpace([]byte(w.read(path))), []byte("\n"))[headerLines:] {
			decoder := json.NewDecoder(bytes.NewReader(line))
			decoder.DisallowUnknownFields()
			if err := decoder.Decode(new(T)); err != nil {
				w.t.Errorf("%s: %v", path, err)
			}
		}
	}
}

package store

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	v1 "the-loop/api/v1"
)

func TestConcurrentWritersLoseNothingAndKeepTheirOrder(t *testing.T) {
	w := newWorld(t)
	w.declare("a")
	const each = 25
	var writers sync.WaitGroup
	for i, s := range []*Store{w.Store, w.Store, w.open(), w.open()} {
		writers.Go(func() {
			for n := range each {
				if _, err := s.Send("a", fmt.Sprintf("%d %02d", i, n), v1.FromCLI, 1000); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	queued, _, err := contents(w.Store, "a")
	w.must(err)
	slices.SortStableFunc(queued, func(a, b string) int { return strings.Compare(a[:1], b[:1]) })
	if !slices.IsSorted(queued) || len(slices.Compact(queued)) != 4*each {
		t.Errorf("queued %q", queued)
	}
}

func TestALedgerDoesNotGrowWithHistory(t *testing.T) {
	w := newWorld(t)
	w.update("a", func(tx *Tx) error {
		tx.SetAgent(Agent{Restarts: 3})
		_, err := tx.Enqueue(Prompt{Kind: KindTask, Text: "the task"}, 1)
		tx.Delivered(tx.Queue[0])
		return err
	})
	w.enqueue("a", "waiting")
	w.churn("a")
	w.wantQueue("a", "waiting")
	w.must(w.open().Update("a", func(tx *Tx) error {
		if task, err := tx.Task(); err != nil || task != "the task" || tx.Agent.Restarts != 3 || len(tx.Turns) != 41 || !tx.Seen("waiting") {
			t.Errorf("after compaction: %q, %v, %+v", task, err, tx.Ledger)
		}
		return nil
	}))
}

func TestADamagedLineIsReportedAndKeptButSpoilsNothingElse(t *testing.T) {
	w := newWorld(t)
	for _, text := range []string{"first", "second", "third"} {
		w.enqueue("a", text)
	}
	w.update("a", func(tx *Tx) error { tx.Park(tx.Queue[1], v1.ReasonKeptFailing, "why"); return nil })
	const damage = `"text":"second`
	w.write(w.ledgerPath("a"), strings.Replace(w.read(w.ledgerPath("a")), damage+`"`, damage, 1))
	w.Store = w.open()
	w.churn("a")
	w.must(w.open().Update("a", func(tx *Tx) error {
		if _, err := tx.Text(tx.Parked[0].ID); tx.Damaged != 1 || !errors.Is(err, ErrDamaged) {
			t.Errorf("%d damaged lines, and the lost text gives %v", tx.Damaged, err)
		}
		return tx.Drop(tx.Parked[0].ID, "why")
	}))
	w.wantQueue("a", "first", "third")
	if !strings.Contains(w.read(w.ledgerPath("a")), damage) {
		t.Error("what was left of the prompt is gone")
	}
}

// failingDisk refuses to replace files, or to append more than half of a line.
type failingDisk struct {
	hastyDisk
	appends bool
}

var errFull = errors.New("no space left")

func (failingDisk) Replace(string, []byte) error { return errFull }

func (d failingDisk) Append(path string, data []byte, sync bool) error {
	if d.appends {
		return d.hastyDisk.Append(path, data, sync)
	}
	return errors.Join(errFull, d.hastyDisk.Append(path, data[:len(data)/2], sync))
}

func TestARefusedWriteChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.declare("a")
	w.enqueue("a", "waiting")
	before := w.read(w.ledgerPath("a")) + w.read(w.specPath("a"))
	for _, disk := range []failingDisk{{appends: true}, {}} {
		s, err := Open(w.home, Options{Disk: disk})
		w.must(err)
		if _, err := s.SetState("a", v1.Closed, v1.FromCLI); !errors.Is(err, errFull) {
			t.Errorf("%+v: %v", disk, err)
		}
		if r, err := s.Get("a"); err != nil || r.State() != v1.Running || before != w.read(w.ledgerPath("a"))+w.read(w.specPath("a")) {
			t.Errorf("%+v left %+v, %v", disk, r, err)
		}
	}
}

func TestAFullQueueAndAHugePromptAreRefused(t *testing.T) {
	w := newWorld(t)
	w.declare("a")
	w.enqueue("a", "waiting")
	if _, err := w.Send("a", "more", v1.FromCLI, 1); !errors.Is(err, ErrQueueFull) {
		t.Errorf("a full queue: %v", err)
	}
	if _, err := w.Send("a", strings.Repeat("x", MaxPromptSize+1), v1.FromCLI, 2); !errors.Is(err, ErrTooLarge) {
		t.Errorf("a huge prompt: %v", err)
	}
	w.wantQueue("a", "waiting")
}

func TestOnlyTheKeysOfOldFinishedEventsExpire(t *testing.T) {
	w := newWorld(t)
	w.enqueue("a", "finished")
	w.enqueue("a", "waiting")
	w.pass(time.Hour)
	w.update("a", func(tx *Tx) error { tx.Delivered(tx.Queue[0]); tx.MarkSeen("recent"); return nil })
	woken := false
	w.OnChange(func(v1.Name) { woken = true })
	w.must(w.Expire("a", w.Now().Add(-time.Minute)))
	if w.seen("a", "finished") || !w.seen("a", "waiting") || !w.seen("a", "recent") {
		t.Error("the wrong keys are left")
	}
	if !woken {
		t.Error("the ledger was rewritten and the controller not told, so its status no longer counts as current")
	}
}

func TestANewerFormatIsRefusedAndAMissingHomeIsNotMade(t *testing.T) {
	w := newWorld(t)
	w.write(w.home.State("format"), "2\n")
	if _, err := Open(w.home, Options{}); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("format 2: %v", err)
	}
	w.must(os.RemoveAll(string(w.home)))
	if _, err := Open(w.home, Options{}); !errors.Is(err, ErrNoHome) {
		t.Errorf("no home: %v", err)
	}
}

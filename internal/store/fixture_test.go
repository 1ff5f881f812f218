package store

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/home"
)

// world is a home with a clock that only the test moves.
type world struct {
	t       *testing.T
	home    home.Dir
	elapsed atomic.Int64
	*Store
}

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return newWorldIn(t, t.TempDir())
}

func newWorldIn(t *testing.T, dir string) *world {
	w := &world{t: t, home: home.Dir(dir)}
	w.Store = w.open()
	return w
}

func (w *world) clock() time.Time {
	return time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC).Add(time.Duration(w.elapsed.Add(1)))
}

func (w *world) pass(d time.Duration) { w.elapsed.Add(int64(d)) }

// open returns another handle, as a second process would have.
func (w *world) open() *Store {
	w.t.Helper()
	s, err := Open(w.home, Options{Now: w.clock, Disk: hastyDisk{}})
	w.must(err)
	return s
}

// hastyDisk spares the tests the waits for the disk.
type hastyDisk struct{ OSDisk }

func (d hastyDisk) Append(path string, data []byte, _ bool) error {
	return d.OSDisk.Append(path, data, false)
}

func (hastyDisk) Replace(path string, data []byte) error {
	return errors.Join(os.WriteFile(path+"~", data, 0o600), os.Rename(path+"~", path))
}

func (hastyDisk) SyncDir(string) error { return nil }

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) specPath(name v1.Name) string { return w.home.Path("sessions", string(name)+".yaml") }

func specText(body string) string {
	return "apiVersion: the-loop/v1\nkind: Session\nspec:\n  " + body + "\n"
}

// write swaps a file in, as an editor does.
func (w *world) write(path, text string) {
	w.t.Helper()
	temporary := filepath.Join(filepath.Dir(path), ".new")
	w.must(os.WriteFile(temporary, []byte(text), 0o600))
	w.must(os.Rename(temporary, path))
}

func (w *world) read(path string) string {
	w.t.Helper()
	data, err := os.ReadFile(path)
	w.must(err)
	return string(data)
}

func (w *world) declare(name v1.Name) { w.write(w.specPath(name), specText("workdir: /")) }

func (w *world) update(name v1.Name, fn func(*Tx) error) {
	w.t.Helper()
	w.must(w.Update(name, fn))
}

func (w *world) record(name v1.Name) Record {
	w.t.Helper()
	r, err := w.Get(name)
	w.must(err)
	return r
}

// enqueue queues a text, with itself as its key.
func (w *world) enqueue(name v1.Name, text string) {
	w.t.Helper()
	w.update(name, func(tx *Tx) error {
		_, err := tx.Enqueue(Prompt{Text: text, Keys: []Key{Key(text)}}, 1000)
		return err
	})
}

// churn passes enough through a session's queue for its ledger to be compacted several times.
func (w *world) churn(name v1.Name) {
	w.t.Helper()
	for range 40 {
		w.update(name, func(tx *Tx) error {
			tx.Delivered(tx.Interpose(Prompt{Text: string(slices.Repeat([]byte("x"), 20<<10))}))
			return nil
		})
	}
	if size := len(w.read(w.ledgerPath(name))); size > 300<<10 {
		w.t.Errorf("the ledger has grown to %d bytes", size)
	}
}

// contents reads the texts of a session's queued and parked entries.
func contents(s *Store, name v1.Name) (queued, parked []string, err error) {
	err = s.Update(name, func(tx *Tx) error {
		for i, entry := range slices.Concat(tx.Queue, tx.Parked) {
			text, err := tx.Text(entry.ID)
			if err != nil {
				return err
			}
			if i < len(tx.Queue) {
				queued = append(queued, text)
			} else {
				parked = append(parked, text)
			}
		}
		return nil
	})
	return queued, parked, err
}

// wantQueue checks what a new process finds queued.
func (w *world) wantQueue(name v1.Name, want ...string) {
	w.t.Helper()
	if got, _, err := contents(w.open(), name); err != nil || !slices.Equal(got, want) {
		w.t.Errorf("queue = %q, %v; want %q", got, err, want)
	}
}

func (w *world) seen(name v1.Name, key Key) (seen bool) {
	w.t.Helper()
	w.must(w.open().Update(name, func(tx *Tx) error {
		seen = tx.Seen(key)
		return nil
	}))
	return seen
}

func (w *world) trailOf(filter EventFilter, limit int) (messages []string) {
	w.t.Helper()
	events, _, err := w.Events(filter, limit)
	w.must(err)
	for _, event := range events {
		messages = append(messages, event.Message)
	}
	return messages
}

func receive[T any](t *testing.T, what string, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(time.Minute):
		t.Fatal("waited in vain for " + what)
	}
	return value
}

package store

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "the-loop/api/v1"
)

// watch runs Watch. It returns a function that waits for news of a session, and Watch's result.
func (w *world) watch() (await func(v1.Name), ended <-chan error) {
	told, ready, result := make(chan v1.Name, 1000), make(chan struct{}), make(chan error, 1)
	w.OnChange(func(name v1.Name) { told <- name })
	ctx, cancel := context.WithCancel(w.t.Context())
	w.t.Cleanup(cancel)
	go func() { result <- w.Watch(ctx, func() { close(ready) }) }()
	receive(w.t, "the watch", ready)
	return func(name v1.Name) {
		w.t.Helper()
		for receive(w.t, "news of "+string(name), told) != name {
		}
	}, result
}

func TestEditorsCommandsAndHooksAreNoticed(t *testing.T) {
	w := newWorld(t)
	await, _ := w.watch()
	w.declare("edited")
	await("edited")
	w.must(w.open().Update("commanded", func(tx *Tx) error { tx.MarkSeen("key"); return nil }))
	await("commanded")
	w.write(w.home.HookLog("hooked"), "{}\n")
	await("hooked")

	w.must(os.Rename(w.home.Sessions(), w.home.Path("away")))
	w.must(os.Mkdir(w.home.Sessions(), 0o700))
	w.declare("in-the-new-folder")
	await("in-the-new-folder")
}

func TestAnEditBehindALinkIsNoticed(t *testing.T) {
	w, checkout := newWorld(t), t.TempDir()
	link := func(name v1.Name) string {
		target := filepath.Join(checkout, string(name))
		w.write(target, specText("workdir: /"))
		w.must(os.Symlink(target, w.specPath(name)))
		return target
	}
	early := link("early")
	await, _ := w.watch()
	late := link("late")
	w.declare("last")
	await("last")
	w.write(early, specText("workdir: /edited"))
	await("early")
	w.must(os.Remove(late))
	await("late")
}

func TestAFileWithABadNameDrawsOneWarning(t *testing.T) {
	w := newWorld(t)
	w.declare("There Already")
	await, _ := w.watch()
	for range 5 {
		w.must(os.WriteFile(w.specPath("My Spec"), []byte("saved again"), 0o600))
	}
	for _, file := range []string{".a.yaml.swp", "a.yaml~", "#a.yaml#", ".#a.yaml"} {
		w.must(os.WriteFile(w.home.Path("sessions", file), nil, 0o600))
	}
	w.declare("last")
	await("last")
	if got := w.trailOf(EventFilter{}, -1); len(got) != 2 || !strings.Contains(got[0], "there-already") || !strings.Contains(got[1], "my-spec") {
		t.Errorf("trail = %q", got)
	}
}

func TestTheWatchEndsWithAReasonWhenTheStateFolderGoes(t *testing.T) {
	t.Parallel()
	for _, remove := range []func(string) error{os.RemoveAll, func(dir string) error { return os.Rename(dir, dir+".old") }} {
		w := newWorldIn(t, t.TempDir())
		_, ended := w.watch()
		w.must(remove(w.home.State()))
		if err := receive(t, "the end", ended); err == nil || !strings.Contains(err.Error(), w.home.State()) {
			t.Errorf("error = %v", err)
		}
	}
}

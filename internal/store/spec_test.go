package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "the-loop/api/v1"
)

func TestASpecThatCannotBeReadKeepsItsLastGoodVersionThroughARestart(t *testing.T) {
	t.Parallel()
	for what, spoil := range map[string]func(w *world, path string){
		"half saved":   func(w *world, path string) { w.write(path, "apiVersion: the-l") },
		"two files":    func(w *world, path string) { w.declare("a") },
		"folder moved": func(w *world, path string) { w.must(os.Rename(filepath.Dir(path), w.home.Path("away"))) },
		"broken link":  func(w *world, path string) { w.must(errors.Join(os.Remove(path), os.Symlink("missing", path))) },
	} {
		w := newWorldIn(t, t.TempDir())
		path := w.home.Path("sessions", "a.yml")
		w.write(path, specText("workdir: /good"))
		unlock, err := w.LockDaemon(t.Context())
		w.must(err)
		w.record("a")
		unlock()
		spoil(w, path)
		w.Store = w.open()
		if spec := w.record("a").Spec; !spec.Exists || !spec.Usable || spec.Problem == "" || spec.Spec.Workdir != "/good" {
			t.Errorf("%s: %+v", what, spec)
		}
	}
}

func TestTheGenerationCountsChangesOfMeaning(t *testing.T) {
	w := newWorld(t)
	for _, save := range []struct {
		body string
		want int64
	}{{"workdir: /a", 1}, {"workdir: /a # a comment", 1}, {"workdir: /b", 2}, {"workdir: [", 2}, {"workdir: /a", 3}} {
		w.write(w.specPath("a"), specText(save.body))
		if got := w.record("a").Spec.Metadata.Generation; got != save.want {
			t.Errorf("after %q: generation %d, want %d", save.body, got, save.want)
		}
	}
}

func TestASaveDuringATransactionIsNotLost(t *testing.T) {
	w, saved := newWorld(t), false
	w.declare("a")
	w.update("a", func(tx *Tx) error {
		err := tx.SetState(StateChange{State: v1.Suspended})
		if !saved {
			w.write(w.specPath("a"), specText("workdir: /edited"))
			saved = true
		}
		return err
	})
	if spec := w.record("a").Spec.Spec; spec.Workdir != "/edited" || spec.State != v1.Suspended {
		t.Errorf("spec = %+v", spec)
	}
}

func TestASpecThatIsALinkStaysOne(t *testing.T) {
	w, target := newWorld(t), filepath.Join(t.TempDir(), "in-git.yaml")
	w.write(target, specText("workdir: /"))
	w.must(os.Symlink(target, w.specPath("a")))
	s, err := Open(w.home, Options{})
	w.must(err)
	_, err = s.SetState("a", v1.Suspended, v1.FromCLI)
	w.must(err)
	if _, err := os.Readlink(w.specPath("a")); err != nil || !strings.Contains(w.read(target), "Suspended") {
		t.Errorf("link: %v; target:\n%s", err, w.read(target))
	}
}

func TestADeletedSessionThatIsDeclaredAgainStartsAfresh(t *testing.T) {
	w := newWorld(t)
	w.declare("a")
	w.enqueue("a", "old")
	_, err := w.SetState("a", v1.Closed, v1.FromCLI)
	w.must(err)
	w.update("a", func(tx *Tx) error { tx.Delete(v1.Origin{}); return nil })
	w.declare("a")
	if r := w.record("a"); r.State() != v1.Running || len(r.Parked) > 0 || !r.Life.Discard || w.seen("a", "old") {
		t.Errorf("record = %+v", r)
	}
}

func TestResolveFindsTheSessionThatAPersonMeans(t *testing.T) {
	w := newWorld(t)
	for name, item := range map[v1.Name]string{
		"github-a-b-c-7": "a-b/c#7", "hashed": "a/b-c#7", "github-octo-repo-15": "octo/repo#15", "15x": "octo/repo#151",
	} {
		w.write(w.specPath(name), specText(`workItem: "github:`+item+`"`))
	}
	w.update("hashed", func(tx *Tx) error {
		tx.SetGitHub(GitHub{Links: []Link{ItemLink(v1.WorkItem{Repository: "a/b-c", Number: 8})}})
		return nil
	})
	for ref, want := range map[string]v1.Name{
		"hashed": "hashed", "a/b-c#7": "hashed", "github:a-b/c#7": "github-a-b-c-7", "https://github.com/A/B-C/pull/8/files": "hashed",
		"15": "github-octo-repo-15", "#151": "15x", "Octo/Repo#15": "github-octo-repo-15", "1": "", "0": "", "../a": "", "octo/repo#1": "",
	} {
		if got, err := w.open().Resolve(ref); got != want || errors.Is(err, ErrNotFound) != (want == "") {
			t.Errorf("%s: %q, %v; want %q", ref, got, err, want)
		}
	}
	if _, err := w.Resolve("7"); err == nil || !strings.Contains(err.Error(), "hashed") {
		t.Errorf("a number that two have: %v", err)
	}
}

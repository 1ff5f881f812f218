package workspace

import (
	"errors"
	"os"
	"strings"
	"testing"

	"the-loop/internal/store"
)

func TestRemovalNeverLosesWork(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		do   func(f *fixture, dir string) (merged []string)
		kept string
	}{
		"untouched": {do: func(*fixture, string) []string { return nil }},
		"ignored files, even read-only": {do: func(f *fixture, dir string) []string {
			f.write(dir+"/build/cache/object", "")
			_ = os.Chmod(dir+"/build/cache", 0o500)
			return nil
		}},
		"a pushed commit": {do: func(f *fixture, dir string) []string {
			f.commit(dir, "work")
			f.git(dir, "push")
			return nil
		}},
		"squash-merged after a commit made on GitHub": {do: func(f *fixture, dir string) []string {
			f.commit(dir, "work")
			f.git(f.colleague, "pull", dir, "HEAD")
			return []string{f.push("refs/pull/2/head", "suggestion")}
		}},
		"a commit after the merge": {kept: "an unpushed commit", do: func(f *fixture, dir string) []string {
			merged := f.commit(dir, "work")
			f.commit(dir, "afterthought")
			return []string{merged}
		}},
		"a new file that settings hide": {kept: "an uncommitted file, notes", do: func(f *fixture, dir string) []string {
			f.git(dir, "config", "status.showUntrackedFiles", "no")
			f.write(dir+"/notes", "")
			return nil
		}},
		"changed files": {kept: "2 uncommitted files, such as .gitignore", do: func(f *fixture, dir string) []string {
			f.write(dir+"/README", "changed")
			f.write(dir+"/.gitignore", "")
			return nil
		}},
		"a commit on a detached head": {kept: "Add work", do: func(f *fixture, dir string) []string {
			f.git(dir, "checkout", "--detach")
			f.commit(dir, "work")
			return nil
		}},
		"a commit on the branch that it left": {kept: "Add work", do: func(f *fixture, dir string) []string {
			f.commit(dir, "work")
			f.git(dir, "checkout", "--detach", "origin/trunk")
			return nil
		}},
		"a commit in a submodule": {kept: "Add inner", do: func(f *fixture, dir string) []string {
			f.git(dir, "-c", "protocol.file.allow=always", "submodule", "add", f.remote, "sub")
			f.commit(dir+"/sub", "inner")
			f.commit(dir, "outer")
			f.git(dir, "push")
			return nil
		}},
		"a commit in a repository that was made inside it": {kept: "Add inner", do: func(f *fixture, dir string) []string {
			f.git(dir, "init", "sub")
			f.commit(dir+"/sub", "inner")
			f.commit(dir, "outer")
			f.git(dir, "push")
			return nil
		}},
		"a commit in a submodule that is no longer checked out": {kept: "Add inner", do: func(f *fixture, dir string) []string {
			f.git(dir, "-c", "protocol.file.allow=always", "submodule", "add", f.remote, "lib/sub")
			f.commit(dir+"/lib/sub", "inner")
			f.commit(dir, "outer")
			f.git(dir, "push")
			f.git(dir, "submodule", "deinit", "--all")
			return nil
		}},
		"a submodule at a tag of its own": {kept: "Add inner", do: func(f *fixture, dir string) []string {
			f.addTaggedSubmodule(dir)
			return nil
		}},
		"a submodule at a pushed tag that is on no branch": {do: func(f *fixture, dir string) []string {
			f.addTaggedSubmodule(dir)
			f.git(dir+"/sub", "push", "origin", "v1")
			return nil
		}},
		"a submodule with nothing new": {do: func(f *fixture, dir string) []string {
			f.git(dir, "-c", "protocol.file.allow=always", "submodule", "add", f.remote, "sub")
			f.commit(dir, "outer")
			f.git(dir, "push")
			return nil
		}},
		"a change that git was told to overlook": {kept: "an uncommitted file, README", do: func(f *fixture, dir string) []string {
			f.git(dir, "update-index", "--assume-unchanged", ".gitignore")
			f.git(dir, "update-index", "--skip-worktree", "README")
			f.write(dir+"/README", "changed")
			return nil
		}},
		"a worktree in an ignored folder": {kept: "another worktree", do: func(f *fixture, dir string) []string {
			f.git(dir, "worktree", "add", "build/side")
			return nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			req := f.request(1)
			dir := f.ready(req)
			err := Remove(t.Context(), f.home, req.Session, store.Checkout{Merged: c.do(f, dir)}, false)
			if c.kept != "" {
				if !errors.Is(err, ErrHoldsWork) || !strings.Contains(err.Error(), c.kept) || !exists(dir+"/README") {
					t.Fatalf("err = %v, want the worktree kept for %q", err, c.kept)
				}
				err = Remove(t.Context(), f.home, req.Session, store.Checkout{}, true)
			}
			if trash, _ := os.ReadDir(trashDir(f.home)); err != nil || exists(dir) || len(trash) > 0 {
				t.Fatalf("err = %v, trash = %v, want the worktree gone", err, trash)
			}
			if err := Remove(t.Context(), f.home, req.Session, store.Checkout{}, false); err != nil {
				t.Errorf("a second removal: %v", err)
			}
			f.ready(req)
		})
	}
}

func (f *fixture) addTaggedSubmodule(dir string) {
	f.git(dir, "-c", "protocol.file.allow=always", "submodule", "add", f.remote, "sub")
	f.commit(dir+"/sub", "inner")
	f.git(dir+"/sub", "tag", "-m", "A release", "v1")
	f.commit(dir, "outer")
	f.git(dir, "push")
}

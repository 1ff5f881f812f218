package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "the-loop/api/v1"
	"the-loop/internal/home"
	"the-loop/internal/store"
)

// ErrHoldsWork means that removing a worktree would lose something.
var ErrHoldsWork = errors.New("the worktree holds work")

// Remove removes a session's worktree and its branch, unless it holds an uncommitted file or an
// unpushed commit and force is false. A folder that the-loop did not make is never touched.
func Remove(ctx context.Context, dir home.Dir, name v1.Name, checkout store.Checkout, force bool) error {
	if err := name.Validate(); err != nil {
		return err
	}
	trash := filepath.Join(trashDir(dir), string(name))
	if err := removeTree(trash); err != nil {
		return err
	}
	w, ours := findWorktree(dir, name)
	if !ours {
		return nil
	}
	if !exists(w.gitDir) {
		if force {
			return removeTree(w.dir)
		}
		return fmt.Errorf("%w: git can no longer tell what in %s is committed, because %s is gone", ErrHoldsWork, w.dir, w.gitDir)
	}
	c := newClone(dir, w.root(), stepTimeout)
	var kept error
	err := c.locked(ctx, func() error {
		branch, err := os.ReadFile(w.path(checkedOut))
		if errors.Is(err, fs.ErrNotExist) {
			return nil // It was half made and is gone by now, or somebody else added it to our clone.
		} else if err != nil {
			return err
		}
		if !force {
			if kept = c.checkNothingToLose(ctx, w, string(branch), checkout.Merged); kept != nil {
				return nil
			}
		}
		return c.discard(ctx, w, string(branch), trash)
	})
	return errors.Join(err, kept, removeTree(trash))
}

func (c *clone) checkNothingToLose(ctx context.Context, w worktree, branch string, merged []string) error {
	changes, err := c.git(ctx, w.dir, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none")
	if err != nil {
		return err
	}
	if changes != "" {
		first, _, _ := strings.Cut(changes, "\n")
		return holdsWork(w, changes, "uncommitted file", strings.TrimSpace(first[2:]))
	}
	commits, err := c.unpushed(ctx, w, branch, merged)
	if err != nil {
		return err
	}
	if commits != "" {
		first, _, _ := strings.Cut(commits, "\n")
		return holdsWork(w, commits, "unpushed commit", first)
	}
	// An agent may keep worktrees of its own in an ignored folder.
	others, _ := os.ReadDir(filepath.Dir(w.gitDir))
	self := filepath.Dir(readPointer(filepath.Join(w.gitDir, "gitdir")))
	for _, other := range others {
		inner := filepath.Dir(readPointer(filepath.Join(filepath.Dir(w.gitDir), other.Name(), "gitdir")))
		if strings.HasPrefix(inner, self+"/") && exists(inner) {
			return fmt.Errorf("%w: another worktree is inside it, at %s", ErrHoldsWork, inner)
		}
	}
	return cmp.Or(c.checkIndex(ctx, w, w.dir), c.checkModules(ctx, w))
}

func holdsWork(w worktree, lines, noun, example string) error {
	if n := strings.Count(lines, "\n") + 1; n > 1 {
		return fmt.Errorf("%w: %s has %d %ss, such as %s", ErrHoldsWork, w.dir, n, noun, example)
	}
	return fmt.Errorf("%w: %s has an %s, %s", ErrHoldsWork, w.dir, noun, example)
}

// unpushed lists the commits that would go with the worktree, one a line.
func (c *clone) unpushed(ctx context.Context, w worktree, branch string, merged []string) (string, error) {
	// An unborn HEAD and a deleted branch are both missing, and hold nothing.
	args := []string{"rev-list", "--oneline", "--ignore-missing", "HEAD", "refs/heads/" + branch, "--not", "--remotes", "--glob=" + fetchedRefs + "*"}
	commits, err := c.git(ctx, w.dir, append(args, "--")...)
	if err == nil && commits != "" && len(merged) > 0 {
		// A squash merge leaves the branch's commits on no branch of the remote.
		for _, head := range merged {
			if id := c.obtain(ctx, head); id != "" {
				args = append(args, id)
			}
		}
		commits, err = c.git(ctx, w.dir, append(args, "--")...)
	}
	return commits, err
}

// checkIndex looks for work that git status does not show: a change to a file that git was told to overlook,
// and an unpushed commit in an inner repository, which need not be a registered submodule.
func (c *clone) checkIndex(ctx context.Context, w worktree, dir string) error {
	index, err := c.git(ctx, dir, "ls-files", "-z", "-v", "--stage")
	if err != nil {
		return err
	}
	for entry := range strings.SplitSeq(index, "\x00") {
		about, file, _ := strings.Cut(entry, "\t")
		fields, path := strings.Fields(about), filepath.Join(dir, file)
		if len(fields) < 3 {
			continue
		}
		switch tag, mode, id := fields[0], fields[1], fields[2]; {
		case mode == "160000" && path != dir && exists(filepath.Join(path, ".git")):
			if err := cmp.Or(c.checkInner(ctx, w, path), c.checkIndex(ctx, w, path)); err != nil {
				return err
			}
		case tag != "H" && strings.HasPrefix(mode, "100") && exists(path):
			if now, _ := c.git(ctx, dir, "hash-object", "--", file); now != id { // One that cannot be read counts as changed.
				return holdsWork(w, "", "uncommitted file", strings.TrimPrefix(path, w.dir+"/"))
			}
		}
	}
	return nil
}

// checkModules goes through the repositories of submodules, which stay in the git folder when their files go.
func (c *clone) checkModules(ctx context.Context, w worktree) error {
	return filepath.WalkDir(filepath.Join(w.gitDir, "modules"), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || !entry.IsDir() || !exists(filepath.Join(path, "HEAD")) || !exists(filepath.Join(path, "objects")):
			return err
		}
		return c.checkInner(ctx, w, path, "--git-dir=.", "--work-tree=.")
	})
}

func (c *clone) checkInner(ctx context.Context, w worktree, dir string, options ...string) error {
	list := slices.Concat(options, []string{"rev-list", "--oneline", "--ignore-missing", "--all", "--not", "--remotes"})
	commits, err := c.git(ctx, dir, list...)
	if commits != "" {
		// A release may be on no branch, and only the remote knows which tags are its own. Without an answer, none is.
		tags, _ := c.git(ctx, dir, append(options, "ls-remote", "--tags", "--refs", "origin")...)
		for line := range strings.Lines(tags) {
			id, _, _ := strings.Cut(line, "\t")
			list = append(list, id)
		}
		commits, err = c.git(ctx, dir, list...)
	}
	if first, _, _ := strings.Cut(commits, "\n"); first != "" {
		return holdsWork(w, commits, "unpushed commit", first)
	}
	return err
}

// discard moves the worktree away in one step, so that a crash cannot leave half of it looking like changes.
func (c *clone) discard(ctx context.Context, w worktree, branch, trash string) error {
	if !w.has(setUp) {
		if err := endLeftovers(ctx, w.dir); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(trash), 0o700); err != nil {
		return err
	}
	if err := os.Rename(w.dir, trash); err != nil {
		return err
	}
	if err := os.RemoveAll(w.gitDir); err != nil {
		return err
	}
	// The branch may be gone already, or in use in another worktree.
	_, _ = c.git(ctx, c.root, "branch", "--quiet", "--delete", "--force", branch)
	return nil
}

// removeTree is os.RemoveAll for a tree that may have read-only folders, as package caches do.
func removeTree(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what is still in the way.
		}
		return nil
	})
	return os.RemoveAll(root)
}

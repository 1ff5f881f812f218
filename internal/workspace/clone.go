package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	v1 "the-loop/api/v1"
	"the-loop/internal/home"
	"the-loop/internal/store"
)

const (
	remoteBranches = "refs/remotes/origin/"
	// fetchedRefs holds what was fetched besides branches, such as the head of a pull request.
	fetchedRefs = "refs/the-loop/"
)

// clone is the repository that worktrees share. It is not bare, because agents look for a main
// working tree, but its HEAD is unborn, so that it has no files and claims no branch.
type clone struct {
	home    home.Dir
	root    string
	timeout time.Duration
	// turn lines up this process's goroutines, which would otherwise poll the file lock.
	turn chan struct{}
	last fetch
}

// fetch is the outcome of one fetch.
type fetch struct {
	began time.Time
	url   string
	// base is the ref from which new branches start. It is empty in an empty repository.
	base string
	err  error
}

func newClone(dir home.Dir, root string, timeout time.Duration) *clone {
	return &clone{home: dir, root: root, timeout: timeout, turn: make(chan struct{}, 1)}
}

// busyFile exists while a process works on the clone, and names the worktree that it is making, if any.
func (c *clone) busyFile() string { return c.root + "+busy" }

// locked runs work with the clone to itself, after mending what an interrupted run left.
func (c *clone) locked(ctx context.Context, work func() error) error {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := os.MkdirAll(filepath.Dir(c.root), 0o700); err != nil {
		return err
	}
	lock := flock.New(c.root + "+lock")
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return fmt.Errorf("wait for the clone %s: %w", c.root, err)
	}
	defer func() { _ = lock.Unlock() }()

	if err := c.mend(ctx); err != nil {
		return err
	}
	if err := c.setBusy(""); err != nil {
		return err
	}
	if err := work(); err != nil {
		_ = c.mend(ctx) // If this fails too, the file stays and the next run tries.
		return err
	}
	return store.OSDisk{}.Remove(c.busyFile())
}

func (c *clone) setBusy(making v1.Name) error {
	return store.OSDisk{}.Replace(c.busyFile(), []byte(making))
}

// mend ends an interrupted run's git, and removes its lock files and its half-made worktree.
func (c *clone) mend(ctx context.Context) error {
	making, err := os.ReadFile(c.busyFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := cmp.Or(err, endLeftovers(ctx, c.root)); err != nil {
		return err
	}
	if err := errors.Join(c.removeStaleLocks(ctx), c.removeHalfMade(v1.Name(making))); err != nil {
		return err
	}
	return store.OSDisk{}.Remove(c.busyFile())
}

func (c *clone) removeHalfMade(making v1.Name) error {
	w, ours := findWorktree(c.home, making)
	if making.Validate() != nil || ours && w.has(checkedOut) {
		return nil
	}
	if ours {
		return errors.Join(os.RemoveAll(w.gitDir), os.RemoveAll(w.dir))
	}
	// Git had not linked the folder yet, so any other file in it is somebody else's.
	link := filepath.Join(w.dir, ".git")
	if info, err := os.Lstat(link); err == nil && info.Size() == 0 {
		_ = os.Remove(link) // If it stays, the folder is reported as in the way.
	}
	if w.gitDir = filepath.Join(c.root, ".git", "worktrees", string(making)); w.has(checkedOut) {
		return nil
	}
	return os.RemoveAll(w.gitDir)
}

// removeStaleLocks removes the lock files that stay unchanged for a while. An agent's git shares the
// clone, but holds these only for a moment.
func (c *clone) removeStaleLocks(ctx context.Context) error {
	gitDir := filepath.Join(c.root, ".git")
	locks := map[string]fs.FileInfo{}
	_ = filepath.WalkDir(gitDir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && filepath.Dir(path) == gitDir && entry.Name() != "refs":
			return fs.SkipDir
		case strings.HasSuffix(path, ".lock") || path == filepath.Join(gitDir, "packed-refs.new"):
			if info, err := entry.Info(); err == nil {
				locks[path] = info
			}
		}
		return nil
	})
	var errs []error
	for path, before := range locks {
		select {
		case <-time.After(min(stopGrace, time.Until(before.ModTime().Add(stopGrace)))):
		case <-ctx.Done():
			return ctx.Err()
		}
		if now, err := os.Lstat(path); err == nil && now.ModTime().Equal(before.ModTime()) {
			errs = append(errs, os.Remove(path))
		}
	}
	return errors.Join(errs...)
}

// refresh makes the clone as new as the remote was at the given time. Sessions that start together
// share one fetch, and also one failure, so that they do not each wait for a dead server in turn.
func (c *clone) refresh(ctx context.Context, url string, asOf time.Time) (base string, err error) {
	if c.last.url != url || c.last.began.Before(asOf) {
		c.last = fetch{began: time.Now(), url: url}
		if c.last.err = c.configure(ctx, url); c.last.err == nil {
			c.last.base, c.last.err = c.fetchBranches(ctx)
		}
	}
	return c.last.base, c.last.err
}

// configure creates the clone if need be. Unlike git clone, each step can be repeated after a crash.
func (c *clone) configure(ctx context.Context, url string) error {
	if current, err := c.git(ctx, filepath.Dir(c.root), "config", "--file", filepath.Join(c.root, ".git", "config"), "remote.origin.url"); err == nil && current == url {
		return nil
	}
	if err := os.MkdirAll(c.root, 0o700); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"init", "--quiet"},
		{"symbolic-ref", "HEAD", "refs/heads/the-loop-shared-clone"},
		{"config", "push.autoSetupRemote", "true"},
		{"config", "--replace-all", "remote.origin.fetch", "+refs/heads/*:" + remoteBranches + "*"},
		{"config", "--replace-all", "--", "remote.origin.url", url},
	} {
		if _, err := c.git(ctx, c.root, args...); err != nil {
			return err
		}
	}
	return nil
}

func (c *clone) fetchBranches(ctx context.Context) (base string, err error) {
	head, err := c.git(ctx, c.root, "ls-remote", "--symref", "origin", "HEAD")
	if err != nil {
		return "", fmt.Errorf("%w; check cloneURL, and that git can reach it without asking for a password (gh auth setup-git, or a key in ssh-agent)", err)
	}
	if _, err := c.git(ctx, c.root, "fetch", "--quiet", "--prune", "origin"); err != nil {
		return "", err
	}
	if target, ok := strings.CutPrefix(head, "ref: refs/heads/"); ok {
		branch, _, _ := strings.Cut(target, "\t")
		_, err := c.git(ctx, c.root, "symbolic-ref", remoteBranches+"HEAD", remoteBranches+branch)
		return remoteBranches + branch, err
	}
	branches, err := c.git(ctx, c.root, "for-each-ref", "--count=2", "--format=%(refname)", remoteBranches)
	if strings.Contains(branches, "\n") {
		return "", errors.New("the remote has several branches but no default one; set it there with git symbolic-ref HEAD refs/heads/main")
	}
	return branches, err
}

// commit returns the commit that a revision names, or "" if the clone has none.
func (c *clone) commit(ctx context.Context, revision string) string {
	id, _ := c.git(ctx, c.root, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")
	return id
}

// obtain is commit for a commit id, which it asks the remote for if no fetched ref leads to it.
func (c *clone) obtain(ctx context.Context, id string) string {
	if len(id) < 7 || strings.Trim(strings.ToLower(id), "0123456789abcdef") != "" {
		return ""
	}
	found := c.commit(ctx, id)
	if found == "" {
		_, _ = c.git(ctx, c.root, "fetch", "--quiet", "--no-tags", "origin", id) // The next line tells.
		found = c.commit(ctx, id)
	}
	// A tag can be named like a short id.
	if !strings.HasPrefix(found, strings.ToLower(id)) {
		return ""
	}
	return found
}

// contains reports whether a revision has another in its history.
func (c *clone) contains(ctx context.Context, revision, ancestor string) bool {
	_, err := c.git(ctx, c.root, "merge-base", "--is-ancestor", ancestor, revision)
	return err == nil
}

package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
)

// checkOut makes a session's worktree from what the remote held when it was asked for. It needs the lock.
func (c *clone) checkOut(ctx context.Context, req Request, asked time.Time) error {
	dir := Dir(c.home, req.Session)
	if _ = os.Remove(dir); exists(dir) { // Only an empty folder gives way.
		return fmt.Errorf("%s is in the way and is not a worktree that the-loop made; move it elsewhere", dir)
	}
	base, err := c.refresh(ctx, req.Repo.CloneURL, asked)
	if err != nil {
		return err
	}
	branch := cmp.Or(req.Checkout.Branch, Branch(req.Item))
	if _, err := c.git(ctx, c.root, "check-ref-format", "refs/heads/"+branch); err != nil || strings.HasPrefix(branch, "-") {
		return fmt.Errorf("%q cannot be the name of a branch", branch)
	}
	start, err := c.startingPoint(ctx, req.Checkout, branch, base)
	if err != nil {
		return err
	}
	if err := c.dropClaims(ctx, req.Session, branch); err != nil {
		return err
	}
	if err := c.setBusy(req.Session); err != nil {
		return err
	}
	if err := c.addWorktree(ctx, dir, branch, start, start == base); err != nil {
		return err
	}
	w, _ := findWorktree(c.home, req.Session)
	return w.mark(checkedOut, branch)
}

// dropClaims forgets the missing worktrees that still claim a session's folder or a branch. Git's own prune
// would take every missing one, though it may only have been moved, and its git folder can hold commits.
func (c *clone) dropClaims(ctx context.Context, session v1.Name, branch string) error {
	parent := filepath.Join(c.root, ".git", "worktrees")
	entries, _ := os.ReadDir(parent) // Git reports a claim that stays.
	for _, entry := range entries {
		gitDir := filepath.Join(parent, entry.Name())
		link := readPointer(filepath.Join(gitDir, "gitdir"))
		if exists(link) || exists(filepath.Join(gitDir, "locked")) {
			continue
		}
		head, _ := c.git(ctx, c.root, "--git-dir", gitDir, "symbolic-ref", "--quiet", "HEAD") // A detached one claims no branch.
		if head == "refs/heads/"+branch || filepath.Base(filepath.Dir(link)) == string(session) {
			if err := os.RemoveAll(gitDir); err != nil {
				return err
			}
		}
	}
	return nil
}

// startingPoint returns the revision at which the branch starts, or "" in an empty repository.
func (c *clone) startingPoint(ctx context.Context, want store.Checkout, branch, base string) (string, error) {
	start := base
	if want.Ref != "" {
		start = fetchedRefs + strings.TrimPrefix(want.Ref, "refs/")
		if _, err := c.git(ctx, c.root, "fetch", "--quiet", "--no-tags", "origin", "+"+want.Ref+":"+start); err != nil {
			return "", err
		}
	}
	if want.Commit != "" {
		if pinned := c.obtain(ctx, want.Commit); pinned != "" {
			return pinned, nil
		}
		return "", fmt.Errorf("the approved commit %s is not in the repository; approve the current one with a comment: the-loop start <commit>", want.Commit)
	}
	// A fork's branch may share its name with an unrelated one here.
	if pushed := remoteBranches + branch; c.commit(ctx, pushed) != "" && (want.Ref == "" || c.contains(ctx, pushed, start)) {
		return pushed, nil
	}
	return start, nil
}

func (c *clone) addWorktree(ctx context.Context, dir, branch, start string, fromDefault bool) error {
	local := c.commit(ctx, "refs/heads/"+branch)
	if local == "" && start == "" {
		return c.addUnborn(ctx, dir, branch)
	}
	// A branch that is already here is continued. It only moves forward, to what others pushed to it.
	if local == "" || !fromDefault && c.contains(ctx, start, local) {
		// A branch that tracked the default one would send a plain git push there.
		track := "--no-track"
		if start == remoteBranches+branch {
			track = "--track"
		}
		// A look-up that failed also finds no branch, so only one that was compared may be moved.
		force := "--no-force"
		if local != "" {
			force = "--force"
		}
		if _, err := c.git(ctx, c.root, "branch", "--quiet", force, track, branch, start); err != nil {
			return err
		}
	}
	_, err := c.git(ctx, c.root, "worktree", "add", "--quiet", dir, branch)
	return err
}

// addUnborn makes a worktree whose branch has no commit yet. Git before 2.42 needs a commit to make
// one from, so it gets an empty one that nothing refers to afterwards.
func (c *clone) addUnborn(ctx context.Context, dir, branch string) error {
	tree, err := c.git(ctx, c.root, "mktree")
	if err != nil {
		return err
	}
	empty, err := c.git(ctx, c.root, "-c", "user.name=the-loop", "-c", "user.email=the-loop@localhost", "commit-tree", "--no-gpg-sign", "-m", "empty", tree)
	if err != nil {
		return err
	}
	if _, err := c.git(ctx, c.root, "worktree", "add", "--quiet", "--detach", dir, empty); err != nil {
		return err
	}
	_, err = c.git(ctx, dir, "symbolic-ref", "HEAD", "refs/heads/"+branch)
	return err
}

// runSetup runs the repository's setup command in a worktree. A run that was cut short starts over.
func (w worktree) runSetup(ctx context.Context, argv []string, logPath string, timeout time.Duration) error {
	if exists(logPath) {
		if err := endLeftovers(ctx, w.dir); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(logPath), 0o700); err != nil {
		return err
	}
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	limited, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no result within %s", timeout))
	defer cancel()
	cmd := command(limited, w.dir, w.dir, argv...)
	cmd.Stdout, cmd.Stderr = log, log
	if err = cmd.Run(); err == nil {
		return nil
	}
	err = cmp.Or(context.Cause(limited), err)
	_ = endLeftovers(ctx, w.dir) // The next attempt ends them if this cannot.
	// The arguments are left out because they may hold a credential.
	return fmt.Errorf("the setup command %s failed: %w; its output is in %s", argv[0], err, logPath)
}

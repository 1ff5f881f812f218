package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"the-loop/internal/harness"
	"the-loop/internal/harness/tui"
)

const (
	trustKey = "hasTrustDialogAccepted"
	// staleLock is the age at which Claude Code, too, takes a lock for that of a dead process.
	staleLock = 10 * time.Second
)

// trust answers the folder's trust dialog in advance, in .claude.json. That file holds the user's
// login and history, so one that cannot be understood is left alone, and the dialog then says so.
func (h *Host) trust(ctx context.Context, a harness.Agent) error {
	if a.TrustRoot == "" {
		return nil
	}
	path := filepath.Join(inWorkdir(a, cmp.Or(a.Env[envConfigDir], a.Env["HOME"])), ".claude.json")
	root := tui.RealPath(a.TrustRoot)
	if withTrust(path, root) == nil {
		return nil
	}
	h.trusting.Lock()
	defer h.trusting.Unlock()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock := path + ".lock"
	if err := h.acquire(ctx, lock); err != nil {
		return err
	}
	defer os.Remove(lock)
	updated := withTrust(path, root)
	if updated == nil {
		return nil
	}
	target := tui.RealPath(path)
	return renameio.WriteFile(target, updated, 0o600, renameio.WithTempDir(filepath.Dir(target)), renameio.WithExistingPermissions())
}

// withTrust returns the file's content with a folder trusted, or nil if it is to stay as it is.
func withTrust(path, root string) []byte {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		data, err = []byte("{}"), nil
	}
	state, badState := parseObject(data)
	projects, badProjects := state.child("projects")
	project, badProject := projects.child(root)
	if errors.Join(err, badState, badProjects, badProject) != nil || string(project[trustKey]) == "true" {
		return nil
	}
	project[trustKey] = encode(true)
	projects[root] = encode(project)
	state["projects"] = encode(projects)
	return encode(state)
}

// acquire takes the lock that Claude Code takes for its own writes: a folder beside the file.
func (h *Host) acquire(ctx context.Context, lock string) error {
	retry := time.NewTicker(10 * time.Millisecond)
	defer retry.Stop()
	for {
		if err := os.Mkdir(lock, 0o700); !errors.Is(err, fs.ErrExist) {
			return err
		}
		if taken := tui.Modified(lock); !taken.IsZero() && h.now().Sub(taken) > staleLock {
			_ = os.Remove(lock) // If this fails, the wait runs out and names the lock.
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s is held: %w", lock, ctx.Err())
		case <-retry.C:
		}
	}
}

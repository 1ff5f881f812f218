package workspace

import (
	"context"
	"time"

	"the-loop/internal/home"
)

// CheckAccess says why git cannot read a repository in the way that a clone would: with nobody to ask.
func CheckAccess(ctx context.Context, dir home.Dir, cloneURL string) error {
	_, err := newClone(dir, dir.Path("access-check"), 20*time.Second).git(ctx, "/", "ls-remote", "--", cloneURL, "HEAD")
	return err
}

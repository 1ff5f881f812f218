package e2e

import (
	"os"
	"strings"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
	"the-loop/test/rig"
)

func TestAFailedCloneAndAFailedSetupAreShownUntilTheyAreMended(t *testing.T) {
	t.Parallel()
	r, issue := rig.New(t), rig.IssueNumber(1)
	repo := &r.Config.Repositories[0]
	repo.CloneURL, repo.Setup = r.Path("missing.git"), []string{"sh", "-c", "echo no rule to make deps; exit 2"}
	r.Start()
	r.Accept(issue.Labeled("the task"))
	if status := r.AwaitCondition(issue.Name(), v1.Stalled, "WorkspaceFailed"); !strings.Contains(status.Reason, "missing.git") {
		t.Errorf("reason = %q", status.Reason)
	}

	repo.CloneURL = r.Remote
	r.WriteConfig()
	r.Await(issue.Name(), "has a failed setup", func(s v1.SessionStatus) bool { return strings.Contains(s.Reason, "exit status 2") })
	if described := r.Run("sessions", "describe", "1"); !strings.Contains(described, "no rule to make deps") {
		t.Errorf("describe lacks the output of setup:\n%s", described)
	}

	repo.Setup = []string{"true"}
	r.WriteConfig()
	r.AwaitPrompt(issue.Name(), "the task")
}

func TestAWorktreeWithAnUnpushedCommitOutlivesItsRetentionAndDescribeSaysWhy(t *testing.T) {
	t.Parallel()
	r, kept, removed := rig.New(t), rig.IssueNumber(1), rig.IssueNumber(2)
	r.Start()
	dirs := map[rig.Issue]string{}
	for _, issue := range []rig.Issue{kept, removed} {
		r.Accept(issue.Labeled("the task"))
		dirs[issue] = r.AwaitPhase(issue.Name(), v1.PhaseIdle).Workdir
		r.Git(dirs[issue], "commit", "--allow-empty", "--message", "Work on "+string(issue.Name()))
		r.Run("sessions", "close", string(issue.Name()))
		r.AwaitPhase(issue.Name(), v1.PhaseClosed)
	}
	r.Git(dirs[removed], "push")
	r.Stop()
	for issue := range dirs {
		r.Must(r.Store.Update(issue.Name(), func(tx *store.Tx) error {
			life := tx.Life
			life.Changed = life.Changed.AddDate(0, -1, 0)
			tx.SetLife(life)
			return nil
		}))
	}
	r.Start()
	r.Eventually("the pushed worktree is removed", func() bool { _, err := os.Stat(dirs[removed]); return err != nil })
	r.Eventually("describe says why the other is kept", func() bool {
		return strings.Contains(r.Run("sessions", "describe", "1"), "an unpushed commit")
	})
	r.Git(dirs[kept], "status")

	r.Run("sessions", "delete", "1", "--force")
	if _, err := os.Stat(dirs[kept]); err == nil {
		t.Error("--force left the worktree")
	}
}

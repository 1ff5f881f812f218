package e2e

import (
	"os"
	"regexp"
	"testing"

	"golang.org/x/sys/unix"

	v1 "the-loop/api/v1"
	"the-loop/test/rig"
)

var failedPasses = regexp.MustCompile(`theloop_reconcile_errors_total{controller="session"} [1-9]`)

// limitFileSize has the kernel refuse the daemon's writes past a size, as a full disk does, without needing root.
func limitFileSize(r *rig.Rig, size int64) (lift func()) {
	var old unix.Rlimit
	r.Must(unix.Prlimit(r.PID(), unix.RLIMIT_FSIZE, nil, &old))
	r.Must(unix.Prlimit(r.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(size), Max: old.Max}, nil))
	return func() { r.Must(unix.Prlimit(r.PID(), unix.RLIMIT_FSIZE, &old, nil)) }
}

func TestAFullDiskLosesNothingAcknowledgedAndTheDaemonRecovers(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Start()
	issue := rig.IssueNumber(1)
	r.Accept(issue.Labeled("the task"))
	r.AwaitPrompt(issue.Name(), "the task")
	r.AwaitPhase(issue.Name(), v1.PhaseIdle)
	release := r.HoldTurns(issue.Name())
	r.Accept(issue.Comment("first"))
	r.Accept(issue.Comment("second"))
	r.AwaitPrompt(issue.Name(), "first")

	// Room for the start of one more line, so that the refused write is a torn one.
	ledger, err := os.Stat(r.Home.State("ledgers", string(issue.Name())+".jsonl"))
	r.Must(err)
	makeRoom := limitFileSize(r, ledger.Size()+10)
	third := issue.Comment("third")
	if code, body := r.Post(third); code != 503 {
		t.Fatalf("on a full disk: %d %s", code, body)
	}
	release()
	r.Eventually("the controller runs into it too", func() bool {
		_, metrics := r.Get("/metrics")
		return failedPasses.MatchString(metrics)
	})
	makeRoom()
	r.Accept(third)
	wantPrompts(r, issue.Name(), "the task", "first", "second", "third")
}

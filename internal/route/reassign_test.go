package route

import (
	"os"
	"strings"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/config"
)

// edit changes a spec file as a person's editor does.
func (w *world) edit(name v1.Name, old, text string) {
	path := w.record(name).Spec.Path
	data, err := os.ReadFile(path)
	w.must(err)
	w.must(os.WriteFile(path, []byte(strings.Replace(string(data), old, text, 1)), 0o600))
	w.record(name)
}

func TestASessionGivenAnotherWorkItemHearsNoMoreOfTheOldOne(t *testing.T) {
	w := parallelWorld(t).started()
	w.send(happen(Opened, 2, fix()))
	w.edit(issueName, "repo#15", "repo#16")
	for range 2 { // Before and after the new item's first event.
		w.send(comment(3, unlabelled(issue()), "old"), review(3, fix(), "approved", ""), check(first, "test", "failure"))
		w.send(happen(Closed, 4, merged(fix())), happen(Closed, 4, issue()))
		w.wantState(issueName, v1.Running)
		w.send(comment(5, numbered(16), "new"))
		w.wantTurns(issueName, "new")
		w.restart()
	}
	w.wantTurns(w.send(happen(Labeled, 6, issue())).Sessions[0], "Fix the login")
	w.wantTurns(issueName)
}

func TestAPullRequestAloneDoesNotOutlastAChangeOfWorkItem(t *testing.T) {
	w := parallelWorld(t)
	w.declare("coder", v1.SessionSpec{WorkItem: Place{repo, 15}.WorkItem()})
	w.send(happen(Opened, 2, fix()))
	w.edit("coder", "repo#15", "repo#16")
	w.wantReason(review(3, fix(), "approved", ""), ReasonNoSession)
}

func TestTheApprovalOfOnePullRequestDoesNotPassToAnotherWorkItem(t *testing.T) {
	w := parallelWorld(t)
	w.send(happen(Labeled, 1, forked(fix())))
	w.edit(pullName, "octo/repo#20", "octo/other#3")
	if checkout := w.record(pullName).GitHub.Checkout; checkout.Ref != "" {
		t.Errorf("octo/other would be checked out at %s", checkout.Ref)
	}
}

func TestWritingARenameIntoASpecKeepsItsPullRequests(t *testing.T) {
	w := parallelWorld(t).started()
	w.send(happen(Opened, 2, fix()))
	w.cfg.Repositories = []config.Repository{{Name: "cats/renamed"}}
	w.edit(issueName, "octo/repo#15", "cats/renamed#15")
	renamed := Repo{"cats/renamed", repo.ID}
	w.send(in(renamed, comment(3, issue(), "hello")), in(renamed, check(first, "test", "failure")))
	w.wantTurns(issueName, "hello", "Checks failed")
}

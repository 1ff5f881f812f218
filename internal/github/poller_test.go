package github

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/store"
	"the-loop/test/mockgithub"
)

func commit(digit string) string { return strings.Repeat(digit, 40) }

// pullFor opens a pull request that closes an issue.
func (f *fixture) pullFor(issue *mockgithub.Item, head string) *mockgithub.Item {
	return f.repo.Pull(owner, fmt.Sprint("Fixes #", issue.Number), mockgithub.Head{Branch: "fix-" + head[:1] + "x", Commit: head})
}

func TestAFirstPollAdoptsOpenLabelledItemsAndReplaysNoHistory(t *testing.T) {
	f := newFixture(t)
	open := f.repo.Issue(stranger, "Still open", "").Label(owner, label)
	open.Comment(owner, "an old comment")
	pull := f.pullFor(open, commit("a"))
	pull.Review(owner, "COMMENTED", "an old review")
	closed := f.repo.Issue(owner, "Done", "").Label(owner, label).Close(owner)
	relabelled := f.repo.Issue(owner, "Mine", "").Label(owner, label).Unlabel(owner, label).Label(stranger, label)
	f.hub.Advance(2 * time.Second)
	f.poll()
	f.wantQueue(open, "Still open")
	f.wantState(closed, "")
	f.wantState(relabelled, "")

	f.repo.CheckRun(commit("a"), "unit", "failure")
	f.poll()
	f.wantQueue(open, "Still open", "unit")
}

func TestItIsWhoAddedTheLabelThatCounts(t *testing.T) {
	f := newFixture(t)
	f.poll()
	byOwner := f.repo.Issue(stranger, "Theirs", "").Label(owner, label)
	byStranger := f.repo.Issue(owner, "Mine", "")
	byStranger.Comment(owner, "a comment from before the label")
	f.hub.Advance(time.Second)
	byStranger.Label(stranger, label)
	f.poll()
	f.wantState(byOwner, v1.Running)
	f.wantState(byStranger, "")
}

func TestPollingFollowsTheLifecycle(t *testing.T) {
	f := newFixture(t)
	issue := f.started()
	for _, step := range []struct {
		do   func()
		want v1.State
	}{
		{func() { issue.Unlabel(stranger, label) }, v1.Suspended},
		{func() { issue.Label(owner, label) }, v1.Running},
		{func() { issue.Unlabel(owner, label).Label(owner, label) }, v1.Running},
		{func() { issue.Close(stranger) }, v1.Closed},
		{func() { issue.Reopen(owner) }, v1.Running},
		{func() { issue.Close(owner).Reopen(owner) }, v1.Running},
		{func() { issue.Comment(owner, "the-loop stop") }, v1.Closed},
		{func() { issue.Comment(owner, "the-loop start") }, v1.Running},
		{func() { f.pullFor(issue, commit("a")).Merge(stranger) }, v1.Closed},
	} {
		f.hub.Advance(2 * time.Second)
		step.do()
		f.poll()
		f.wantState(issue, step.want)
	}
	if merged := f.record(nameOf(issue)).GitHub.Checkout.Merged; len(merged) != 1 || merged[0] != commit("a") {
		t.Errorf("merged heads = %v", merged)
	}
}

func TestEveryKindOfFailureIsFoundOnTheLatestHead(t *testing.T) {
	f := newFixture(t)
	issue := f.started()
	pull := f.pullFor(issue, commit("a"))
	for i := range 120 {
		f.repo.CheckRun(commit("a"), fmt.Sprint("green ", i), "success")
	}
	f.poll()
	f.repo.CheckRun(commit("a"), "on the second page", "failure")
	f.poll()
	pull.Push(owner, commit("b"))
	f.repo.Status(commit("b"), "ci/status", "error")
	f.poll()
	pull.Push(owner, commit("c"))
	f.repo.WorkflowRun(commit("c"), "broken workflow", "startup_failure")
	f.poll()
	f.wantQueue(issue, "Fix it", "on the second page", "ci/status", "broken workflow")
}

func TestATokenThatCannotReadChecksStillSeesTheRest(t *testing.T) {
	f := newFixture(t)
	refusals := make(chan bool, 10)
	f.hub.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		refuse := strings.HasSuffix(r.URL.Path, "/check-runs")
		if refuse {
			refusals <- true
			mockgithub.Refuse(w, http.StatusForbidden, "Resource not accessible by personal access token")
		}
		return refuse
	})
	issue := f.started()
	f.pullFor(issue, commit("a"))
	f.repo.WorkflowRun(commit("a"), "build", "failure")
	f.poll()
	f.poll()
	if f.wantQueue(issue, "Fix it", "build"); len(refusals) != 1 {
		t.Errorf("the forbidden list was asked for %d times", len(refusals))
	}
}

func TestAReviewAfterAFullPageIsFound(t *testing.T) {
	f := newFixture(t)
	issue := f.started()
	pull := f.pullFor(issue, commit("a"))
	for range lightPage {
		pull.Review(stranger, "COMMENTED", "noise")
	}
	f.poll()
	pull.Review(owner, "COMMENTED", "", mockgithub.Inline{Path: "main.go", Line: 7, Body: "drafted yesterday"})
	f.poll()
	f.wantQueue(issue, "Fix it", "drafted yesterday")
}

func TestFiftyIdleItemsCostNoQuotaAfterTheFirstPoll(t *testing.T) {
	f := newFixture(t)
	for i := range 50 {
		if issue := f.repo.Issue(owner, "Idle", "").Label(owner, label); i%10 == 0 {
			f.pullFor(issue, commit(fmt.Sprint(i/10)))
		}
	}
	f.poll()
	spent, asked := f.hub.Spent(), len(f.hub.Requests())
	if names, _ := f.store.SpecNames(); len(names) != 50 {
		t.Fatalf("there are %d sessions", len(names))
	}
	cursors, _ := filepath.Glob(f.home.State("poll", "*"))
	f.must(os.Remove(cursors[0]))
	for range 3 {
		f.hub.Advance(30 * time.Minute)
		f.poll()
	}
	if f.hub.Spent() != spent || len(f.hub.Requests()) == asked {
		t.Errorf("idle polls cost %d requests of %d", f.hub.Spent()-spent, len(f.hub.Requests())-asked)
	}
	if remaining, _ := f.client.Remaining(); remaining <= 0 {
		t.Errorf("remaining = %d", remaining)
	}
	if _, err := os.Stat(cursors[0]); err == nil {
		t.Error("an idle poll wrote to the disk")
	}
}

func TestARestartCatchesUpOnceEvenWithPollingOff(t *testing.T) {
	f := newFixture(t)
	issue := f.started()
	issue.Comment(owner, "before the stop")
	f.poll()

	want := []string{"Fix it", "before the stop"}
	for i := range 70 {
		f.hub.Advance(time.Hour)
		want = append(want, fmt.Sprintf("missed %d.", i))
		issue.Comment(owner, want[len(want)-1])
	}
	f.restart()
	f.poller.poll(t.Context(), false)
	asked := len(f.hub.Requests())
	issue.Comment(owner, "this one is the webhook's")
	f.poller.poll(t.Context(), false)

	f.wantQueue(issue, want...)
	if len(f.hub.Requests()) != asked || f.count(v1.EventDuplicate) != 0 {
		t.Errorf("%d more requests and %d duplicates", len(f.hub.Requests())-asked, f.count(v1.EventDuplicate))
	}
}

func TestADamagedCursorStartsAfreshAndRevivesNothing(t *testing.T) {
	f := newFixture(t)
	issue := f.started()
	f.hub.Advance(-time.Minute)
	_, err := f.store.SetState(nameOf(issue), v1.Closed, v1.FromCLI)
	f.must(err)
	cursors, _ := filepath.Glob(f.home.State("poll", "*"))
	f.must(os.WriteFile(cursors[0], []byte(`{"since":`), 0o600))
	f.restart()
	f.wantState(f.started(), v1.Running)
	f.wantState(issue, v1.Closed)
}

func TestTheCursorWaitsForWhatAFullQueueRefused(t *testing.T) {
	f := newFixture(t)
	f.cfg.Limits.MaxQueued = 2
	full, other := f.started(), f.started()
	for _, text := range []string{"first", "second", "third"} {
		full.Comment(owner, text)
	}
	other.Comment(owner, "not held up")
	f.poll()
	f.wantQueue(other, "Fix it", "not held up")
	f.hub.Advance(3 * time.Hour)
	f.poll()
	f.poll()

	f.cfg.Limits.MaxQueued = 10
	f.restart()
	f.poll()
	f.wantQueue(full, "Fix it", "first", "second", "third")
}

func TestNoPatternOfOutagesAndRestartsLosesOrRepeatsAComment(t *testing.T) {
	f := newFixture(t)
	issue, want := f.started(), []string{"Fix it"}
	steps := rapid.SliceOfN(rapid.SampledFrom([]string{"comment", "comment", "poll", "/issues/events", "/issues/1", "/pulls", "restart", "wait"}), 150, 150)
	for _, step := range steps.Example(1) {
		switch step {
		case "comment":
			want = append(want, fmt.Sprintf("number %d.", len(want)))
			issue.Comment(owner, want[len(want)-1])
		case "restart":
			f.restart()
		case "wait":
			f.hub.Advance(2 * time.Hour)
		default:
			f.hub.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
				fail := strings.HasSuffix(r.URL.Path, step)
				if fail {
					w.WriteHeader(http.StatusBadGateway)
				}
				return fail
			})
			f.poll()
		}
	}
	f.hub.Intercept(nil)
	f.restart()
	f.poll()
	f.wantQueue(issue, want...)
}

func TestOwnersAreExpandedAndAMissingRepositoryStopsNoOther(t *testing.T) {
	f := newFixture(t)
	f.cfg.Repositories = []config.Repository{{Name: "octo/missing"}, {Name: "octo/*"}, {Name: "Octo/Repo"}, {Name: owner + "/*"}}
	f.hub.Repo(owner+"/private").Issue(owner, "", "").Label(owner, label)
	f.hub.Repo("else/where").Issue(owner, "", "").Label(owner, label)
	f.started()
	f.poll()
	if names, _ := f.store.SpecNames(); fmt.Sprint(names) != "[github-octo-repo-1 github-octocat-private-1]" {
		t.Errorf("sessions = %v", names)
	}
	if n := f.count(v1.EventWarning); n != 1 {
		t.Errorf("the missing repository was reported %d times", n)
	}
}

func TestATransferredIssueKeepsItsSessionAndADeletedOneEndsIt(t *testing.T) {
	f := newFixture(t)
	f.cfg.Repositories = []config.Repository{{Name: "octo/*"}}
	other := f.hub.Repo("octo/other")
	moved, deleted := f.started(), f.started()
	deleted.Delete(owner)
	moved.Transfer(owner, other).Comment(owner, "in the new place")
	f.poll()
	f.wantQueue(moved, "Fix it", "in the new place")
	f.wantState(deleted, v1.Closed)
}

func TestManySessionsAreAuditedAFewAPollAndNoneIsLeftOut(t *testing.T) {
	f := newFixture(t)
	var last *mockgithub.Item
	for range 5 {
		last = f.started()
	}
	last.Delete(owner)
	f.restart()
	f.poller.auditPace.SetBurst(2)
	for _, want := range []v1.State{v1.Running, v1.Running, v1.Closed} {
		f.poll()
		f.wantState(last, want)
		f.hub.Advance(time.Minute)
	}
}

func TestAPollDoesNotBringBackADeletedSession(t *testing.T) {
	f := newFixture(t)
	issue := f.started()
	f.must(f.store.Update(nameOf(issue), func(tx *store.Tx) error {
		tx.Delete(v1.Origin{Source: v1.FromCLI})
		return nil
	}))
	f.restart()
	f.poll()
	f.wantState(issue, "")
}

func TestARepositoryThatIsMadeAgainIsPolledAsANewOne(t *testing.T) {
	f := newFixture(t)
	old := f.started()
	f.repo.Delete()
	f.repo = f.hub.Repo("octo/repo", label)
	f.repo.Issue(owner, "Unrelated", "").Comment(owner, "not for the old agent")
	f.poll()
	fresh := f.started()
	f.restart()
	fresh.Comment(owner, "hello")
	f.poll()
	f.wantQueue(old, "Fix it")
	f.wantQueue(fresh, "Fix it", "hello")
}

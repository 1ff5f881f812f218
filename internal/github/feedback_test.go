package github

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/prompt"
	"the-loop/internal/route"
	"the-loop/internal/store"
	"the-loop/test/mockgithub"
)

// answer runs a Feedback as the daemon would, until it is stopped.
func (f *fixture) answer(settle time.Duration, adjust ...func(*Feedback)) (stop func()) {
	unlock, err := f.store.LockDaemon(f.Context())
	f.must(err)
	feedback := NewFeedback(f.client, f.store, f.config, logr.Discard())
	feedback.settle, feedback.spacing = settle, rate.NewLimiter(rate.Inf, 1)
	for _, change := range adjust {
		change(feedback)
	}
	ctx, cancel := context.WithCancel(f.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = feedback.Run(ctx) })
	stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		unlock()
	})
	f.Cleanup(stop)
	return stop
}

func (f *fixture) setPhase(item *mockgithub.Item, phase v1.Phase) {
	f.must(f.store.SetStatus(nameOf(item), v1.SessionStatus{Phase: phase, Reason: "the screen says hunter2", Workdir: string(f.home)}))
}

// awaitStatus returns our status comment once it holds a text, and checks that it is the only one.
func (f *fixture) awaitStatus(item *mockgithub.Item, text string) mockgithub.Comment {
	f.Helper()
	var ours []mockgithub.Comment
	f.eventually("a status comment that says "+text, func() bool {
		ours = slices.DeleteFunc(item.Comments(), func(c mockgithub.Comment) bool { return c.Author != owner })
		return slices.ContainsFunc(ours, func(c mockgithub.Comment) bool { return strings.Contains(c.Body, text) })
	})
	if len(ours) != 1 {
		f.Fatalf("there are several status comments: %v", ours)
	}
	return ours[0]
}

func TestOneStatusCommentIsEditedInPlaceAndShowsNothingLocal(t *testing.T) {
	f := newFixture(t)
	f.cfg.Web.Enabled, f.cfg.Web.URL = true, "https://loop.example"
	issue := f.started()
	f.answer(300 * time.Millisecond)
	for range 200 {
		f.setPhase(issue, v1.PhaseBusy)
		f.setPhase(issue, v1.PhaseIdle)
	}
	f.setPhase(issue, v1.PhaseNeedsInput)
	comment := f.awaitStatus(issue, "**NeedsInput**")
	for _, want := range []string{prompt.AgentMark, "the-loop sessions attach github-octo-repo-1", "https://loop.example/sessions/github-octo-repo-1"} {
		if !strings.Contains(comment.Body, want) {
			t.Errorf("the comment lacks %q:\n%s", want, comment.Body)
		}
	}
	if strings.Contains(comment.Body, "hunter2") || strings.Contains(comment.Body, string(f.home)) || comment.Edits > 40 {
		t.Errorf("after %d edits:\n%s", comment.Edits, comment.Body)
	}
	f.poll()
	f.wantQueue(issue, "Fix it")

	f.must(os.Remove(f.record(nameOf(issue)).Spec.Path))
	f.record(nameOf(issue))
	f.must(f.store.DropStatus(nameOf(issue)))
	f.awaitStatus(issue, "no longer has a session")
}

func TestTheStatusCommentIsFoundAgainButAStrangersCopyIsNot(t *testing.T) {
	f := newFixture(t)
	issue := f.started()
	issue.Comment(stranger, statusMarks+"a look-alike")
	stop := f.answer(0)
	f.setPhase(issue, v1.PhaseIdle)
	first := f.awaitStatus(issue, "Idle")
	stop()

	f.must(os.RemoveAll(f.home.AgentDir(nameOf(issue))))
	f.restart()
	f.answer(0)
	f.setPhase(issue, v1.PhaseBusy)
	if again := f.awaitStatus(issue, "Busy"); again.ID != first.ID {
		t.Errorf("comment %d became %d", first.ID, again.ID)
	}
	f.repo.DeleteComment(first.ID)
	f.setPhase(issue, v1.PhaseClosed)
	if f.awaitStatus(issue, "Closed"); issue.Comments()[0].Edits != 0 {
		t.Error("the stranger's comment was edited")
	}
}

func TestAForkThatWaitsForApprovalSaysSoOnTheTicket(t *testing.T) {
	f := newFixture(t)
	pull := f.repo.Pull(stranger, "", mockgithub.Head{Branch: "main", Commit: commit("f"), Fork: true}).Label(owner, label)
	f.poll()
	f.answer(0)
	f.setPhase(pull, v1.PhasePending)
	f.awaitStatus(pull, "the-loop start "+commit("f"))
	if f.poll(); f.record(nameOf(pull)).GitHub.Checkout.Hold == "" {
		t.Error("our own comment approved the fork")
	}
}

func TestDeliveredCommentsGetAReactionEvenIfAnotherIsGone(t *testing.T) {
	f := newFixture(t)
	issue := f.started()
	f.hub.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		gone := strings.Contains(r.URL.Path, "/comments/404/")
		if gone {
			mockgithub.Refuse(w, http.StatusNotFound, "Not Found")
		}
		return gone
	})
	f.answer(0)
	origin := v1.Origin{Item: v1.WorkItem{Repository: "octo/repo", Number: 1}, Comments: []v1.CommentRef{{ID: 404}, {ID: 7}, {ID: 8, Inline: true}}}
	f.store.Record(v1.Event{Type: v1.EventQueued, Origin: origin}, v1.Event{Type: v1.EventDelivered, Session: nameOf(issue), Origin: origin})
	f.eventually("the reactions", func() bool { return len(f.repo.Reactions()) >= 2 })
	if got := fmt.Sprint(f.repo.Reactions()); got != "[issues/7 eyes pulls/8 eyes]" {
		t.Errorf("reactions = %s", got)
	}
}

// deliver records that comments reached an item's agent, each in a turn of its own.
func (f *fixture) deliver(item *mockgithub.Item, first, last int64) {
	for id := first; id <= last; id++ {
		origin := v1.Origin{Item: v1.WorkItem{Repository: "octo/repo", Number: item.Number}, Comments: []v1.CommentRef{{ID: id}}}
		f.store.Record(v1.Event{Type: v1.EventDelivered, Session: nameOf(item), Origin: origin})
	}
}

func (f *fixture) awaitReaction(id int) {
	f.Helper()
	want := fmt.Sprintf("issues/%d eyes", id)
	f.eventually(want, func() bool { return slices.Contains(f.repo.Reactions(), want) })
}

func TestABacklogOfReactionsLeavesRoomForStatusComments(t *testing.T) {
	f := newFixture(t)
	issue := f.started()
	// What the budget holds at the start is all that there is.
	f.answer(0, func(feedback *Feedback) { feedback.budget.SetLimit(rate.Every(time.Hour)) })
	f.deliver(issue, 1, 200)
	f.awaitReaction(40)
	for _, phase := range []v1.Phase{v1.PhaseNeedsInput, v1.PhaseBusy, v1.PhaseIdle} {
		f.setPhase(issue, phase)
		f.awaitStatus(issue, string(phase))
	}
}

func TestAStatusThatKeepsChangingLeavesRoomForReactions(t *testing.T) {
	f := newFixture(t)
	issue := f.started()
	var edits atomic.Int64
	f.hub.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/reactions") {
			phase := []v1.Phase{v1.PhaseIdle, v1.PhaseBusy}[edits.Add(1)%2]
			_ = f.store.SetStatus(nameOf(issue), v1.SessionStatus{Phase: phase}) // A failure shows as too few edits.
		}
		return false
	})
	f.answer(0, func(feedback *Feedback) { feedback.budget.SetLimit(rate.Inf) })
	f.setPhase(issue, v1.PhaseIdle)
	f.eventually("edit upon edit", func() bool { return edits.Load() > 3 })
	f.deliver(issue, 1, 5)
	f.awaitReaction(5)
}

func TestReactionsThatWaitedAtAStopAreSentAfterItAndNoOthers(t *testing.T) {
	f := newFixture(t)
	issue := f.started()
	var refused atomic.Bool
	f.hub.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		refuse := strings.HasSuffix(r.URL.Path, "/comments/3/reactions") && !refused.Swap(true)
		if refuse {
			mockgithub.Refuse(w, http.StatusBadGateway, "Bad Gateway")
		}
		return refuse
	})
	f.deliver(issue, 1, 3)
	stop := f.answer(0)
	f.eventually("the third reaction fails", refused.Load)
	stop()
	f.deliver(issue, 4, 4)

	f.restart()
	f.answer(0)
	f.deliver(issue, 5, 5)
	for id := 3; id <= 5; id++ {
		f.awaitReaction(id)
	}
	if got := f.repo.Reactions(); slices.Contains(got[2:], "issues/1 eyes") || slices.Contains(got[2:], "issues/2 eyes") {
		t.Errorf("an answered comment was answered again: %v", got)
	}
}

// transferred moves an issue to octo/other once its status comment says Idle. No poll has seen that yet.
func (f *fixture) transferred() (issue, moved *mockgithub.Item) {
	f.cfg.Repositories = []config.Repository{{Name: "octo/*"}}
	other := f.hub.Repo("octo/other")
	issue = f.started()
	f.answer(0)
	f.setPhase(issue, v1.PhaseIdle)
	f.awaitStatus(issue, "Idle")
	return issue, issue.Transfer(owner, other)
}

func TestTheStatusCommentFollowsATransferredIssue(t *testing.T) {
	f := newFixture(t)
	issue, moved := f.transferred()
	f.poll()
	f.setPhase(issue, v1.PhaseBusy)
	f.awaitStatus(moved, "Busy")
}

func TestTheStatusCommentOfASecondSessionPassesToTheOneThatTakesOver(t *testing.T) {
	f := newFixture(t)
	_, moved := f.transferred()
	result, err := f.poller.router.Route(route.Event{
		Kind: route.Labeled, Actor: owner, Label: label, Repo: route.Repo{Name: "octo/other"}, Item: route.Item{Number: moved.Number},
	})
	f.must(err)
	second := result.Sessions[0]
	f.must(f.store.SetStatus(second, v1.SessionStatus{Phase: v1.PhaseBusy}))
	f.awaitStatus(moved, string(second))

	f.poll()
	f.must(f.store.DropStatus(second))
	if comment := f.awaitStatus(moved, "Idle"); strings.Contains(comment.Body, string(second)) {
		t.Errorf("the comment still names the second session: %s", comment.Body)
	}
}

func TestASessionThatHasNeverRunSleepsUnannounced(t *testing.T) {
	f := newFixture(t)
	live := f.started()
	declared := f.repo.Issue(owner, "Some day", "")
	spec := v1.SessionSpec{WorkItem: v1.WorkItem{Repository: "octo/repo", Number: declared.Number}, Start: v1.OnDemand}
	f.must(f.store.Update(nameOf(declared), func(tx *store.Tx) error { return tx.Create(v1.NewSession(tx.Name, spec)) }))
	f.answer(0)
	f.setPhase(declared, v1.PhaseSleeping)
	f.setPhase(live, v1.PhaseIdle)
	f.awaitStatus(live, "Idle")
	f.setPhase(live, v1.PhaseBusy) // This one is certain to be behind the other in the queue.
	if f.awaitStatus(live, "Busy"); len(declared.Comments()) > 0 {
		t.Fatalf("it was announced: %v", declared.Comments())
	}
	for _, phase := range []v1.Phase{v1.PhasePending, v1.PhaseSleeping} {
		f.setPhase(declared, phase)
		f.awaitStatus(declared, string(phase))
	}
}

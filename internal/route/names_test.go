package route

import (
	"fmt"
	"os"
	"sync"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/store"
)

func numbered(number int) Item { return changed(issue(), func(i *Item) { i.Number = number }) }

func TestClosingSessionOneSparesTwelve(t *testing.T) {
	w := parallelWorld(t)
	w.send(happen(Labeled, 1, numbered(1)), happen(Labeled, 1, numbered(12)), happen(Closed, 2, numbered(1)))
	w.wantState("github-octo-repo-1", v1.Closed)
	w.wantState("github-octo-repo-12", v1.Running)
}

func TestItemsWithOneSlugGetASessionEachEvenAtOnce(t *testing.T) {
	w := parallelWorld(t)
	repos := []Repo{{"a-b/c", 2}, {"a/b-c", 3}, {"a/b.c", 4}, {"octo/foo.js", 5}}
	w.cfg.Repositories = []config.Repository{{Name: "a-b/c"}, {Name: "a/*"}, {Name: "octo/foo.js"}}
	var wg sync.WaitGroup
	for _, r := range repos {
		for _, e := range []Event{happen(Labeled, 1, numbered(7)), happen(Opened, 1, numbered(7)), comment(1, numbered(7), "for "+string(r.Name))} {
			wg.Go(func() {
				if _, err := w.Route(in(r, e)); err != nil {
					t.Error(err)
				}
			})
		}
	}
	wg.Wait()
	w.restart()
	for _, r := range repos {
		names := w.store.ForItem(v1.WorkItem{Repository: r.Name, Number: 7})
		if len(names) != 1 {
			t.Fatalf("%s has the sessions %v", r.Name, names)
		}
		w.wantTurns(names[0], string(r.Name)+"#7", "for "+string(r.Name))
	}
}

func TestSessionsThatPeopleDeclaredGetTheirItemsEvents(t *testing.T) {
	w := parallelWorld(t)
	spec := v1.SessionSpec{WorkItem: v1.WorkItem{Repository: "Octo/Repo", Number: 15}}
	w.declare("coder", spec)
	w.declare("tester", spec)
	w.send(happen(Labeled, 1, issue()), comment(2, issue(), "hello"))
	w.wantSessions("coder", "tester")
	for _, name := range []v1.Name{"coder", "tester"} {
		w.wantTurns(name, "hello")
		if w.record(name).Life.Managed {
			t.Errorf("%s would be removed after retention", name)
		}
	}
}

func TestASessionThatOnlyHasTheNameIsLeftAlone(t *testing.T) {
	w := parallelWorld(t)
	w.declare(issueName, v1.SessionSpec{Workdir: "/srv"})
	got := w.send(happen(Labeled, 1, issue()))
	w.wantTurns(issueName)
	w.wantTurns(got.Sessions[0], "Fix the login")
}

func TestALabelBringsBackASpecThatWasRemoved(t *testing.T) {
	w := parallelWorld(t).started()
	w.send(happen(Closed, 2, issue()))
	w.must(os.Remove(w.record(issueName).Spec.Path))
	w.send(happen(Labeled, 3, issue()))
	w.wantState(issueName, v1.Running)
	w.wantSessions(issueName)
}

func TestImportedDeliveriesAndPullRequestsAreKnown(t *testing.T) {
	w := parallelWorld(t).started()
	old := comment(2, issue(), "old")
	w.must(w.store.Update(issueName, func(tx *store.Tx) error {
		tx.MarkSeen(DeliveryKey(old.Delivery))
		tx.SetGitHub(Bind(tx.GitHub, v1.WorkItem{Repository: "octo/repo", Number: 30}))
		return nil
	}))
	w.send(old, comment(3, pull(30, "bot", "x", ""), "new"))
	w.wantTurns(issueName, "new")
}

func TestASessionsLinksStayBounded(t *testing.T) {
	w := parallelWorld(t).started()
	w.send(happen(Opened, 2, fix()))
	for i := range 3 * maxPulls {
		other := pull(100+i, "octocat", "x", "Fixes #15")
		other.Head.Commit = fmt.Sprintf("%040x", i)
		w.send(happen(Closed, 3+i, merged(other)), happen(Updated, 3+i, changed(fix(), func(p *Item) { p.Head = other.Head })))
	}
	if github := w.record(issueName).GitHub; len(github.Links) > 3*maxPulls || len(github.Checkout.Merged) > maxPulls {
		t.Errorf("%d links and %d merged heads", len(github.Links), len(github.Checkout.Merged))
	}
	w.wantState(issueName, v1.Running)
}

func TestEventsThatFindNoSessionTakeBoundedMemory(t *testing.T) {
	t.Parallel()
	var q early
	for i := range 5000 {
		q.keep(commitLink(fmt.Sprint(i)), Event{}, at(0))
	}
	if len(q.events) > earlyBytes/eventBytes || len(q.take(commitLink("4999"), at(1))) != 1 {
		t.Errorf("%d events are kept, or the newest is not", len(q.events))
	}
	if late := q.take(commitLink("4998"), at(0).Add(earlyFor)); len(late) != 0 || q.bytes != 0 {
		t.Errorf("%d events and %d bytes outlived their time", len(late), q.bytes)
	}
}

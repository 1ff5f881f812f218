package route

import (
	"sync"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/store"
)

// Issue 15 is transferred to issue 3 of there, whose own session would be thereName.
var there = Repo{"octo/there", 2}

const thereName v1.Name = "github-octo-there-3"

func transferWorld(t *testing.T) *world {
	w := parallelWorld(t).started()
	w.cfg.Repositories = []config.Repository{{Name: "octo/*"}}
	return w
}

func transfer() Event {
	return changed(happen(Transferred, 2, issue()), func(e *Event) { e.MovedTo = Place{there, 3} })
}

func labelThere() Event { return in(there, happen(Labeled, 2, numbered(3))) }

func commentThere(body string) Event { return in(there, comment(3, numbered(3), body)) }

func TestARenamedRepositoryKeepsItsSessions(t *testing.T) {
	w := parallelWorld(t).started()
	w.restart()
	renamed := Repo{"cats/renamed", repo.ID}
	w.send(in(renamed, comment(2, issue(), "hello")), in(renamed, happen(Opened, 3, fix())), in(renamed, check(first, "test", "failure")))
	w.wantTurns(issueName, "hello", "Checks failed")
	w.wantReason(in(renamed, happen(Labeled, 4, numbered(16))), ReasonNotServed)
	w.send(in(renamed, happen(Closed, 5, merged(fix()))))
	w.wantState(issueName, v1.Closed)
	w.wantSessions(issueName)
}

func TestASpecFollowsARenameOnceTheConfigDoes(t *testing.T) {
	w := parallelWorld(t).started()
	w.cfg.Repositories = []config.Repository{{Name: "cats/renamed"}}
	w.send(in(Repo{"cats/renamed", repo.ID}, comment(2, issue(), "hello")))
	w.wantTurns(issueName, "hello")
	if got := w.record(issueName).Spec.Spec.WorkItem.Short(); got != "cats/renamed#15" {
		t.Errorf("the work item is %s", got)
	}
}

func TestATransferredIssueKeepsItsSession(t *testing.T) {
	w := transferWorld(t)
	w.send(transfer())
	w.restart()
	w.send(in(there, comment(3, numbered(3), "hello")))
	w.wantTurns(issueName, "hello")
	w.send(in(there, happen(Closed, 4, numbered(3))))
	w.wantState(issueName, v1.Closed)
	w.wantSessions(issueName)
}

func TestEventsThatOvertakeATransferEndUpWithTheOneAgent(t *testing.T) {
	w := transferWorld(t)
	label, early := labelThere(), commentThere("one")
	w.send(label)
	w.wantTurns(thereName, "Fix the login")
	w.send(early, commentThere("two"))
	w.restart()
	w.send(transfer(), commentThere("three"), label, early, transfer())
	w.wantSessions(issueName)
	w.wantTurns(issueName, "one", "two", "three")
}

func TestALabelThatComesWithATransferLeavesOneSession(t *testing.T) {
	t.Parallel()
	for range 50 {
		w := newWorld(t).started()
		w.cfg.Repositories = []config.Repository{{Name: "octo/*"}}
		var wg sync.WaitGroup
		for _, e := range []Event{labelThere(), commentThere("hello"), transfer()} {
			wg.Go(func() {
				if _, err := w.Route(e); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		w.wantSessions(issueName)
		w.wantTurns(issueName, "hello")
	}
}

func TestATransferSparesASecondSessionThatPeopleHaveUsed(t *testing.T) {
	for name, use := range map[string]func(*world){
		"it has heard a comment": func(w *world) {
			w.send(commentThere("one"))
			w.wantTurns(thereName, "Fix the login", "one")
		},
		"it has a pull request": func(w *world) { w.send(in(there, happen(Opened, 3, pull(4, "octocat", "x", "Fixes #3")))) },
		"its spec was edited":   func(w *world) { w.edit(thereName, "harness: claude", "harness: codex") },
		"a person sent it a prompt": func(w *world) {
			_, err := w.store.Send(thereName, "hello", v1.FromCLI, 10)
			w.must(err)
		},
		"it was paused":       func(w *world) { w.send(commentThere("the-loop pause")) },
		"the first is closed": func(w *world) { w.send(comment(2, issue(), "the-loop stop")) },
		"it is old": func(w *world) {
			w.must(w.store.Update(thereName, func(tx *store.Tx) error {
				tx.SetLife(changed(tx.Life, func(l *store.Lifecycle) { l.Created = l.Created.Add(-doubleFor) }))
				return nil
			}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := transferWorld(t)
			w.send(labelThere())
			use(w)
			w.send(transfer())
			w.wantSessions(issueName, thereName)
		})
	}
}

func TestARepeatedTransferSparesASessionThatHasFollowedIt(t *testing.T) {
	w := transferWorld(t)
	w.send(transfer())
	w.cfg.Repositories = []config.Repository{{Name: there.Name}}
	w.send(commentThere("hello"), transfer())
	w.wantTurns(issueName, "hello")
}

func TestANewRepositoryWithAnOldNameDoesNotReachTheOldSessions(t *testing.T) {
	w := parallelWorld(t).started()
	w.send(happen(Opened, 2, fix()))
	anew := Repo{repo.Name, 9}
	w.wantReason(in(anew, happen(Labeled, 3, issue())), ReasonReplaced)
	w.send(in(anew, comment(4, issue(), "hello")), in(anew, review(5, fix(), "approved", "")), in(anew, check(first, "test", "failure")))
	w.send(in(anew, happen(Closed, 6, merged(fix()))))
	w.wantTurns(issueName)
	w.wantState(issueName, v1.Running)

	w.must(w.store.Update(issueName, func(tx *store.Tx) error {
		tx.Delete(v1.Origin{})
		return nil
	}))
	w.send(in(anew, changed(happen(Labeled, 0, issue()), func(e *Event) { e.At = w.store.Now() })))
	w.wantTurns(issueName, "Fix the login")
}

func TestANewRepositoryWithALaterNameDoesNotReachTheOldSessions(t *testing.T) {
	for name, move := range map[string][]Event{
		"after a rename":   {in(Repo{there.Name, repo.ID}, happen(Labeled, 2, issue()))},
		"after a transfer": {changed(transfer(), func(e *Event) { e.MovedTo = Place{there, 15} })},
		"after a polled transfer, which gives no id": {
			changed(transfer(), func(e *Event) { e.MovedTo = Place{Repo{Name: there.Name}, 15} }),
			in(there, happen(Labeled, 2, issue())),
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := transferWorld(t)
			w.send(move...)
			w.restart()
			anew := Repo{there.Name, 9}
			w.wantReason(in(anew, comment(3, issue(), "hello")), ReasonReplaced)
			w.send(in(anew, happen(Closed, 4, issue())))
			w.wantTurns(issueName)
			w.wantState(issueName, v1.Running)
		})
	}
}

package route

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
)

func TestEveryCellOfTheLifecycleTable(t *testing.T) {
	t.Parallel()
	type cell struct {
		state  v1.State
		queued int
	}
	var (
		none, begin          = cell{}, cell{v1.Running, 1}
		run, suspend, closed = cell{state: v1.Running}, cell{state: v1.Suspended}, cell{state: v1.Closed}
		unchanged            = [4]cell{none, run, suspend, closed}
		queues               = [4]cell{none, {v1.Running, 1}, {v1.Suspended, 1}, closed}
		closedIssue          = changed(issue(), func(i *Item) { i.Closed = true })
	)
	for name, row := range map[string]struct {
		event Event
		want  [4]cell
	}{
		"label added":               {happen(Labeled, 10, issue()), [4]cell{begin, run, run, run}},
		"start":                     {comment(10, unlabelled(issue()), "the-loop start"), [4]cell{begin, run, run, run}},
		"resume":                    {comment(10, issue(), "the-loop resume"), [4]cell{none, run, run, run}},
		"reopened":                  {happen(Reopened, 10, issue()), [4]cell{begin, run, suspend, run}},
		"opened with the label":     {happen(Opened, 10, issue()), [4]cell{begin, run, suspend, closed}},
		"comment":                   {comment(10, issue(), "hello"), [4]cell{{v1.Running, 2}, queues[1], queues[2], closed}},
		"comment, no label":         {comment(10, unlabelled(issue()), "hello"), queues},
		"comment, item closed":      {comment(10, closedIssue, "hello"), queues},
		"review":                    {review(10, fix(), "approved", ""), queues},
		"failed check":              {check(first, "test", "failure"), queues},
		"label removed":             {by("stranger", happen(Unlabeled, 10, unlabelled(issue()))), [4]cell{none, suspend, suspend, closed}},
		"pause":                     {comment(10, issue(), "the-loop pause"), [4]cell{none, suspend, suspend, closed}},
		"item closed":               {by("stranger", happen(Closed, 10, issue())), [4]cell{none, closed, closed, closed}},
		"last pull request ended":   {by("stranger", happen(Closed, 10, fix())), [4]cell{none, closed, closed, closed}},
		"stop":                      {comment(10, issue(), "the-loop stop"), [4]cell{none, closed, closed, closed}},
		"a stranger's label":        {by("stranger", happen(Labeled, 10, issue())), unchanged},
		"a stranger's issue":        {by("stranger", happen(Opened, 10, issue())), unchanged},
		"a stranger's reopening":    {by("stranger", happen(Reopened, 10, issue())), unchanged},
		"a stranger's comment":      {by("stranger", comment(10, issue(), "hello")), unchanged},
		"a stranger's stop":         {by("stranger", comment(10, issue(), "the-loop stop")), unchanged},
		"reopened with no label":    {happen(Reopened, 10, unlabelled(issue())), unchanged},
		"another label added":       {changed(happen(Labeled, 10, issue()), func(e *Event) { e.Label = "bug" }), unchanged},
		"another label removed":     {changed(happen(Unlabeled, 10, issue()), func(e *Event) { e.Label = "bug" }), unchanged},
		"another repository's item": {in(Repo{"octo/other", 2}, happen(Labeled, 10, issue())), unchanged},
	} {
		for column, from := range []v1.State{"", v1.Running, v1.Suspended, v1.Closed} {
			t.Run(fmt.Sprintf("%s/%s", name, from), func(t *testing.T) {
				w := parallelWorld(t)
				if from != "" {
					w.started().send(happen(Opened, 2, fix()))
				}
				if command, ok := map[v1.State]string{v1.Suspended: "the-loop pause", v1.Closed: "the-loop stop"}[from]; ok {
					w.send(comment(3, issue(), command))
				}
				w.wantState(issueName, from)
				var trail []v1.Event
				w.store.OnEvent(func(e v1.Event) { trail = append(trail, e) })
				w.send(row.event)
				if len(trail) == 0 || trail[0].Delivery != row.event.Delivery {
					t.Errorf("the event has no outcome in the trail: %+v", trail)
				}
				w.send(row.event, polled(row.event))
				if got := (cell{w.state(issueName), len(w.drain(issueName))}); got != row.want[column] {
					t.Errorf("got %+v, want %+v", got, row.want[column])
				}
			})
		}
	}
}

func TestALabelWritesASpecAndQueuesTheTaskBesideIt(t *testing.T) {
	w := parallelWorld(t)
	event := by("OctoCat", happen(Labeled, 1, issue()))
	if got := w.send(event); got.Outcome != Accepted || !slices.Equal(got.Sessions, []v1.Name{issueName}) {
		t.Fatalf("got %+v", got)
	}
	r := w.record(issueName)
	spec := r.Spec.Spec
	if spec.WorkItem.String() != "github:octo/repo#15" || spec.IdleTimeout != w.cfg.Limits.IdleTimeout || spec.Prompt != "" || !r.Life.Managed {
		t.Errorf("stored %+v, %+v", spec, r.Life)
	}
	if task := r.Queue[0]; task.Kind != store.KindTask || task.Origin.Actor != "OctoCat" || task.Origin.Item != spec.WorkItem {
		t.Errorf("queued %+v", task)
	}
	w.wantIn(w.drain(issueName)[0], "the-loop/issue-15", "It is flaky.", "Closes #15", "https://github.com/octo/repo/issues/15")
}

func TestOpenedLabeledAndACommentInAnyOrderMakeOneSession(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		events := []Event{happen(Opened, 1, issue()), happen(Labeled, 1, issue()), comment(1, issue(), "hello")}
		for _, e := range events[:3] {
			events = append(events, e, polled(e))
		}
		w.send(rapid.Permutation(events).Draw(t, "order")...)
		w.wantSessions(issueName)
		w.wantTurns(issueName, "Fix the login", "hello")
	})
}

func TestTheNewestActDecidesWhateverTheOrder(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		var events []Event
		var want v1.State
		for i := range rapid.IntRange(1, 6).Draw(t, "acts") {
			choices := []Event{happen(Labeled, i, issue()), comment(i, issue(), "the-loop start")}
			choices = append(choices, happen(Closed, i, issue()), comment(i, issue(), "the-loop stop"), happen(Unlabeled, i, issue()))
			choice := rapid.IntRange(0, len(choices)-1).Draw(t, "act")
			want = []v1.State{v1.Running, v1.Running, v1.Closed, v1.Closed, v1.Suspended}[choice]
			events = append(events, choices[choice], polled(choices[choice]))
		}
		w := newWorld(t)
		w.send(rapid.Permutation(events).Draw(t, "order")...)
		// A stop that overtakes every start leaves no session, and a pause leaves a closed one closed.
		if got := w.state(issueName); got != want && (want == v1.Running || got == v1.Running || got == v1.Suspended) {
			t.Fatalf("the session is %q, want %q", got, want)
		}
	})
}

func TestAStaleOrRepeatedLabelRevivesNothing(t *testing.T) {
	w := parallelWorld(t)
	added := happen(Labeled, 5, issue())
	w.send(added, happen(Closed, 5, issue()))
	w.restart()
	w.wantReason(added, ReasonAlreadySeen)
	w.wantReason(polled(added), ReasonAlreadySeen)
	w.wantReason(happen(Labeled, 4, issue()), ReasonStale)
	w.wantState(issueName, v1.Closed)

	w.send(happen(Labeled, 6, issue()))
	_, err := w.store.SetState(issueName, v1.Closed, v1.FromCLI)
	w.must(err)
	w.wantReason(happen(Labeled, 7, issue()), ReasonStale)
}

func TestALabelPutBackWithinASecondRunsTheSession(t *testing.T) {
	w := parallelWorld(t)
	w.send(happen(Labeled, 1, issue()), happen(Unlabeled, 1, issue()))
	w.wantState(issueName, v1.Suspended)
	w.send(happen(Labeled, 1, issue()))
	w.wantState(issueName, v1.Running)
}

func TestACloseThatOvertakesTheLabelLeavesNoSession(t *testing.T) {
	w := parallelWorld(t)
	w.send(happen(Closed, 5, issue()))
	w.restart()
	w.wantReason(happen(Labeled, 4, issue()), ReasonStale)
	closedSince := changed(issue(), func(i *Item) { i.Number, i.Closed, i.ClosedAt = 16, true, at(9) })
	w.wantReason(polled(happen(Labeled, 8, closedSince)), ReasonStale)
	w.wantSessions()
}

func TestALabelRemovedJustAfterACloseDoesNotHideTheClose(t *testing.T) {
	w := parallelWorld(t).started()
	closed := changed(issue(), func(i *Item) { i.Closed, i.ClosedAt = true, at(5) })
	w.send(happen(Unlabeled, 6, closed), happen(Closed, 5, closed))
	w.wantState(issueName, v1.Closed)
}

func TestOnlyACommentWrittenAfterAReopeningIsDelivered(t *testing.T) {
	w := parallelWorld(t).started()
	whileClosed := comment(3, issue(), "while closed")
	w.send(happen(Closed, 2, issue()))
	w.wantReason(whileClosed, v1.ReasonSessionClosed)
	w.send(comment(5, issue(), "overtook it"), happen(Reopened, 4, issue()), polled(whileClosed))
	w.wantTurns(issueName, "overtook it")
}

func TestAFullQueueRefusesACommentButNeverAPauseOrAClose(t *testing.T) {
	w := parallelWorld(t).started()
	w.cfg.Limits.MaxQueued = 1
	w.send(comment(2, issue(), "one"))
	refused := comment(3, issue(), "two")
	if _, err := w.Route(refused); !errors.Is(err, store.ErrQueueFull) {
		t.Fatalf("got %v", err)
	}
	w.send(comment(4, issue(), "the-loop pause\nbrb"))
	w.wantState(issueName, v1.Suspended)
	w.wantTurns(issueName, "one", "brb")
	w.send(refused, comment(5, issue(), "thanks\nthe-loop stop"))
	if r := w.record(issueName); r.State() != v1.Closed || !r.Life.Graceful || len(r.Parked) != 2 {
		t.Errorf("got %s with %d parked", r.State(), len(r.Parked))
	}
}

func TestABrokenSpecStillTakesCommentsAndAClose(t *testing.T) {
	w := parallelWorld(t).started()
	w.must(os.WriteFile(w.record(issueName).Spec.Path, []byte("spec: ["), 0o600))
	w.send(comment(2, issue(), "hello"))
	w.wantTurns(issueName, "hello")
	w.send(happen(Closed, 3, issue()))
	w.wantState(issueName, v1.Closed)
	w.wantSessions(issueName)
}

func TestARedeliveryQueuesAgainWhatFailedForGood(t *testing.T) {
	w := parallelWorld(t).started()
	hello, verdict := comment(2, issue(), "hello"), review(3, fix(), "commented", "overall")
	note := inline(verdict, 7, "here")
	w.send(hello, verdict, note)
	w.must(w.store.Update(issueName, func(tx *store.Tx) error {
		for _, entry := range tx.Queue {
			tx.Park(entry, v1.ReasonKeptFailing, "no luck")
		}
		return nil
	}))
	w.send(hello, note, verdict)
	w.wantIn(w.wantTurns(issueName, "hello", "overall")[1], "here")
	if parked := w.record(issueName).Parked; len(parked) != 0 {
		t.Errorf("still parked: %+v", parked)
	}
}

func TestAReviewThatAClosedSessionDoesNotHearIsNotAccepted(t *testing.T) {
	w := parallelWorld(t).started()
	w.send(happen(Closed, 2, issue()))
	// It also binds its pull request, which is a change to the session.
	w.wantReason(review(4, fix(), "commented", "overtook it"), v1.ReasonSessionClosed)
	w.send(happen(Reopened, 3, issue()))
	w.wantTurns(issueName, "overtook it")
}

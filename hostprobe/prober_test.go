package hostprobe

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/tmux"
)

// host is a tmux with two agents, and a clock that only the test moves.
type host struct {
	*Prober
	clock    time.Time
	panes    []tmux.Pane
	err      error
	listings int
	changed  []v1.Name
}

func newHost() *host {
	h := &host{clock: time.Unix(1000, 0), panes: []tmux.Pane{{ID: "%1", Agent: "a"}, {ID: "%2", Agent: "b"}}}
	h.Prober = New(h, func() time.Time { return h.clock })
	h.OnProbe(func(probe Probe) { h.changed = probe.Changed })
	return h
}

func (h *host) List(context.Context) ([]tmux.Pane, error) {
	h.listings++
	return slices.Clone(h.panes), h.err
}

func (h *host) wantWoken(t *testing.T, after time.Duration, want ...v1.Name) {
	t.Helper()
	h.clock = h.clock.Add(after)
	h.Since(t.Context(), h.clock)
	if slices.Sort(h.changed); !slices.Equal(h.changed, want) {
		t.Errorf("woke %v, want %v", h.changed, want)
	}
}

func TestTmuxIsListedOnlyWhenTheSnapshotIsTooOld(t *testing.T) {
	h := newHost()
	first := h.Since(t.Context(), time.Time{})
	if h.Since(t.Context(), first.At.Add(-time.Second)) != first || h.Since(t.Context(), first.At) == first || h.listings != 2 {
		t.Errorf("%d listings", h.listings)
	}
}

func TestAListingWakesTheSessionsThatChanged(t *testing.T) {
	h := newHost()
	h.wantWoken(t, time.Second, "a", "b")
	h.wantWoken(t, time.Second)
	h.panes[0].Dead = true
	h.wantWoken(t, time.Second, "a")
	h.panes = h.panes[:1]
	h.wantWoken(t, time.Second, "b")
}

func TestAFailureWakesEverybodyOnceAndLosesNoPane(t *testing.T) {
	h := newHost()
	h.wantWoken(t, time.Second, "a", "b")
	h.err = errors.New("no answer")
	h.wantWoken(t, time.Second, "a", "b")
	h.wantWoken(t, time.Second)
	if len(h.LastGood().Sessions) != 2 || h.Since(t.Context(), time.Time{}).Err == nil {
		t.Error("the failure is hidden, or replaced the last good snapshot")
	}
	h.err = nil
	h.wantWoken(t, time.Second, "a", "b")
}

// A pass may ask for a listing. If each listing woke it again, it would spin.
func TestAnAgentThatPrintsIsWokenOnceASecondAndAfterItsLastOutput(t *testing.T) {
	h := newHost()
	h.panes[0].Output = h.clock
	h.wantWoken(t, time.Millisecond, "a", "b")
	h.wantWoken(t, time.Millisecond)
	h.wantWoken(t, time.Second, "a")
	h.wantWoken(t, time.Second)
}

func TestOneCallersDeadlineIsNotTakenForAFailureOfTmux(t *testing.T) {
	h := newHost()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if h.Since(ctx, time.Time{}).Err == nil || h.Since(t.Context(), time.Time{}).Err != nil {
		t.Error("the wrong caller got the error")
	}
}

func TestASnapshotHoldsOurPanesAndTheirGuestsAndNoStrangers(t *testing.T) {
	s := NewSnapshot(time.Time{}, []tmux.Pane{{ID: "%1", SessionName: "loop-b"}, {ID: "%2", Owner: "a"}, {ID: "%3", Owner: "a", Agent: "a"}}, nil)
	if a := s.Sessions["a"]; len(s.Sessions) != 1 || len(a.Agents) != 1 || a.Agents[0].ID != "%3" || a.Guest.ID != "%2" {
		t.Errorf("sessions = %+v", s.Sessions)
	}
}

func TestAPersonWhoViewsAPaneThroughASessionOfTheirOwnCountsAsAttached(t *testing.T) {
	ours := tmux.Pane{ID: "%1", Agent: "a", Owner: "a", SessionName: "loop-a", Input: time.Unix(1, 0)}
	theirs := tmux.Pane{ID: "%1", Agent: "a", SessionName: "mine", Clients: 1, Input: time.Unix(2, 0)}
	want := ours
	want.Clients, want.Input = theirs.Clients, theirs.Input
	for _, listing := range [][]tmux.Pane{{ours, theirs}, {theirs, ours}} {
		if got := NewSnapshot(time.Time{}, listing, nil).Sessions["a"].Agents; !slices.Equal(got, []tmux.Pane{want}) {
			t.Errorf("agents = %+v", got)
		}
	}
}

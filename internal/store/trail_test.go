package store

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "the-loop/api/v1"
)

const day = 24 * time.Hour

func TestEventsAreTheLastThatMatchOldestFirst(t *testing.T) {
	w, long := newWorld(t), strings.Repeat("x", 150<<10)
	w.Record(v1.Event{Session: "a", Message: "1"}, v1.Event{Session: "ab", Message: long})
	w.pass(day)
	since := w.Now()
	w.Record(v1.Event{Session: "a", Message: "3"}, v1.Event{Session: "b", Message: `"session":"a"`})
	for i, c := range []struct{ got, want []string }{
		{w.trailOf(EventFilter{}, 3), []string{long, "3", `"session":"a"`}},
		{w.trailOf(EventFilter{Session: "a"}, -1), []string{"1", "3"}},
		{w.trailOf(EventFilter{Session: "a", Since: since}, -1), []string{"3"}},
		{w.trailOf(EventFilter{}, 0), nil},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("case %d: %.20q, want %.20q", i, c.got, c.want)
		}
	}
}

func TestHalfALineFromAnotherProcessSwallowsNoEvent(t *testing.T) {
	w := newWorld(t)
	full, err := Open(w.home, Options{Now: w.clock, Disk: failingDisk{}})
	w.must(err)
	full.Record(v1.Event{Message: "cut short"})
	w.Record(v1.Event{Message: `whole {"time":"`})
	if got := w.trailOf(EventFilter{}, -1); !slices.Equal(got, []string{`whole {"time":"`}) {
		t.Errorf("trail = %q", got)
	}
}

func TestFollowGoesOnWhereEventsStoppedAndAcrossMidnight(t *testing.T) {
	w := newWorld(t)
	w.Record(v1.Event{Message: "listed"})
	_, from, err := w.Events(EventFilter{}, 0)
	w.must(err)
	w.Record(v1.Event{Message: "in between"})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	heard, ended := make(chan string, 8), make(chan error)
	go func() { ended <- w.open().Follow(ctx, from, EventFilter{}, func(e v1.Event) { heard <- e.Message }) }()
	first := receive(t, "the first event", heard)
	w.pass(day)
	w.Record(v1.Event{Message: "the next day"})
	if second := receive(t, "the second event", heard); first != "in between" || second != "the next day" {
		t.Errorf("heard %q and %q", first, second)
	}
	cancel()
	w.must(receive(t, "the end", ended))
}

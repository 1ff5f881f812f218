package session

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/home"
	"the-loop/internal/store"
)

// hall plays the sessions' part. A session acts only when it is woken, so a lost wake-up shows.
type hall struct {
	*places
	t     *rapid.T
	max   int
	clock time.Time
	woken []v1.Name
	// wanting is in order of arrival. idle has the running sessions, with zero for one that may not sleep.
	wanting []v1.Name
	since   map[v1.Name]time.Time
	idle    map[v1.Name]time.Time
}

func (h *hall) tick() time.Time {
	h.clock = h.clock.Add(time.Millisecond)
	return h.clock
}

func (h *hall) pass(name v1.Name) {
	if _, runs := h.idle[name]; runs && h.mustYield(name) {
		if h.idle[name].IsZero() || len(h.wanting) == 0 {
			h.t.Fatalf("%s is put to sleep, idle since %v, for %v", name, h.idle[name], h.wanting)
		}
		h.end(name)
	}
	ahead := slices.Index(h.wanting, name)
	if ahead < 0 || h.ask(name, nil, h.since[name]) != nil {
		return
	}
	if len(h.idle)+ahead >= h.max {
		h.t.Fatalf("%s got a place while %d of %d are held and %v wait", name, len(h.idle), h.max, h.wanting)
	}
	h.wanting = slices.Delete(h.wanting, ahead, ahead+1)
	h.run(name, time.Time{})
}

func (h *hall) run(name v1.Name, idleSince time.Time) {
	h.idle[name] = idleSince
	h.hold(name, tenancy{idleSince: idleSince})
}

func (h *hall) end(name v1.Name) {
	delete(h.idle, name)
	h.wanting = slices.DeleteFunc(h.wanting, func(other v1.Name) bool { return other == name })
	h.leave(name)
}

func (h *hall) anyOf(names []v1.Name) v1.Name {
	if len(names) == 0 {
		h.t.Skip()
	}
	return rapid.SampledFrom(names).Draw(h.t, "session")
}

func (h *hall) anyRunning() v1.Name { return h.anyOf(slices.Sorted(maps.Keys(h.idle))) }

func (h *hall) settle(*rapid.T) {
	for passes := 0; len(h.woken) > 0; passes++ {
		i := rapid.IntRange(0, len(h.woken)-1).Draw(h.t, "next")
		name := h.woken[i]
		h.woken = slices.Delete(h.woken, i, i+1)
		if h.pass(name); passes > 5000 {
			h.t.Fatal("the sessions keep waking each other")
		}
	}
	sleepable := slices.ContainsFunc(slices.Collect(maps.Values(h.idle)), func(since time.Time) bool { return !since.IsZero() })
	if len(h.wanting) > 0 && (len(h.idle) < h.max || sleepable) {
		h.t.Fatalf("%v wait in vain: the limit is %d, and the holders are %v", h.wanting, h.max, h.idle)
	}
}

func TestPlacesAreSharedInOrderWithinTheLimitAndNobodyWaitsInVain(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := &hall{t: t, max: 2, clock: now, since: map[v1.Name]time.Time{}, idle: map[v1.Name]time.Time{}}
		h.places = newPlaces(func() int { return h.max }, h.tick, func(name v1.Name) {
			if !slices.Contains(h.woken, name) {
				h.woken = append(h.woken, name)
			}
		})
		arrive := func(*rapid.T) {
			name := v1.Name(fmt.Sprint("s", len(h.since)))
			h.wanting, h.since[name] = append(h.wanting, name), h.tick()
			h.pass(name)
		}
		t.Repeat(map[string]func(*rapid.T){
			"arrive": arrive, "arrive too": arrive, "settle": h.settle,
			"go idle":   func(*rapid.T) { h.run(h.anyRunning(), h.tick()) },
			"get busy":  func(*rapid.T) { h.run(h.anyRunning(), time.Time{}) },
			"end":       func(*rapid.T) { h.end(h.anyRunning()) },
			"give up":   func(*rapid.T) { h.end(h.anyOf(h.wanting)) },
			"new limit": func(*rapid.T) { h.max = rapid.IntRange(1, 6).Draw(t, "limit"); h.stir() },
		})
		h.settle(t)
	})
}

func fixedPlaces(limit int) (p *places, woken *[]v1.Name) {
	woken = new([]v1.Name)
	return newPlaces(func() int { return limit }, func() time.Time { return now }, func(name v1.Name) { *woken = append(*woken, name) }), woken
}

func TestAfterARebootALoweredLimitHolds(t *testing.T) {
	p, _ := fixedPlaces(2)
	names := []v1.Name{"a", "b", "c", "d"}
	for _, name := range names {
		p.hold(name, tenancy{})
	}
	if started := slices.DeleteFunc(names, func(name v1.Name) bool { return p.ask(name, nil, now) != nil }); len(started) != 2 {
		t.Errorf("%v started, with a limit of 2", started)
	}
}

func TestStartsArePacedAndEachThatComesUpWakesTheNext(t *testing.T) {
	p, woken := fixedPlaces(100)
	for i := range atOnce {
		if w := p.ask(v1.Name(fmt.Sprint(i)), nil, now); w != nil {
			t.Fatal(w.Message)
		}
	}
	if w := p.ask("next", nil, now); w == nil || w.Reason != "StartPaced" {
		t.Fatalf("one start too many: %+v", w)
	}
	if p.hold("0", tenancy{}); !slices.Contains(*woken, "next") || p.ask("next", nil, now) != nil {
		t.Errorf("the next did not get its turn; woken: %v", *woken)
	}
}

func TestASessionThatCannotBeReadKeepsNobodyWaiting(t *testing.T) {
	st, err := store.Open(home.Dir(t.TempDir()), store.Options{})
	if err == nil {
		err = os.Mkdir(st.Home().State("ledgers", "unreadable.jsonl"), 0o700)
	}
	if err != nil {
		t.Fatal(err)
	}
	c := New(Options{Store: st, Config: config.Default}, nil)
	failPass := func() {
		if _, err := c.Reconcile(t.Context(), "unreadable"); err == nil {
			t.Fatal("the pass succeeded")
		}
	}

	c.places, _ = fixedPlaces(1)
	c.places.hold("holder", tenancy{})
	c.places.ask("unreadable", nil, ago(time.Hour))
	c.places.leave("holder")
	if failPass(); c.places.ask("next", nil, now) != nil {
		t.Error("a free place is kept for it")
	}

	c.places, _ = fixedPlaces(2)
	c.places.hold("unreadable", tenancy{idleSince: ago(time.Hour)})
	c.places.hold("idle", tenancy{idleSince: now})
	c.places.ask("next", nil, now)
	if failPass(); !c.places.mustYield("idle") {
		t.Error("it is still the one that should make room")
	}
}

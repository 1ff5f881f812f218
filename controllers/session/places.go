package session

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
)

const (
	// atOnce is how many agents may be starting together, as after a reboot.
	atOnce = 4
	// startTime is how long one that has not come up keeps others from starting.
	startTime = 3 * time.Second
	// nearFront is how many of the waiting sessions are told when the holders change.
	nearFront = 16
)

// claim is something that only one agent may use at a time.
type claim string

func claimsOf(r store.Record) (claims []claim) {
	if spec := r.Spec.Spec; spec.Workdir == "" && !spec.WorkItem.IsZero() {
		claims = append(claims, claim("the worktree of "+spec.WorkItem.Canonical().Short()))
	}
	if id := r.Agent.Conversation.ID; id != "" {
		claims = append(claims, claim("conversation "+id))
	}
	return claims
}

// tenancy is how a session holds its place.
type tenancy struct {
	claims   []claim
	starting bool
	// idleSince is set while it could be put to sleep.
	idleSince time.Time
}

// dated is a session and since when it has waited, or been idle. The oldest sorts first.
type dated struct {
	name  v1.Name
	since time.Time
}

func (a dated) compare(b dated) int {
	return cmp.Or(a.since.Compare(b.since), cmp.Compare(a.name, b.name))
}

// places shares out limits.maxRunning, first come first served. It is rebuilt from the ledgers at start.
type places struct {
	limit func() int
	now   func() time.Time
	wake  func(v1.Name)

	mu      sync.Mutex
	holders map[v1.Name]tenancy
	// line waits for a place, in order; inLine has the same sessions by name.
	line   []dated
	inLine map[v1.Name]dated
	// starts are the holders that are starting, and paced are those that wait to.
	starts map[v1.Name]time.Time
	paced  []v1.Name
	// roll names the holders. It is "" when they have changed.
	roll string
}

func newPlaces(limit func() int, now func() time.Time, wake func(v1.Name)) *places {
	return &places{
		limit: limit, now: now, wake: wake,
		holders: map[v1.Name]tenancy{}, inLine: map[v1.Name]dated{}, starts: map[v1.Name]time.Time{},
	}
}

// ask returns nil if the session may start an agent now, and otherwise what it waits for.
func (p *places) ask(name v1.Name, claims []claim, since time.Time) *wait {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c, other := p.taken(name, claims); other != "" {
		return &wait{Reason: "InUse", Message: fmt.Sprintf("%s is in use by %s", c, other)}
	}
	// A place that was kept for a new process is lost if the limit has been lowered since.
	if len(p.holders) > p.limit() {
		p.vacate(name)
	}
	if _, holds := p.holders[name]; !holds {
		if p.queue(name, since) >= p.limit()-len(p.holders) {
			p.wakeYielders()
			message := fmt.Sprintf("all %d places (limits.maxRunning) are held, by %s", p.limit(), p.nameHolders())
			return &wait{Reason: "WaitingForPlace", Message: message, InLine: true, After: time.Hour}
		}
		p.unqueue(name)
		p.roll = ""
		p.wakeLine(nearFront)
	}
	p.holders[name] = tenancy{claims: claims}
	now := p.now()
	maps.DeleteFunc(p.starts, func(other v1.Name, at time.Time) bool { return other == name || now.Sub(at) > startTime })
	p.paced = slices.DeleteFunc(p.paced, func(other v1.Name) bool { return other == name })
	if len(p.starts) >= atOnce {
		p.paced = append(p.paced, name)
		return &wait{Reason: "StartPaced", Message: "other agents are starting first", InLine: true, After: time.Second}
	}
	p.starts[name] = now
	return nil
}

func (p *places) taken(name v1.Name, claims []claim) (claim, v1.Name) {
	for _, c := range claims {
		for other, t := range p.holders {
			if other != name && slices.Contains(t.claims, c) {
				return c, other
			}
		}
	}
	return "", ""
}

// queue puts a session in line, if it is not, and returns how many are ahead of it.
func (p *places) queue(name v1.Name, since time.Time) int {
	entry, waiting := p.inLine[name]
	if !waiting {
		entry = dated{name, since}
	}
	i, _ := slices.BinarySearchFunc(p.line, entry, dated.compare)
	if !waiting {
		p.line, p.inLine[name] = slices.Insert(p.line, i, entry), entry
	}
	return i
}

func (p *places) unqueue(name v1.Name) bool {
	entry, waiting := p.inLine[name]
	if waiting {
		i, _ := slices.BinarySearchFunc(p.line, entry, dated.compare)
		p.line = slices.Delete(p.line, i, i+1)
		delete(p.inLine, name)
	}
	return waiting
}

func (p *places) nameHolders() string {
	const most = 10
	if p.roll == "" {
		var names []string
		for name := range p.holders {
			names = append(names, string(name))
		}
		slices.Sort(names)
		if p.roll = strings.Join(names[:min(len(names), most)], ", "); len(names) > most {
			p.roll += fmt.Sprintf(" and %d more", len(names)-most)
		}
	}
	return cmp.Or(p.roll, "sessions that have waited longer")
}

// hold records that a session has an agent, whether or not it asked.
func (p *places) hold(name v1.Name, t tenancy) {
	p.mu.Lock()
	defer p.mu.Unlock()
	old, held := p.holders[name]
	if p.holders[name] = t; !held {
		p.roll = ""
		p.unqueue(name)
	}
	if !t.starting {
		p.started(name)
	}
	if !old.idleSince.Equal(t.idleSince) {
		p.wakeYielders()
	}
}

func (p *places) started(name v1.Name) {
	if _, was := p.starts[name]; was {
		delete(p.starts, name)
		for _, next := range p.paced[:min(len(p.paced), atOnce-len(p.starts))] {
			p.wake(next)
		}
	}
}

// leave gives up a session's place, or its turn for one.
func (p *places) leave(name v1.Name) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.vacate(name) {
		p.wakeLine(nearFront)
	} else if p.unqueue(name) {
		p.wakeLine(0)
	}
}

func (p *places) vacate(name v1.Name) bool {
	_, held := p.holders[name]
	if held {
		delete(p.holders, name)
		p.paced, p.roll = slices.DeleteFunc(p.paced, func(other v1.Name) bool { return other == name }), ""
		p.started(name)
	}
	return held
}

// passOver keeps others from waiting on a session that can neither take its turn nor go to sleep.
func (p *places) passOver(name v1.Name) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if t := p.holders[name]; !t.idleSince.IsZero() {
		p.holders[name] = tenancy{claims: t.claims}
		p.wakeYielders()
	} else if p.unqueue(name) {
		p.wakeLine(0)
	}
}

// stir is for after a change of the limit.
func (p *places) stir() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.wakeLine(nearFront)
}

// wakeLine wakes the waiting sessions that there is room for, or at least so many.
func (p *places) wakeLine(atLeast int) {
	for _, next := range p.line[:min(len(p.line), max(p.limit()-len(p.holders), atLeast))] {
		p.wake(next.name)
	}
}

// yielders are the longest-idle holders, as many as are needed to make room for the line.
func (p *places) yielders() []dated {
	needed := min(len(p.line), len(p.line)+len(p.holders)-p.limit())
	if needed <= 0 {
		return nil
	}
	var idle []dated
	for name, t := range p.holders {
		if !t.idleSince.IsZero() {
			idle = append(idle, dated{name, t.idleSince})
		}
	}
	slices.SortFunc(idle, dated.compare)
	return idle[:min(len(idle), needed)]
}

func (p *places) wakeYielders() {
	for _, idle := range p.yielders() {
		p.wake(idle.name)
	}
}

// mustYield reports whether a session should sleep so that another can run.
func (p *places) mustYield(name v1.Name) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.holders[name].idleSince.IsZero() && slices.ContainsFunc(p.yielders(), func(d dated) bool { return d.name == name })
}

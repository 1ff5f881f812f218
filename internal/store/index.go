package store

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	v1 "the-loop/api/v1"
	"the-loop/internal/parallel"
)

// index finds sessions by work item and by link. It covers those that this process has read.
type index struct {
	holders map[Link][]v1.Name
	held    map[v1.Name]holding
}

type holding struct {
	item  v1.WorkItem
	links []Link
}

func itemLink(item v1.WorkItem) Link { return Link("spec " + item.Canonical().String()) }

func (h holding) all() []Link {
	if h.item.IsZero() {
		return h.links
	}
	return append(slices.Clip(h.links), itemLink(h.item))
}

func (x *index) update(r Record) {
	old, now := x.held[r.Name], holding{r.Spec.Spec.WorkItem, r.GitHub.Links}
	if old.item == now.item && slices.Equal(old.links, now.links) {
		return
	}
	if x.held == nil {
		x.held, x.holders = map[v1.Name]holding{}, map[Link][]v1.Name{}
	}
	for _, link := range old.all() {
		if x.holders[link] = slices.DeleteFunc(x.holders[link], func(n v1.Name) bool { return n == r.Name }); len(x.holders[link]) == 0 {
			delete(x.holders, link)
		}
	}
	delete(x.held, r.Name)
	for _, link := range now.all() {
		x.holders[link], x.held[r.Name] = append(x.holders[link], r.Name), now
	}
}

// Linked returns, in order of name, the sessions whose ledger holds a link. It needs an earlier Load.
func (s *Store) Linked(link Link) []v1.Name {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(s.index.holders[link])))
}

// ForItem returns, in order of name, the sessions whose spec names a work item. It needs an earlier Load.
func (s *Store) ForItem(item v1.WorkItem) []v1.Name { return s.Linked(itemLink(item)) }

// SpecNames lists the files in sessions/, with any whose name is not valid. While the folder cannot
// be read, it lists the specs that were last there, along with the error.
func (s *Store) SpecNames() ([]v1.Name, error) {
	names, err := namesIn(s.home.Sessions(), SpecName)
	if err != nil {
		return slices.Sorted(slices.Values(s.lastGood.names())), errors.Join(s.CheckSpecFolder(), err)
	}
	return names, nil
}

// Names lists every session of which anything is kept, even without a spec.
func (s *Store) Names() ([]v1.Name, error) {
	specs, _ := s.SpecNames() // Each session reports an unreadable folder as its own problem.
	ledgers, err := namesIn(s.ledgerDir(), journalName)
	s.mu.Lock()
	cached := slices.Collect(maps.Keys(s.sessions))
	s.mu.Unlock()
	names := slices.Concat(specs, ledgers, cached, s.statuses.names())
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(n v1.Name) bool { return n.Validate() != nil }), err
}

func journalName(file string) (v1.Name, bool) {
	name, ok := strings.CutSuffix(file, ".jsonl")
	return v1.Name(name), ok
}

func namesIn(dir string, nameOf func(string) (v1.Name, bool)) ([]v1.Name, error) {
	entries, err := os.ReadDir(dir)
	var names []v1.Name
	for _, entry := range entries {
		if name, ok := nameOf(entry.Name()); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// Load reads every session, which fills the index. One that cannot be read is reported and left out.
func (s *Store) Load() ([]Record, error) {
	names, err := s.Names()
	records, errs := make([]Record, len(names)), make([]error, len(names))
	parallel.Each(len(names), func(i int) { records[i], errs[i] = s.Get(names[i]) })
	return slices.DeleteFunc(records, func(r Record) bool { return r.Name == "" }), errors.Join(append(errs, err)...)
}

// specs is Load without the ledgers.
func (s *Store) specs() []Record {
	names, _ := s.SpecNames() // While the folder is away, these are the last good ones.
	records := make([]Record, len(names))
	parallel.Each(len(names), func(i int) { records[i] = s.spec(names[i]) })
	return records
}

// spec returns a record whose Spec is current, and whose ledger may not have been read.
func (s *Store) spec(name v1.Name) Record {
	c := s.acquire(name)
	defer s.release(c)
	s.refreshSpec(c)
	return c.Record
}

// Waiting returns the sessions that may have prompts queued or parked, with or without a spec.
// It reads no ledger.
func (s *Store) Waiting() ([]v1.Name, error) {
	names, err := namesIn(s.ledgerDir(), journalName)
	return slices.DeleteFunc(names, func(name v1.Name) bool {
		status, current := s.CurrentStatus(name)
		return name.Validate() != nil || current && status.QueueDepth+status.Parked == 0
	}), err
}

// ItemLink is the link of an issue or pull request that leads to a session other than by its spec.
func ItemLink(item v1.WorkItem) Link { return Link(item.Canonical().String()) }

// Resolve finds the session that a person means: by name, work item, URL, or a number that only one has.
func (s *Store) Resolve(ref string) (v1.Name, error) {
	item, itemErr := v1.ParseWorkItem(ref)
	guess := v1.Name(ref)
	if itemErr == nil {
		guess = item.Name()
	}
	if r, err := s.Get(guess); err == nil && r.Exists() && (itemErr != nil || r.Spec.Spec.WorkItem.Canonical() == item.Canonical()) {
		return guess, nil
	}
	number, numberErr := strconv.Atoi(strings.TrimPrefix(ref, "#"))
	if itemErr != nil && (numberErr != nil || number <= 0) {
		return "", notFound(strconv.Quote(ref))
	}
	var records []Record
	if itemErr != nil {
		records = s.specs() // A number is never that of a link.
	} else {
		records, _ = s.Load() // A session that cannot be read cannot be meant.
	}
	records = slices.DeleteFunc(records, func(r Record) bool {
		if itemErr != nil {
			return r.Spec.Spec.WorkItem.Number != number
		}
		return !r.Exists() || r.Spec.Spec.WorkItem.Canonical() != item.Canonical() && !slices.Contains(r.GitHub.Links, ItemLink(item))
	})
	switch len(records) {
	case 0:
		return "", notFound("for " + ref)
	case 1:
		return records[0].Name, nil
	}
	var names []string
	for _, r := range records[:min(len(records), 10)] {
		names = append(names, string(r.Name))
	}
	return "", fmt.Errorf("%s matches %d sessions; name one of them:\n  %s", ref, len(records), strings.Join(names, "\n  "))
}

package route

import (
	"cmp"
	"slices"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
	"the-loop/internal/workspace"
)

// read returns the sessions among names that exist and are served. A repository that is not listed
// is still served for a session that a rename or a transfer took there from one that is.
func (d *decision) read(names []v1.Name) ([]store.Record, error) {
	slices.Sort(names)
	var records []store.Record
	for _, name := range slices.Compact(names) {
		record, err := d.store.Get(name)
		if err != nil {
			return nil, d.refuse(name, err)
		}
		if d.showsRename(record) {
			record.GitHub = record.Former
		}
		if record.Exists() && (d.served || d.lists(record.Spec.Spec.WorkItem)) {
			records = append(records, record)
		}
	}
	return records, nil
}

// showsRename reports whether the event shows that a spec's new work item is its former one, in a renamed repository.
func (d *decision) showsRename(r store.Record) bool {
	item := r.Spec.Spec.WorkItem
	links := Place{d.Repo, item.Number}.links()
	return links[0] == store.ItemLink(item) && slices.Contains(r.Former.Aliases, links[len(links)-1])
}

func (d *decision) lists(item v1.WorkItem) bool {
	_, listed := d.cfg.Repository(item.Repository)
	return listed && !item.IsZero()
}

// holders returns the names of the sessions that a place leads to.
func (d *decision) holders(at Place) []v1.Name {
	names := d.store.ForItem(at.WorkItem())
	for _, link := range at.links() {
		names = append(names, d.store.Linked(link)...)
	}
	return names
}

// owns reports whether the item at a place is a session's own work item.
func owns(r store.Record, at Place) bool {
	item := at.WorkItem()
	// A spec that has never been readable can only be judged by its name.
	if !r.Spec.Usable && r.Name == item.Name() && len(r.GitHub.Aliases) == 0 {
		return true
	}
	if replaced(r.GitHub, at) {
		return false
	}
	return r.Spec.Spec.WorkItem.Canonical() == item.Canonical() ||
		slices.ContainsFunc(at.links(), func(link store.Link) bool { return slices.Contains(r.GitHub.Aliases, link) })
}

// audience is the sessions that an event's item concerns.
type audience struct {
	// own are the item's own sessions. People may declare several.
	own []store.Record
	// bound are the others, to which it is a bound pull request or is about to be.
	bound []store.Record
	// namesake is the session of an item that had this one's name, in a repository that has lost it.
	namesake v1.Name
}

func (d *decision) findAudience() (audience, error) {
	names, claims := d.holders(d.place()), d.claims()
	if len(names) == 0 {
		names = append(names, d.item().Name()) // Its spec may be too new for the index.
	}
	for _, claim := range claims {
		names = append(names, d.holders(claim.Place)...)
	}
	records, err := d.read(names)
	return d.audienceAmong(records, claims), err
}

func (d *decision) audienceAmong(records []store.Record, claims []claim) (a audience) {
	for _, r := range records {
		switch {
		case owns(r, d.place()):
			a.own = append(a.own, r)
		case indexOfPull(r.GitHub, d.place()) >= 0, slices.ContainsFunc(claims, func(c claim) bool { return d.binds(c, r) }):
			a.bound = append(a.bound, r)
		case replaced(r.GitHub, d.place()):
			a.namesake = r.Name
		}
	}
	return a
}

// addressees returns the sessions that an event speaks to. The rest of the audience only keep track of the pull request.
func (d *decision) addressees(a audience) []store.Record {
	switch {
	case d.Kind == Closed:
		return slices.Concat(a.own, a.bound)
	case len(a.own) > 0 && (len(a.bound) == 0 || d.act() != nothing || slices.ContainsFunc(a.own, isOpen)):
		return a.own
	case d.isSpeech() || d.Kind == Checked:
		return a.bound
	}
	// A label gives a pull request a session of its own, but two agents cannot share a branch.
	return slices.DeleteFunc(slices.Clone(a.bound), func(r store.Record) bool {
		return d.Item.Head.Fork || d.Item.Head.Branch != branchOf(r)
	})
}

func isOpen(r store.Record) bool { return r.State() != v1.Closed }

func branchOf(r store.Record) string {
	return cmp.Or(r.GitHub.Checkout.Branch, workspace.Branch(r.Spec.Spec.WorkItem))
}

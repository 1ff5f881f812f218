package github

import (
	"slices"
	"sync"

	v1 "the-loop/api/v1"
	"the-loop/internal/route"
	"the-loop/internal/store"
)

// watchlist knows the work items and open pull requests of the sessions that are not closed.
// It reads a session only when that has changed.
type watchlist struct {
	store *store.Store

	mu      sync.Mutex
	changed map[v1.Name]bool

	sessions map[v1.Name]watched
}

type watched struct {
	item  v1.WorkItem
	pulls []store.Pull
}

func newWatchlist(st *store.Store) *watchlist {
	w := &watchlist{store: st, changed: map[v1.Name]bool{}}
	st.OnChange(w.touch)
	return w
}

func (w *watchlist) touch(name v1.Name) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.changed[name] = true
}

func (w *watchlist) refresh() {
	if w.sessions == nil {
		w.sessions = map[v1.Name]watched{}
		names, _ := w.store.SpecNames() // It falls back on the last good listing.
		for _, name := range names {
			w.touch(name)
		}
	}
	w.mu.Lock()
	changed := w.changed
	w.changed = map[v1.Name]bool{}
	w.mu.Unlock()
	for name := range changed {
		r, err := w.store.Get(name)
		if err != nil {
			continue // It stays as it was until it changes again.
		}
		delete(w.sessions, name)
		if r.Exists() && r.State() != v1.Closed {
			w.sessions[name] = watched{r.Spec.Spec.WorkItem, r.GitHub.Pulls}
		}
	}
}

// pulls returns the head commit of each open pull request of a repository that leads to a session.
func (w *watchlist) pulls(repo route.Repo) map[int]string {
	w.refresh()
	heads := map[int]string{}
	for _, session := range w.sessions {
		for _, pull := range session.pulls {
			if !pull.Ended && (pull.RepoID == repo.ID || pull.Item.Repository.Canonical() == repo.Name.Canonical()) {
				heads[pull.Item.Number] = pull.Head
			}
		}
	}
	return heads
}

// items returns the numbers of a repository's work items.
func (w *watchlist) items(repo route.Repo) (numbers []int) {
	w.refresh()
	for _, session := range w.sessions {
		if session.item.Repository.Canonical() == repo.Name.Canonical() {
			numbers = append(numbers, session.item.Number)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

package web

import (
	"sync"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
)

// hub passes the store's changes to the open pages. With no page open it does nothing.
type hub struct {
	mu      sync.Mutex
	viewers map[*viewer]struct{}
}

// viewer is one page's interest. A slow page holds up nobody: its changes merge, one for each session.
type viewer struct {
	// only is the session whose page this is, or empty for the list.
	only    v1.Name
	changed chan struct{}
	// pending is for the list, and is guarded by the hub. An item with no phase has been removed.
	pending map[v1.Name]v1.Item
}

func newHub(st *store.Store) *hub {
	h := &hub{viewers: map[*viewer]struct{}{}}
	st.OnStatus(func(change store.StatusChange) {
		name := change.Session.Metadata.Name
		h.touch(name)
		h.each("", func(v *viewer) { v.pending[name] = v1.Item{Session: change.Session, Status: change.New} })
	})
	st.OnChange(h.touch)
	return h
}

// touch tells a session's pages to look again.
func (h *hub) touch(name v1.Name) { h.each(name, func(*viewer) {}) }

func (h *hub) each(only v1.Name, tell func(*viewer)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for v := range h.viewers {
		if v.only == only {
			tell(v)
			signal(v.changed)
		}
	}
}

func (h *hub) join(only v1.Name) (v *viewer, leave func()) {
	v = &viewer{only: only, changed: make(chan struct{}, 1), pending: map[v1.Name]v1.Item{}}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.viewers[v] = struct{}{}
	return v, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.viewers, v)
	}
}

// take returns what has changed since the last take.
func (h *hub) take(v *viewer) map[v1.Name]v1.Item {
	h.mu.Lock()
	defer h.mu.Unlock()
	pending := v.pending
	v.pending = map[v1.Name]v1.Item{}
	return pending
}

// Package hostprobe takes timestamped, read-only snapshots of the host, and says when a process
// ends. It changes nothing.
package hostprobe

import (
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/tmux"
)

// Snapshot is one listing of tmux. It is never changed once taken.
type Snapshot struct {
	// At is when the listing began, so it shows everything that happened before then.
	At time.Time
	// Err means that nothing is known, which is not the same as nothing running.
	Err      error
	Sessions map[v1.Name]Panes
}

// Panes is what tmux holds for one session.
type Panes struct {
	// Agents are the panes that we started for it, alive or dead. Normally there is one.
	Agents []tmux.Pane
	// Guest is one of the panes that people added to its tmux session, if there are any.
	Guest *tmux.Pane
}

// Empty reports whether tmux holds nothing for the session.
func (p Panes) Empty() bool { return len(p.Agents) == 0 && p.Guest == nil }

// NewSnapshot sorts a listing by session. Panes that are neither ours nor in a session of ours are left out.
func NewSnapshot(at time.Time, panes []tmux.Pane, err error) *Snapshot {
	s := &Snapshot{At: at, Err: err, Sessions: make(map[v1.Name]Panes, len(panes))}
	for _, pane := range distinct(panes) {
		if pane.Agent != "" {
			p := s.Sessions[pane.Agent]
			p.Agents = append(p.Agents, pane)
			s.Sessions[pane.Agent] = p
		} else if p := s.Sessions[pane.Owner]; pane.Owner != "" && p.Guest == nil {
			p.Guest = new(pane)
			s.Sessions[pane.Owner] = p
		}
	}
	return s
}

// distinct merges the lines of a pane that a person has linked or grouped into a session of their own.
// The pane is described as in our session, with the clients of both.
func distinct(listing []tmux.Pane) []tmux.Pane {
	panes, at := make([]tmux.Pane, 0, len(listing)), make(map[tmux.PaneID]int, len(listing))
	for _, pane := range listing {
		i, listed := at[pane.ID]
		if !listed {
			at[pane.ID], panes = len(panes), append(panes, pane)
			continue
		}
		other := panes[i]
		if other.Owner != "" && (pane.Owner != pane.Agent || pane.Owner == "") {
			pane, other = other, pane
		}
		if pane.Clients += other.Clients; other.Input.After(pane.Input) {
			pane.Input = other.Input
		}
		panes[i] = pane
	}
	return panes
}

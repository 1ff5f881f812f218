package store

import (
	"fmt"
	"slices"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/parallel"
	"the-loop/internal/proc"
)

// statusRecord is a status, and what it was worked out from.
type statusRecord struct {
	Status v1.SessionStatus `json:"status"`
	// Ledger is the size of the ledger then. While that is unchanged, the status's queue figures are right.
	Ledger  int64   `json:"ledger,omitempty"`
	Process proc.ID `json:"process,omitzero"`
}

// StatusChange is a session's status before and after. A status that is absent has no Phase.
type StatusChange struct {
	Session  v1.Session
	Old, New v1.SessionStatus
}

// SetStatus publishes a session's status, with its queue's figures filled in. Only the holder of the
// daemon's lock may call it. After an error, this process still sees the new status.
func (s *Store) SetStatus(name v1.Name, status v1.SessionStatus) error {
	c := s.acquire(name)
	defer s.release(c)
	old, _ := s.statuses.get(name)
	record := statusRecord{Status: withQueue(status, c.Ledger), Ledger: c.journal.end, Process: c.Agent.Process}
	changed, err := s.statuses.set(name, &record)
	if changed {
		s.statusChanged.tell(StatusChange{Session: c.session(), Old: old.Status, New: record.Status})
	}
	return err
}

// DropStatus forgets the status and the last good spec of a session whose spec is gone.
func (s *Store) DropStatus(name v1.Name) error {
	old, _ := s.statuses.get(name)
	if _, err := s.lastGood.set(name, nil); err != nil {
		return err
	}
	changed, err := s.statuses.set(name, nil)
	if changed {
		s.statusChanged.tell(StatusChange{Session: v1.NewSession(name, v1.SessionSpec{}), Old: old.Status})
	}
	return err
}

// Status returns the status that was last published, as it is.
func (s *Store) Status(name v1.Name) v1.SessionStatus {
	record, _ := s.statuses.get(name)
	return record.Status
}

func withQueue(status v1.SessionStatus, l Ledger) v1.SessionStatus {
	status.QueueDepth, status.Parked, status.OldestQueued = len(l.Queue), len(l.Parked), time.Time{}
	for i := range l.Queue {
		if at := l.Queue[i].Accepted; i == 0 || at.Before(status.OldestQueued) {
			status.OldestQueued = at
		}
	}
	return status
}

func (r Record) session() v1.Session {
	if !r.Spec.Usable {
		return v1.NewSession(r.Name, v1.SessionSpec{})
	}
	return r.Spec.Session
}

// Item returns a session with its status. The error wraps ErrNotFound if it has no spec file.
func (s *Store) Item(name v1.Name) (v1.Item, error) {
	if err := name.Validate(); err != nil {
		return v1.Item{}, err
	}
	s.statuses.reload()
	return s.item(name, s.DaemonRunning())
}

// List returns every session that has a spec file, in order of name. The queue's figures are always
// current, and no agent is shown alive that is not, even while the daemon is down.
func (s *Store) List() []v1.Item {
	names, _ := s.SpecNames() // Each session reports an unreadable folder as its own problem.
	s.statuses.reload()
	items, daemon := make([]v1.Item, len(names)), s.DaemonRunning()
	parallel.Each(len(names), func(i int) { items[i], _ = s.item(names[i], daemon) }) // An error means just removed.
	return slices.DeleteFunc(items, func(item v1.Item) bool { return item.Metadata.Name == "" })
}

// Published returns, in order of name and from memory alone, every session that has a status.
// It is for the daemon.
func (s *Store) Published() []v1.Item {
	names := s.statuses.names()
	slices.Sort(names)
	items := make([]v1.Item, 0, len(names))
	for _, name := range names {
		if record, ok := s.statuses.get(name); ok {
			good, known := s.lastGood.get(name)
			if !known {
				good.Session = v1.NewSession(name, v1.SessionSpec{})
			}
			items = append(items, v1.Item{Session: good.Session, Status: record.Status})
		}
	}
	return items
}

func (s *Store) item(name v1.Name, daemon bool) (v1.Item, error) {
	if err := name.Validate(); err != nil {
		problem := fmt.Sprintf("the file cannot be used until it is renamed: %v", err)
		return v1.Item{Session: v1.NewSession(name, v1.SessionSpec{}), Status: unobserved(v1.PhaseUnknown, problem)}, nil
	}
	r := s.spec(name)
	if err := r.CheckExists(); err != nil {
		return v1.Item{}, err
	}
	record, known := s.statuses.get(name)
	status := record.Status
	if !known {
		status = unobserved(v1.PhasePending, notLookedAt)
	}
	if !daemon && status.Phase.Live() && !record.Process.Alive() {
		status.Phase, status.PID, status.Conditions = v1.PhaseUnknown, 0, []v1.Condition{}
		status.Reason = "the agent has ended, and the daemon is not running to start it again"
	}
	if ledger, err := stampOf(s.ledgerPath(name)); err != nil || ledger.Size != record.Ledger || !known || r.Spec.Metadata.Generation != status.ObservedGeneration {
		if r, err = s.Get(name); err != nil {
			return v1.Item{Session: v1.NewSession(name, v1.SessionSpec{}), Status: unobserved(v1.PhaseUnknown, err.Error())}, nil
		}
		status = withQueue(status, r.Ledger)
		switch atRest := status.Phase == v1.PhaseClosed || status.Phase == v1.PhaseSuspended; {
		case r.State() == v1.Running && atRest:
			status.Phase, status.Reason, status.Conditions = v1.PhasePending, notLookedAt, []v1.Condition{}
		case r.State() != v1.Running && r.Agent.Launch == "" && (!known || !daemon) && status.Phase != v1.Phase(r.State()):
			status.Phase, status.Reason, status.Conditions = v1.Phase(r.State()), r.Life.Why, []v1.Condition{}
		}
	}
	if r.Spec.Problem != "" && (!known || !daemon) {
		if status.Reason = r.Spec.Problem; !r.Spec.Usable {
			status.Phase = v1.PhaseUnknown
		}
	}
	return v1.Item{Session: r.session(), Status: status}, nil
}

const notLookedAt = "the controller has not looked at it yet"

func unobserved(phase v1.Phase, reason string) v1.SessionStatus {
	return v1.SessionStatus{Phase: phase, Reason: reason, Conditions: []v1.Condition{}}
}

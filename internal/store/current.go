package store

import v1 "the-loop/api/v1"

// CurrentStatus returns the published status, and whether it was worked out from the ledger as it is now.
// The controller writes the ledger first and the status afterwards, and in between the two disagree.
func (s *Store) CurrentStatus(name v1.Name) (status v1.SessionStatus, current bool) {
	s.statuses.reload()
	record, known := s.statuses.get(name)
	ledger, err := stampOf(s.ledgerPath(name))
	return record.Status, known && err == nil && ledger.Size == record.Ledger
}

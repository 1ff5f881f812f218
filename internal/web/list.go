package web

import (
	"context"
	"net/http"
	"time"

	"github.com/coder/websocket"

	v1 "the-loop/api/v1"
	"the-loop/config"
)

// listUpdate is a message to the list. The first has Settings and every session; the rest have only changes.
type listUpdate struct {
	Settings *pageSettings `json:"settings,omitempty"`
	Rows     []row         `json:"rows,omitempty"`
	Removed  []v1.Name     `json:"removed,omitempty"`
}

type pageSettings struct {
	ReadOnly bool   `json:"readOnly"`
	Label    string `json:"label"`
	// Now lets the page show ages rightly on a device whose clock is off.
	Now time.Time `json:"now"`
}

// row is what the page shows of a session. The spec's env and args may hold secrets, and are not in it.
type row struct {
	Name   v1.Name  `json:"name"`
	Phase  v1.Phase `json:"phase"`
	Reason string   `json:"reason,omitempty"`
	// NeedsPerson is true when nothing, or not everything, moves until somebody acts.
	NeedsPerson bool              `json:"needsPerson,omitempty"`
	Item        string            `json:"item,omitempty"`
	ItemURL     string            `json:"itemURL,omitempty"`
	Harness     v1.HarnessName    `json:"harness,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Queued      int               `json:"queued,omitempty"`
	Parked      int               `json:"parked,omitempty"`
	Restarts    int               `json:"restarts,omitempty"`
	Tokens      int64             `json:"tokens,omitempty"`
	Active      time.Time         `json:"active,omitzero"`
}

func rowOf(item v1.Item, github config.GitHub) row {
	status := item.Status
	r := row{
		Name: item.Metadata.Name, Phase: status.Phase, Reason: status.Reason, NeedsPerson: needsPerson(status),
		Harness: status.Harness, Labels: item.Metadata.Labels, Queued: status.QueueDepth, Parked: status.Parked,
		Restarts: status.Restarts, Tokens: status.Tokens.Total(), Active: status.LastActivity,
	}
	if r.Active.IsZero() {
		r.Active = status.PhaseSince
	}
	if work := item.Spec.WorkItem; !work.IsZero() {
		r.Item, r.ItemURL = work.Short(), github.ItemURL(work)
	}
	return r
}

func needsPerson(status v1.SessionStatus) bool {
	_, stalled := status.Condition(v1.Stalled)
	_, invalid := status.Condition(v1.SpecInvalid)
	stuck := status.Phase == v1.PhaseNeedsInput || status.Phase == v1.PhaseCrashLoopBackOff
	return status.Phase != v1.PhaseClosed && (stuck || stalled || invalid || status.Parked > 0)
}

func (s *Server) streamList(w http.ResponseWriter, r *http.Request) {
	withSocket(w, r, func(ctx context.Context, conn *websocket.Conn) {
		// Joining comes before the first reading, so a change may be sent twice but is never missed.
		v, leave := s.hub.join("")
		defer leave()
		first := true
		push(conn.CloseRead(ctx), conn, v.changed, func() *listUpdate {
			if first {
				first = false
				return s.wholeList()
			}
			return s.listChanges(v)
		})
	})
}

func (s *Server) wholeList() *listUpdate {
	cfg, items := s.config(), s.store.Published()
	update := &listUpdate{
		Settings: &pageSettings{ReadOnly: cfg.Web.ReadOnly, Label: cfg.Routing.AutoExecuteLabel, Now: s.store.Now()},
		Rows:     make([]row, len(items)),
	}
	for i, item := range items {
		update.Rows[i] = rowOf(item, cfg.GitHub)
	}
	return update
}

func (s *Server) listChanges(v *viewer) *listUpdate {
	changes := s.hub.take(v)
	if len(changes) == 0 {
		return nil
	}
	update, github := &listUpdate{}, s.config().GitHub
	for name, item := range changes {
		if item.Status.Phase == "" {
			update.Removed = append(update.Removed, name)
		} else {
			update.Rows = append(update.Rows, rowOf(item, github))
		}
	}
	return update
}

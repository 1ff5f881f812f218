package notify

import (
	"time"

	v1 "the-loop/api/v1"
)

// Kind is a reason to call a person.
type Kind string

// The kinds.
const (
	NeedsInput Kind = "NeedsInput"
	CrashLoop  Kind = "CrashLoop"
	Parked     Kind = "Parked"
)

// quiet is the gap within which crashes, or parked events, belong to one episode.
const quiet = 5 * time.Minute

// episode is one stretch of time in which a session needs a person for one reason.
type episode struct {
	Since time.Time `json:"since"`
	// Told are the targets that have had it.
	Told []targetID `json:"told,omitempty"`
	// Recovered is when a crash loop's agent came up, for as long as it stays up.
	Recovered time.Time `json:"recovered,omitzero"`
	// Parked is the number of parked events.
	Parked int `json:"parked,omitempty"`

	item     v1.WorkItem
	reason   string
	failures int
}

// episodes are one session's.
type episodes map[Kind]*episode

// observe begins and ends episodes. A status with no phase is a session that is gone.
func (all episodes) observe(item v1.WorkItem, status v1.SessionStatus, now time.Time) {
	if status.Phase == v1.PhaseUnknown {
		all.observeParked(item, status.Parked, now)
		return // It says nothing about the agent, so a dialog is as open as it was.
	}
	loop := all[CrashLoop]
	if loop != nil && !loop.Recovered.IsZero() && now.Sub(loop.Recovered) > quiet {
		delete(all, CrashLoop)
	}
	switch status.Phase {
	case v1.PhaseCrashLoopBackOff:
		all.hold(CrashLoop, item, status.Reason, now).Recovered = time.Time{}
	case v1.PhasePending, v1.PhaseStarting: // A crash loop passes through these on every round.
	case v1.PhaseClosed, v1.PhaseSuspended, "":
		delete(all, CrashLoop)
	default:
		if loop != nil && loop.Recovered.IsZero() {
			loop.Recovered = now
		}
	}
	if status.Phase == v1.PhaseNeedsInput {
		all.hold(NeedsInput, item, status.Reason, now)
	} else {
		delete(all, NeedsInput)
	}
	all.observeParked(item, status.Parked, now)
}

func (all episodes) observeParked(item v1.WorkItem, parked int, now time.Time) {
	// An event that somebody leaves parked must not silence those that follow it.
	if old := all[Parked]; parked == 0 || old != nil && parked > old.Parked && now.Sub(old.Since) > quiet {
		delete(all, Parked)
	}
	if parked > 0 {
		all.hold(Parked, item, "", now).Parked = parked
	}
}

// hold begins an episode or goes on with it.
func (all episodes) hold(kind Kind, item v1.WorkItem, reason string, now time.Time) *episode {
	if all[kind] == nil {
		all[kind] = &episode{Since: now}
	}
	all[kind].item, all[kind].reason = item, reason
	return all[kind]
}

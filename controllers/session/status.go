package session

import (
	"cmp"
	"fmt"
	"time"

	v1 "the-loop/api/v1"
)

func (p *pass) publish(w wait) error {
	status := deriveStatus(&p.observation, w)
	status.TmuxSocket, status.Harness = p.Store.Home().TmuxSocket(), p.config.HostName(p.Spec.Spec)
	return p.Store.SetStatus(p.Name, status)
}

// meanwhile is the status of a pass that was cut short, by an error or by its length.
func (p *pass) meanwhile(err error) wait {
	w := wait{Phase: v1.PhasePending, Reason: "Reconciling"}
	if p.alive() && p.Report.Activity != "" {
		w.Phase = v1.Phase(p.Report.Activity)
	} else if p.Agent.Launch != "" {
		w.Phase = v1.PhaseUnknown
	}
	if err != nil {
		w.Reason, w.Message, w.Held = "Retrying", err.Error(), len(p.Queue) > 0
	}
	return w
}

// deriveStatus is the one place where a status and its conditions are made.
func deriveStatus(o *observation, w wait) v1.SessionStatus {
	s := v1.SessionStatus{
		Phase: w.Phase, Reason: w.Message, ObservedGeneration: o.Spec.Metadata.Generation,
		TmuxTarget: o.Name.TmuxSession(), ConversationID: cmp.Or(o.Agent.Conversation.ID, o.Spec.Spec.ConversationID),
		Restarts: o.Agent.Restarts, Workdir: cmp.Or(o.Agent.Workdir, o.Spec.Spec.Workdir),
		PhaseSince: o.Was.PhaseSince, LastExit: o.Agent.LastExit, Tokens: o.Agent.Usage,
	}
	if s.Phase != o.Was.Phase {
		s.PhaseSince = o.Now
	}
	s.LastActivity = newest(o.Was.LastActivity, o.Agent.StartedAt, lastTurn(o), o.Report.Changed)
	if o.Agent.Launch != "" {
		s.PID, s.TmuxPane = o.Agent.Process.PID, o.Was.TmuxPane
	}
	if o.Pane != nil {
		s.TmuxTarget, s.TmuxPane = o.Pane.SessionName, string(o.Pane.ID)
		s.LastActivity = newest(s.LastActivity, o.Pane.Output)
	}
	s.Conditions = conditions(o, w)
	if s.Reason == "" && o.Spec.Problem != "" {
		s.Reason = "the last good spec is in force: " + o.Spec.Problem
	}
	return s
}

func conditions(o *observation, w wait) []v1.Condition {
	var list []v1.Condition
	add := func(t v1.ConditionType, status v1.ConditionStatus, reason v1.Reason, message string) {
		since := o.Now
		if old, ok := o.Was.Condition(t); ok && old.Status == status {
			since = old.Since
		}
		list = append(list, v1.Condition{Type: t, Status: status, Reason: reason, Message: message, Since: since.Truncate(time.Millisecond)})
	}
	while := func(holds bool, t v1.ConditionType, reason v1.Reason, message string) {
		if holds {
			add(t, v1.True, reason, message)
		}
	}
	underWay := w.Phase == v1.PhasePending || w.Phase == v1.PhaseStarting || w.Phase == v1.PhaseUnknown || w.Reason == "Retrying"
	outdated := o.alive() && (o.Fingerprint != o.Agent.Fingerprint || o.State() != v1.Running)
	ready := v1.True
	if underWay || w.Stalled || w.Phase == v1.PhaseNeedsInput {
		ready = v1.False
	}
	add(v1.Ready, ready, w.Reason, w.Message)
	while(underWay && !w.Stalled, v1.Reconciling, w.Reason, w.Message)
	while(outdated && !underWay, v1.Reconciling, v1.ReasonSpecChanged, "a change to the spec is applied when the agent is next idle")
	while(w.Stalled, v1.Stalled, w.Reason, w.Message)
	while(w.Held, v1.QueueHeld, w.Reason, w.Message)
	while(o.Spec.Problem != "", v1.SpecInvalid, "SpecInvalid", o.Spec.Problem)
	while(o.Report.Degraded != "", v1.Degraded, "Fallback", o.Report.Degraded)
	while(o.Agent.Lost != "", v1.ConversationLost, "ConversationLost",
		fmt.Sprintf("conversation %s could not be resumed, so a new one was started", o.Agent.Lost))
	while(o.Life.Kept != "" && o.State() == v1.Closed, v1.WorkspaceKept, "HoldsWork", o.Life.Kept)
	while(o.Damaged > 0, v1.LedgerDamaged, "LedgerDamaged", fmt.Sprintf("%d lines of its ledger in state/ledgers cannot be read", o.Damaged))
	return list
}

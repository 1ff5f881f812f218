package rig

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/proc"
	"the-loop/internal/standin"
	"the-loop/internal/store"
)

// Patience is how long a test waits for an outcome.
const Patience = time.Minute

// Eventually waits for a condition, and fails the test if it does not come.
func (r *Rig) Eventually(what string, holds func() bool) {
	r.T.Helper()
	for began := time.Now(); !holds(); time.Sleep(min(time.Millisecond+time.Since(began)/20, 100*time.Millisecond)) {
		if time.Since(began) > Patience {
			r.T.Fatalf("waited %s in vain for: %s", Patience, what)
		}
	}
}

// Status returns a session's status, which is zero if there is no such session.
func (r *Rig) Status(name v1.Name) v1.SessionStatus {
	item, _ := r.Store.Item(name)
	return item.Status
}

// Await waits for a status and returns it.
func (r *Rig) Await(name v1.Name, what string, holds func(v1.SessionStatus) bool) (status v1.SessionStatus) {
	r.T.Helper()
	r.Eventually(string(name)+" "+what, func() bool {
		status = r.Status(name)
		return holds(status)
	})
	return status
}

// AwaitPhase waits for a phase. Idle counts only with nothing queued and a process that lives.
func (r *Rig) AwaitPhase(name v1.Name, phase v1.Phase) v1.SessionStatus {
	r.T.Helper()
	return r.Await(name, "is "+string(phase), func(s v1.SessionStatus) bool {
		return s.Phase == phase && (phase != v1.PhaseIdle || s.QueueDepth == 0 && Alive(s.PID))
	})
}

// AwaitCondition waits for a condition to be present with a reason.
func (r *Rig) AwaitCondition(name v1.Name, kind v1.ConditionType, reason v1.Reason) v1.SessionStatus {
	r.T.Helper()
	return r.Await(name, "has "+string(kind)+"="+string(reason), func(s v1.SessionStatus) bool {
		condition, ok := s.Condition(kind)
		return ok && condition.Reason == reason
	})
}

// AwaitSuccessor waits for a session to be idle with another process than the one in a status.
func (r *Rig) AwaitSuccessor(name v1.Name, old v1.SessionStatus) v1.SessionStatus {
	r.T.Helper()
	return r.Await(name, "has a new agent", func(s v1.SessionStatus) bool {
		return s.Phase == v1.PhaseIdle && s.QueueDepth == 0 && s.PID != old.PID && Alive(s.PID)
	})
}

// Events returns the trail's events of some types, or of all, for one session or with "" for all.
func (r *Rig) Events(name v1.Name, types ...v1.EventType) []v1.Event {
	r.T.Helper()
	match := func(e v1.Event) bool { return len(types) == 0 || slices.Contains(types, e.Type) }
	events, _, err := r.Store.Events(store.EventFilter{Session: name, Match: match}, -1)
	r.Must(err)
	return events
}

// Screen returns what a session's pane shows, or "" if it has none.
func (r *Rig) Screen(name v1.Name) string {
	pane := r.Status(name).TmuxPane
	if pane == "" {
		return ""
	}
	return strings.TrimSpace(r.run(r.tmux("capture-pane", "-p", "-t", pane)).Stdout)
}

// HasTmuxSession reports whether the session's tmux session exists.
func (r *Rig) HasTmuxSession(name v1.Name) bool {
	return r.run(r.tmux("has-session", "-t", "="+name.TmuxSession())).Code == 0
}

// Alive reports whether a process runs.
func Alive(pid int) bool {
	_, err := proc.Lookup(pid)
	return err == nil
}

// Signal sends a signal to a process, but only to one that has this rig's HOME. It reports whether it did.
func (r *Rig) Signal(pid int, signal syscall.Signal) bool {
	family, _ := proc.Family(proc.ID{}, "HOME="+r.UserHome)
	i := slices.IndexFunc(family, func(id proc.ID) bool { return id.PID == pid })
	return i >= 0 && family[i].Signal(signal) == nil
}

func (r *Rig) logPath(name v1.Name) string  { return r.Path("agents", string(name)+".jsonl") }
func (r *Rig) gatePath(name v1.Name) string { return r.Path("agents", string(name)+".gate") }

// StandInLog returns everything that a session's stand-ins logged, their starts included.
func (r *Rig) StandInLog(name v1.Name) (turns []standin.Turn) {
	data, _ := os.ReadFile(r.logPath(name))
	for line := range bytes.Lines(data) {
		var turn standin.Turn
		if json.Unmarshal(line, &turn) == nil {
			turns = append(turns, turn)
		}
	}
	return turns
}

// Prompts returns the texts that a session's stand-ins have read, in order.
func (r *Rig) Prompts(name v1.Name) (texts []string) {
	for _, turn := range r.StandInLog(name) {
		if !turn.Started {
			texts = append(texts, turn.Text)
		}
	}
	return texts
}

// AwaitPrompt waits until a session's stand-in has read a prompt that holds a text, and returns all that it read.
func (r *Rig) AwaitPrompt(name v1.Name, text string) (texts []string) {
	r.T.Helper()
	r.Eventually(string(name)+" reads "+text, func() bool {
		texts = r.Prompts(name)
		return slices.ContainsFunc(texts, func(prompt string) bool { return strings.Contains(prompt, text) })
	})
	return texts
}

// HoldTurns makes a session's stand-in stay busy with its next turn until release is called.
func (r *Rig) HoldTurns(name v1.Name) (release func()) {
	r.Write(r.gatePath(name), "")
	return func() { r.Must(os.Remove(r.gatePath(name))) }
}

// ForgetPrompts empties a session's stand-in log.
func (r *Rig) ForgetPrompts(name v1.Name) { r.Must(os.Truncate(r.logPath(name), 0)) }

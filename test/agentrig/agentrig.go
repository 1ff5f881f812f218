// Package agentrig is a rig whose default harness is a real agent that talks to the mock model.
package agentrig

import (
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/mockmodel"
	"the-loop/test/rig"
	"the-loop/test/testtool"
)

// AskPermission is a word that makes the model ask to create the file Permitted in the workdir.
const (
	AskPermission = "ASK-PERMISSION"
	Permitted     = "permitted"
)

// Rig is one user's machine with one agent on it.
type Rig struct {
	*rig.Rig
	Model *mockmodel.Server
}

// New sets up a home for a kind of harness, where config.KindCommand means the stand-in. The daemon is not started.
func New(t testing.TB, kind config.HarnessKind) *Rig {
	t.Helper()
	model, err := mockmodel.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(model.Close)
	r := &Rig{Rig: rig.New(t), Model: model}
	if kind == config.KindCommand {
		return r
	}
	h := config.Harness{Kind: kind, Command: []string{testtool.Need(t, string(kind))}}
	h.Env, err = model.Env(kind, r.UserHome)
	r.Must(err)
	if kind == config.KindClaude {
		h.Args = []string{"--permission-mode", "manual"}
	}
	r.Config.Routing.DefaultHarness = v1.HarnessName(kind)
	r.Config.Harnesses[v1.HarnessName(kind)] = h
	model.Script(Answer)
	return r
}

// Answer is the model's script unless a test sets another.
func Answer(turn mockmodel.Turn) mockmodel.Reply {
	// Gemini CLI forgets a call that was declined, and then sends that prompt again with the next.
	latest := turn.Prompt[max(0, strings.LastIndex(turn.Prompt, "] Work request")):]
	if strings.Contains(latest, AskPermission) && !turn.ToolResult {
		return mockmodel.Reply{Shell: "touch " + Permitted}
	}
	return mockmodel.Reply{}
}

// Harness changes the default harness. Call it before Start.
func (r *Rig) Harness(change func(*config.Harness)) {
	h := r.Config.Harnesses[r.Config.Routing.DefaultHarness]
	change(&h)
	r.Config.Harnesses[r.Config.Routing.DefaultHarness] = h
}

// HasModel is false for the stand-in, whose own log takes the model's place.
func (r *Rig) HasModel() bool { return r.Config.Routing.DefaultHarness != rig.StandIn }

// Heard returns all that a session's conversation has been told, as the model last saw it.
func (r *Rig) Heard(name v1.Name) string {
	if !r.HasModel() {
		return strings.Join(r.Prompts(name), "\n")
	}
	id := r.Status(name).ConversationID
	for _, turn := range slices.Backward(r.Model.Turns()) {
		if turn.Conversation == id || turn.Conversation == "" {
			return turn.Context
		}
	}
	return ""
}

// AwaitHeard waits until a session's conversation holds a text.
func (r *Rig) AwaitHeard(name v1.Name, text string) {
	r.T.Helper()
	r.Eventually(string(name)+" hears "+text, func() bool { return strings.Contains(r.Heard(name), text) })
}

// AwaitOnceInOrder waits for a session to drain its queue, and fails the test unless its conversation
// then holds each text exactly once, in this order.
func (r *Rig) AwaitOnceInOrder(name v1.Name, texts ...string) v1.SessionStatus {
	r.T.Helper()
	r.AwaitHeard(name, texts[len(texts)-1])
	status := r.AwaitPhase(name, v1.PhaseIdle)
	heard, previous := r.Heard(name), -1
	for _, text := range texts {
		at := strings.Index(heard, text)
		if n := strings.Count(heard, text); n != 1 || at < previous {
			r.T.Fatalf("%.80q was heard %d times, or out of order, in:\n%s", text, n, heard[max(0, len(heard)-4000):])
		}
		previous = at
	}
	return status
}

// Hold keeps a session busy with its next turn until release is called.
func (r *Rig) Hold(name v1.Name) (release func()) {
	if !r.HasModel() {
		return r.HoldTurns(name)
	}
	gate := make(chan struct{})
	r.Model.Script(func(mockmodel.Turn) mockmodel.Reply { return mockmodel.Reply{Hold: gate} })
	return sync.OnceFunc(func() {
		r.Model.Script(Answer)
		close(gate)
	})
}

// Press presses keys, by tmux's names, in a session's pane.
func (r *Rig) Press(name v1.Name, keys ...string) {
	r.T.Helper()
	r.Tmux(append([]string{"send-keys", "-t", r.Status(name).TmuxPane}, keys...)...)
}

// Type types text into a session's pane, and waits until it shows.
func (r *Rig) Type(name v1.Name, text string) {
	r.T.Helper()
	r.Press(name, "-l", text)
	r.AwaitScreen(name, text)
}

// AwaitScreen waits until a session's pane shows a text.
func (r *Rig) AwaitScreen(name v1.Name, text string) {
	r.T.Helper()
	r.Eventually(string(name)+" shows "+text, func() bool { return strings.Contains(r.Screen(name), text) })
}

// KillAgent sends SIGKILL to a session's agent, and returns the status that named it.
func (r *Rig) KillAgent(name v1.Name) v1.SessionStatus {
	r.T.Helper()
	return r.Await(name, "has an agent to kill", func(s v1.SessionStatus) bool { return r.Signal(s.PID, syscall.SIGKILL) })
}

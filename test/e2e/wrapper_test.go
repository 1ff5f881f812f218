package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/proc"
	"the-loop/test/rig"
)

// quietly runs the agent, and keeps the shell from writing "Killed" over its last screen.
const quietly = `exec 3>&2 2>/dev/null; (exec "$@" 2>&3)`

// killBelow kills the agent and spares its wrapper, which is the pane's process.
func (p pasted) killBelow(wrapper v1.SessionStatus) {
	all, err := proc.All()
	p.Must(err)
	for _, below := range proc.Tree(all, wrapper.PID)[1:] {
		p.Signal(below.PID, syscall.SIGKILL)
	}
}

func (p pasted) awaitFile(path string) {
	p.Eventually(path+" exists", func() bool {
		_, err := os.Stat(path)
		return err == nil
	})
}

func TestAnAgentThatDiesUnderALastingWrapperComesBackAndTheShellGetsNothing(t *testing.T) {
	t.Parallel()
	for _, kind := range []config.HarnessKind{config.KindClaude, config.KindCodex, config.KindGemini} {
		t.Run(string(kind), func(t *testing.T) {
			p := newPasted(t, kind)
			// cat stands for a shell: it keeps what one would run, and leaves the agent's screen as it was.
			p.wrap(quietly + `; exec cat >>` + p.Path("typed"))
			p.Start()
			before := p.AwaitOnceInOrder("a", "the task")
			p.killBelow(before)
			p.awaitFile(p.Path("typed"))
			p.Send("a", "after the crash")
			after := p.AwaitOnceInOrder("a", "the task", "after the crash")
			if after.ConversationID != before.ConversationID || after.Restarts != 1 || rig.Alive(before.PID) {
				t.Errorf("%+v became %+v", before, after)
			}
			if typed, _ := os.ReadFile(p.Path("typed")); len(typed) > 0 {
				t.Errorf("the shell got %q", typed)
			}
		})
	}
}

func TestAWrapperThatMovesOnFromCodexsLauncherGetsNoPaste(t *testing.T) {
	p := newPasted(t, config.KindCodex)
	p.wrap(quietly + `; exec cat >>` + p.Path("typed"))
	p.Start()
	before := p.AwaitOnceInOrder("a", "the task")
	all, err := proc.All()
	p.Must(err)
	tree := proc.Tree(all, before.PID)
	launcher, native := tree[1], tree[2]
	p.Signal(launcher.PID, syscall.SIGKILL)
	p.awaitFile(p.Path("typed"))
	p.Send("a", "after the crash")
	after := p.AwaitOnceInOrder("a", "the task", "after the crash")
	if typed, _ := os.ReadFile(p.Path("typed")); len(typed) > 0 || native.Alive() || after.Restarts != 1 {
		t.Errorf("the shell got %q, or two agents run: %+v", typed, after)
	}
}

func TestAPersonKeepsTheShellThatAWrapperLeaves(t *testing.T) {
	p := newPasted(t, config.KindClaude)
	p.wrap(`"$@"; stty sane; exec sh`)
	p.Start()
	before := p.AwaitOnceInOrder("a", "the task")
	p.Tmux("new-session", "-d", "-s", "person", "env", "-u", "TMUX", "tmux", "-S", p.Home.TmuxSocket(), "attach", "-t", before.TmuxPane)
	p.Eventually("the person is attached", func() bool { return strings.Contains(p.Tmux("list-clients"), before.TmuxTarget) })
	p.killBelow(before)
	p.Send("a", "after the crash")
	awaitReason(p.Rig, "a", v1.PhaseNeedsInput, "a person")
	p.Kill()
	p.Start()
	p.Tmux("send-keys", "-t", "=person:", "Enter", "echo still $((1+1))", "Enter")
	p.AwaitScreen("a", "still 2")
	p.Tmux("send-keys", "-t", "=person:", "exit", "Enter")
	p.AwaitOnceInOrder("a", "the task", "after the crash")
}

func TestGeminisLastScreenGetsNoPasteThoughItsEndWasNotSeen(t *testing.T) {
	p := newPasted(t, config.KindGemini)
	gate, screen, typed := p.Path("gate"), p.Path("screen"), p.Path("typed")
	// The kill may fall in the middle of a redraw, so the wrapper puts the whole screen back.
	p.wrap(`until [ -e ` + gate + ` ]; do sleep 0.05; done; ` + quietly + `; stty sane; cat ` + screen + `; exec sh -c 'cat >>` + typed + `; true'`)
	p.Start()
	wrapper := p.AwaitPhase("a", v1.PhaseStarting)
	p.Kill()
	p.Write(gate, "")
	p.Eventually("Gemini is ready", func() bool {
		chats, _ := filepath.Glob(filepath.Join(p.UserHome, ".gemini", "tmp", "*", "chats", "*.jsonl"))
		shown := p.Tmux("capture-pane", "-p", "-t", wrapper.TmuxPane)
		p.Write(screen, "\x1b[H\x1b[2J"+shown)
		return len(chats) > 0 && strings.Contains(shown, "Type your message") && strings.Contains(shown, "no sandbox")
	})
	p.killBelow(wrapper)
	p.awaitFile(typed)
	p.Start()
	status := awaitReason(p.Rig, "a", v1.PhaseUnknown, "only a shell")
	if got, _ := os.ReadFile(typed); len(got) > 0 || status.QueueDepth != 1 || !rig.Alive(wrapper.PID) {
		t.Errorf("the shell got %q: %+v", got, status)
	}
}

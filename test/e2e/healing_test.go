// Package e2e tests the real binary on real tmux and git.
package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/test/rig"
)

// running starts a daemon with one idle stand-in that has had a turn.
func running(t *testing.T, name v1.Name) (*rig.Rig, v1.SessionStatus) {
	t.Helper()
	t.Parallel()
	r := rig.New(t)
	r.Declare(name, v1.SessionSpec{Prompt: "the task"})
	r.Start()
	r.AwaitPrompt(name, "the task")
	return r, r.AwaitPhase(name, v1.PhaseIdle)
}

// wantPrompts checks that a stand-in read exactly one prompt for each text, in order.
func wantPrompts(r *rig.Rig, name v1.Name, texts ...string) {
	r.T.Helper()
	got := r.AwaitPrompt(name, texts[len(texts)-1])
	for i, text := range texts {
		if len(got) != len(texts) || !strings.Contains(got[i], text) {
			r.T.Fatalf("%s read %q, want one prompt for each of %q", name, got, texts)
		}
	}
}

func TestAnAgentComesBackOnItsConversationWithNoNewEvent(t *testing.T) {
	for how, end := range map[string]func(*rig.Rig, v1.SessionStatus){
		"it is killed":               func(r *rig.Rig, s v1.SessionStatus) { r.Signal(s.PID, syscall.SIGKILL) },
		"its tmux session is killed": func(r *rig.Rig, _ v1.SessionStatus) { r.Tmux("kill-session", "-t", "=loop-a") },
		"the tmux server is stopped": func(r *rig.Rig, _ v1.SessionStatus) { r.Tmux("kill-server") },
	} {
		t.Run(how, func(t *testing.T) {
			r, before := running(t, "a")
			end(r, before)
			after := r.AwaitSuccessor("a", before)
			if after.ConversationID != before.ConversationID || after.ConversationID == "" || after.Restarts != 1 {
				t.Errorf("conversation %q, then %q with %d restarts", before.ConversationID, after.ConversationID, after.Restarts)
			}
			r.Send("a", "next")
			wantPrompts(r, "a", "the task", "next")
		})
	}
}

func TestAfterARebootNoneIsShownAliveAndAllResume(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	before := map[v1.Name]v1.SessionStatus{"a": {}, "b": {}, "c": {}, "d": {}, "e": {}, "f": {}}
	for name := range before {
		r.Declare(name, v1.SessionSpec{})
	}
	r.Start()
	for name := range before {
		before[name] = r.AwaitPhase(name, v1.PhaseIdle)
	}
	r.Kill()
	r.Signal(r.TmuxPID(), syscall.SIGKILL)
	for name, status := range before {
		r.Signal(status.PID, syscall.SIGKILL)
		if got := r.AwaitPhase(name, v1.PhaseUnknown); got.PID != 0 {
			t.Errorf("%s is shown with process %d", name, got.PID)
		}
	}
	r.Start()
	for name, status := range before {
		if got := r.AwaitSuccessor(name, status); got.ConversationID != status.ConversationID {
			t.Errorf("%s changed conversation", name)
		}
	}
}

func TestACutTurnGetsOneNoteThatDoesNotQuoteTheEvent(t *testing.T) {
	r, before := running(t, "a")
	release := r.HoldTurns("a")
	r.Send("a", "a long job")
	r.Await("a", "is working on it", func(s v1.SessionStatus) bool { return s.Phase == v1.PhaseBusy && s.QueueDepth == 0 })
	r.Send("a", "next")
	r.Signal(before.PID, syscall.SIGKILL)
	release()
	wantPrompts(r, "a", "the task", "a long job", "carry on", "next")
	if note := r.Prompts("a")[2]; strings.Contains(note, "a long job") {
		t.Errorf("the note repeats the event: %q", note)
	}
}

func TestACleanQuitSleepsUntilTheNextPrompt(t *testing.T) {
	r, before := running(t, "a")
	r.Tmux("send-keys", "-t", before.TmuxPane, "C-d")
	r.AwaitPhase("a", v1.PhaseSleeping)
	if r.HasTmuxSession("a") {
		t.Error("a sleeping session has a tmux session")
	}
	r.Send("a", "next")
	wantPrompts(r, "a", "the task", "next")
	if after := r.AwaitPhase("a", v1.PhaseIdle); after.Restarts != 0 || after.ConversationID != before.ConversationID {
		t.Errorf("%d restarts and conversation %q, want none and %q", after.Restarts, after.ConversationID, before.ConversationID)
	}
}

// script adds a harness that runs a shell script and is idle at "ready> ".
func script(r *rig.Rig, text string) v1.SessionSpec {
	r.Write(r.Path("agent.sh"), "#!/bin/sh\n"+text+"\n")
	r.Config.Harnesses["script"] = config.Harness{Kind: config.KindCommand, Command: []string{r.Path("agent.sh")}, PromptPattern: "^(ready|stand-in)> ?$"}
	return v1.SessionSpec{Harness: "script"}
}

func TestAnAgentThatKeepsExitingBacksOffWithItsCodeAndLastWords(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Declare("a", script(r, `test -e mended || { echo "no licence found"; sleep 0.1; exit 3; }; printf 'ready> '; exec sleep 600`))
	r.Start()
	status := r.AwaitPhase("a", v1.PhaseCrashLoopBackOff)
	if !strings.Contains(status.Reason, "exit code 3") || !strings.Contains(status.Reason, "no licence found") {
		t.Errorf("the reason is %q", status.Reason)
	}
	r.Write(r.Path("mended"), "")
	r.AwaitPhase("a", v1.PhaseIdle)
}

func TestAMissingProgramOrWorkdirIsAConditionAndNoLoop(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config.Harnesses["absent"] = config.Harness{Kind: config.KindCommand, Command: []string{"no-such-agent"}, PromptPattern: ">"}
	r.Declare("program", v1.SessionSpec{Harness: "absent"})
	r.Declare("workdir", v1.SessionSpec{Workdir: r.Path("later #(x) $HOME")})
	r.Start()
	r.AwaitCondition("program", v1.Stalled, "ProgramMissing")
	r.AwaitCondition("workdir", v1.Stalled, "WorkdirMissing")
	if spawns := r.Events("", v1.EventSpawned, v1.EventRestarted); len(spawns) > 0 {
		t.Errorf("something was started: %v", spawns)
	}
	r.Write(r.Path("later #(x) $HOME", "file"), "")
	status := r.AwaitPhase("workdir", v1.PhaseIdle)
	if got := r.Tmux("display", "-p", "-t", status.TmuxPane, "#{pane_current_path}"); got != r.Path("later #(x) $HOME") {
		t.Errorf("the agent runs in %q", got)
	}
}

func TestAPromptThatKeepsKillingTheAgentIsParkedAndItsDeliveryReleased(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	script(r, `stty -echo; printf 'ready> '; while read -r line; do
		case $line in *poison*) exit 9;; *wholesome*) touch "$HOME/served";; *"end of request"*) printf '\nready> ';; esac; done`)
	r.Config.Routing.DefaultHarness = "script"
	r.Start()
	issue := rig.IssueNumber(1)
	poison := issue.Comment("poison")
	r.Accept(issue.Labeled("the task"))
	r.Accept(poison)
	r.Accept(issue.Comment("wholesome"))
	r.Await(issue.Name(), "goes on", func(s v1.SessionStatus) bool { return s.Parked == 1 && s.QueueDepth == 0 })
	if _, err := os.Stat(filepath.Join(r.UserHome, "served")); err != nil {
		t.Errorf("the prompt behind it did not arrive: %v", err)
	}
	if parked := r.Events(issue.Name(), v1.EventParked); len(parked) != 1 || !strings.Contains(parked[0].Message, "exit code 9") {
		t.Errorf("parked: %v", parked)
	}
	r.Run("sessions", "suspend", "1")
	r.Accept(poison)
	r.Await(issue.Name(), "has it queued again", func(s v1.SessionStatus) bool { return s.Parked == 0 && s.QueueDepth == 1 })
}

func TestWhateverTmuxDoesNothingLiveIsKilledOrDoubled(t *testing.T) {
	for what, mischief := range map[string]func(*rig.Rig, v1.SessionStatus){
		"it hangs": func(r *rig.Rig, _ v1.SessionStatus) {
			server := r.TmuxPID()
			r.Signal(server, syscall.SIGSTOP)
			defer r.Signal(server, syscall.SIGCONT)
			r.Must(r.Store.Wake("a"))
			r.AwaitPhase("a", v1.PhaseUnknown)
		},
		"it loses its socket": func(r *rig.Rig, _ v1.SessionStatus) { r.Must(os.Remove(r.Home.TmuxSocket())) },
		"a person renames, splits and adds a window": func(r *rig.Rig, s v1.SessionStatus) {
			r.Tmux("rename-session", "-t", "=loop-a", "mine|x", ";", "split-window", "-b", "-t", s.TmuxPane, "cat", ";", "new-window", "-t", "=mine|x:", "cat")
		},
		"a person is in copy mode": func(r *rig.Rig, s v1.SessionStatus) { r.Tmux("copy-mode", "-t", s.TmuxPane) },
	} {
		t.Run(what, func(t *testing.T) {
			r, before := running(t, "a")
			mischief(r, before)
			r.Send("a", "next")
			wantPrompts(r, "a", "the task", "next")
			if after := r.AwaitPhase("a", v1.PhaseIdle); after.PID != before.PID || len(r.StandInLog("a")) != 3 {
				t.Errorf("process %d became %d: %v", before.PID, after.PID, r.StandInLog("a"))
			}
		})
	}
}

func TestAPersonsWindowOutlivesTheAgentsPaneUntilTheClose(t *testing.T) {
	r, before := running(t, "a")
	guest := r.Tmux("new-window", "-P", "-F", "#{pane_id}", "-t", "=loop-a:", "cat")
	r.Tmux("kill-pane", "-t", before.TmuxPane)
	r.AwaitSuccessor("a", before)
	r.Send("a", "next")
	wantPrompts(r, "a", "the task", "next")
	if shown := r.Tmux("capture-pane", "-p", "-t", guest); shown != "" {
		t.Errorf("the person's window got %q", shown)
	}
	r.Run("sessions", "close", "a")
	if r.HasTmuxSession("a") {
		t.Error("the tmux session outlived the close")
	}
}

func TestAnAgentWhoseStateIsLostIsAdoptedAndNotToldItsTaskAgain(t *testing.T) {
	r, before := running(t, "a")
	r.Stop()
	r.Must(os.Remove(r.Home.State("ledgers", "a.jsonl")))
	r.Start()
	r.Send("a", "next")
	wantPrompts(r, "a", "the task", "next")
	if after := r.AwaitPhase("a", v1.PhaseIdle); after.PID != before.PID {
		t.Errorf("process %d became %d", before.PID, after.PID)
	}
}

func TestAPersonsPasteIntoADeadPaneDoesNotCrashTmux(t *testing.T) {
	r, before := running(t, "a")
	server := r.TmuxPID()
	r.Stop()
	r.Signal(before.PID, syscall.SIGKILL)
	r.Eventually("the pane is dead", func() bool {
		r.Must(syscall.Kill(server, syscall.SIGCHLD)) // tmux 3.3a may have missed the first.
		return r.Tmux("display", "-p", "-t", before.TmuxPane, "#{pane_dead}#{pane_input_off}") == "11"
	})
	// Newer versions refuse the paste with an error, which is as good.
	_ = r.Program("tmux", "-S", r.Home.TmuxSocket(), "set-buffer", "text", ";", "paste-buffer", "-t", before.TmuxPane).Run()
	r.Start()
	r.Send("a", "next")
	wantPrompts(r, "a", "the task", "next")
	if r.TmuxPID() != server {
		t.Error("the server is another")
	}
}

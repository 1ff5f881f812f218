package conformance_test

import (
	"os"
	"strings"

	v1 "the-loop/api/v1"
	"the-loop/internal/mockmodel"
	"the-loop/internal/proc"
	"the-loop/test/agentrig"
	"the-loop/test/rig"
)

const session v1.Name = "work"

// suite is one agent and all that its conversation must hold.
type suite struct {
	*agentrig.Rig
	host host
	said []string
}

func (s *suite) say(texts ...string) {
	for _, text := range texts {
		s.Send(session, text)
	}
	s.said = append(s.said, texts...)
}

func (s *suite) drain() v1.SessionStatus {
	s.T.Helper()
	return s.AwaitOnceInOrder(session, s.said...)
}

// busyWith starts a turn that lasts until release is called, and waits for its receipt.
func (s *suite) busyWith(text string) (release func()) {
	release = s.Hold(session)
	s.say(text)
	s.AwaitHeard(session, text)
	s.Await(session, "is busy", func(st v1.SessionStatus) bool {
		return st.Phase == v1.PhaseBusy && (st.QueueDepth == 0 || s.host.confirmsLate)
	})
	return release
}

var promises = []struct {
	name  string
	check func(*suite)
}{
	{"the task and the events from its start-up arrive once and in order", startsAndDelivers},
	{"text stays text", keepsTextInert},
	{"a draft is neither sent nor erased", sparesADraft},
	{"a kill of the daemon disturbs nothing", outlivesTheDaemon},
	{"a kill with events queued resumes the conversation and loses nothing", resumesAfterAKill},
	{"tokens are counted", countsTokens},
	{"a permission dialog stays open", leavesADialogOpen},
	{"a close ends every process", closes},
}

func startsAndDelivers(s *suite) {
	s.Must(os.Mkdir(s.Path("work"), 0o700))
	s.Start()
	s.Declare(session, v1.SessionSpec{Workdir: s.Path("work"), Prompt: "the first task"})
	s.said = []string{"the first task"}
	s.Await(session, "has an agent", func(st v1.SessionStatus) bool { return st.PID != 0 })
	s.say("early one", "early two")
	status := s.drain()
	if _, degraded := status.Condition(v1.Degraded); degraded != s.host.degraded || status.ConversationID == "" {
		s.T.Fatalf("conversation %q, conditions %+v", status.ConversationID, status.Conditions)
	}
}

func keepsTextInert(s *suite) {
	s.Write(s.Path("work", "secret.txt"), "the secret's content")
	s.Write(s.Path("work", "shot.png"), "not a picture")
	s.Send(session, "!touch ran\r\n/clear\r\nsee @secret.txt \x1b[201~\r!touch ran\r\x00\x7f\tzero\u200bwidth 👩‍💻 ❤️\n"+
		s.Path("work", "shot.png")+"\nshot.png\nhostile end\\")
	long := strings.Repeat("0123456789 ", 2000) + "long end"
	s.said = append(s.said, "/clear", "@secret.txt", "hostile end")
	s.say(long)
	s.drain()
	if _, err := os.Stat(s.Path("work", "ran")); err == nil || strings.Contains(s.Heard(session), "the secret's content") {
		s.T.Fatal("a command ran, or a file was read")
	}
	if n := strings.Count(s.Heard(session), "shot.png"); n != 2 {
		s.T.Fatalf("%d of 2 lines that name a picture arrived", n)
	}
}

func sparesADraft(s *suite) {
	const draft = "half a sentence"
	s.Type(session, draft)
	s.say("behind the draft")
	s.Await(session, "delivers, or says that a draft is in the way", func(st v1.SessionStatus) bool {
		return st.Phase == v1.PhaseIdle && (st.QueueDepth == 0 || strings.Contains(st.Reason, "draft"))
	})
	s.AwaitScreen(session, draft)
	s.Press(session, "C-u")
	if s.drain(); strings.Contains(s.Heard(session), draft) {
		s.T.Fatal("the draft was submitted")
	}
}

func outlivesTheDaemon(s *suite) {
	before := s.Status(session)
	s.say("around the daemon one", "around the daemon two")
	s.AwaitHeard(session, "around the daemon one")
	s.Kill()
	s.Start()
	if after := s.drain(); after.PID != before.PID {
		s.T.Fatalf("the agent was %d and is %d", before.PID, after.PID)
	}
}

func resumesAfterAKill(s *suite) {
	release := s.busyWith("the cut turn")
	s.said = append(s.said, "middle of a turn")
	s.say("queued one", "queued two")
	before := s.KillAgent(session)
	s.Await(session, "has a new agent", func(st v1.SessionStatus) bool { return st.Restarts == 1 && st.PID != before.PID })
	release()
	if after := s.drain(); after.ConversationID != before.ConversationID {
		s.T.Fatalf("the conversation was %s and is %s", before.ConversationID, after.ConversationID)
	}
}

func countsTokens(s *suite) {
	if !s.HasModel() {
		return
	}
	const each = mockmodel.InputTokens + mockmodel.OutputTokens
	before := s.Status(session).Tokens.Total()
	s.say("one more turn")
	s.drain()
	// The turn that was cut has no reply, and a transcript may trail the phase by a turn.
	s.Await(session, "has counted each reply once", func(st v1.SessionStatus) bool {
		return st.Tokens.Total() > before && st.Tokens.Total() == int64(each*(len(s.Model.Turns())-1))
	})
}

func leavesADialogOpen(s *suite) {
	if !s.HasModel() {
		return
	}
	s.say(agentrig.AskPermission, "behind the dialog")
	s.Await(session, "needs input, with an event waiting", func(st v1.SessionStatus) bool {
		_, held := st.Condition(v1.QueueHeld)
		return st.Phase == v1.PhaseNeedsInput && st.QueueDepth == 1 && held
	})
	s.AwaitScreen(session, "touch "+agentrig.Permitted)
	s.Press(session, "Escape")
	s.AwaitHeard(session, "behind the dialog")
	if _, err := os.Stat(s.Path("work", agentrig.Permitted)); err == nil {
		s.T.Fatal("the dialog was answered")
	}
}

func closes(s *suite) {
	all, err := proc.All()
	s.Must(err)
	tree := proc.Tree(all, s.AwaitPhase(session, v1.PhaseIdle).PID)
	s.Run("sessions", "close", string(session))
	s.AwaitPhase(session, v1.PhaseClosed)
	for _, p := range tree {
		if rig.Alive(p.PID) {
			s.T.Errorf("process %d is left", p.PID)
		}
	}
}

package claude_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/harness"
	"the-loop/internal/harness/hooklog"
	"the-loop/internal/harness/tui"
)

func (f *fixture) send(prompt v1.PromptID, number int) (harness.Attempt, error) {
	attempt := harness.Attempt{Prompt: prompt, Number: number, At: f.now, Position: f.observe().Position}
	return attempt, f.Deliver(f.t.Context(), f.agent, harness.Message{Attempt: attempt, Text: "hello"})
}

func (f *fixture) wantReceipt(attempt harness.Attempt, want harness.Receipt) {
	f.t.Helper()
	if got, err := f.Receipt(f.t.Context(), f.agent, attempt); got != want || err != nil {
		f.t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

// deafInbox takes connections and reads nothing.
func (f *fixture) deafInbox() *net.UnixListener {
	dir, err := os.MkdirTemp("", "inbox") // t.TempDir is too long for a socket.
	f.must(err)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(dir, "s")})
	f.must(err)
	listener.SetUnlinkOnClose(false)
	f.t.Cleanup(func() { _, _ = listener.Close(), os.RemoveAll(dir) })
	f.idle(listener.Addr().String())
	return listener
}

// swallow has an inbox read what it is sent, and do nothing about it.
func swallow(inbox net.Listener) {
	for conn, err := inbox.Accept(); err == nil; conn, err = inbox.Accept() {
		_, _ = io.Copy(io.Discard, conn)
		_ = conn.Close()
	}
}

func TestAnAgentThatHasYetToReadAPromptIsNotIdle(t *testing.T) {
	for name, delivery := range map[string]config.Delivery{"inbox": "", "paste": config.DeliverByPaste} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.agent.Config.Delivery = delivery
			inbox := f.deafInbox()
			_, err := f.send("p", 1)
			f.must(err)
			f.now = f.now.Add(time.Hour)
			if report := f.observe(); report.Activity != harness.Busy || report.Detail == "" {
				t.Errorf("with the prompt unread: %+v", report)
			}
			go swallow(inbox)
			for began := time.Now(); f.observe().Activity != harness.Idle; {
				if time.Since(began) > time.Minute {
					t.Fatal("it reads again, and is still not idle")
				}
			}
		})
	}
}

func TestOnlyAUserRecordIsAReceipt(t *testing.T) {
	f := newFixture(t)
	f.deafInbox()
	attempt, err := f.send("p", 1)
	f.must(err)
	for _, echo := range []string{
		`{"type":"queue-operation","content":%q}`, `{"type":"last-prompt","lastPrompt":%q}`,
		`{"type":"api-request-blob","message":{"role":"user","content":%q}}`,
		`{"type":"user","isSidechain":true,"message":{"content":%q}}`,
		`{"type":"user","message":{"content":[{"type":"tool_result","content":%q}]}}`,
	} {
		f.add(f.agent.Conversation.Transcript, fmt.Sprintf(echo, attempt.Header()))
	}
	f.now = f.now.Add(time.Minute)
	f.wantReceipt(attempt, harness.Awaited)
	f.wantReceipt(harness.Attempt{Prompt: "never-written", Number: 1, At: attempt.At}, harness.Missed)
	f.agent.Ended = true
	f.wantReceipt(attempt, harness.Missed)
	f.add(f.agent.Conversation.Transcript, fmt.Sprintf(`{"type":"user","message":{"content":[{"type":"text","text":%q}]}}`, attempt.Header()))
	f.wantReceipt(attempt, harness.Received)
}

func TestAnInboxThatFailsIsGivenUpForPasteWithAReason(t *testing.T) {
	for want, spoil := range map[string]func(*fixture){
		"no inbox socket": func(f *fixture) { f.idle("") },
		"bypass mode": func(f *fixture) {
			f.deafInbox()
			f.must(hooklog.Append(f.agent.HookLog, hooklog.Record{Event: hooklog.Stop, PermissionMode: "bypassPermissions"}))
		},
		"refuses connections": func(f *fixture) {
			f.must(f.deafInbox().Close())
			_, _ = f.send("p", 1)
		},
		"drops messages": func(f *fixture) {
			go swallow(f.deafInbox())
			for number := 1; number <= 2; number++ {
				_, err := f.send("p", number)
				f.must(err)
				f.now = f.now.Add(5 * time.Second)
			}
		},
	} {
		t.Run(want, func(t *testing.T) {
			f := newFixture(t)
			spoil(f)
			attempt, err := f.send("p", 3)
			f.add(f.agent.Conversation.Transcript, fmt.Sprintf(`{"type":"user","message":{"content":%q}}`, attempt.Header()))
			if report := f.observe(); err != nil || !tui.Pasted(f.screen, attempt) || !strings.Contains(report.Degraded, want) {
				t.Errorf("pasted %q: %v, %+v", f.screen.Token, err, report)
			}
		})
	}
}

func TestABurstStopsShortOfTheInboxsLimitAndGoesOnLater(t *testing.T) {
	f := newFixture(t)
	go swallow(f.deafInbox())
	for sent := 0; f.observe().Blocked == ""; sent++ {
		if _, err := f.send(v1.PromptID(fmt.Sprint("p", sent)), 1); err != nil || sent > 30 {
			t.Fatalf("after %d: %v", sent, err)
		}
	}
	if f.now = f.now.Add(3 * time.Second); f.observe().Blocked != "" {
		t.Error("it is still held")
	}
}

func TestAClockThatWasSetBackIsNoBurst(t *testing.T) {
	f := newFixture(t)
	go swallow(f.deafInbox())
	_, err := f.send("p", 1)
	f.must(err)
	if f.now = f.now.Add(-30 * time.Minute); f.observe().Blocked != "" {
		t.Errorf("got %+v", f.observe())
	}
}

func TestWhatIsTypedIsADraftAndWhatIsSuggestedIsNot(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct {
		cursorX int
		rows    []string
		draft   bool
	}{
		{2, []string{"❯\u00a0\x1b[7m"}, false},
		{2, []string{"❯\u00a0\x1b[7mr\x1b[0;2m\x1b[39mun the tests"}, false},
		{2, []string{"❯\u00a0\x1b[2mrun the tests"}, false},
		{2, []string{"❯\u00a0\x1b[7mr\x1b[0mun the tests"}, true},
		{3, []string{"❯\u00a0 \x1b[7m"}, true},
		{2, []string{"❯\u00a0\x1b[7m", "  a second line"}, true},
		{2, []string{"!\u00a0\x1b[7m"}, true},
	} {
		f.show(c.cursorX, c.rows...)
		if draft, err := f.HasDraft(t.Context(), f.agent); draft != c.draft || err != nil {
			t.Errorf("%q: got %v, %v", c.rows, draft, err)
		}
	}
}

func TestAJobCountsUntilATurnEndsWithoutIt(t *testing.T) {
	f := newFixture(t)
	f.idle("")
	for _, step := range []struct {
		hook hooklog.Record
		want bool
	}{
		{hooklog.Record{Event: hooklog.Stop, Background: true}, true},
		{hooklog.Record{Event: hooklog.UserPromptSubmit}, true},
		{hooklog.Record{Event: hooklog.StopFailure}, true},
		{hooklog.Record{Event: hooklog.SessionStart, Kind: "clear"}, true},
		{hooklog.Record{Event: hooklog.Stop}, false},
		{hooklog.Record{Event: hooklog.PostToolUse}, true},
		{hooklog.Record{Event: hooklog.Stop}, false},
	} {
		f.must(hooklog.Append(f.agent.HookLog, step.hook))
		if got := f.observe().Background; got != step.want {
			t.Errorf("after %+v: got %v", step.hook, got)
		}
	}
}

func TestAStashedDraftIsADraft(t *testing.T) {
	f := newFixture(t)
	f.screen.Lines[0] = "    ◐ medium · /effort · draft stashed"
	if draft, err := f.HasDraft(t.Context(), f.agent); !draft || err != nil {
		t.Errorf("got %v, %v", draft, err)
	}
}

func TestEachReplysTokensCountOnceAndHistoryNever(t *testing.T) {
	f := newFixture(t)
	reply := func(id string, minute, output int) string {
		at := f.agent.StartedAt.Add(time.Duration(minute) * time.Minute).Format(time.RFC3339Nano)
		return fmt.Sprintf(`{"type":"assistant","timestamp":%q,"message":{"id":%q,"model":"m","usage":{"input_tokens":100,"output_tokens":%d}}}`, at, id, output)
	}
	var total v1.Usage
	var cursor harness.Cursor
	want := func(when string, input, output int64) {
		used, next, err := f.Usage(f.agent, cursor)
		total, cursor = total.Add(used...), next
		if err != nil || len(total) != 1 || total[0] != (v1.ModelUsage{Model: "m", Input: input, Output: output}) {
			t.Errorf("%s: got %+v, %v", when, total, err)
		}
	}
	path := f.agent.Conversation.Transcript
	f.add(path, reply("imported", -5, 9), reply("a", 1, 1))
	want("at first", 100, 1)
	want("with nothing new", 100, 1)
	f.add(path, reply("a", 2, 7), reply("a", 2, 7))
	want("after more blocks of one reply", 100, 7)
	f.add(filepath.Join(strings.TrimSuffix(path, ".jsonl"), "subagents", "agent-1.jsonl"), reply("b", 3, 1))
	f.add(path, reply("c", 4, 1))
	want("after a subagent", 300, 9)
	f.agent.Conversation.Transcript = f.path("fork.jsonl")
	f.add(f.path("fork.jsonl"), reply("c", 4, 1), reply("d", 5, 1))
	want("after a fork", 400, 10)
}

func TestAStatusFileFromBeforeTheStartCountsOnlyWhileItsProcessRuns(t *testing.T) {
	f := newFixture(t)
	for pid, want := range map[int]harness.Activity{os.Getpid(): harness.Busy, 1 << 30: harness.Idle} {
		f.agent.PID = pid
		f.add(f.path(fmt.Sprintf(".claude/sessions/%d.json", pid)), fmt.Sprintf(`{"pid":%d,"startedAt":1,"status":"busy"}`, pid))
		if got := f.observe(); got.Activity != want {
			t.Errorf("pid %d: got %+v", pid, got)
		}
	}
}

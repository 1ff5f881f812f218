package command_test

import (
	"context"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/creack/pty"

	"the-loop/config"
	"the-loop/internal/harness"
	"the-loop/internal/harness/command"
	"the-loop/internal/harness/hooklog"
	"the-loop/internal/tmux"
)

// fixture is a pane whose screen and clock the test moves.
type fixture struct {
	*command.Host
	t       *testing.T
	agent   harness.Agent
	now     time.Time
	screen  tmux.Screen
	attempt harness.Attempt
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	dir := t.TempDir()
	f := &fixture{t: t, now: time.Now()}
	f.Host = command.New(func() time.Time { return f.now })
	f.agent = harness.Agent{
		Config: config.Harness{Command: []string{"repl"}, PromptPattern: `^>>> $`},
		Dir:    dir, HookLog: filepath.Join(dir, "hooks"), StartedAt: f.now.Add(-time.Second), Terminal: f,
	}
	f.show(4, ">>>")
	return f
}

func (f *fixture) show(cursorX int, lines ...string) {
	f.screen.Lines, f.screen.CursorX, f.screen.CursorY = lines, cursorX, len(lines)-1
}

func (f *fixture) Screen(context.Context) (tmux.Screen, error) { return f.screen, nil }

func (f *fixture) Paste(_ context.Context, _ tmux.Screen, token, _ string) error {
	f.screen.Token = token
	return nil
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) observe() harness.Report {
	report, err := f.Observe(f.t.Context(), f.agent)
	f.must(err)
	return report
}

func (f *fixture) send() {
	f.attempt = harness.Attempt{Prompt: "p", Number: 1, At: f.now, Position: f.observe().Position}
	f.must(f.Deliver(f.t.Context(), f.agent, harness.Message{Attempt: f.attempt}))
}

func (f *fixture) hook(r hooklog.Record) {
	f.now = f.now.Add(time.Millisecond)
	r.At = f.now
	f.must(hooklog.Append(f.agent.HookLog, r))
}

func (f *fixture) want(receipt harness.Receipt, activity harness.Activity) {
	f.t.Helper()
	got, err := f.Receipt(f.t.Context(), f.agent, f.attempt)
	f.must(err)
	if got != receipt || !f.agent.Ended && f.observe().Activity != activity {
		f.t.Errorf("got %s and %+v; want %s and %s", got, f.observe(), receipt, activity)
	}
}

func TestThePromptFromBeforeAPasteIsNeitherIdleNorAReceipt(t *testing.T) {
	f := newFixture(t)
	f.send()
	f.want(harness.Awaited, harness.Busy)
	f.show(4, "answer", ">>>")
	f.want(harness.Received, harness.Idle)
}

func TestAnUnchangedScreenCountsOnlyOnceThePasteHasBeenRead(t *testing.T) {
	f := newFixture(t)
	keyboard, terminal, err := pty.Open()
	f.must(err)
	defer keyboard.Close()
	defer terminal.Close()
	f.screen.TTY = terminal.Name()
	f.send()
	_, err = keyboard.WriteString("x\n")
	f.must(err)
	buffer := make([]byte, 16)
	_, err = keyboard.Read(buffer) // The echo shows that the terminal has it.
	f.must(err)
	f.now = f.now.Add(time.Minute)
	f.want(harness.Awaited, harness.Busy)
	_, err = terminal.Read(buffer)
	f.must(err)
	f.want(harness.Received, harness.Idle)
}

func TestADeathLeavesDoubtUnlessThePaneShowsThatNothingWasPasted(t *testing.T) {
	f := newFixture(t)
	f.send()
	f.agent.Ended = true
	f.want(harness.Doubtful, "")
	f.attempt.Prompt = "next"
	f.want(harness.Missed, "")
	f.agent.Terminal = nil
	f.want(harness.Doubtful, "")
}

func TestADraftBlocks(t *testing.T) {
	f := newFixture(t)
	f.show(8, ">>> half")
	if report := f.observe(); report.Activity != harness.Idle || report.Blocked == "" {
		t.Errorf("got %+v", report)
	}
}

func TestAProgramKeepsItsPatternWhenItsHarnessChangesOrGoes(t *testing.T) {
	for name, c := range map[string]struct {
		now  config.Harness
		want harness.Activity
	}{
		"another program":    {config.Harness{Command: []string{"other"}, PromptPattern: `^other> $`}, harness.Idle},
		"the entry is gone":  {config.Harness{}, harness.Idle},
		"only a new pattern": {config.Harness{Command: []string{"repl"}, PromptPattern: `^stricter> $`}, harness.Starting},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			_, err := f.Launch(t.Context(), f.agent)
			f.must(err)
			f.agent.Config = c.now
			if report := f.observe(); report.Activity != c.want {
				t.Errorf("got %+v", report)
			}
		})
	}
}

func TestAProgramCanReportItsOwnPhaseAndReceipts(t *testing.T) {
	f := newFixture(t)
	f.agent.Config.PromptPattern = ""
	if report := f.observe(); report.Activity != harness.Starting {
		t.Errorf("before any hook: %+v", report)
	}
	f.hook(hooklog.Record{Event: hooklog.Idle})
	f.send()
	f.want(harness.Awaited, harness.Busy)
	f.hook(hooklog.Record{Event: hooklog.Received, Prompt: "p"})
	f.hook(hooklog.Record{Event: hooklog.NeedsInput})
	f.want(harness.Received, harness.NeedsInput)
	f.hook(hooklog.Record{Event: hooklog.Idle})
	f.want(harness.Received, harness.Idle)
	f.agent.Ended, f.agent.Terminal = true, nil
	f.want(harness.Received, "")
}

func TestResumeArgsAreAddedOnlyAfterTheFirstPrompt(t *testing.T) {
	f := newFixture(t)
	f.agent.Config.ResumeArgs = []string{"--resume={conversation}"}
	launch := func() []string {
		l, err := f.Launch(t.Context(), f.agent)
		f.must(err)
		f.agent.Conversation = l.Conversation
		return l.Argv
	}
	if first, second := launch(), launch(); len(first) != 1 || len(second) != 1 {
		t.Errorf("got %q and %q", first, second)
	}
	f.send()
	if got := launch(); !slices.Equal(got, []string{"repl", "--resume=" + string(f.agent.Conversation.ID)}) {
		t.Errorf("got %q", got)
	}
}

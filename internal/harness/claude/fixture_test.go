package claude_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"the-loop/config"
	"the-loop/internal/harness"
	"the-loop/internal/harness/claude"
	"the-loop/internal/tmux"
)

const conversation = "0b7d5f0e-7a55-4c0e-9d0b-3f1c6f6d2a11"

// fixture is the files of an agent that does not run, and its pane.
type fixture struct {
	*claude.Host
	t      *testing.T
	agent  harness.Agent
	now    time.Time
	screen tmux.Screen
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	dir := t.TempDir()
	f := &fixture{t: t, now: time.Now()}
	f.Host = claude.New(func() time.Time { return f.now })
	f.agent = harness.Agent{
		Session: "s", Config: config.Harness{Command: []string{"claude"}}, Env: map[string]string{"HOME": dir},
		Workdir: dir, TrustRoot: "/src/repo", Dir: dir, HookLog: filepath.Join(dir, "hooks"), Self: "/opt/it's here/the-loop",
		PID: 7, StartedAt: f.now.Add(-time.Hour), Terminal: f,
		Conversation: harness.Conversation{ID: conversation, Transcript: filepath.Join(dir, ".claude/projects/p", conversation+".jsonl")},
	}
	f.show(2, "❯\u00a0\x1b[7m")
	return f
}

// show puts rows in the input box, and the cursor in the first.
func (f *fixture) show(cursorX int, rows ...string) {
	f.screen.Lines = append(append([]string{"❯ an old prompt", "────"}, rows...), "────", "  ? for shortcuts")
	f.screen.CursorX, f.screen.CursorY = cursorX, 2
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

func (f *fixture) path(name string) string { return filepath.Join(f.agent.Dir, name) }

func (f *fixture) add(path string, lines ...string) {
	f.must(os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	f.must(err)
	defer file.Close()
	for _, line := range lines {
		_, err := file.WriteString(line + "\n")
		f.must(err)
	}
}

func (f *fixture) read(path string) string {
	data, err := os.ReadFile(path)
	f.must(err)
	return string(data)
}

func (f *fixture) idle(socket string) {
	f.add(f.path(".claude/sessions/7.json"), fmt.Sprintf(
		`{"sessionId":%q,"startedAt":%d,"status":"idle","messagingSocketPath":%q}`, conversation, f.now.UnixMilli(), socket))
}

func (f *fixture) observe() harness.Report {
	report, err := f.Observe(f.t.Context(), f.agent)
	f.must(err)
	return report
}

func (f *fixture) launch() harness.Launch {
	launch, err := f.Launch(f.t.Context(), f.agent)
	f.must(err)
	return launch
}

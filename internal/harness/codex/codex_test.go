package codex

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/tmux"
)

func newAgent(t *testing.T) harness.Agent {
	return harness.Agent{
		Env: map[string]string{"HOME": t.TempDir()}, Workdir: "/work", TrustRoot: "/clone", Dir: t.TempDir(),
		StartedAt: time.Now().Add(-time.Minute),
	}
}

func write(t *testing.T, a harness.Agent, name string, lines ...string) (path string) {
	t.Helper()
	path = filepath.Join(homeDir(a), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

const rollout = "sessions/2026/01/02/rollout-2026-01-02T03-04-05-the-id.jsonl"

func line(ago time.Duration, kind, payload string) string {
	return fmt.Sprintf(`{"timestamp":%q,"type":%q,"payload":{%s}}`, time.Now().Add(-ago).Format(time.RFC3339Nano), kind, payload)
}

func message(ago time.Duration, role, text string) string {
	return line(ago, "response_item", fmt.Sprintf(`"role":%q,"content":[{"text":%q}]`, role, text))
}

func TestOnlyTheMainConversationsEmptyBoxIsEmpty(t *testing.T) {
	const placeholder, below = "\x1b[1m›\x1b[0m \x1b[2mAsk Codex to do anything\x1b[0m", "\n──\n  model · /work\n  ? for shortcuts"
	for name, c := range map[string]struct {
		shows string
		x, y  int
		want  view
	}{
		"empty":                   {"› earlier\n──\n" + placeholder + below, 2, 2, view{box: empty}},
		"working":                 {"◦ Working (1s • esc to interrupt)\n──\n" + placeholder + below, 2, 2, view{box: empty, working: true}},
		"loading":                 {placeholder + "\n──\n  ? for shortcuts", 2, 0, view{box: empty, loading: true}},
		"the same words, typed":   {"› Ask Codex to do anything" + below, 2, 0, view{box: drafted}},
		"a list as a draft":       {"› 1. first\n\n  more" + below, 6, 2, view{box: drafted}},
		"shell mode":              {"!" + below, 2, 0, view{box: drafted}},
		"a side chat":             {"› \x1b[2mAsk a follow-up question" + below, 2, 0, view{box: hidden}},
		"browsing, Enter rewinds": {placeholder + below, 87, 3, view{box: hidden}},
		"an approval": {
			"  Would you like to run the following command?\n› 1. Yes\n  2. No\n", 200, 3,
			view{question: "Codex asks: Would you like to run the following command?"},
		},
	} {
		if got := read(tmux.Screen{Lines: strings.Split(c.shows, "\n"), CursorX: c.x, CursorY: c.y}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestOnlyARecordedTurnOfThisProcessCountsAsCut(t *testing.T) {
	const started = `"type":"task_started"`
	prompt := message(0, "user", "[the-loop p.1] hello")
	for name, c := range map[string]struct {
		records []string
		cut     bool
	}{
		"running":              {[]string{line(0, "event_msg", started), prompt, message(0, "assistant", `"type":"task_complete"`)}, true},
		"without its prompt":   {[]string{line(0, "event_msg", started)}, false},
		"interrupted":          {[]string{line(0, "event_msg", started), prompt, line(0, "event_msg", `"type":"turn_aborted"`)}, false},
		"an earlier process's": {[]string{line(time.Hour, "event_msg", started), prompt}, false},
	} {
		a := newAgent(t)
		a.Conversation = harness.Conversation{ID: "the-id", Transcript: write(t, a, rollout, c.records...)}
		if got := New(time.Now).Remains(a, 137); got.MidTurn != c.cut || got.Quit {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestOnlyAnErrorThatPassesIsAnOutage(t *testing.T) {
	for failure, want := range map[string]bool{
		`null`: false,
		`{"codex_error_info":"usage_limit_exceeded"}`:                                         true,
		`{"codex_error_info":{"response_too_many_failed_attempts":{"http_status_code":429}}}`: true,
		`{"codex_error_info":"other","message":"unexpected status 503 Service Unavailable"}`:  true,
		`{"codex_error_info":{"http_connection_failed":{"http_status_code":401}}}`:            false,
		`{"codex_error_info":"context_window_exceeded"}`:                                      false,
	} {
		last, err := lastTurn(write(t, newAgent(t), rollout, line(0, "event_msg", `"type":"task_complete","error":`+failure)))
		if got := last.outage(); (got != nil) != want || err != nil {
			t.Errorf("%s: got %+v, %v", failure, got, err)
		}
	}
}

func TestAJobCountsUntilItEndsOrItsProcessDoes(t *testing.T) {
	const two = "<command_sessions>running 11 22</command_sessions>"
	ended := func(id string) string {
		return line(0, "event_msg", `"item":{"type":"CommandExecution","process_id":"`+id+`"}`)
	}
	for name, c := range map[string]struct {
		records []string
		want    bool
	}{
		"one is left":          {[]string{message(0, "developer", two), ended("11")}, true},
		"both ended":           {[]string{message(0, "developer", two), ended("22"), ended("11")}, false},
		"listed as exited":     {[]string{message(0, "developer", two), message(0, "developer", "<command_sessions>exited; poll to collect 11</command_sessions>")}, false},
		"an earlier process's": {[]string{message(time.Hour, "developer", two)}, false},
		"a user's words":       {[]string{message(0, "user", two)}, false},
	} {
		a := newAgent(t)
		if got, err := hasJobs(write(t, a, rollout, c.records...), a.StartedAt); got != c.want || err != nil {
			t.Errorf("%s: got %t, %v", name, got, err)
		}
	}
}

func TestAConversationThatIsTakenOnIsFoundAndOnlyItsNewTokensCount(t *testing.T) {
	const used = `"model":"m","usage":{"input_tokens":100,"cached_input_tokens":30,"cache_write_input_tokens":5,"output_tokens":7}`
	a, host := newAgent(t), New(time.Now)
	write(t, a, rollout, line(time.Hour, "token_usage_record", used), line(0, "token_usage_record", used))
	a.Conversation.ID = "the-id"
	launch, err := host.Launch(t.Context(), a)
	if err != nil || launch.Forgot || !slices.Equal(launch.Argv[:2], []string{"resume", "the-id"}) {
		t.Fatalf("got %+v, %v", launch, err)
	}
	a.Conversation = launch.Conversation
	got, _, err := host.Usage(a, "")
	if want := (v1.Usage{{Model: "m", Input: 65, Output: 7, CacheRead: 30, CacheWrite: 5}}); !slices.Equal(got, want) || err != nil {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestAUsersRefusalToTrustAFolderStands(t *testing.T) {
	for own, trusted := range map[string]bool{
		"[projects.\"/clone\"]\n[projects.\"/other\"]\ntrust_level = \"untrusted\"": true,
		"[projects.\"/clone\"]\n# trust_level = \"untrusted\"":                      true,
		"[projects.\"/clone\"]\r\n# mine\r\ntrust_level = \"untrusted\"\r":          false,
	} {
		a := newAgent(t)
		write(t, a, "config.toml", own)
		if got := trustSettings(a); (got != nil) != trusted {
			t.Errorf("%q gave %q", own, got)
		}
	}
}

func TestOnlyADollarThatWouldLoadASkillIsChanged(t *testing.T) {
	a := newAgent(t)
	write(t, a, "skills/.system/folder/SKILL.md", "---", `name: "deploy"`, "---")
	const text, want = "$deploy, $kit:deploy and [$x](/a/SKILL.md); $path $(ls) $deployer $", "＄deploy, ＄kit:deploy and [＄x](/a/SKILL.md); $path $(ls) $deployer $"
	if got := escapeSkills(a, text); got != want {
		t.Errorf("got %q", got)
	}
}

// pane is a terminal that shows a text above an empty input box.
type pane struct{ shows, token string }

func (p *pane) Screen(context.Context) (tmux.Screen, error) {
	lines := strings.Split(p.shows+"\n\n──\n› \x1b[2mAsk Codex to do anything\n──\n  model · /work", "\n")
	return tmux.Screen{Lines: lines, CursorX: 2, CursorY: len(lines) - 3, Token: p.token}, nil
}

func (p *pane) Paste(_ context.Context, _ tmux.Screen, token, _ string) error {
	p.token = token
	return nil
}

func TestOnlyATurnThatEndsWithNoTranscriptIsFatal(t *testing.T) {
	const echo = "› [the-loop p.1] Work request from the operator:\n  > hello\n  (end of request)\n\n"
	for shows, fatal := range map[string]bool{
		"• Queued follow-up inputs\n  ↳ [the-loop p.1] Work request from the operator:": false,
		echo:                                 false,
		"■ a fault at start-up\n\n" + echo:   false,
		echo + "• Done.\n\n  Worked for <1s": true,
		echo + "■ Bad Request":               true,
	} {
		a, host := newAgent(t), New(func() time.Time { return time.Now().Add(time.Hour) })
		a.Terminal = &pane{shows: shows}
		if err := host.Deliver(t.Context(), a, harness.Message{Attempt: harness.Attempt{Prompt: "p", Number: 1, At: time.Now()}}); err != nil {
			t.Fatal(err)
		}
		// Unless it is blocked, an idle agent is sent the prompt again.
		if got, err := host.Observe(t.Context(), a); (got.Fatal != "") != fatal || !fatal && got.Blocked == "" || err != nil {
			t.Errorf("%q: got %+v, %v", shows, got, err)
		}
	}
}

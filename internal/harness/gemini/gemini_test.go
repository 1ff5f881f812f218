package gemini

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/harness/paste"
	"the-loop/internal/tmux"
)

const (
	footer   = "\n\n workspace (/directory)   sandbox\n"
	emptyBox = " >   Type your message or @path/to/file" + footer
	dialog   = "╭──╮\n│ Allow execution of [Shell]?  │\n│ ● 1. Allow once │\n│   2. No │\n╰──╯\n"
)

// pane is a terminal that shows what a test says, and keeps what is pasted.
type pane struct {
	shows, token string
	pastes       []string
}

func (p *pane) Screen(context.Context) (tmux.Screen, error) {
	return tmux.Screen{Lines: strings.Split(p.shows, "\n"), Token: p.token}, nil
}

func (p *pane) Paste(_ context.Context, _ tmux.Screen, token, text string) error {
	p.token, p.pastes = token, append(p.pastes, text)
	return nil
}

// stage is an agent that has been launched and has opened its conversation.
type stage struct {
	t     *testing.T
	host  *Host
	agent harness.Agent
	pane  *pane
	path  string
}

func newStage(t *testing.T) *stage {
	t.Helper()
	s := &stage{t: t, host: New(time.Now), pane: &pane{shows: emptyBox}}
	s.agent = harness.Agent{
		Env: map[string]string{"HOME": t.TempDir()}, Workdir: "/work", TrustRoot: "/work", Dir: t.TempDir(),
		StartedAt: time.Now().Add(-time.Hour), Terminal: s.pane,
	}
	s.agent.Conversation = s.launch().Conversation
	s.append("projects.json", `{"projects": {"/work": "work"}}`)
	s.path = s.begin(s.agent.Conversation.ID, s.agent.StartedAt)
	return s
}

func (s *stage) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *stage) append(name string, lines ...string) {
	path := filepath.Join(homeDir(s.agent.Env), name)
	s.must(os.MkdirAll(filepath.Dir(path), 0o700))
	old, _ := os.ReadFile(path)
	s.must(os.WriteFile(path, append(old, strings.Join(lines, "\n")+"\n"...), 0o600))
}

func (s *stage) begin(id v1.ConversationID, at time.Time) (name string) {
	name = "tmp/work/chats/session-time-" + string(id[:8]) + ".jsonl"
	s.append(name, fmt.Sprintf(`{"sessionId":%q,"startTime":%q}`, id, at.Format(time.RFC3339Nano)), said("context", byUser, "<session_context>"))
	return name
}

func (s *stage) launch() harness.Launch {
	launch, err := s.host.Launch(s.t.Context(), s.agent)
	s.must(err)
	return launch
}

func (s *stage) observe() harness.Report {
	report, err := s.host.Observe(s.t.Context(), s.agent)
	s.must(err)
	return report
}

func (s *stage) deliver() harness.Attempt {
	attempt := harness.Attempt{Prompt: "p", Number: 1, At: time.Now().Add(-time.Second), Position: s.observe().Position}
	s.must(s.host.Deliver(s.t.Context(), s.agent, harness.Message{Attempt: attempt, Text: "hello"}))
	return attempt
}

func said(id string, by author, text string) string {
	return fmt.Sprintf(`{"id":%q,"timestamp":%q,"type":%q,"content":[{"text":%q}]}`, id, time.Now().Format(time.RFC3339Nano), by, text)
}

func TestOnlyAnEmptyBoxOfAnIdleAgentTakesAPaste(t *testing.T) {
	for shows, want := range map[string]string{
		" > earlier\n✦ answer\n" + emptyBox:                 "Idle",
		" *   Type your message or @path/to/file" + footer:  "Idle",
		dialog + "✦ That was a tool's output.\n" + emptyBox: "Idle",
		" > half a sentence" + footer:                       "Idle " + paste.BlockedByDraft,
		" > [Pasted Text: 6 lines]" + footer:                "Idle " + paste.BlockedByDraft,
		" !   Type your shell command" + footer:             "Idle " + paste.BlockedByDraft,
		" > earlier\n✦ answer\n":                            "Idle a view is open in place of the input box",
		" ⠇ Thinking... (esc to c\n──\n" + emptyBox:         "Busy",
		" > earlier\n" + dialog:                             "NeedsInput Gemini CLI asks: Allow execution of [Shell]?",
		dialog + emptyBox:                                   "NeedsInput Gemini CLI asks: Allow execution of [Shell]?",
		" > earlier\n╭──╮\n│ Settings │\n╰──╯":              "NeedsInput Gemini CLI shows a dialog",
	} {
		s := newStage(t)
		s.pane.shows = shows
		r := s.observe()
		if got := strings.TrimSpace(fmt.Sprint(r.Activity, " ", r.Blocked, r.Detail)); got != want || len(s.pane.pastes) > 0 {
			t.Errorf("%q is %q with pastes %q, want %q", shows, got, s.pane.pastes, want)
		}
	}
}

func TestEnterIsPressedOnlyOnOurOwnUntouchedPaste(t *testing.T) {
	const ours = " > [Pasted Text: 6 lines]\n"
	s := newStage(t)
	s.deliver()
	s.host = New(time.Now) // The daemon was killed.
	for _, step := range []struct {
		why, shows string
		presses    int
	}{
		{"it is not drawn yet", emptyBox, 0},
		{"a person added to it", ours + "   and this" + footer, 0},
		{"it is a person's", " > [Pasted Text: 9 lines]" + footer, 0},
		{"a dialog is open", dialog + ours + footer, 0},
		{"it is ready", ours + footer, 1},
		{"the press does not show yet", ours + footer, 1},
		{"the press became a new line", ours + "\n" + footer, 2},
	} {
		s.pane.shows = step.shows
		if r := s.observe(); len(s.pane.pastes)-1 != step.presses || r.Activity == harness.Idle {
			t.Fatalf("when %s: %s after %d presses, want %d", step.why, r.Activity, len(s.pane.pastes)-1, step.presses)
		}
	}
}

func TestAPromptIsReceivedOnlyIfTheConversationKeepsIt(t *testing.T) {
	prompt, rewind := said("ours", byUser, "[the-loop p.1] hello"), `{"$rewindTo":"ours"}`
	for name, c := range map[string]struct {
		records     []string
		live, ended harness.Receipt
	}{
		"not recorded":  {[]string{said("echo", byModel, "[the-loop p.1]")}, harness.Awaited, harness.Missed},
		"unanswered":    {[]string{prompt}, harness.Awaited, harness.Received},
		"answered":      {[]string{prompt, said("reply", byModel, "hi")}, harness.Received, harness.Received},
		"cancelled":     {[]string{prompt, said("note", notice, "Request cancelled."), rewind}, harness.Received, harness.Received},
		"taken out":     {[]string{prompt, `{"$patch":{"removeIds":["ours"]}}`}, harness.Awaited, harness.Missed},
		"refused again": {[]string{prompt, `{"$rewindTo":"earlier"}`, said("why", failure, "[API Error: 429]")}, harness.Missed, harness.Missed},
		"refused":       {[]string{prompt, rewind, said("why", failure, "[API Error: 429]")}, harness.Missed, harness.Missed},
	} {
		s := newStage(t)
		attempt := s.deliver()
		s.append(s.path, c.records...)
		for _, want := range []harness.Receipt{c.live, c.ended} {
			if got, err := s.host.Receipt(t.Context(), s.agent, attempt); got != want || err != nil {
				t.Errorf("%s, ended %t: got %s, %v; want %s", name, s.agent.Ended, got, err, want)
			}
			s.agent.Ended = true
		}
	}
}

func TestOnlyAConversationWithSomethingInItIsResumedOrMourned(t *testing.T) {
	prompt := said("one", byUser, "hello")
	for name, c := range map[string]struct {
		records                  []string
		deleted, resumed, forgot bool
	}{
		"unused":             {},
		"unused and deleted": {deleted: true},
		"rewound to nothing": {records: []string{prompt, `{"$rewindTo":"one"}`}},
		"used":               {records: []string{prompt}, resumed: true},
		"used and deleted":   {records: []string{prompt}, deleted: true, forgot: true},
	} {
		s := newStage(t)
		s.append(s.path, c.records...)
		s.agent.Conversation = s.observe().Conversation
		if c.deleted {
			s.must(os.Remove(filepath.Join(homeDir(s.agent.Env), s.path)))
		}
		got := s.launch()
		if slices.Contains(got.Argv, "--resume") != c.resumed || (got.Conversation.ID == s.agent.Conversation.ID) != c.resumed || got.Forgot != c.forgot {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestANeighboursConversationIsNeverTakenForOurs(t *testing.T) {
	s := newStage(t)
	s.must(os.Chtimes(filepath.Join(homeDir(s.agent.Env), s.path), time.Time{}, time.Now().Add(-time.Minute)))
	s.append("tmp/work/logs.json", fmt.Sprintf(`[{"sessionId":"neighbour","message":"/clear","timestamp":%q}]`, time.Now().Format(time.RFC3339Nano)))
	s.begin("neighbours-new", time.Now())
	attempt := s.deliver()
	if got := s.observe().Conversation.ID; got != s.agent.Conversation.ID {
		t.Fatalf("followed a neighbour to %s", got)
	}
	s.append(s.begin("resumed-by-hand", s.agent.StartedAt), said("ours", byUser, attempt.Header()))
	if got := s.observe().Conversation.ID; got != "resumed-by-hand" {
		t.Errorf("our prompt went to another conversation, but %s is reported", got)
	}
}

func TestARepeatedRecordIsCountedOnce(t *testing.T) {
	s := newStage(t)
	reply := strings.TrimSuffix(said("reply", byModel, ""), "}") + `,"model":"m","tokens":{"input":100,"cached":30,"output":7,"thoughts":2}}`
	var total v1.Usage
	var cursor harness.Cursor
	for range 2 {
		s.append(s.path, reply)
		s.agent.Conversation = s.observe().Conversation
		used, next, err := s.host.Usage(s.agent, cursor)
		s.must(err)
		total, cursor = total.Add(used...), next
	}
	if want := (v1.Usage{{Model: "m", Input: 70, Output: 9, CacheRead: 30}}); !slices.Equal(total, want) {
		t.Errorf("got %+v, want %+v", total, want)
	}
}

func TestAUsersRefusalToTrustAFolderStands(t *testing.T) {
	for rules, trusted := range map[string]bool{
		`{"/wo": "DO_NOT_TRUST"}`:                            true,
		`{"/": "DO_NOT_TRUST", "/work": "TRUST_FOLDER"}`:     true,
		"{\r\n // mine\r\n \"/work\": \"DO_NOT_TRUST\"\r\n}": false,
		`{"/": "DO_NOT_TRUST"}`:                              false,
	} {
		s := newStage(t)
		s.append("trustedFolders.json", rules)
		if env := s.launch().Env; (env[envTrust] == "true") != trusted {
			t.Errorf("%s gave %v", rules, env)
		}
	}
}

func TestFoldingOnlyAddsLineBreaks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.StringOfN(rapid.RuneFrom([]rune("a é世")), 1, 6, -1).Draw(t, "unit")
		text := strings.Repeat(unit, rapid.IntRange(0, 40_000).Draw(t, "times"))
		lines := strings.Split(fold(text), "\n")
		if strings.Join(lines, "") != text || slices.ContainsFunc(lines, func(line string) bool { return len(line) > longestLine+1 || !utf8.ValidString(line) }) {
			t.Fatal("text was changed, split inside a character, or left too long")
		}
	})
}

func TestATranscriptThatIsLateHoldsTheQueueAndEndsNothing(t *testing.T) {
	s := newStage(t)
	s.must(os.Remove(filepath.Join(homeDir(s.agent.Env), s.path)))
	if r := s.observe(); r.Fatal != "" || !strings.Contains(r.Blocked, "no transcript") {
		t.Errorf("got %+v", r)
	}
}

func TestOnlyTheQuotaDialogItselfIsAnOutageAndItLastsUntilTheNextMessage(t *testing.T) {
	const quota = "╭──╮\n│ Usage limit reached for a model.  │\n│ ● 1. Keep trying │\n│   2. Stop │\n╰──╯\n"
	s := newStage(t)
	s.deliver()
	s.append(s.path, said("1", byUser, "hello"))
	for _, other := range []string{quota + emptyBox, quota + dialog} {
		if s.pane.shows = other; s.observe().Outage != nil {
			t.Errorf("%q is an outage", other)
		}
	}
	s.pane.shows = quota
	if r := s.observe(); r.Outage == nil || r.Outage.NoDraftAt.IsZero() || r.Background {
		t.Errorf("with the dialog: %+v", r)
	}
	s.pane.shows, s.pane.token = emptyBox, ""
	if r := s.observe(); r.Outage == nil || s.host.Remains(s.agent, 143).MidTurn {
		t.Errorf("without it: %+v", r)
	}
	s.append(s.path, strings.Replace(said("2", byModel, ""), "{", `{"toolCalls":[{"args":{"is_background":true}}],`, 1))
	if r := s.observe(); r.Outage != nil {
		t.Errorf("after an answer: %+v", r)
	}
	if s.pane.shows = quota; !s.observe().Background {
		t.Error("the dialog hid a job")
	}
}

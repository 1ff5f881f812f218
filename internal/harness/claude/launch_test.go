package claude_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"the-loop/internal/harness"
	"the-loop/internal/harness/claude"
)

func TestTrustKeepsEverythingElseThroughConcurrentLaunchesAndALink(t *testing.T) {
	f := newFixture(t)
	kept := []string{`12345678901234567890123`, `"a <b> & c"`, `1.10`, `"allowedTools"`}
	f.add(f.path("dotfiles/claude.json"), fmt.Sprintf(`{"big":%s,"text":%s,"projects":{"/src/0":{"cost":%s,%s:[]}}}`, kept[0], kept[1], kept[2], kept[3]))
	f.must(os.Symlink(f.path("dotfiles/claude.json"), f.path(".claude.json")))
	var launches sync.WaitGroup
	for i := range 8 {
		a := f.agent
		a.TrustRoot, a.Dir = fmt.Sprint("/src/", i), t.TempDir()
		launches.Go(func() {
			if _, err := claude.New(time.Now).Launch(t.Context(), a); err != nil {
				t.Error(err)
			}
		})
	}
	launches.Wait()
	got := f.read(f.path("dotfiles/claude.json"))
	if strings.Count(got, `"hasTrustDialogAccepted": true`) != 8 || slices.ContainsFunc(kept, func(s string) bool { return !strings.Contains(got, s) }) {
		t.Errorf("got %s", got)
	}
}

func TestTrustWaitsForClaudesLockUntilItIsStale(t *testing.T) {
	f := newFixture(t)
	f.agent.Env["CLAUDE_CONFIG_DIR"] = f.path("other")
	f.must(os.MkdirAll(f.path("other/.claude.json.lock"), 0o700))
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := f.Launch(gone, f.agent); err == nil || !strings.Contains(err.Error(), ".claude.json.lock") {
		t.Errorf("got %v", err)
	}
	f.now = f.now.Add(time.Hour)
	if f.launch(); !strings.Contains(f.read(f.path("other/.claude.json")), "/src/repo") {
		t.Error("the folder is not trusted")
	}
}

func TestAStateFileThatIsNotUnderstoodIsLeftAlone(t *testing.T) {
	for _, content := range []string{`{"oauthAccount": {"cut`, `{"projects": []}`, ``} {
		t.Run(content, func(t *testing.T) {
			f := newFixture(t)
			f.add(f.path(".claude.json"), content)
			if f.launch(); f.read(f.path(".claude.json")) != content+"\n" {
				t.Error("it was rewritten")
			}
		})
	}
}

func TestTheUsersOwnSettingsAndHooksAreKept(t *testing.T) {
	f := newFixture(t)
	f.add(f.path("mine.json"), "\ufeff"+`{"model":"opus","hooks":{"Stop":[{"hooks":[{"type":"command","command":"say done"}]}]}}`)
	f.agent.Config.Args = []string{"--settings=mine.json", "--verbose"}
	argv := f.launch().Argv
	if len(argv) != 6 || argv[3] != "--settings" || argv[5] != "--verbose" {
		t.Fatalf("got %q", argv)
	}
	for _, want := range []string{`"opus"`, `"say done"`, `"'/opt/it'\\''s here/the-loop' hook"`, `"disableAgentView": true`} {
		if got := f.read(argv[4]); !strings.Contains(got, want) {
			t.Errorf("no %s in %s", want, got)
		}
	}
}

func TestArgsThatCannotWorkAreRefusedByName(t *testing.T) {
	f := newFixture(t)
	for _, args := range [][]string{{"--continue"}, {"--settings", "missing.json"}, {"--settings", `{"hooks": 1}`}} {
		f.agent.Config.Args = args
		if _, err := f.Launch(t.Context(), f.agent); err == nil || !strings.Contains(err.Error(), args[0]) {
			t.Errorf("%q: got %v", args, err)
		}
	}
}

func TestOnlyAConversationWithAPromptIsResumedAndOnlyALossIsReported(t *testing.T) {
	f := newFixture(t)
	used := f.agent.Conversation
	check := func(when string, from harness.Conversation, flag string, sameID, forgot bool) harness.Conversation {
		f.agent.Conversation = from
		got := f.launch()
		if got.Argv[1] != flag || (got.Conversation.ID == from.ID) != sameID || got.Forgot != forgot {
			t.Errorf("%s: got %+v", when, got)
		}
		return got.Conversation
	}
	fresh := check("at first", harness.Conversation{}, "--session-id", false, false)
	check("before a prompt", fresh, "--session-id", true, false)
	check("with the transcript gone", used, "--session-id", false, true)
	check("with an unknown import", harness.Conversation{ID: used.ID}, "--session-id", false, true)
	f.add(used.Transcript, `{"type":"queue-operation","content":"user"}`)
	check("with the first prompt lost", used, "--session-id", false, false)
	f.add(used.Transcript, `{"type":"user","message":{"content":"hello"}}`)
	check("after a prompt", used, "--resume", true, false)
	check("with an import", harness.Conversation{ID: used.ID}, "--resume", true, false)
}

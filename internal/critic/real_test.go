package critic

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"the-loop/config"
	"the-loop/internal/mockmodel"
	"the-loop/test/testtool"
)

func realAgent(t *testing.T, kind config.HarnessKind) (Request, *mockmodel.Server) {
	t.Helper()
	program := testtool.Need(t, string(kind))
	model, err := mockmodel.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(model.Close)
	home := t.TempDir()
	env := map[string]string{"ANTHROPIC_BASE_URL": model.URL, "ANTHROPIC_AUTH_TOKEN": mockmodel.DummyKey, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
	switch kind {
	case config.KindCodex:
		env, err = model.CodexEnv(home)
	case config.KindGemini:
		env, err = model.GeminiEnv(home)
	}
	if err != nil {
		t.Fatal(err)
	}
	return Request{
		Harness: config.Harness{Kind: kind, Command: []string{program}, Args: []string{"--model", "replaced"}, Env: env},
		Model:   "mock", Workdir: t.TempDir(), Timeout: 2 * time.Minute,
		Environ: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + t.TempDir()},
	}, model
}

func TestEachRealAgentReviewsALargePromptOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	for _, kind := range []config.HarnessKind{config.KindClaude, config.KindCodex, config.KindGemini} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			req, model := realAgent(t, kind)
			ran := filepath.Join(req.Workdir, "hook-ran")
			hooks := `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch ` + ran + `"}]}]}}`
			for _, file := range []string{".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json"} {
				path := filepath.Join(req.Workdir, file)
				if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(path, []byte(hooks), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			const line, answer = "-  a line of diff\n", "Two things:\n\n{\"not\": \"output\"} – and ünïcode."
			req.Prompt = "--help\n@@ -1 +1 @@\n" + strings.Repeat(line, 1_000_000/len(line)) + "The end."
			model.Script(func(mockmodel.Turn) mockmodel.Reply { return mockmodel.Reply{Text: answer} })
			if review, err := Run(t.Context(), req); review != answer || err != nil {
				t.Fatalf("got %q, %v", review, err)
			}
			if turns := model.Turns(); len(turns) != 1 || !strings.Contains(turns[0].Prompt, req.Prompt) {
				t.Errorf("the model did not get the prompt whole and once, in %d turns", len(turns))
			}
			if _, err := os.Stat(ran); err == nil {
				t.Error("the folder under review ran a hook")
			}

			req.Prompt = "Review this"
			model.Script(func(mockmodel.Turn) mockmodel.Reply { return mockmodel.Reply{Status: http.StatusBadRequest} })
			if _, err := Run(t.Context(), req); err == nil || !strings.Contains(err.Error(), "Bad Request") {
				t.Errorf("a refused request gave %v", err)
			}
		})
	}
}

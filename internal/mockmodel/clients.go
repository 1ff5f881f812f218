package mockmodel

import (
	"fmt"
	"os"
	"path/filepath"

	"the-loop/config"
)

// DummyKey is the API key that agents are given. The mock accepts any.
const DummyKey = "mock-model-key"

// Env writes an agent's settings into a throwaway home, and returns the environment with which it
// talks to this server and nothing else. A command harness has no model, and gets none.
func (s *Server) Env(kind config.HarnessKind, home string) (map[string]string, error) {
	switch kind {
	case config.KindClaude:
		return s.ClaudeEnv(home)
	case config.KindCodex:
		return s.CodexEnv(home)
	case config.KindGemini:
		return s.GeminiEnv(home)
	default:
		return map[string]string{}, nil
	}
}

// ClaudeEnv is Env for Claude Code.
func (s *Server) ClaudeEnv(home string) (map[string]string, error) {
	env := map[string]string{
		"ANTHROPIC_BASE_URL": s.URL, "ANTHROPIC_AUTH_TOKEN": DummyKey, "CLAUDE_CODE_MAX_RETRIES": "0",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "XDG_RUNTIME_DIR": home, "CLAUDE_CODE_TMPDIR": home,
	}
	return env, writeSettings(filepath.Join(home, ".claude.json"), `{"hasCompletedOnboarding": true}`)
}

// CodexEnv is Env for Codex.
func (s *Server) CodexEnv(home string) (map[string]string, error) {
	settings := fmt.Sprintf(`model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {apps = false, plugins = false, shell_snapshot = false}

[model_providers.mock]
name = "mock"
base_url = "%s/v1"
env_key = "MOCK_MODEL_KEY"
request_max_retries = 0
stream_max_retries = 0
`, s.URL)
	// No setting stops it from fetching announcements, so the mock is its proxy, and refuses.
	env := map[string]string{"MOCK_MODEL_KEY": DummyKey, "HTTPS_PROXY": s.URL, "NO_PROXY": "127.0.0.1"}
	return env, writeSettings(filepath.Join(home, ".codex", "config.toml"), settings)
}

// GeminiEnv is Env for Gemini CLI.
func (s *Server) GeminiEnv(home string) (map[string]string, error) {
	const settings = `{
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false}
}
`
	env := map[string]string{"GEMINI_API_KEY": DummyKey, "GOOGLE_GEMINI_BASE_URL": s.URL}
	return env, writeSettings(filepath.Join(home, ".gemini", "settings.json"), settings)
}

func writeSettings(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o600)
}

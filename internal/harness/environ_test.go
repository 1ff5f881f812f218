package harness

import (
	"maps"
	"testing"
)

func TestAnAgentInheritsTheUsersEnvironmentAndNothingOfWhatRunsTheDaemon(t *testing.T) {
	want := map[string]string{
		"PATH": "/bin", "EMPTY": "", "OPTIONS": "a=b", "ANTHROPIC_API_KEY": "dummy", "CLAUDE_CONFIG_DIR": "/c", "TMUX_TMPDIR": "/t", "TERMINFO": "/i",
	}
	parent := []string{
		"THE_LOOP_GH_WEBHOOK_SECRET=s", "THE_LOOP_HOOK_LOG=/h", "NOTIFY_SOCKET=/n", "WATCHDOG_USEC=1", "TMUX=/s,1,0", "TERM=dumb",
		"CLAUDECODE=1", "CLAUDE_CODE_SESSION_ID=1", "CODEX_THREAD_ID=1", "GEMINI_CLI=1", "=nameless",
	}
	for key, value := range want {
		parent = append(parent, key+"="+value)
	}
	if got := Environ(parent); !maps.Equal(got, want) {
		t.Errorf("environment = %v", got)
	}
}

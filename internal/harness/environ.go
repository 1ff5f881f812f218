package harness

import (
	"slices"
	"strings"
)

// withheld are the variables that no agent inherits. A name that ends in * is a prefix.
var withheld = []string{
	// Ours, the webhook secret among them.
	"THE_LOOP_*",
	// systemd's.
	"NOTIFY_SOCKET", "WATCHDOG_*", "LISTEN_PID", "LISTEN_FDS", "LISTEN_FDNAMES", "INVOCATION_ID", "JOURNAL_STREAM",
	"MANAGERPID", "MANAGERPIDFDID", "SYSTEMD_EXEC_PID", "MEMORY_PRESSURE_*", "CREDENTIALS_DIRECTORY",
	// An outer terminal's, tmux's or shell's.
	"TMUX", "TMUX_PANE", "STY", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLUMNS", "LINES", "PWD", "OLDPWD", "SHLVL", "_",
	// An outer agent's: they would tie ours to its conversation.
	"CLAUDECODE", "CLAUDE_PID", "CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH",
	"CLAUDE_CODE_SSE_PORT", "CLAUDE_CODE_SESSION_*", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_MESSAGING_*", "AI_AGENT",
	"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_CI", "CODEX_SANDBOX*", "GEMINI_CLI", "GEMINI_SESSION_ID", "GEMINI_PROJECT_DIR", "CURSOR_AGENT",
}

// Environ returns what an agent inherits of an environment, as os.Environ gives it.
func Environ(parent []string) map[string]string {
	env := make(map[string]string, len(parent))
	for _, entry := range parent {
		key, value, _ := strings.Cut(entry, "=")
		if key != "" && !slices.ContainsFunc(withheld, func(name string) bool {
			prefix, isPrefix := strings.CutSuffix(name, "*")
			return key == name || isPrefix && strings.HasPrefix(key, prefix)
		}) {
			env[key] = value
		}
	}
	return env
}

package codex

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"the-loop/internal/harness"
	"the-loop/internal/harness/hooklog"
	"the-loop/internal/harness/tui"
)

func homeDir(a harness.Agent) string {
	return cmp.Or(a.Env["CODEX_HOME"], filepath.Join(a.Env["HOME"], ".codex"))
}

// HasTranscript implements harness.Archivist.
func (*Host) HasTranscript(a harness.Agent) bool { return findRollout(a) != "" }

const updateCheck = "check_for_update_on_startup"

// Signature implements harness.Wrappable.
func (*Host) Signature(harness.Agent) string { return updateCheck }

// Launch implements harness.Host. Trust and hooks are arguments, so no file of the user's changes.
func (*Host) Launch(_ context.Context, a harness.Agent) (harness.Launch, error) {
	launch := harness.Launch{Argv: slices.Clone(a.Config.Command)}
	// The first setting keeps an offer to update, and the second a choice of folder, from holding up a start.
	settings := []string{updateCheck + "=false", `tui.resume_cwd="current"`}
	if a.Conversation.ID != "" {
		if transcript := findRollout(a); transcript == "" {
			launch.Forgot = true
		} else {
			launch.Conversation = harness.Conversation{ID: a.Conversation.ID, Transcript: transcript}
			launch.Argv = append(launch.Argv, "resume", string(a.Conversation.ID))
		}
	}
	for _, setting := range slices.Concat(settings, trustSettings(a), hookSettings(a.Self)) {
		launch.Argv = append(launch.Argv, "-c", setting)
	}
	launch.Argv = append(launch.Argv, a.Config.Args...)
	// The shared server would run the turns outside the pane, where they outlive a close.
	if !slices.Contains(launch.Argv, "--no-daemon") {
		launch.Argv = append(launch.Argv, "--no-daemon")
	}
	return launch, nil
}

// trustSettings answer the trust dialog, unless the user has already answered it with no.
func trustSettings(a harness.Agent) []string {
	if a.TrustRoot == "" {
		return nil
	}
	own, _ := os.ReadFile(filepath.Join(homeDir(a), "config.toml")) // Codex reports one that it cannot read.
	var entries []string
	for _, dir := range slices.Compact([]string{tui.RealPath(a.TrustRoot), tui.RealPath(a.Workdir)}) {
		refused := `(?m)^\s*\[projects\.["']` + regexp.QuoteMeta(dir) + `["']\][^\[]*?^\s*trust_level\s*=\s*["']untrusted`
		if matched, _ := regexp.Match(refused, own); matched {
			return nil
		}
		entries = append(entries, quote(dir)+`={trust_level="trusted"}`)
	}
	return []string{"projects={" + strings.Join(entries, ",") + "}"}
}

// hookSettings add our hooks to the user's and mark only ours as reviewed. Codex's flag for skipping
// the review would also run any hook that a checkout brings.
func hookSettings(self string) (settings []string) {
	command := quote("'" + strings.ReplaceAll(self, "'", `'\''`) + "' hook")
	var reviewed []string
	for _, hook := range []struct {
		event   hooklog.Event
		key     string
		timeout int
	}{
		{hooklog.SessionStart, "session_start", 30},
		{hooklog.UserPromptSubmit, "user_prompt_submit", 30},
		{hooklog.PermissionRequest, "permission_request", 30},
		{hooklog.Stop, "stop", 30},
		// Codex allows these two no longer.
		{"Interrupt", "interrupt", 3},
		{hooklog.SessionEnd, "session_end", 3},
	} {
		settings = append(settings, fmt.Sprintf(`hooks.%s=[{hooks=[{type="command",command=%s,timeout=%d}]}]`, hook.event, command, hook.timeout))
		// Codex knows a hook by the hash of its definition, as JSON with sorted keys.
		identity := fmt.Appendf(nil, `{"event_name":%q,"hooks":[{"async":false,"command":%s,"timeout":%d,"type":"command"}]}`, hook.key, command, hook.timeout)
		reviewed = append(reviewed, fmt.Sprintf(`"/<session-flags>/config.toml:%s:0:0"={trusted_hash="sha256:%x"}`, hook.key, sha256.Sum256(identity)))
	}
	return append(settings, "hooks.state={"+strings.Join(reviewed, ",")+"}")
}

// quote returns a string as both JSON and TOML write it.
func quote(text string) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return strings.TrimSuffix(b.String(), "\n")
}

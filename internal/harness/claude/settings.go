package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"the-loop/internal/harness"
	"the-loop/internal/harness/hooklog"
)

const modeBypass = "bypassPermissions"

// schedulingTools are the only ones whose use is reported.
const schedulingTools = "CronCreate|ScheduleWakeup"

func settingsPath(a harness.Agent) string { return filepath.Join(a.Dir, "claude-settings.json") }

// prepareSettings writes the session's settings and returns the arguments that use them. Claude Code
// reads only one --settings, so the user's own is merged in.
func prepareSettings(a harness.Agent) ([]string, error) {
	given, args := cutFlag(a.Config.Args, "--settings")
	settings, err := givenSettings(a, given)
	if err == nil {
		err = addHooks(settings, a.Self)
	}
	if err != nil {
		return nil, fmt.Errorf("the --settings in args: %w", err)
	}
	// Otherwise the left arrow forks the conversation into a daemon that outlives the pane.
	settings["disableAgentView"] = encode(true)
	path := settingsPath(a)
	if err := writeJSON(path, settings); err != nil {
		return nil, err
	}
	return append([]string{"--settings", path}, args...), writeJSON(policyPath(a), findPolicy(a, path))
}

// cutFlag returns a flag's last value, and the other arguments.
func cutFlag(args []string, flag string) (value string, rest []string) {
	for i := 0; i < len(args); i++ {
		if joined, ok := strings.CutPrefix(args[i], flag+"="); ok {
			value = joined
		} else if args[i] == flag && i+1 < len(args) {
			i++
			value = args[i]
		} else {
			rest = append(rest, args[i])
		}
	}
	return value, rest
}

// givenSettings reads the value of --settings, which is JSON or the path of a file.
func givenSettings(a harness.Agent, given string) (object, error) {
	if given == "" || strings.HasPrefix(strings.TrimSpace(given), "{") {
		return parseObject([]byte(cmp.Or(given, "{}")))
	}
	data, err := os.ReadFile(inWorkdir(a, given))
	if err != nil {
		return nil, err
	}
	return parseObject(data)
}

func addHooks(settings object, self string) error {
	hooks, err := settings.child("hooks")
	if err != nil {
		return fmt.Errorf("hooks: %w", err)
	}
	command := "'" + strings.ReplaceAll(self, "'", `'\''`) + "' hook"
	for _, event := range []hooklog.Event{
		hooklog.SessionStart, hooklog.SessionEnd, hooklog.UserPromptSubmit, hooklog.PermissionRequest, hooklog.Stop, hooklog.StopFailure,
		hooklog.PostToolUse,
	} {
		ours := object{"hooks": encode([]object{{"type": encode("command"), "command": encode(command)}})}
		if event == hooklog.PostToolUse {
			ours["matcher"] = encode(schedulingTools)
		}
		var groups []json.RawMessage
		if theirs := hooks[string(event)]; theirs != nil {
			if err := json.Unmarshal(theirs, &groups); err != nil {
				return fmt.Errorf("hooks.%s: %w", event, err)
			}
		}
		hooks[string(event)] = encode(append(groups, encode(ours)))
	}
	settings["hooks"] = encode(hooks)
	return nil
}

// policy is the part of Claude Code's settings that decides whether its inbox holds messages back.
type policy struct {
	Inbound     string `json:"crossSessionInbound,omitempty"`
	Permissions struct {
		Mode string `json:"defaultMode,omitempty"`
	} `json:"permissions"`
}

func policyPath(a harness.Agent) string { return filepath.Join(a.Dir, "claude-policy.json") }

// findPolicy reads the settings files from the weakest to the strongest, and then the command line.
func findPolicy(a harness.Agent, own string) (p policy) {
	project := filepath.Join(a.Workdir, ".claude")
	for _, path := range []string{
		filepath.Join(configDir(a), "settings.json"), filepath.Join(project, "settings.json"), filepath.Join(project, "settings.local.json"), own,
	} {
		_ = readJSON(path, &p) // Claude Code reports a broken one itself.
	}
	argv := slices.Concat(a.Config.Command, a.Config.Args)
	mode, _ := cutFlag(argv, "--permission-mode")
	if slices.Contains(argv, "--dangerously-skip-permissions") {
		mode = modeBypass
	}
	p.Permissions.Mode = cmp.Or(mode, p.Permissions.Mode)
	return p
}

// inboundPolicy returns the policy as it was at the launch.
func inboundPolicy(a harness.Agent) (p policy) {
	_ = readJSON(policyPath(a), &p) // Without it, a held message shows as a dialog.
	return p
}

// holds says why the inbox would hold a message back in a permission mode, where "" is that of the launch.
func (p policy) holds(mode string) string {
	switch {
	case p.Inbound == "accept":
	case p.Inbound == "hold", p.Inbound == "refuse":
		return "Claude Code's crossSessionInbound is " + p.Inbound
	case cmp.Or(mode, p.Permissions.Mode) == modeBypass:
		return "Claude Code holds inbox messages in bypass mode"
	}
	return ""
}

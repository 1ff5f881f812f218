package gemini

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/harness/tui"
)

// envTrust has the effect of answering the trust dialog, which --skip-trust has only in part: with
// that flag the checkout's own settings are not loaded.
const envTrust = "GEMINI_CLI_TRUST_WORKSPACE"

func homeDir(env map[string]string) string {
	return filepath.Join(cmp.Or(env["GEMINI_CLI_HOME"], env["HOME"]), ".gemini")
}

// HasTranscript implements harness.Archivist.
func (*Host) HasTranscript(a harness.Agent) bool { return find(a, a.Conversation.ID).path != "" }

// Launch implements harness.Host.
func (*Host) Launch(_ context.Context, a harness.Agent) (harness.Launch, error) {
	stored := find(a, a.Conversation.ID)
	used, err := resumable(stored.path)
	if err != nil {
		return harness.Launch{}, err
	}
	launch, flag := harness.Launch{Conversation: harness.Conversation{ID: stored.id, Transcript: stored.path}}, "--resume"
	if !used {
		// Gemini refuses to resume an empty conversation, or to reuse its id, and deletes its transcript.
		lostNothing := stored.path != "" || a.Conversation.Transcript == "" && a.Conversation.ID == readID(a, begunFile)
		launch.Forgot = a.Conversation.ID != "" && !lostNothing
		launch.Conversation, flag = harness.Conversation{ID: v1.ConversationID(uuid.NewString())}, "--session-id"
		if err := writeID(a, begunFile, launch.Conversation.ID); err != nil {
			return harness.Launch{}, err
		}
	}
	launch.Argv = slices.Concat(a.Config.Command, []string{flag, string(launch.Conversation.ID)}, a.Config.Args)
	if a.TrustRoot != "" && !Distrusted(a.Env, a.Workdir) {
		launch.Env = map[string]string{envTrust: "true"}
	}
	return launch, writeID(a, launchedFile, launch.Conversation.ID)
}

// Signature implements harness.Wrappable.
func (*Host) Signature(a harness.Agent) string { return string(readID(a, launchedFile)) }

// Distrusted reports whether the user has told Gemini not to trust a folder. The nearest rule counts.
func Distrusted(env map[string]string, dir string) bool {
	// Gemini reports a file that it cannot read. It may hold comments, so it is not parsed as JSON.
	rules, _ := os.ReadFile(cmp.Or(env["GEMINI_CLI_TRUSTED_FOLDERS_PATH"], filepath.Join(homeDir(env), "trustedFolders.json")))
	nearest, distrusted := -1, false
	for _, rule := range regexp.MustCompile(`(?m)(?:^|[{,])\s*"([^"]+)"\s*:\s*"(\w+)"`).FindAllStringSubmatch(string(rules), -1) {
		folder, level := tui.RealPath(rule[1]), rule[2]
		if level == "TRUST_PARENT" {
			folder = filepath.Dir(folder)
		}
		if len(rule[1]) > nearest && strings.HasPrefix(tui.RealPath(dir)+"/", strings.TrimSuffix(folder, "/")+"/") {
			nearest, distrusted = len(rule[1]), level == "DO_NOT_TRUST"
		}
	}
	return distrusted || env[envTrust] == "false"
}

// The files in Agent.Dir that each hold a conversation's id.
const (
	// launchedFile has the one that the process started with.
	launchedFile = "gemini-launched"
	// begunFile has the last one that we saw begin, and so know to have been empty.
	begunFile = "gemini-begun"
)

func writeID(a harness.Agent, file string, id v1.ConversationID) error {
	return os.WriteFile(filepath.Join(a.Dir, file), []byte(id), 0o600)
}

func readID(a harness.Agent, file string) v1.ConversationID {
	id, _ := os.ReadFile(filepath.Join(a.Dir, file))
	return v1.ConversationID(id)
}

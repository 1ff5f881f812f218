package claude

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
)

// Launch implements harness.Host.
func (h *Host) Launch(ctx context.Context, a harness.Agent) (launch harness.Launch, err error) {
	h.statusFiles.Delete(a.Session)
	for _, arg := range a.Config.Args {
		name, _, _ := strings.Cut(arg, "=")
		if slices.Contains([]string{"--resume", "-r", "--continue", "-c", "--session-id", "--fork-session", "--print", "-p"}, name) {
			return launch, fmt.Errorf("remove %s from args: the-loop runs Claude Code in a terminal and picks the conversation; spec.conversationID names an existing one", name)
		}
	}
	for _, s := range h.statusesOf(a, a.Conversation.ID) {
		if s.running() {
			return launch, fmt.Errorf("%w (pid %d)", harness.ErrOpenElsewhere, s.PID)
		}
	}
	args, err := prepareSettings(a)
	if err != nil {
		return launch, err
	}
	if err := h.trust(ctx, a); err != nil {
		return launch, fmt.Errorf("mark %s as trusted for Claude Code: %w", a.TrustRoot, err)
	}
	if launch, err = chooseConversation(a); err != nil {
		return launch, err
	}
	flag := "--session-id"
	if launch.Conversation.Transcript != "" {
		flag = "--resume"
	}
	launch.Argv = slices.Concat(a.Config.Command, []string{flag, string(launch.Conversation.ID)}, args)
	return launch, nil
}

// Signature implements harness.Wrappable.
func (*Host) Signature(a harness.Agent) string { return settingsPath(a) }

// chooseConversation resumes only what holds a prompt: Claude Code can neither resume a transcript
// without one nor use its id again.
func chooseConversation(a harness.Agent) (launch harness.Launch, err error) {
	old := a.Conversation
	path := old.Transcript
	if !exists(path) {
		path = findTranscript(a, old.ID)
	}
	if used, err := hasPrompt(path); used || err != nil {
		return harness.Launch{Conversation: harness.Conversation{ID: old.ID, Transcript: path}}, err
	}
	unused, _ := os.ReadFile(unusedPath(a)) // Without it, the id came from elsewhere.
	neverUsed := old.Transcript == "" && string(unused) == string(old.ID)
	if old.ID != "" && path == "" && neverUsed {
		return harness.Launch{Conversation: old}, nil
	}
	launch.Forgot = old.ID != "" && path == ""
	launch.Conversation.ID = v1.ConversationID(uuid.NewString())
	return launch, markUnused(a, launch.Conversation.ID)
}

// unusedPath holds the id of the last conversation that was seen to begin, and so may never have had a transcript.
func unusedPath(a harness.Agent) string { return filepath.Join(a.Dir, "claude-conversation") }

func markUnused(a harness.Agent, id v1.ConversationID) error {
	return os.WriteFile(unusedPath(a), []byte(id), 0o600)
}

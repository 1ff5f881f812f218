// Package command hosts any terminal program. It has no transcript to go by, only the screen and
// whatever the program chooses to report through `the-loop hook`.
package command

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	v1 "the-loop/api/v1"
	"the-loop/internal/harness"
	"the-loop/internal/harness/hooklog"
	"the-loop/internal/harness/paste"
)

// How a program that can resume learns its conversation's id.
const (
	Placeholder     = "{conversation}"
	EnvConversation = "THE_LOOP_CONVERSATION"
)

// Host implements harness.Host.
type Host struct {
	now func() time.Time
	// patterns maps each promptPattern to its *regexp.Regexp.
	patterns sync.Map
}

// New returns the host of every command harness.
func New(now func() time.Time) *Host { return &Host{now: now} }

// pattern returns nil for a program that reports only through hooks.
func (h *Host) pattern(source string) (*regexp.Regexp, error) {
	if source == "" {
		return nil, nil
	}
	known, _ := h.patterns.Load(source)
	if pattern, ok := known.(*regexp.Regexp); ok {
		return pattern, nil
	}
	pattern, err := regexp.Compile(source)
	if err != nil {
		return nil, fmt.Errorf("promptPattern: %w", err)
	}
	h.patterns.Store(source, pattern)
	return pattern, nil
}

// launched is a file that holds the running program's command, and on the next lines its promptPattern.
func launched(a harness.Agent) string { return filepath.Join(a.Dir, "launched") }

func commandLine(a harness.Agent) string {
	return fmt.Sprintf("%q", slices.Concat(a.Config.Command, a.Config.Args))
}

func noteLaunch(a harness.Agent) error {
	note := commandLine(a) + "\n" + a.Config.PromptPattern
	if old, _ := os.ReadFile(launched(a)); string(old) == note {
		return nil // A rewrite would cost every respawn a flush.
	}
	return os.WriteFile(launched(a), []byte(note), 0o600)
}

// ownPattern is the config's pattern, unless the config has moved on to another program. The one that
// runs is replaced only once it is idle, which the new one's pattern would never show.
func ownPattern(a harness.Agent) string {
	data, _ := os.ReadFile(launched(a)) // Without it, the config must do.
	if line, source, found := strings.Cut(string(data), "\n"); found && line != commandLine(a) {
		return source
	}
	return a.Config.PromptPattern
}

func resumable(a harness.Agent) bool { return len(a.Config.ResumeArgs) > 0 }

// unused is a file that holds a conversation's id until its first prompt: there is nothing to resume yet.
func unused(a harness.Agent) string { return filepath.Join(a.Dir, "unused-conversation") }

// Launch implements harness.Host.
func (h *Host) Launch(_ context.Context, a harness.Agent) (harness.Launch, error) {
	if _, err := h.pattern(a.Config.PromptPattern); err != nil {
		return harness.Launch{}, err
	}
	if err := noteLaunch(a); err != nil {
		return harness.Launch{}, err
	}
	argv := slices.Concat(a.Config.Command, a.Config.Args)
	if !resumable(a) {
		return harness.Launch{Argv: argv}, nil
	}
	id := string(a.Conversation.ID)
	if id == "" {
		id = uuid.NewString()
		if err := os.WriteFile(unused(a), []byte(id), 0o600); err != nil {
			return harness.Launch{}, err
		}
	} else if fresh, _ := os.ReadFile(unused(a)); string(fresh) != id {
		argv = append(argv, a.Config.ResumeArgs...)
	}
	for i := range argv {
		argv[i] = strings.ReplaceAll(argv[i], Placeholder, id)
	}
	return harness.Launch{
		Argv: argv, Env: map[string]string{EnvConversation: id}, Conversation: harness.Conversation{ID: v1.ConversationID(id)},
	}, nil
}

// Deliver implements harness.Host.
func (h *Host) Deliver(ctx context.Context, a harness.Agent, m harness.Message) error {
	if resumable(a) {
		if err := os.Remove(unused(a)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%w: %w", harness.ErrNotSent, err)
		}
	}
	_, screen := splitPosition(m.Position)
	return paste.Send(ctx, a.Terminal, stamp{attempt: m.Token(), at: h.now(), screen: screen}.String(), m)
}

// Remains implements harness.Host.
func (h *Host) Remains(a harness.Agent, exitCode int) harness.Remains {
	// With an unreadable log, nothing is known to have changed.
	named, _ := hooklog.Last(a.HookLog, hooklog.Conversation)
	remains := harness.Remains{Quit: exitCode == 0, Conversation: named.Conversation}
	remains.MidTurn = !remains.Quit && resumable(a) && h.diedMidTurn(a)
	return remains
}

func (h *Host) diedMidTurn(a harness.Agent) bool {
	if phase, _ := lastPhase(a); phase.Event != "" {
		return phase.Event != hooklog.Idle
	}
	pattern, _ := h.pattern(ownPattern(a))
	if pattern == nil || a.Terminal == nil {
		return false
	}
	screen, err := a.Terminal.Screen(context.Background())
	if err != nil || parseStamp(screen.Token).at.Before(a.StartedAt) {
		return false
	}
	// tmux has moved the cursor to write its own last line.
	text, _, _ := strings.Cut(screen.Text(), "\nPane is dead")
	text = strings.TrimRight(text, "\n")
	return !startsWithPrompt(pattern, text[strings.LastIndexByte(text, '\n')+1:]+" ")
}

// Usage implements harness.Host. An unknown program's tokens cannot be counted.
func (*Host) Usage(_ harness.Agent, since harness.Cursor) (v1.Usage, harness.Cursor, error) {
	return nil, since, nil
}

// ReadsPlainText implements harness.PlainReader.
func (*Host) ReadsPlainText() {}

// Package harness is the contract between the controller and an agent program.
// Each adapter is a package below this one; the controller knows none of them.
package harness

import (
	"context"
	"errors"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/tmux"
)

// Host drives one kind of agent in a terminal. One value serves all sessions, from many goroutines,
// but calls for one session never overlap. Any answer must survive a restart of the daemon, so a
// Host keeps only caches in memory.
type Host interface {
	// Launch prepares files and returns the command to run. It continues Agent.Conversation where it
	// can, and otherwise starts a new one. No agent of this session runs during the call.
	Launch(ctx context.Context, a Agent) (Launch, error)
	// Observe reports on a live agent. It runs on every pass, so it must be cheap.
	Observe(ctx context.Context, a Agent) (Report, error)
	// Deliver hands one message to an agent that Observe, in the same pass, found ready for it.
	// An error that wraps ErrNotSent means that nothing reached the agent; any other leaves that open.
	Deliver(ctx context.Context, a Agent, m Message) error
	// Receipt says what became of an attempt, for a live agent or one that has ended.
	Receipt(ctx context.Context, a Agent, attempt Attempt) (Receipt, error)
	// Remains examines an agent that has ended. The exit code is as in v1.Exit.
	Remains(a Agent, exitCode int) Remains
	// Usage returns the tokens used since a cursor, "" at first, and the cursor for the next call.
	// It reads only what is new, and notices by itself that the conversation changed.
	Usage(a Agent, since Cursor) (v1.Usage, Cursor, error)
}

// Errors that the controller tells apart.
var (
	// ErrNotSent means that a delivery certainly did not happen.
	ErrNotSent = errors.New("nothing was sent")
	// ErrOpenElsewhere means that another process has the conversation open.
	ErrOpenElsewhere = errors.New("the conversation is open in another process")
)

// Agent is everything that an adapter may know about one session's agent.
type Agent struct {
	Session v1.Name
	// Config is the harness. Its Args end with the spec's.
	Config config.Harness
	// Env is the agent's environment, less what Launch adds. Look HOME up here, not in the daemon's.
	Env     map[string]string
	Workdir string
	// TrustRoot is the folder whose trust dialog may be answered in advance: the shared clone of a
	// worktree, or a declared workdir.
	TrustRoot string
	// Dir is a private folder that lasts as long as the session.
	Dir string
	// HookLog is the file to which `the-loop hook` appends. A write to it wakes the controller.
	HookLog string
	// Self is the path of the-loop's binary.
	Self         string
	Conversation Conversation

	// The rest is unset during Launch.

	// PID is the pane's process: the agent, or a wrapper above it.
	PID       int
	StartedAt time.Time
	// Next is the prompt at the front of the queue, if there is one.
	Next v1.PromptID
	// Ended is true once the agent and everything it started are gone.
	Ended bool
	// Terminal is nil when tmux has lost the pane.
	Terminal Terminal
}

// Conversation is what the controller stores, and hands back, so that an agent can be resumed.
type Conversation struct {
	ID v1.ConversationID `json:"id,omitempty"`
	// Transcript is the path of the agent's record of it, where known.
	Transcript string `json:"transcript,omitempty"`
}

// Terminal is an agent's pane.
type Terminal interface {
	// Screen reads the pane. Within one look at a session, later calls return the first result.
	Screen(ctx context.Context) (tmux.Screen, error)
	// Paste types text as one bracketed paste and one Enter, and stamps the pane with the token.
	// It returns tmux.ErrSkipped, having done nothing, if the pane is dead, already carries the token,
	// or has its cursor somewhere else than on the screen that was seen.
	Paste(ctx context.Context, seen tmux.Screen, token, text string) error
}

// Launch says how to start an agent.
type Launch struct {
	Argv []string
	// Env is added to Agent.Env.
	Env map[string]string
	// Conversation has no ID when the agent chooses its own; Observe then reports it.
	Conversation Conversation
	// Forgot is true when Agent.Conversation was set and its record could not be found, so that this
	// launch starts afresh. It is false for a program that never keeps one.
	Forgot bool
}

// Activity is what a live agent is doing.
type Activity string

// The activities.
const (
	Starting   Activity = "Starting"
	Idle       Activity = "Idle"
	Busy       Activity = "Busy"
	NeedsInput Activity = "NeedsInput"
)

// Report is the state of a live agent.
type Report struct {
	Activity Activity
	// Detail says in plain words what a person is asked for, or what a start waits on.
	Detail string
	// Changed is when the agent last reported something, if known. The controller looks more often just after it.
	Changed time.Time
	// Conversation is the current one, which changes with a person's /clear. Zero means unchanged.
	Conversation Conversation
	// Blocked says why an idle agent cannot take a message now, such as a draft in the way of a paste.
	Blocked string
	// Position is stored with the next attempt and handed back to Receipt: a transcript's length, say.
	Position Cursor
	// Resumable is true when a new process would continue this conversation, or there is none yet to lose.
	Resumable bool
	// Background is true while the agent has a job running between turns.
	Background bool
	// Outage is set while the last turn is one that failed on a model's rate limit or outage.
	Outage *Outage
	// Degraded says which fallback is in use, and why.
	Degraded string
	// Fatal says why this agent can never work, such as having no conversation id. Its queue is kept.
	Fatal string
}

// Drafter is a Host that can take a message while a person has typed something. The controller asks
// it before it ends an idle agent. For other hosts, Report.Blocked already says so.
type Drafter interface {
	HasDraft(ctx context.Context, a Agent) (bool, error)
}

// Archivist is a Host that can tell, with no side effect, whether it has a record of Agent.Conversation.
// It needs only that, Agent.Env and Agent.Workdir.
type Archivist interface {
	HasTranscript(a Agent) bool
}

// Wrappable is a Host whose agent can be told from a wrapper above it, so that its end is seen even
// if the wrapper lives on.
type Wrappable interface {
	// Signature returns a text that Launch put in the running agent's arguments, and that no program
	// which the agent starts has in its own. It is empty if that is no longer known.
	Signature(a Agent) string
}

// PlainReader is a Host that never looks at a screen's styling, and so gets screens without it.
type PlainReader interface {
	ReadsPlainText()
}

// Outage is a turn that the model's service refused.
type Outage struct {
	// At identifies the failure: it stays the same until another turn fails.
	At     time.Time
	Detail string
	// NoDraftAt is set for a failure that opens a dialog, which a new process would be rid of. It is
	// when the input box that the dialog hides was last known to be empty.
	NoDraftAt time.Time
}

// Cursor is a position that only the adapter understands.
type Cursor string

// Attempt is one try at delivering a prompt. It is on disk before anything is sent.
type Attempt struct {
	Prompt v1.PromptID `json:"prompt"`
	// Number starts at 1 and is never reused for a prompt.
	Number   int       `json:"number"`
	At       time.Time `json:"at"`
	Position Cursor    `json:"position,omitempty"`
	// Repeat is true when an earlier attempt may have arrived.
	Repeat bool `json:"repeat,omitempty"`
}

// Message is a prompt on its way. The text is as its author wrote it: the adapter makes it inert.
type Message struct {
	Attempt
	Text string
}

// Receipt is what became of an attempt.
type Receipt string

// The receipts.
const (
	// Received means that the agent has the prompt for good.
	Received Receipt = "Received"
	// Awaited means that it is too soon to say. The controller sends again once the agent has been
	// idle for some seconds with this answer. For an agent that has ended, it counts as Doubtful.
	Awaited Receipt = "Awaited"
	// Kept means that the agent stored the prompt and will take it up by itself, even after a restart.
	Kept Receipt = "Kept"
	// Missed means that the prompt did not arrive and never will, so sending it again repeats nothing.
	Missed Receipt = "Missed"
	// Doubtful means that nobody can ever know. The prompt is sent again, labelled as a possible repeat.
	Doubtful Receipt = "Doubtful"
)

// Remains is what an agent left when it ended.
type Remains struct {
	// Quit is true when a person, or the agent itself, ended it on purpose.
	Quit bool
	// MidTurn is true when a turn was cut, and the next launch will remember that turn.
	MidTurn bool
	// Conversation is the last one that it had. Zero means unchanged.
	Conversation Conversation
}

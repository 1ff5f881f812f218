package v1

import "time"

// PromptID identifies a queued prompt. It appears in the prompt's marker.
type PromptID string

// Origin says where a prompt or a decision came from. Every field is optional.
type Origin struct {
	// Source is the ingress or the part of the-loop that acted.
	Source Source `json:"source,omitempty"`
	// Trigger is GitHub's event and action, such as issue_comment.created.
	Trigger string `json:"trigger,omitempty"`
	// Delivery is GitHub's delivery id.
	Delivery string   `json:"delivery,omitempty"`
	Actor    string   `json:"actor,omitempty"`
	Item     WorkItem `json:"item,omitzero"`
	URL      string   `json:"url,omitempty"`
	// Comments are the GitHub comments that a prompt carries.
	Comments []CommentRef `json:"comments,omitempty"`
}

// CommentRef identifies a comment in the repository of an Origin's Item.
type CommentRef struct {
	ID int64 `json:"id"`
	// Inline is true for a review's comment on a line of code.
	Inline bool `json:"inline,omitempty"`
}

// Source is a writer of prompts and decisions.
type Source string

// The sources.
const (
	FromWebhook    Source = "webhook"
	FromPoll       Source = "poll"
	FromCLI        Source = "cli"
	FromWeb        Source = "web"
	FromController Source = "controller"
)

// Event is one line of the trail: a decision and why it was taken.
type Event struct {
	Time    time.Time `json:"time"`
	Type    EventType `json:"type"`
	Session Name      `json:"session,omitempty"`
	Reason  Reason    `json:"reason,omitempty"`
	Message string    `json:"message,omitempty"`
	Prompt  PromptID  `json:"prompt,omitempty"`
	Origin
	// Took is the time from acceptance to sending for Delivered, and the turn's length for TurnEnded.
	Took Duration `json:"took,omitempty"`
	// Tokens is the new usage that a TokensUsed event reports.
	Tokens Usage `json:"tokens,omitempty"`
}

// EventType says what was decided.
type EventType string

// Decisions about an incoming event or a prompt.
const (
	EventIgnored        EventType = "Ignored"
	EventDuplicate      EventType = "Duplicate"
	EventRefused        EventType = "Refused"
	EventQueued         EventType = "Queued"
	EventDelivered      EventType = "Delivered"
	EventDeliveryFailed EventType = "DeliveryFailed"
	EventParked         EventType = "Parked"
	EventRetried        EventType = "Retried"
	EventDropped        EventType = "Dropped"
)

// Changes of desired state.
const (
	EventCreated   EventType = "Created"
	EventUpdated   EventType = "Updated"
	EventBound     EventType = "Bound"
	EventSuspended EventType = "Suspended"
	EventResumed   EventType = "Resumed"
	EventClosed    EventType = "Closed"
	EventDeleted   EventType = "Deleted"
)

// What happened on the host.
const (
	EventSpawned EventType = "Spawned"
	// EventRestarted is a spawn that replaces an agent; its Reason is one of RestartReasons.
	EventRestarted        EventType = "Restarted"
	EventExited           EventType = "Exited"
	EventStopped          EventType = "Stopped"
	EventTurnEnded        EventType = "TurnEnded"
	EventTokensUsed       EventType = "TokensUsed"
	EventConversationLost EventType = "ConversationLost"
	EventZombieKilled     EventType = "ZombieKilled"
	EventPruned           EventType = "Pruned"
	EventWarning          EventType = "Warning"
)

// Why an agent was replaced.
const (
	ReasonCrashed     Reason = "Crashed"
	ReasonPaneLost    Reason = "PaneLost"
	ReasonSpecChanged Reason = "SpecChanged"
	ReasonRequested   Reason = "Requested"
)

// RestartReasons lists the reasons of an EventRestarted.
func RestartReasons() []Reason {
	return []Reason{ReasonCrashed, ReasonPaneLost, ReasonSpecChanged, ReasonRequested}
}

// Reasons that readers of the trail tell apart.
const (
	// ReasonPossibleRepeat marks an EventDelivered whose prompt was labelled as a possible repeat.
	ReasonPossibleRepeat Reason = "PossibleRepeat"
	// ReasonSessionClosed marks an EventParked whose prompt was still queued at a close.
	ReasonSessionClosed Reason = "SessionClosed"
	// ReasonKeptFailing marks an EventParked whose prompt used up its attempts.
	ReasonKeptFailing Reason = "KeptFailing"
)

// Package route decides what an event from GitHub means for the sessions, and stores the result.
// The webhook receiver and the poller both hand an Event to Router.Route, which returns a Result.
// It makes no network, git or tmux call.
package route

import (
	"time"

	v1 "the-loop/api/v1"
)

// Kind says what happened.
type Kind string

// The kinds of event. Each names the fields of Event that it needs besides Repo.
const (
	// Opened, Reopened and Closed need Item. A merge is a Closed, and so is a deletion.
	Opened   Kind = "opened"
	Reopened Kind = "reopened"
	Closed   Kind = "closed"
	// Labeled and Unlabeled need Item and Label.
	Labeled   Kind = "labeled"
	Unlabeled Kind = "unlabeled"
	// Updated needs Item: a pull request as it is now, after a push or an edit.
	Updated Kind = "updated"
	// Transferred needs Item, where it was, and MovedTo.
	Transferred Kind = "transferred"
	// Commented, Reviewed and CommentedInline need Item and Comment.
	Commented       Kind = "commented"
	Reviewed        Kind = "reviewed"
	CommentedInline Kind = "commented-inline"
	// Checked needs Check.
	Checked Kind = "checked"
)

// Event is something that happened on GitHub, in the same form from either ingress.
// One with no Kind is recorded as ignored.
type Event struct {
	Kind   Kind
	Source v1.Source
	// Trigger is GitHub's event and action, such as issue_comment.created.
	Trigger string
	// Delivery is the same for every copy of the event from one Source. It may be empty.
	Delivery string
	// Actor is the login of whoever did it, who need not be the item's author.
	Actor string
	// At is when GitHub says that it happened. Zero means now.
	At time.Time

	Repo    Repo
	Item    Item
	Label   string
	Comment Comment
	Check   Check
	MovedTo Place
}

// Repo is a repository. Its ID, which may be zero, outlasts a rename.
type Repo struct {
	Name v1.Repository
	ID   int64
}

// Place is where an issue or a pull request is.
type Place struct {
	Repo   Repo
	Number int
}

// Item is an issue or a pull request, as it was at the event or has been since.
type Item struct {
	Number      int
	Title, Body string
	Author      string
	URL         string
	Labels      []string
	Closed      bool
	ClosedAt    time.Time
	// UpdatedAt dates this view of the item. Zero means the event's time.
	UpdatedAt time.Time

	IsPull bool
	Merged bool
	// Head is zero where GitHub shows a pull request as an issue, as it does with a plain comment.
	Head Head
}

// Head is the tip of a pull request.
type Head struct {
	Branch, Commit string
	// Fork is true unless the branch is in the pull request's own repository.
	Fork bool
}

// Comment is a plain comment, a review, or a review's comment on a line of code.
type Comment struct {
	ID        int64
	Body, URL string
	// Verdict is a review's state in any letter case: approved, changes_requested or commented.
	Verdict string

	// Review is the id of the review that an inline comment is part of.
	Review     int64
	Path, Hunk string
	// Line is the last line commented on, and StartLine the first of several.
	StartLine, Line int
}

// Check is the result of a check run, a check suite, a workflow run or a commit status.
type Check struct {
	Commit    string
	Name, URL string
	// Conclusion is GitHub's conclusion or state, such as failure. It is empty while the check runs.
	Conclusion string
	// Rollup is true for a suite or a workflow, which only sums up other checks.
	Rollup bool
}

// Failed reports whether the check needs the agent's attention. A cancelled one does not.
func (c Check) Failed() bool {
	switch c.Conclusion {
	case "failure", "error", "timed_out", "startup_failure":
		return true
	}
	return false
}

// Outcome is what became of an event.
type Outcome string

// The outcomes.
const (
	// Accepted means that a session was changed, durably.
	Accepted  Outcome = "accepted"
	Duplicate Outcome = "duplicate"
	Ignored   Outcome = "ignored"
)

// Result is the router's decision, which is also in the trail.
type Result struct {
	Outcome  Outcome   `json:"outcome"`
	Reason   v1.Reason `json:"reason,omitempty"`
	Message  string    `json:"message,omitempty"`
	Sessions []v1.Name `json:"sessions,omitempty"`
}

// WorkItem returns the issue or pull request at a place.
func (p Place) WorkItem() v1.WorkItem {
	if p.Number == 0 {
		return v1.WorkItem{}
	}
	return v1.WorkItem{Repository: p.Repo.Name, Number: p.Number}
}

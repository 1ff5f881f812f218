// Package prompt words what agents are told about events on GitHub. Each kind of message has a
// built-in template, which a file of the same name in the home's templates folder replaces.
package prompt

import (
	"strings"

	"the-loop/internal/harness"
)

// AgentMark is in everything that the-loop or an agent posts on GitHub, so that it does not come back as a prompt.
const AgentMark = "<!-- the-loop:agent-comment -->"

// Message is what a template is filled with. Its type selects the template.
type Message interface{ template() string }

// Subject is the issue or pull request that a message is about.
type Subject struct {
	// Item is written owner/repo#15.
	Item   string
	Number int
	IsPull bool
	// URL leads to the very thing that is reported, such as the comment.
	URL string
}

// Task starts a session.
type Task struct {
	Subject
	// Actor asked for the work. Author wrote Title and Body, and is Trusted if authorised.
	Actor, Author string
	Title, Body   string
	Trusted       bool
	Branch        string
	// Pinned is true for a pull request of which only an approved commit is checked out.
	Pinned bool
}

// Comment is a plain comment by an authorised user.
type Comment struct {
	Subject
	Actor, Body string
}

// Review heads a review's turn. Verdict is approved, changes_requested or commented.
type Review struct {
	Subject
	Actor, Body, Verdict string
}

// Inline is a comment on lines of code. It follows its Review.
type Inline struct {
	Subject
	Actor, Body     string
	Path, Hunk      string
	StartLine, Line int
}

// Checks heads the turn about a commit's failed checks.
type Checks struct {
	Subject
	Commit string
}

// Check is one failed check. It follows Checks.
type Check struct {
	Name, Conclusion, URL string
}

// Approval tells a session on a fork's pull request that a further commit may be checked out.
type Approval struct {
	Subject
	Actor, Commit string
}

func (Task) template() string     { return "task.tmpl" }
func (Comment) template() string  { return "comment.tmpl" }
func (Review) template() string   { return "review.tmpl" }
func (Inline) template() string   { return "inline.tmpl" }
func (Checks) template() string   { return "checks.tmpl" }
func (Check) template() string    { return "check.tmpl" }
func (Approval) template() string { return "approval.tmpl" }

// inert keeps text that anyone may have written from passing for one of our headers.
func inert(text string) string {
	return strings.ReplaceAll(text, harness.MarkerPrefix, "("+harness.MarkerPrefix[1:])
}

// fence sets text apart as a block that nothing in it can end.
func fence(text string) string {
	edge := strings.Repeat("`", max(3, longestBackticks(text)+1))
	return edge + "\n" + strings.TrimRight(inert(text), "\r\n") + "\n" + edge
}

// code sets text apart within a line.
func code(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	edge := strings.Repeat("`", longestBackticks(text)+1)
	if len(edge) > 1 {
		text = " " + text + " "
	}
	return edge + inert(text) + edge
}

func longestBackticks(text string) (longest int) {
	run := 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

package github

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	gh "github.com/google/go-github/v93/github"

	v1 "the-loop/api/v1"
	"the-loop/internal/prompt"
	"the-loop/internal/route"
	"the-loop/internal/store"
)

// statusMarks open a status comment: one to keep it from the agents, and one to find it again.
const statusMarks = prompt.AgentMark + "\n<!-- the-loop:status -->\n"

// statusComment is what a session last wrote on its work item.
type statusComment struct {
	Item   v1.WorkItem `json:"item"`
	ID     int64       `json:"id"`
	Digest string      `json:"digest"`
	// MovedTo is where the item is now, if not where the spec says.
	MovedTo v1.WorkItem `json:"movedTo,omitzero"`
}

// updateStatus makes the status comment of a session's work item true, and says in which repository that is.
func (f *Feedback) updateStatus(ctx context.Context, name v1.Name) (v1.Repository, error) {
	record, err := f.store.Get(name)
	if err != nil {
		return "", nil // The controller reports a session that cannot be read.
	}
	path := filepath.Join(f.store.Home().AgentDir(name), "status-comment.json")
	last, known := f.comments[name]
	if !known {
		last, _ = load[statusComment](path) // Without it, the comment is looked for on GitHub.
	}
	item := cmp.Or(record.Spec.Spec.WorkItem, last.Item)
	if last.Item != item {
		last = statusComment{Item: item}
	}
	last.MovedTo = cmp.Or(route.MovedTo(record), last.MovedTo)
	place := cmp.Or(last.MovedTo, item)
	_, served := f.config().Repository(item.Repository)
	if item.IsZero() || !served || last.ID == 0 && !slices.ContainsFunc(f.sessionsAt(place), f.isNews) {
		delete(f.comments, name)
		return item.Repository, nil
	}
	body, open := f.describe(place)
	// An item's sessions share the comment, so what one of them wrote last says nothing of what it holds.
	if last.Digest != digest(body) || len(f.sessionsAt(place)) > 1 {
		done, err := f.awaitWrite(ctx)
		if err != nil {
			return item.Repository, err
		}
		body, open = f.describe(place) // The wait may have been long.
		id, err := f.client.writeStatus(ctx, place, last.ID, body)
		done()
		if last.Digest = digest(body); err != nil {
			if unavailable(err) && open {
				f.comments[name] = last // A refusal is not asked for again until there is something new to say.
			}
			return item.Repository, err
		}
		if last.ID = id; record.Exists() {
			if err := save(path, last); err != nil {
				f.log.Error(err, "cannot note the status comment; it will be looked for after a restart", "session", name)
			}
		}
	}
	// It is kept in memory for when the session is deleted, and its file with it.
	if f.comments[name] = last; !open {
		delete(f.comments, name)
	}
	return item.Repository, nil
}

// sessionsAt returns the sessions that share an item's comment: those whose spec names it, and those that moved with it.
func (f *Feedback) sessionsAt(item v1.WorkItem) []v1.Name {
	arrived := slices.DeleteFunc(f.store.Linked(store.ItemLink(item)), func(name v1.Name) bool {
		record, err := f.store.Get(name)
		return err != nil || route.MovedTo(record).Canonical() != item.Canonical()
	})
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.store.ForItem(item), arrived))))
}

// isNews reports whether a session is worth a first comment, which notifies everybody who follows the item.
// One that ended unannounced is not, and nor is one that was declared or imported and has only lain idle.
func (f *Feedback) isNews(name v1.Name) bool {
	record, err := f.store.Get(name)
	phase := f.store.Status(name).Phase
	if err != nil || !record.Exists() || phase == v1.PhaseClosed {
		return false
	}
	dormant := phase == "" || phase == v1.PhaseSleeping || phase == v1.PhaseSuspended || phase == v1.PhaseUnknown
	return !dormant || record.Life.Managed || record.Agent.Harness != ""
}

func digest(body string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(body))) }

// describe returns the text of an item's status comment, and whether the item has a session that is not closed.
func (f *Feedback) describe(item v1.WorkItem) (body string, open bool) {
	var sections []string
	for _, name := range f.sessionsAt(item) {
		record, err := f.store.Get(name)
		if phase := cmp.Or(f.store.Status(name).Phase, v1.PhasePending); err == nil && record.Exists() {
			sections, open = append(sections, f.describeSession(record, phase)), open || phase != v1.PhaseClosed
		}
	}
	return statusMarks + cmp.Or(strings.Join(sections, "\n\n"), "**the-loop** no longer has a session for this."), open
}

// describeSession is for a public page. It uses nothing of the status but the phase, as the rest may
// quote the screen or name local paths.
func (f *Feedback) describeSession(r store.Record, phase v1.Phase) string {
	text := fmt.Sprintf("**the-loop** session `%s` is **%s**", r.Name, phase)
	if hold := r.GitHub.Checkout.Hold; hold != "" && phase != v1.PhaseClosed {
		return text + ": " + hold + "."
	}
	if meaning := meaningOf(phase); meaning != "" {
		text += ": " + meaning
	}
	if phase == v1.PhaseClosed {
		return text + "."
	}
	text += fmt.Sprintf(".\n\n```sh\nthe-loop sessions attach %s\n```", r.Name)
	// The page has no login, so its address is published only if the user wrote one down for people.
	if web := f.config().Web; web.Enabled && web.URL != "" {
		text += "\n\n<" + web.SessionURL(r.Name) + ">"
	}
	return text
}

func meaningOf(phase v1.Phase) string {
	switch phase {
	case v1.PhaseIdle:
		return "it is waiting for a comment"
	case v1.PhaseNeedsInput:
		return "it is waiting for a person at its terminal"
	case v1.PhaseSleeping:
		return "a comment wakes it"
	case v1.PhaseSuspended:
		return "comments are kept until `the-loop resume`"
	case v1.PhaseCrashLoopBackOff:
		return "the agent keeps exiting"
	}
	return ""
}

// writeStatus edits an item's status comment, or creates it, and returns its id.
func (c *Client) writeStatus(ctx context.Context, item v1.WorkItem, id int64, body string) (int64, error) {
	owner, repo := item.Repository.Split()
	request := gh.IssueCommentRequest{Body: body}
	// It reads id when it is called.
	edit := func() (*gh.IssueComment, *gh.Response, error) {
		return c.api.Issues.UpdateComment(ctx, owner, repo, id, request)
	}
	if id != 0 {
		if _, _, err := call(ctx, c, edit); statusOf(err) != http.StatusNotFound {
			return id, err
		}
	}
	// It is looked for before every creation, as an attempt that seemed to fail may have worked.
	var err error
	if id, err = c.findStatus(ctx, item); err != nil {
		return 0, err
	}
	write := edit
	if id == 0 {
		write = func() (*gh.IssueComment, *gh.Response, error) {
			return c.api.Issues.CreateComment(ctx, owner, repo, item.Number, request)
		}
	}
	comment, _, err := call(ctx, c, write)
	return comment.GetID(), err
}

// findStatus returns the id of our status comment, or 0. Anybody can copy the marks, so the author counts.
func (c *Client) findStatus(ctx context.Context, item v1.WorkItem) (int64, error) {
	self, err := c.Login(ctx)
	if err != nil || self == "" {
		return 0, err
	}
	comments, err := allEntries[*gh.IssueComment](ctx, c, fmt.Sprintf("repos/%s/issues/%d/comments", item.Repository, item.Number), lightPage)
	for _, comment := range comments {
		if strings.EqualFold(comment.GetUser().GetLogin(), self) && strings.HasPrefix(comment.GetBody(), statusMarks) {
			return comment.GetID(), nil
		}
	}
	return 0, err
}

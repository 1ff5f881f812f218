package webhook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"the-loop/internal/route"
)

// decode turns a verified body into an event. One that the-loop does not act on has no Kind.
func decode(name, contentType string, body []byte) (route.Event, error) {
	if name == "" {
		return route.Event{}, malformed("the X-GitHub-Event header is missing")
	}
	data, err := jsonIn(contentType, body)
	if err != nil {
		return route.Event{}, err
	}
	var p payload
	p.Pull.Head.Repo = &repository{} // Only an explicit null means a deleted fork.
	if slices.Contains(Events(), name) {
		err = json.Unmarshal(data, &p)
	} else {
		err = json.Unmarshal(data, &p.envelope) // Other events use the other keys in other ways.
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return route.Event{}, malformed("%s in the payload cannot be a JSON %s", strings.TrimPrefix(wrong.Field, "envelope."), wrong.Value)
	}
	if err != nil {
		return route.Event{}, malformed("the payload cannot be read: %v", err)
	}
	event := p.event(name)
	switch {
	case event.Kind == "":
	case !event.Repo.Name.Valid():
		return event, malformed("the payload has no valid repository.full_name")
	case event.Kind != route.Checked && (event.Item.Number <= 0 || event.Item.Number >= 1<<31):
		return event, malformed("the payload has no valid number of an issue or pull request")
	}
	return event, nil
}

func isObject(data []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) }

// jsonIn returns the JSON object in a body. curl calls every body a form, so one that is plainly JSON is taken as that.
func jsonIn(contentType string, body []byte) ([]byte, error) {
	if !isObject(body) && strings.HasPrefix(strings.ToLower(contentType), "application/x-www-form-urlencoded") {
		form, err := url.ParseQuery(string(body))
		if err != nil || !form.Has("payload") {
			return nil, malformed("the form has no readable payload field")
		}
		body = []byte(form.Get("payload"))
	}
	if !utf8.Valid(body) {
		return nil, malformed("the payload is not valid UTF-8")
	}
	if !isObject(body) {
		return nil, malformed("the payload is not a JSON object")
	}
	return body, nil
}

func kindOf(trigger string) route.Kind {
	switch trigger {
	case "issues.opened", "pull_request.opened":
		return route.Opened
	case "issues.reopened", "pull_request.reopened":
		return route.Reopened
	case "issues.closed", "issues.deleted", "pull_request.closed":
		return route.Closed
	case "issues.labeled", "pull_request.labeled":
		return route.Labeled
	case "issues.unlabeled", "pull_request.unlabeled":
		return route.Unlabeled
	case "issues.transferred":
		return route.Transferred
	case "pull_request.synchronize", "pull_request.edited", "pull_request.ready_for_review":
		return route.Updated
	case "issue_comment.created":
		return route.Commented
	case "pull_request_review.submitted":
		return route.Reviewed
	case "pull_request_review_comment.created":
		return route.CommentedInline
	case "check_run.completed", "check_suite.completed", "workflow_run.completed", "status":
		return route.Checked
	}
	return ""
}

func (p *payload) event(name string) route.Event {
	e := route.Event{
		Trigger: strings.TrimSuffix(name+"."+p.Action, "."), Actor: p.Sender.Login,
		Repo: p.Repository.repo(), Label: p.Label.Name, Item: p.Issue.item(p.Repository),
	}
	if strings.HasPrefix(name, "pull_request") {
		e.Item = p.Pull.item(p.Repository)
		e.Item.Number, e.Item.IsPull = cmp.Or(e.Item.Number, p.Number), true
	}
	e.Kind, e.At = kindOf(e.Trigger), e.Item.UpdatedAt
	switch {
	case e.Kind == route.Checked:
		e.Check = p.check(name)
	case e.Kind == route.Reviewed:
		p.Review.fill(&e)
	case e.Kind == route.Commented || e.Kind == route.CommentedInline:
		p.Comment.fill(&e)
	case e.Kind == route.Transferred:
		e.MovedTo = route.Place{Repo: p.Changes.NewRepository.repo(), Number: p.Changes.NewIssue.Number}
	case e.Kind == route.Opened && p.Changes.OldIssue.Number > 0:
		// This is a transfer, as the new repository tells it.
		e.Kind, e.MovedTo = route.Transferred, route.Place{Repo: e.Repo, Number: e.Item.Number}
		e.Repo, e.Item.Number = p.Changes.OldRepository.repo(), p.Changes.OldIssue.Number
	case e.Trigger == "issues.deleted":
		e.At, e.Item.Closed = time.Time{}, true // A deletion leaves updated_at as it was.
	}
	return e
}

// fill dates a comment by its last stamp, as an inline one is created when it is drafted.
func (c comment) fill(e *route.Event) {
	e.Comment, e.Actor = c.comment(), cmp.Or(e.Actor, c.User.Login)
	e.At = latest(c.CreatedAt, c.UpdatedAt, c.SubmittedAt)
}

func (p *payload) check(name string) route.Check {
	switch name {
	case "check_run":
		return p.CheckRun.check(false)
	case "check_suite":
		return p.CheckSuite.check(true)
	case "workflow_run":
		return p.WorkflowRun.check(true)
	}
	return route.Check{Commit: p.SHA, Name: cmp.Or(p.Context, "default"), URL: p.TargetURL, Conclusion: p.State}
}

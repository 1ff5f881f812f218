package rig

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/google/go-github/v93/github"

	v1 "the-loop/api/v1"
)

// Delivery is a webhook that can be posted more than once, as GitHub's redelivery does.
type Delivery struct {
	Event, ID string
	Body      []byte
}

// NewDelivery encodes a payload, such as one of go-github's events, and gives it a new id.
func NewDelivery[Payload any](event string, payload Payload) Delivery {
	body, err := json.Marshal(payload)
	if err != nil {
		panic(err)
	}
	return Delivery{Event: event, ID: rand.Text(), Body: body}
}

// Post signs and posts a delivery. The code is 0 if the daemon does not answer. It is safe from any goroutine.
func (r *Rig) Post(d Delivery) (code int, body string) {
	request, err := http.NewRequest(http.MethodPost, "http://"+r.Config.Webhook.Listen+r.Config.Webhook.Path, bytes.NewReader(d.Body))
	if err != nil {
		return 0, err.Error()
	}
	mac := hmac.New(sha256.New, []byte(Secret))
	mac.Write(d.Body)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-GitHub-Event", d.Event)
	request.Header.Set("X-GitHub-Delivery", d.ID)
	request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	return read(client.Do(request))
}

// Accept posts a delivery that must be answered 202.
func (r *Rig) Accept(d Delivery) {
	r.T.Helper()
	if code, body := r.Post(d); code != http.StatusAccepted {
		r.T.Fatalf("%s was answered %d: %s", d.Event, code, body)
	}
}

// Issue is an issue of Repo, or of another repository, that carries the label.
type Issue v1.WorkItem

// IssueNumber returns an issue of Repo.
func IssueNumber(number int) Issue { return Issue{Repository: Repo, Number: number} }

// Name is the name that its session gets.
func (i Issue) Name() v1.Name { return v1.WorkItem(i).Name() }

func (i Issue) url() string {
	return fmt.Sprintf("https://github.com/%s/issues/%d", i.Repository, i.Number)
}

func (i Issue) parts(state, body string) (*github.Issue, *github.Repository) {
	owner, name := i.Repository.Split()
	issue := &github.Issue{
		Number: &i.Number, Title: new("Fix the login test"), Body: &body, State: &state, HTMLURL: new(i.url()),
		User: user(User), Labels: []*github.Label{label()}, UpdatedAt: &github.Timestamp{Time: time.Now()},
	}
	return issue, &github.Repository{FullName: new(string(i.Repository)), Name: &name, Owner: user(owner), DefaultBranch: new("main")}
}

func user(login string) *github.User { return &github.User{Login: &login} }

func label() *github.Label {
	var l github.Label
	_ = json.Unmarshal([]byte(`{"name":"the-loop: auto-execute"}`), &l)
	return &l
}

// Event is an issues event by User, such as labeled, unlabeled, closed or reopened.
func (i Issue) Event(action, body string) Delivery {
	state := "open"
	if action == "closed" {
		state = "closed"
	}
	issue, repo := i.parts(state, body)
	if action == "unlabeled" {
		issue.Labels = nil
	}
	return NewDelivery("issues", github.IssuesEvent{Action: &action, Issue: issue, Repo: repo, Label: label(), Sender: user(User)})
}

// Labeled is User adding the label to the issue, which has this body.
func (i Issue) Labeled(body string) Delivery { return i.Event("labeled", body) }

var commentIDs atomic.Int64

// Comment is a new comment by User.
func (i Issue) Comment(text string) Delivery { return i.CommentBy(User, text) }

// CommentBy is a new comment.
func (i Issue) CommentBy(login, text string) Delivery {
	issue, repo := i.parts("open", "The issue's body.")
	id := commentIDs.Add(1)
	comment := &github.IssueComment{
		ID: &id, Body: &text, User: user(login), CreatedAt: issue.UpdatedAt, HTMLURL: new(fmt.Sprintf("%s#issuecomment-%d", i.url(), id)),
	}
	return NewDelivery("issue_comment", github.IssueCommentEvent{Action: new("created"), Issue: issue, Comment: comment, Repo: repo, Sender: user(login)})
}

package mockgithub

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
)

// hook is where webhooks go, and those that the current action has yet to send.
type hook struct {
	url, secret string
	outbox      []delivery
}

type delivery struct {
	event string
	body  []byte
}

// SendWebhooks has each later action deliver its webhooks before it returns. An empty URL stops them.
func (s *Server) SendWebhooks(url, secret string) {
	s.locked(func() { s.hook = hook{url: url, secret: secret} })
}

// act makes a change and delivers its webhooks.
func (s *Server) act(change func()) {
	s.t.Helper()
	var h hook
	s.locked(func() {
		change()
		h, s.hook.outbox = s.hook, nil
	})
	for _, d := range h.outbox {
		mac := hmac.New(sha256.New, []byte(h.secret))
		mac.Write(d.body)
		req, err := http.NewRequest(http.MethodPost, h.url, bytes.NewReader(d.body))
		if err != nil {
			s.t.Fatal(err)
		}
		req.Header.Set("Content-Type", "application/json")
		req.Header.Set("X-GitHub-Event", d.event)
		req.Header.Set("X-GitHub-Delivery", uuid.NewString())
		req.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			s.t.Fatalf("webhook %s: %v", d.event, err)
		}
		if _ = resp.Body.Close(); resp.StatusCode/100 != 2 {
			s.t.Fatalf("webhook %s: %s", d.event, resp.Status)
		}
	}
}

func (r *Repo) emit(event, action, actor string, payload object) {
	if h := &r.server.hook; h.url != "" {
		payload["action"], payload["sender"], payload["repository"] = action, user(actor), r.json()
		body, _ := json.Marshal(payload)
		h.outbox = append(h.outbox, delivery{event, body})
	}
}

// changed dates the item and emits the issues or pull_request event.
func (i *Item) changed(action, actor string, payload object) {
	if i.updated = i.repo.server.now(); i.pull != nil {
		payload["pull_request"], payload["number"] = i.pullJSON(), i.Number
		i.repo.emit("pull_request", action, actor, payload)
	} else {
		payload["issue"] = i.issueJSON()
		i.repo.emit("issues", action, actor, payload)
	}
}

// record adds to the list of issue events.
func (i *Item) record(kind, actor string, extra object) {
	entry := object{"id": i.repo.server.nextID(), "event": kind, "actor": user(actor), "created_at": i.repo.server.now()}
	maps.Copy(entry, extra)
	i.repo.events = append(i.repo.events, event{i, entry})
}

func (i *Item) do(kind, actor string, extra object, change func()) *Item {
	i.repo.server.act(func() {
		change()
		i.record(kind, actor, extra)
		i.changed(kind, actor, extra)
	})
	return i
}

func (r *Repo) add(i *Item) *Item {
	i.repo, i.Number, r.items = r, len(r.items)+1, append(r.items, i)
	return i
}

// Issue opens an issue.
func (r *Repo) Issue(author, title, body string) *Item {
	i := &Item{author: author, title: title, body: body}
	r.server.act(func() { r.add(i).changed("opened", author, object{}) })
	return i
}

// Pull opens a pull request.
func (r *Repo) Pull(author, body string, head Head) *Item {
	i := &Item{author: author, title: "Merge " + head.Branch, body: body, pull: &head}
	r.server.act(func() { r.add(i).changed("opened", author, object{}) })
	return i
}

// Label adds a label.
func (i *Item) Label(actor, name string) *Item {
	return i.do("labeled", actor, object{"label": object{"name": name}}, func() { i.labels = append(i.labels, name) })
}

// Unlabel removes a label.
func (i *Item) Unlabel(actor, name string) *Item {
	return i.do("unlabeled", actor, object{"label": object{"name": name}}, func() {
		i.labels = slices.DeleteFunc(i.labels, func(has string) bool { return has == name })
	})
}

// Close closes the item.
func (i *Item) Close(actor string) *Item {
	return i.do("closed", actor, object{}, func() { i.closed = i.repo.server.now() })
}

// Reopen opens the item again.
func (i *Item) Reopen(actor string) *Item {
	return i.do("reopened", actor, object{}, func() { i.closed = time.Time{} })
}

// Merge merges a pull request.
func (i *Item) Merge(actor string) *Item {
	return i.do("closed", actor, object{}, func() {
		i.record("merged", actor, nil)
		i.merged = i.repo.server.now()
		i.closed = i.merged
	})
}

// Push moves the head of a pull request.
func (i *Item) Push(actor, commit string) {
	i.repo.server.act(func() {
		i.pull.Commit = commit
		i.changed("synchronize", actor, object{})
	})
}

// Delete deletes an issue.
func (i *Item) Delete(actor string) {
	i.repo.server.act(func() {
		i.deleted = true
		i.changed("deleted", actor, object{})
	})
}

// Transfer moves an issue, with its labels, and returns it in its new place.
func (i *Item) Transfer(actor string, to *Repo) *Item {
	moved := &Item{author: i.author, title: i.title, body: i.body}
	i.repo.server.act(func() {
		moved.labels, moved.updated, i.movedTo = slices.Clone(i.labels), i.repo.server.now(), moved
		to.add(moved).record("transferred", actor, nil)
		i.changed("transferred", actor, object{"changes": object{"new_issue": moved.issueJSON(), "new_repository": to.json()}})
	})
	return moved
}

// Comment adds a plain comment and returns its id.
func (i *Item) Comment(author, body string) (id int64) {
	i.repo.server.act(func() { id = i.comment(author, body, i.repo.server.nextID()).ID })
	return id
}

// post is a comment made through the API. Its webhook goes with the next action's. Its ids are a
// series of their own, so that those of a test's comments do not depend on when it came.
func (i *Item) post(body string) object {
	return i.comment(Login, body, 1<<32+int64(len(i.repo.server.requests))).json()
}

func (i *Item) comment(author, body string, id int64) *Comment {
	c := &Comment{ID: id, Author: author, Body: body, item: i, created: i.repo.server.now()}
	i.repo.comments, i.updated = append(i.repo.comments, c), c.created
	i.repo.emit("issue_comment", "created", author, object{"issue": i.issueJSON(), "comment": c.json()})
	return c
}

// DeleteComment deletes a plain comment.
func (r *Repo) DeleteComment(id int64) {
	r.server.locked(func() { r.comments = slices.DeleteFunc(r.comments, func(c *Comment) bool { return c.ID == id }) })
}

// Inline is a review's comment on a line of code.
type Inline struct {
	Path string
	Line int
	Body string
}

// Review submits a review whose inline comments were drafted a day before. The state is as the REST
// API spells it, such as CHANGES_REQUESTED.
func (i *Item) Review(author, state, body string, comments ...Inline) {
	s := i.repo.server
	s.act(func() {
		id := s.nextID()
		i.updated = s.now()
		review := object{
			"id": id, "user": user(author), "state": state, "body": body, "submitted_at": s.now(),
			"html_url": fmt.Sprintf("%s#pullrequestreview-%d", i.url(), id),
		}
		i.reviews = append(i.reviews, review)
		for _, c := range comments {
			commentID := s.nextID()
			comment := object{
				"id": commentID, "pull_request_review_id": id, "user": user(author), "body": c.Body,
				"path": c.Path, "line": c.Line, "original_line": c.Line, "diff_hunk": fmt.Sprintf("@@ -%d,0 +%[1]d @@\n+added", c.Line),
				"created_at": s.now().AddDate(0, 0, -1), "updated_at": s.now(), "html_url": fmt.Sprintf("%s#discussion_r%d", i.url(), commentID),
			}
			i.inline = append(i.inline, comment)
			i.repo.emit("pull_request_review_comment", "created", author, object{"pull_request": i.pullJSON(), "comment": comment})
		}
		i.repo.emit("pull_request_review", "submitted", author, object{"pull_request": i.pullJSON(), "review": review})
	})
}

// CheckRun completes a check run. One of the same name on the same commit is a rerun.
func (r *Repo) CheckRun(commit, name, conclusion string) {
	r.check("check_run", commit, name, conclusion)
}

// WorkflowRun completes a workflow run.
func (r *Repo) WorkflowRun(commit, name, conclusion string) {
	r.check("workflow_run", commit, name, conclusion)
}

// Status sets a commit status.
func (r *Repo) Status(commit, context, state string) { r.check("status", commit, context, state) }

func (r *Repo) check(kind, commit, name, conclusion string) {
	r.server.act(func() {
		id, now := r.server.nextID(), r.server.now()
		url, named := fmt.Sprintf("%s/runs/%d", r.url(), id), "name"
		result := object{
			"id": id, "name": name, "head_sha": commit, "status": "completed", "conclusion": conclusion,
			"html_url": url, "completed_at": now, "updated_at": now,
		}
		payload := object{kind: result}
		if kind == "status" {
			result = object{"id": id, "context": name, "sha": commit, "state": conclusion, "target_url": url, "updated_at": now}
			payload, named = maps.Clone(result), "context"
		}
		key := kind + " " + commit
		r.checks[key] = append(slices.DeleteFunc(r.checks[key], func(old object) bool { return old[named] == name }), result)
		r.emit(kind, "completed", "ci[bot]", payload)
	})
}

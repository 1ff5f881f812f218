package demo

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	v1 "the-loop/api/v1"
)

// Who acts, and on what.
const user = "octocat"

var workItem = v1.WorkItem{Repository: "octo/repo", Number: 15}

// issueBody keeps a real agent from doing what its task otherwise asks, such as opening a pull request.
const issueBody = `This is a demo, and the issue does not exist on GitHub. Use no tools and change no files.
Answer this and each later message with one friendly line.`

// object is a JSON object of a payload.
type object map[string]any

func (s *stage) issueEvent(action string) object {
	label, now := object{"name": s.config.Routing.AutoExecuteLabel}, time.Now()
	issue := object{
		"number": workItem.Number, "title": "Greet the world", "body": issueBody, "state": "open", "updated_at": now,
		"user": object{"login": user}, "labels": []object{label}, "html_url": "https://github.example/octo/repo/issues/15",
	}
	if action == "closed" {
		issue["state"], issue["closed_at"] = "closed", now
	}
	return object{
		"action": action, "issue": issue, "label": label,
		"sender": object{"login": user}, "repository": object{"full_name": workItem.Repository},
	}
}

func (s *stage) commentEvent(text string) object {
	event := s.issueEvent("created")
	event["comment"] = object{
		"id": 1, "body": text, "user": object{"login": user}, "created_at": time.Now(),
		"html_url": "https://github.example/octo/repo/issues/15#issuecomment-1",
	}
	return event
}

// post signs and sends a webhook as GitHub does.
func (d *demo) post(ctx context.Context, event string, payload object) error {
	body, err := json.Marshal(payload)
	if err != nil {
		return err
	}
	mac := hmac.New(sha256.New, []byte(d.secret))
	mac.Write(body)
	url := "http://" + d.config.Webhook.Listen + d.config.Webhook.Path
	code, answer, err := call(ctx, http.MethodPost, url, body, http.Header{
		"Content-Type": {"application/json"}, "X-Github-Event": {event}, "X-Github-Delivery": {rand.Text()},
		"X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", mac.Sum(nil))},
	})
	if err != nil {
		return err
	}
	if code >= http.StatusMultipleChoices {
		return fmt.Errorf("the daemon answered the %s webhook with %d: %s", event, code, answer)
	}
	d.say("A signed %s webhook was answered %d %s.", event, code, http.StatusText(code))
	return nil
}

func (s *stage) ready(ctx context.Context) bool {
	code, _, _ := call(ctx, http.MethodGet, "http://"+s.config.Metrics.Listen+"/readyz", nil, http.Header{})
	return code == http.StatusOK
}

func call(ctx context.Context, method, url string, body []byte, header http.Header) (code int, answer []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header, request.Close = header, true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}

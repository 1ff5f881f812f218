package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/test/agentrig"
	"the-loop/test/rig"
)

// claudeRig is real Claude Code, on the mock model, at work on one issue.
type claudeRig struct {
	*agentrig.Rig
	issue rig.Issue
	sent  int
}

func newClaudeRig(b *testing.B) *claudeRig {
	r := &claudeRig{Rig: agentrig.New(b, config.KindClaude), issue: rig.IssueNumber(1)}
	r.Start()
	r.Accept(r.issue.Labeled("the task"))
	r.AwaitHeard(r.issue.Name(), "the task")
	return r
}

// toModel times one way of sending a text until the model has it. Then it lets the agent come to rest.
func (r *claudeRig) toModel(prepare func(text string) (send func())) (took time.Duration) {
	r.sent++
	tag := fmt.Sprintf("<event %d>", r.sent)
	r.AwaitPhase(r.issue.Name(), v1.PhaseIdle)
	send := prepare(tag)
	began := time.Now()
	send()
	time.Sleep(500 * time.Millisecond)
	r.Eventually(tag, func() bool {
		for _, turn := range r.Model.Turns() {
			if took = turn.At.Sub(began); strings.Contains(turn.Prompt, tag) {
				return true
			}
		}
		return false
	})
	return took
}

func (r *claudeRig) byWebhook(text string) func() {
	d := r.issue.Comment(text)
	return func() { r.Accept(d) }
}

func (r *claudeRig) bySocket(text string) func() {
	status := r.Status(r.issue.Name())
	data, err := os.ReadFile(r.Path("user", ".claude", "sessions", fmt.Sprint(status.PID, ".json")))
	r.Must(err)
	var file struct{ MessagingSocketPath string }
	r.Must(json.Unmarshal(data, &file))
	line := fmt.Appendf(nil, `{"type":"user","session_id":%q,"priority":"later","message":{"role":"user","content":%q}}`+"\n", status.ConversationID, text)
	return func() {
		conn, err := net.Dial("unix", file.MessagingSocketPath)
		r.Must(err)
		_, err = conn.Write(line)
		r.Must(err)
		r.Must(conn.Close())
	}
}

func claude(b *testing.B, u unit) {
	r := newClaudeRig(b)
	var direct, gaps samples
	for range 3 {
		// A process takes only a burst at full speed. The two ways take turns at going first.
		for pair := range 14 {
			var socket, webhook time.Duration
			if pair%2 == 0 {
				socket, webhook = r.toModel(r.bySocket), r.toModel(r.byWebhook)
			} else {
				webhook, socket = r.toModel(r.byWebhook), r.toModel(r.bySocket)
			}
			direct, gaps = append(direct, socket), append(gaps, webhook-socket)
		}
		r.AwaitSuccessor(r.issue.Name(), r.KillAgent(r.issue.Name()))
	}
	row("webhook to Claude Code's model request, over direct", u.show(gaps.median()), "2 U", u.of(gaps.median()) <= 2)
	note("  a direct write to its socket, p50", u.show(direct.median()))
}

// receipts times a prompt until it is confirmed, before and after the transcript is made long.
func receipts(b *testing.B) {
	r := newClaudeRig(b)
	var t table
	for _, megabytes := range []int{0, 100} {
		id := r.AwaitPhase(r.issue.Name(), v1.PhaseIdle).ConversationID
		paths, _ := filepath.Glob(r.Path("user", ".claude", "projects", "*", string(id)+".jsonl"))
		file, err := os.OpenFile(paths[0], os.O_WRONLY|os.O_APPEND, 0)
		r.Must(err)
		line := fmt.Appendf(nil, `{"type":"system","content":%q}`+"\n", strings.Repeat("x", 970))
		_, err = file.Write(bytes.Repeat(line, megabytes*1000))
		r.Must(err)
		r.Must(file.Close())
		var s samples
		for range 9 {
			r.toModel(r.byWebhook)
			r.AwaitPhase(r.issue.Name(), v1.PhaseIdle)
			events := r.Events(r.issue.Name(), v1.EventQueued, v1.EventDelivered)
			s = append(s, events[len(events)-1].Time.Sub(events[len(events)-2].Time))
		}
		t.add("queued to receipt, real Claude Code", s.median())
	}
	t.print("median by size of transcript", "new", "100 MB")
}

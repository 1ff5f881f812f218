package notify

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/console"
	"the-loop/internal/home"
)

// maxReason keeps a message of four-byte characters under the 4,096 bytes that ntfy takes.
const maxReason = 500

// Message is the JSON that every target gets.
type Message struct {
	Kind     Kind        `json:"kind"`
	Session  v1.Name     `json:"session"`
	WorkItem v1.WorkItem `json:"workItem,omitzero"`
	Since    time.Time   `json:"since"`
	// Title and Message are plain text.
	Title   string `json:"title"`
	Message string `json:"message"`

	// Text is both again for Slack, which is told to format nothing and to fetch no link.
	Text        string `json:"text"`
	Markdown    bool   `json:"mrkdwn"`
	UnfurlLinks bool   `json:"unfurl_links"`
	UnfurlMedia bool   `json:"unfurl_media"`
}

func compose(cfg *config.Config, dir home.Dir, name v1.Name, kind Kind, e *episode) Message {
	m := Message{Kind: kind, Session: name, WorkItem: e.item, Since: e.Since}
	program := invocation(dir)
	attach := fmt.Sprintf("Attach: %s sessions attach %s", program, name)
	var lines []string
	switch kind {
	case NeedsInput:
		m.Title = fmt.Sprintf("%s needs input", name)
		lines = []string{oneLine(e.reason), attach}
	case CrashLoop:
		m.Title = fmt.Sprintf("%s keeps crashing", name)
		lines = []string{oneLine(e.reason), fmt.Sprintf("Its last screen: %s sessions logs %s", program, name), attach}
	case Parked:
		m.Title = fmt.Sprintf("%s has parked events", name)
		lines = []string{
			fmt.Sprintf("%d did not reach the agent. They are kept until you retry or drop them.", e.Parked),
			fmt.Sprintf("See why: %s queue list %s", program, name), attach,
		}
	}
	if page := cfg.Web.SessionURL(name); page != "" {
		lines = append(lines, "Page: "+page)
	}
	if e.item != (v1.WorkItem{}) {
		lines = append(lines, "GitHub: "+cfg.GitHub.ItemURL(e.item))
	}
	m.Message = strings.TrimSpace(strings.Join(lines, "\n"))
	// Slack reads <...> as a mention or a link, and asks for these three to be escaped and no others.
	m.Text = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(m.Title + "\n" + m.Message)
	return m
}

// invocation is what a person types to reach a home.
func invocation(dir home.Dir) string {
	if usual, _ := home.Find("~/.the-loop"); dir == usual {
		return "the-loop"
	}
	return console.Command("the-loop", "--home", string(dir))
}

// oneLine bounds a reason, which may quote the screen, and keeps it from posing as a line of ours.
func oneLine(reason string) string {
	words := strings.FieldsFunc(reason, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	if len(words) == 0 {
		return ""
	}
	line := []rune(strings.Join(words, " "))
	if len(line) > maxReason {
		line = append(line[:maxReason], '…')
	}
	return "Why: " + string(line)
}

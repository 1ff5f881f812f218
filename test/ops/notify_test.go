package ops

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/notify"
	"the-loop/test/agentrig"
	"the-loop/test/rig"
)

// phone is a loopback receiver that the rig's config names.
type phone struct {
	*rig.Rig
	mu  sync.Mutex
	got []notify.Message
}

func newPhone(r *rig.Rig) *phone {
	p := &phone{Rig: r}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		var m notify.Message
		if err := json.NewDecoder(req.Body).Decode(&m); err != nil {
			r.T.Error(err)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.got = append(p.got, m)
	}))
	r.T.Cleanup(server.Close)
	r.Config.Notifications = []config.Notification{{URL: server.URL + "/s3cret"}}
	r.Config.Harnesses["broken"] = brokenHarness()
	return p
}

func brokenHarness() config.Harness {
	return config.Harness{Kind: config.KindCommand, Command: []string{"sh", "-c", "echo no key; sleep 0.1; exit 1"}, PromptPattern: "^>$"}
}

// await waits until this daemon has noted its nth notification as sent, and requires that all that
// ever arrived are these, each written as "session kind". It returns the last.
func (p *phone) await(nth int, want ...string) notify.Message {
	p.T.Helper()
	p.Eventually(fmt.Sprint("notification ", nth, " is sent"), func() bool {
		_, scrape := p.Get("/metrics")
		return strings.Contains(scrape, fmt.Sprintf("theloop_notifications_total{result=\"sent\"} %d\n", nth))
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	var got []string
	for _, m := range p.got {
		got = append(got, fmt.Sprint(m.Session, " ", m.Kind))
	}
	if !slices.Equal(got, want) {
		p.T.Fatalf("the phone got %q, want %q", got, want)
	}
	return p.got[len(got)-1]
}

func TestACrashLoopAndAParkedEventEachNotifyOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	p := newPhone(r)
	r.Declare("a", v1.SessionSpec{Harness: "broken"})
	r.Start()
	if m := p.await(1, "a CrashLoop"); !strings.Contains(m.Message, "no key") || !strings.Contains(m.Message, "Attach: the-loop sessions attach a") {
		t.Errorf("the message is %q", m.Message)
	}
	r.Kill()
	r.Start()
	rounds := r.Status("a").Restarts
	r.Await("a", "crashes again", func(s v1.SessionStatus) bool { return s.Restarts > rounds && s.Phase == v1.PhaseCrashLoopBackOff })

	r.Send("a", "one")
	r.Send("a", "two")
	r.Run("sessions", "close", "a")
	if m := p.await(1, "a CrashLoop", "a Parked"); !strings.HasPrefix(m.Message, "2 did not reach the agent") {
		t.Errorf("the message is %q", m.Message)
	}
	if strings.Contains(r.Log(), "s3cret") {
		t.Error("the log holds the URL")
	}
}

func TestATargetThatIsAddedHearsOfWhatIsStuckAlready(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config.Harnesses["broken"] = brokenHarness()
	r.Declare("a", v1.SessionSpec{Harness: "broken"})
	r.Start()
	r.AwaitPhase("a", v1.PhaseCrashLoopBackOff)
	p := newPhone(r)
	r.WriteConfig()
	p.await(1, "a CrashLoop")
}

func TestAPermissionDialogInClaudeCodeNotifiesExactlyOnce(t *testing.T) {
	t.Parallel()
	r := agentrig.New(t, config.KindClaude)
	p, issue := newPhone(r.Rig), rig.IssueNumber(15)
	dialog := string(issue.Name()) + " NeedsInput"
	r.Start()
	r.Accept(issue.Labeled(agentrig.AskPermission))
	m := p.await(1, dialog)
	for _, want := range []string{"permission", "Attach: the-loop sessions attach github-octo-repo-15", "/octo/repo/issues/15"} {
		if !strings.Contains(m.Message, want) {
			t.Errorf("the message lacks %q:\n%s", want, m.Message)
		}
	}

	// Neither a change of status nor a new daemon makes it a new dialog.
	r.Accept(issue.Comment("waits behind the dialog"))
	r.Await(issue.Name(), "has an event waiting", func(s v1.SessionStatus) bool { return s.QueueDepth == 1 })
	r.Kill()
	r.Start()
	r.Accept(issue.Comment("and another"))
	r.Await(issue.Name(), "has two events waiting", func(s v1.SessionStatus) bool { return s.QueueDepth == 2 })
	// Older episodes go first, so a repeat would come before this one.
	r.Declare("later", v1.SessionSpec{Harness: "broken"})
	p.await(1, dialog, "later CrashLoop")

	r.Press(issue.Name(), "Enter")
	r.AwaitOnceInOrder(issue.Name(), "waits behind the dialog", "and another")
	p.await(1, dialog, "later CrashLoop")
	r.Eventually("its tokens are in the metrics", func() bool {
		_, scrape := r.Get("/metrics")
		return regexp.MustCompile(`theloop_tokens_total{kind="output",model="claude[^"]*"} [1-9]`).MatchString(scrape)
	})
}

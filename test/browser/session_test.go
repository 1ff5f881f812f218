package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/store"
	"the-loop/test/webstage"
)

func TestMarkupInAnyTextIsShownAsText(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror=alert(1)><marquee>hi</marquee>`
	s, b := webstage.New(t), newTab(t)
	s.Add(v1.NewSession("a", v1.SessionSpec{}), v1.SessionStatus{Phase: v1.PhaseCrashLoopBackOff, Reason: markup, Workdir: markup})
	s.Must(s.Store.Update("a", func(tx *store.Tx) error {
		_, err := tx.Enqueue(store.Prompt{Text: markup, Origin: v1.Origin{Actor: markup, URL: "javascript:alert(1)"}}, 10)
		return err
	}))
	s.Must(os.MkdirAll(s.Store.Home().AgentDir("a"), 0o700))
	s.Must(os.WriteFile(s.Store.Home().LastScreen("a"), []byte(markup), 0o600))

	b.open(s.URL())
	b.shows("#rows .reason", markup)
	b.click("#rows .name a")
	for _, place := range []string{"#reason", "#facts", "#queue p", "#queue .meta", "#events p", "#screen"} {
		b.shows(place, markup)
	}
	b.await(`!document.querySelector('marquee, [onerror], [href^="javascript"]')`)
}

func TestOpeningASleepingSessionWakesItButALinkFromAnotherSiteAsksFirst(t *testing.T) {
	t.Parallel()
	s, b := webstage.New(t), newTab(t)
	for _, name := range []v1.Name{"typed", "linked", "watched"} {
		s.AddIn(name, v1.PhaseSleeping)
	}
	b.open(s.URL() + "/sessions/typed")
	webstage.Await(t, "the wake", func() bool { return s.Get("typed").Life.Wake })

	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><a href="%s/sessions/linked">the session</a>`, s.URL())
	}))
	defer other.Close()
	b.open(strings.Replace(other.URL, "127.0.0.1", "localhost", 1))
	b.click("a")
	// The screen is asked for in the same step as a wake would be.
	const sentNoWake = `((sent) => sent.includes("/screen") && !sent.includes("/wake"))(performance.getEntriesByType("resource").map((r) => r.name).join())`
	b.shows("#open", "Wake the agent")
	if b.await(sentNoWake); s.Get("linked").Life.Wake {
		t.Fatal("another site woke the session")
	}
	b.click("#open")
	webstage.Await(t, "the wake", func() bool { return s.Get("linked").Life.Wake })

	s.Configure(func(w *config.Web) { w.ReadOnly = true })
	b.open(s.URL() + "/sessions/watched")
	b.shows("#phase", "Sleeping")
	b.await(sentNoWake)
	b.await(`![...document.querySelectorAll("#actions, #composer, #open")].some((e) => e.checkVisibility())`)
}

func TestAPromptThatIsNotAcceptedStaysInItsBox(t *testing.T) {
	t.Parallel()
	s, b := webstage.New(t), newTab(t)
	s.AddIn("a", v1.PhaseSuspended)
	b.open(s.URL() + "/sessions/a")
	b.click("#prompt")
	b.press("a long thought")
	s.Reload(func(w *config.Web) { w.Enabled = false })
	b.shows("#link", "Reconnecting")
	b.click("#send")
	b.shows("#toast", "not answering")

	s.Configure(func(w *config.Web) { w.Enabled = true })
	b.open(s.URL() + "/sessions/a")
	b.click("#send")
	b.shows("#queue", "a long thought")
	b.await(`document.getElementById("prompt").value === ""`)
}

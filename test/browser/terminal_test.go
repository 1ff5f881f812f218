package browser

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp/kb"

	v1 "the-loop/api/v1"
	"the-loop/internal/tmux"
	"the-loop/test/rig"
	"the-loop/test/testtool"
)

// webRig is a real daemon's home with the web enabled. The daemon is not started.
func webRig(t *testing.T) *rig.Rig {
	t.Helper()
	t.Parallel()
	testtool.Need(t, "ttyd")
	r := rig.New(t)
	r.Config.Web.Enabled = true
	return r
}

// visit starts the daemon and a session, and opens the session's terminal.
func visit(t *testing.T, r *rig.Rig, name v1.Name) *tab {
	t.Helper()
	b := newTab(t)
	r.Declare(name, v1.SessionSpec{})
	r.Start()
	r.AwaitPhase(name, v1.PhaseIdle)
	b.open(r.Config.Web.SessionURL(name))
	b.terminalShows("stand-in>")
	return b
}

const terminalHasFocus = `document.activeElement.matches("iframe.open")`

func awaitInTmux(r *rig.Rig, name v1.Name, text string) {
	r.T.Helper()
	r.Eventually("tmux shows "+text, func() bool { return strings.Contains(r.Screen(name), text) })
}

func TestANewSessionAppearsTakesKeysAndShowsAWebhooksPrompt(t *testing.T) {
	r, issue := webRig(t), rig.IssueNumber(15)
	b := newTab(t)
	r.Start()
	b.open(r.Config.Web.PageURL())
	b.shows("#empty", "No sessions yet")
	b.await("window.neverReloaded = true")

	labeled := issue.Labeled("It fails one time in ten.")
	labeled.Body = []byte(strings.Replace(string(labeled.Body), "Fix the login test", "Fix the <marquee>login</marquee> test", 1))
	r.Accept(labeled)
	b.lists(string(issue.Name()))
	r.AwaitPrompt(issue.Name(), "one time in ten")
	b.click("#rows .name a")
	b.terminalShows("stand-in>")
	b.await(terminalHasFocus)
	b.press("typed in a browser")
	awaitInTmux(r, issue.Name(), "stand-in> typed in a browser")
	b.press(kb.Enter)

	r.Accept(issue.Comment("Mind the <marquee>retry</marquee> too."))
	b.terminalShows("Mind the <marquee>retry</marquee> too.")
	b.shows("#events", "<marquee>login</marquee>")
	b.shows("#events", "<marquee>retry</marquee>")
	b.await(`neverReloaded && !document.querySelector("marquee") && !frames[0].document.querySelector("marquee")`)

	b.press(kb.F6 + "pfrom the box" + kb.Tab + kb.Enter)
	b.terminalShows("from the box")
	b.inspect("session", func() { b.terminalShows("stand-in>") })
}

func TestTheTerminalComesBackAfterAnythingIsKilled(t *testing.T) {
	r := webRig(t)
	// The longest name that there can be is far past what ttyd carries in a header.
	name := v1.Name(strings.Repeat("long-", v1.MaxNameLength/5))
	b := visit(t, r, name)
	for _, blow := range []struct {
		name string
		deal func()
	}{
		{"ttyd", func() { r.Signal(awaitOneTtyd(r), syscall.SIGKILL) }},
		{"daemon", func() { r.Kill(); r.Start() }},
		{"tmux", func() {
			old := r.Status(name)
			r.Tmux("kill-server")
			r.AwaitSuccessor(name, old)
		}},
	} {
		b.await(`document.querySelector("iframe.open").dataset.old = "yes"`)
		blow.deal()
		b.await(`document.querySelector("iframe.open:not([data-old])")`)
		b.terminalShows("stand-in>")
		b.await(terminalHasFocus)
		b.press("after " + blow.name + kb.Enter)
		r.AwaitPrompt(name, "after "+blow.name)
	}

	// A reconnection must not take the focus from a prompt that is being written.
	b.click("#prompt")
	b.press("half a ")
	old := r.Status(name)
	r.Signal(old.PID, syscall.SIGKILL)
	r.Signal(awaitOneTtyd(r), syscall.SIGKILL)
	r.AwaitSuccessor(name, old)
	r.Send(name, "to the new agent")
	b.terminalShows("to the new agent")
	b.press("thought")
	b.await(`document.getElementById("prompt").value === "half a thought"`)
}

func TestManyViewersShareASessionAndASmallOneLeavesNoTrace(t *testing.T) {
	r := webRig(t)
	desk, phone := visit(t, r, "a"), newTab(t)
	width := func() (columns int) {
		_, _ = fmt.Sscan(r.Tmux("display-message", "-p", "-t", "=loop-a:", "#{window_width}"), &columns)
		return columns
	}
	phone.phone()
	phone.open(r.Config.Web.SessionURL("a"))
	phone.terminalShows("stand-in>")
	desk.press("from the desk")
	phone.terminalShows("from the desk")
	phone.click(`[data-key="enter"]`)
	r.AwaitPrompt("a", "from the desk")
	r.Eventually("the window fits the phone", func() bool { return width() < 70 })

	phone.click(".brand")
	r.Eventually("the window fits the desk again", func() bool { return width() > 90 })
	desk.open("about:blank")
	phone.click("#rows .name a")
	r.Eventually("the window fits the phone", func() bool { return width() < 70 })
	restored := func() bool {
		return r.Tmux("display-message", "-p", "-t", "=loop-a:", "#{window_width} #{window_height}") == fmt.Sprint(tmux.Width, tmux.Height)
	}

	// A headless window is never hidden, so the page is told that it is, and its wait is cut short.
	const setHidden = `Object.defineProperty(document, "hidden", {value: %t, configurable: true}), document.dispatchEvent(new Event("visibilitychange"))`
	phone.await(`(window.setTimeout = ((real) => (run, wait) => real(run, Math.min(wait, 500)))(setTimeout.bind(window)))`)
	phone.await(setHidden, true)
	r.Eventually("a phone in a pocket lets go", restored)
	phone.await(setHidden, false)
	r.Eventually("the window fits the phone", func() bool { return width() < 70 })
	phone.open("about:blank")
	r.Eventually("the window has its own size again", restored)
}

func TestThePageAndItsTerminalWorkUnderAProxysPath(t *testing.T) {
	r := webRig(t)
	proxy := httptest.NewServer(http.StripPrefix("/loop", &httputil.ReverseProxy{
		Rewrite:  func(p *httputil.ProxyRequest) { p.SetURL(&url.URL{Scheme: "http", Host: r.Config.Web.Listen}) },
		ErrorLog: log.New(io.Discard, "", 0),
	}))
	t.Cleanup(proxy.Close)
	r.Config.Web.URL = proxy.URL + "/loop"
	b := visit(t, r, "a")
	b.await(terminalHasFocus)
	b.press("through the proxy")
	awaitInTmux(r, "a", "through the proxy")
	b.click(".brand")
	b.lists("a")
	b.await("location.href === %q", proxy.URL+"/loop/")
}

func TestTheButtonsSteerASessionAndAClosedOneShowsItsLastScreen(t *testing.T) {
	r := webRig(t)
	b := visit(t, r, "a")
	old := r.Status("a")
	b.click(`[data-action="restart"]`)
	r.AwaitSuccessor("a", old)
	b.click(`[data-action="suspend"]`)
	b.shows("#phase", "Suspended")
	b.click(`[data-action="resume"]`)
	r.Send("a", "famous last words")
	b.terminalShows("famous last words")
	b.click("#show-text")
	b.shows("#screen", "famous last words")
	b.click("#show-terminal")

	b.click(`[data-action="close"]`)
	b.click("#confirm-yes")
	b.shows("#phase", "Closed")
	b.inspect("closed", func() { b.shows("#screen", "famous last words") })
	r.Eventually("the tmux session is gone", func() bool { return !r.HasTmuxSession("a") })

	r.Declare("asleep", v1.SessionSpec{Start: v1.OnDemand})
	r.AwaitPhase("asleep", v1.PhaseSleeping)
	b.open(r.Config.Web.SessionURL("asleep"))
	b.terminalShows("stand-in>")
}

// Package browser drives the page in a real Chromium.
package browser

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"the-loop/test/testtool"
)

// chromium is shared, since it is slow to start. Each test has a window and a profile of its own in it.
var chromium struct {
	once sync.Once
	ctx  context.Context
	err  error
	stop func()
}

func TestMain(m *testing.M) {
	code := m.Run()
	if chromium.stop != nil {
		chromium.stop()
	}
	os.Exit(code)
}

func startChromium(path string) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(time.Minute),
		// Nothing but the test's own servers can be reached.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	chromium.ctx, chromium.err = ctx, chromedp.Do(ctx)
	chromium.stop = func() {
		_ = chromedp.Cancel(ctx)
		cancel()
		release()
	}
}

// tab is one window. Its test fails if a script throws or breaks the content security policy.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func newTab(t *testing.T) *tab {
	t.Helper()
	path := testtool.Need(t, "chromium")
	if chromium.once.Do(func() { startChromium(path) }); chromium.err != nil {
		t.Fatal(chromium.err)
	}
	ctx, cancel := chromedp.NewContext(chromium.ctx, chromedp.WithNewBrowserContext())
	messages := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Source == "security" && m.Type == chromedp.ConsoleError {
				t.Errorf("the browser said: %s (%s:%d)", m.Text, m.URL, m.Line+1)
			}
		}
	})
	t.Cleanup(func() {
		cancel()
		reading.Wait()
	})
	b := &tab{t, ctx}
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	b.must(err)
	b.desktop()
	return b
}

func (b *tab) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	b.must(chromedp.Do(ctx, steps...))
}

func (b *tab) desktop() { b.do(chromedp.EmulateViewport(1280, 760)) }

func (b *tab) phone() {
	b.do(chromedp.EmulateViewport(390, 844, chromedp.EmulateMobile, chromedp.EmulateTouch, chromedp.EmulateScale(2)))
}

func (b *tab) prefer(scheme string) {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	b.must(err)
	b.await("document.documentElement.dataset.theme === %q", scheme)
}

func (b *tab) open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.await("document.querySelector(%q).checkVisibility()", selector)
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// press sends a key and its character as one event, as a keyboard does, so that a shortcut can keep it from being typed.
func (b *tab) press(keys string) {
	b.t.Helper()
	for _, r := range keys {
		key := kb.Keys[r]
		event := input.DispatchKeyEventParams{Type: "keyDown", Key: key.Key, Code: key.Code, Text: key.Text, WindowsVirtualKeyCode: key.Windows}
		_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, event)
		b.must(err)
		event.Type, event.Text = "keyUp", ""
		_, err = chromedp.Call(b.ctx, input.DispatchKeyEvent, event)
		b.must(err)
	}
}

func evaluate[T any](b *tab, expression string) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// await waits until a JavaScript expression is true. One that throws is not true yet.
func (b *tab) await(format string, args ...any) {
	b.t.Helper()
	expression := fmt.Sprintf(format, args...)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(30 * time.Millisecond) {
		done, err := evaluate[bool](b, "Boolean("+expression+")")
		if done {
			return
		}
		if time.Now().After(deadline) {
			text, _ := evaluate[string](b, "document.title + '\\n' + document.body.innerText + '\\n' + ("+terminalText+" ?? '')")
			b.t.Fatalf("gave up waiting for %s (%v); the page shows:\n%s", expression, err, text)
		}
	}
}

// shows waits until a visible element holds a text.
func (b *tab) shows(selector, text string) {
	b.t.Helper()
	b.await("[...document.querySelectorAll(%q)].some((e) => e.checkVisibility() && e.textContent.includes(%q))", selector, text)
}

// lists waits until the list is exactly these sessions, in this order.
func (b *tab) lists(names ...string) {
	b.t.Helper()
	b.await("[...document.querySelectorAll('#rows .name a')].map((a) => a.textContent).join(' ') === %q", strings.Join(names, " "))
}

const terminalText = `document.querySelector('iframe.open')?.contentDocument.querySelector('.xterm-rows').textContent.replaceAll('\u00a0', ' ')`

func (b *tab) terminalShows(text string) {
	b.t.Helper()
	b.await("%s.includes(%q)", terminalText, text)
}

// inspect checks the view in both themes at both sizes. With THE_LOOP_SCREENSHOTS set to a folder,
// it also saves a picture of each.
func (b *tab) inspect(name string, settled func()) {
	b.t.Helper()
	for size, resize := range map[string]func(){"desktop": b.desktop, "phone": b.phone} {
		resize()
		for scheme, page := range map[string]string{"light": "rgb(245, 246, 249)", "dark": "rgb(11, 13, 18)"} {
			b.prefer(scheme)
			b.await("getComputedStyle(document.body).backgroundColor === %q", page)
			b.await("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
			settled()
			if dir := os.Getenv("THE_LOOP_SCREENSHOTS"); dir != "" {
				picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
				b.must(err)
				b.must(os.WriteFile(filepath.Join(dir, name+"-"+size+"-"+scheme+".png"), picture, 0o600))
			}
		}
	}
	b.desktop()
}

package browser

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/test/webstage"
)

// addTeam stages a working day, with a session in most phases.
func addTeam(s *webstage.Stage) {
	for i, c := range []struct {
		repo     v1.Repository
		number   int
		phase    v1.Phase
		reason   string
		queued   int
		restarts int
		tokens   int64
	}{
		{"octo/api", 212, v1.PhaseBusy, "working on a review comment", 2, 0, 184_300},
		{"octo/api", 98, v1.PhaseIdle, "", 0, 1, 61_900},
		{"octo/web", 41, v1.PhaseNeedsInput, "a permission dialog is open: Bash(npm run migrate)", 1, 0, 92_400},
		{"octo/web", 57, v1.PhaseBusy, "working on a failed check", 0, 0, 1_240_000},
		{"octo/cli", 7, v1.PhaseCrashLoopBackOff, "the agent exited with code 1: unknown option --fast", 1, 4, 0},
		{"octo/docs", 130, v1.PhasePending, "waiting for its worktree", 1, 0, 0},
		{"octo/api", 187, v1.PhaseSleeping, "idle for 30m; the next prompt wakes it", 0, 0, 48_100},
		{"octo/web", 33, v1.PhaseSuspended, "the label was removed by octocat", 3, 0, 17_600},
		{"octo/cli", 3, v1.PhaseClosed, "its pull request was merged", 0, 0, 230_000},
	} {
		item := v1.WorkItem{Repository: c.repo, Number: c.number}
		status := v1.SessionStatus{
			Phase: c.phase, Reason: c.reason, Restarts: c.restarts, Harness: "claude", Tokens: v1.Usage{{Model: "opus", Input: c.tokens}},
			LastActivity: time.Now().Add(-time.Duration(i*i*i) * 20 * time.Second),
		}
		s.Add(v1.NewSession(item.Name(), v1.SessionSpec{WorkItem: item}), status)
		for range c.queued {
			_, err := s.Store.Send(item.Name(), "Please add a test for the empty case", v1.FromCLI, 10)
			s.Must(err)
		}
		s.Must(s.Store.SetStatus(item.Name(), status))
	}
}

func TestTheListPutsThoseWhoNeedAPersonFirstAndCountsThemInTheTitle(t *testing.T) {
	t.Parallel()
	s, b := webstage.New(t), newTab(t)
	b.open(s.URL())
	b.inspect("empty", func() { b.shows("#empty", "the-loop: auto-execute") })

	addTeam(s)
	b.inspect("list", func() {
		b.lists("github-octo-web-41", "github-octo-cli-7", "github-octo-api-98", "github-octo-api-212", "github-octo-web-57",
			"github-octo-docs-130", "github-octo-api-187", "github-octo-web-33")
	})
	b.await(`document.title === "(1) the-loop"`)
	b.await(`document.querySelector("#rows .item a").href === "https://github.com/octo/web/issues/41"`)

	s.Must(s.Store.SetStatus("github-octo-web-57", v1.SessionStatus{Phase: v1.PhaseNeedsInput}))
	b.await(`document.title === "(2) the-loop"`)
	b.click(`[data-tab="attention"]`)
	b.lists("github-octo-web-41", "github-octo-web-57", "github-octo-cli-7")
	b.click(`[data-tab="closed"]`)
	b.lists("github-octo-cli-3")
}

func TestTheKeyboardAloneFiltersOpensAndQueues(t *testing.T) {
	t.Parallel()
	s, b := webstage.New(t), newTab(t)
	addTeam(s)
	b.open(s.URL())
	b.shows("#rows", "github-octo-web-41")
	b.press("/nothing")
	b.shows("#no-match", "No session matches “nothing”")
	b.press(kb.Escape + kb.Escape + "/API")
	b.lists("github-octo-api-98", "github-octo-api-212", "github-octo-api-187")
	b.press(kb.ArrowDown + "jjk")

	// The selection follows its session when the order changes under it.
	s.Must(s.Store.SetStatus("github-octo-api-212", v1.SessionStatus{Phase: v1.PhaseNeedsInput}))
	b.lists("github-octo-api-212", "github-octo-api-98", "github-octo-api-187")
	b.press(kb.Enter)
	b.shows("h1", "github-octo-api-212")
	b.press("pship it" + kb.Tab + kb.Enter)
	b.shows("#queue", "ship it")
	b.press(kb.Escape)
	b.lists("github-octo-api-212", "github-octo-api-98", "github-octo-api-187")
	b.await(`document.activeElement.textContent === "github-octo-api-212"`)
}

func TestThePageCatchesUpAfterAnOutage(t *testing.T) {
	t.Parallel()
	s, b := webstage.New(t), newTab(t)
	s.AddIn("old", v1.PhaseIdle)
	b.open(s.URL())
	b.lists("old")
	s.Reload(func(w *config.Web) { w.Enabled = false })
	b.shows("#offline", "not answering")
	s.Must(s.Store.DropStatus("old"))
	s.AddIn("new", v1.PhaseIdle)
	s.Configure(func(w *config.Web) { w.Enabled = true })
	b.lists("new")
	b.await(`document.getElementById("offline").hidden`)
}

// What keeps the list smooth is that its work is bounded, so that is what is checked. The times are only logged.
func TestALongListDrawsOnlyWhatIsInSightAndWhatChanged(t *testing.T) {
	t.Parallel()
	for _, total := range []int{1000, 10_000} {
		s, b := webstage.New(t), newTab(t)
		name := func(i int) v1.Name { return v1.Name(fmt.Sprint("task-", i)) }
		for i := range total {
			s.Must(s.Store.SetStatus(name(i), v1.SessionStatus{Phase: v1.PhaseIdle}))
		}
		b.open(s.URL())
		b.await(`document.getElementById("table").ariaRowCount == %d`, total+1)
		b.press(kb.End)
		b.await(`document.activeElement.textContent === %q && document.querySelectorAll("*").length < 1000`, name(total-1))

		b.await(`window.touched = new Set(), new MutationObserver((all) => all.forEach((m) => touched.add(m.target.closest(".row")?.dataset.name)))
			.observe(document.getElementById("rows"), {childList: true, subtree: true}), true`)
		for i := range 200 {
			s.Must(s.Store.SetStatus(name(i), v1.SessionStatus{Phase: v1.PhaseBusy}))
		}
		s.Must(s.Store.SetStatus(name(total-1), v1.SessionStatus{Phase: v1.PhaseBusy}))
		b.shows("#rows", "Busy")
		b.await(`[...touched].join() === %q`, name(total-1))

		took, err := evaluate[float64](b, `(() => {
			const filter = document.getElementById("filter"), times = [];
			for (const text of "t ta tas task task- task-9 task-99 task-9 task-".split(" ")) {
				const start = performance.now();
				filter.value = text;
				filter.dispatchEvent(new Event("input"));
				document.body.offsetHeight;
				times.push(performance.now() - start);
			}
			return times.sort((a, b) => a - b)[times.length >> 1];
		})()`)
		b.must(err)
		t.Logf("with %d sessions, a key in the filter takes %.1f ms, layout included", total, took)
	}
}

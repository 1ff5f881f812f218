package bench

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	v1 "the-loop/api/v1"
	"the-loop/test/mockgithub"
	"the-loop/test/rig"
)

// table has a row for each thing that is timed, and a column for each size.
type table struct {
	order []string
	cells map[string][]time.Duration
}

func (t *table) add(what string, took time.Duration) {
	if t.cells == nil {
		t.cells = map[string][]time.Duration{}
	}
	if t.cells[what] == nil {
		t.order = append(t.order, what)
	}
	t.cells[what] = append(t.cells[what], took)
}

func (t *table) print(title string, columns ...string) {
	line := func(first string, rest []string) {
		fmt.Printf("%-44s", first)
		for _, cell := range rest {
			fmt.Printf("%13s", cell)
		}
		fmt.Println()
	}
	line("\n"+title, columns)
	for _, what := range t.order {
		var cells []string
		for _, took := range t.cells[what] {
			cells = append(cells, ms(took))
		}
		line(what, cells)
	}
}

func BenchmarkInterfaces(b *testing.B) {
	var bySpecs table
	for _, specs := range []int{20, 1000, 10_000} {
		b.Run(fmt.Sprint(specs), func(b *testing.B) { timeInterfaces(b, &bySpecs, specs) })
	}
	bySpecs.print("median by number of specs, 20 live", "20", "1,000", "10,000")

	var bySize table
	f := newFleet(b, 20, 20)
	f.Start()
	f.awaitIdle()
	name := rig.IssueNumber(1).Name()
	for _, size := range []int{200, 64 << 10, 1 << 20} {
		bySize.add("webhook to submitted prompt", f.latency(9, size).median())
		var sends samples
		for i := range 9 {
			tag := fmt.Sprintf("<sent %d of %d>", i, size)
			send := f.Command("sessions", "send", string(name), "-")
			send.Stdin = strings.NewReader(tag + strings.Repeat("a line of a long prompt\n", size/24))
			began := time.Now()
			f.Must(send.Run())
			sends = append(sends, f.arrival(name, tag).Sub(began))
			f.awaitIdle()
			f.ForgetPrompts(name)
		}
		bySize.add("sessions send to submitted prompt", sends.median())
	}
	bySize.print("median by size of prompt", "200 B", "64 KB", "1 MB")
	f.Stop()

	b.Run("transcript", receipts)
}

func timeInterfaces(b *testing.B, t *table, specs int) {
	f := newFleet(b, 20, 20)
	f.Config.Web.Enabled = true
	f.Start()
	f.awaitIdle()
	f.Must(os.Mkdir(f.Path("specs"), 0o700))
	for n := 21; n <= specs+1; n++ {
		f.Must(os.WriteFile(f.Path("specs", fmt.Sprint(n, ".yaml")), specText(f.Rig, n, v1.OnDemand), 0o600))
	}
	t.add("apply a new folder", timed(1, func() { f.Run("apply", "-f", f.Path("specs")) })[0])
	f.Eventually("all are seen", func() bool {
		return !strings.Contains(f.Run("sessions", "list"), string(v1.PhasePending))
	})
	t.add("apply it again", timed(3, func() { f.Run("apply", "-f", f.Path("specs")) }).median())
	t.add("diff", timed(3, func() { f.Run("diff", "-f", f.Path("specs")) }).median())
	for _, command := range []string{
		"version", "status", "sessions list", "sessions list -o json", "sessions list -o yaml", "sessions list -l team=team-1", "sessions describe octo/repo#7",
		"sessions describe 7", "sessions logs octo/repo#7", "sessions send octo/repo#7 hello", "sessions wait octo/repo#7 --for Idle",
		"queue list", "events", "__complete sessions attach github-octo-repo-1",
	} {
		t.add(command, timed(7, func() { f.Run(strings.Fields(command)...) }).median())
	}
	for _, verb := range []string{"restart", "suspend", "resume", "close", "delete"} {
		n := 10
		t.add("sessions "+verb, timed(5, func() {
			n++
			f.Run("sessions", verb, string(rig.IssueNumber(n).Name()))
		}).median())
	}
	f.Env["THE_LOOP_HOOK_LOG"] = f.Path("hook.jsonl")
	t.add("hook", timed(21, func() { f.Run("hook", "idle") }).median())
	t.add("a scrape", timed(21, func() { f.Get("/metrics") }).median())
	t.add("the page, to its first list", timed(7, f.openPage).median())
	t.add("daemon restart, to ready", timed(3, func() {
		f.Stop()
		f.Start()
	}).median())
	t.add("a poll that finds nothing new", f.idlePoll(specs))
}

// idlePoll restarts the daemon with a mock GitHub that has every item, and times rounds by their requests.
func (f *fleet) idlePoll(items int) time.Duration {
	const interval = time.Second
	hub := mockgithub.New(f.T)
	repo := hub.Repo(string(rig.Repo))
	for range items + 1 {
		repo.Issue(rig.User, "A title", "A body.")
	}
	var mu sync.Mutex
	var rounds samples
	var began, last time.Time
	hub.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		if r.Header.Get("If-None-Match") == "" {
			return false
		}
		if time.Since(last) > interval/2 {
			rounds, began = append(rounds, last.Sub(began)), time.Now()
		}
		last = time.Now()
		return false
	})
	f.Stop()
	f.Env["GH_TOKEN"], f.Config.GitHub.APIURL, f.Config.Poll.Interval = mockgithub.Token, hub.APIURL, v1.Duration(interval)
	f.Start("poll", "start")
	var median time.Duration
	f.Eventually("five polls are over", func() bool {
		mu.Lock()
		defer mu.Unlock()
		if len(rounds) > 5 {
			median = rounds[1:].median()
		}
		return len(rounds) > 5
	})
	f.Stop()
	return median
}

func (f *fleet) openPage() {
	page := "http://" + f.Config.Web.Listen
	response, err := http.Get(page)
	f.Must(err)
	_, err = io.Copy(io.Discard, response.Body)
	f.Must(errors.Join(err, response.Body.Close()))
	conn, _, err := websocket.Dial(f.T.Context(), page+"/api/live", &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {page}}}) //nolint:bodyclose // Dial closes it.
	f.Must(err)
	conn.SetReadLimit(-1)
	_, _, err = conn.Read(f.T.Context())
	f.Must(errors.Join(err, conn.CloseNow()))
}

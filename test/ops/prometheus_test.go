// Package ops tests what an operator relies on, with the real daemon.
package ops

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/test/rig"
	"the-loop/test/testtool"
)

func shipped(r *rig.Rig, path string) string {
	r.T.Helper()
	data, err := os.ReadFile("../../" + path)
	r.Must(err)
	return string(data)
}

// prometheus is a real server on the shipped configuration, with a quicker scrape.
type prometheus struct {
	*rig.Rig
	address string
}

func startPrometheus(r *rig.Rig) prometheus {
	p := prometheus{r, rig.Address(r.T)}
	quicker := strings.NewReplacer("scrape_interval: 15s", "scrape_interval: 1s", config.Default().Metrics.Listen, r.Config.Metrics.Listen)
	r.Write(r.Path("prometheus.yml"), quicker.Replace(shipped(r, "config/prometheus/prometheus.yml")))
	r.Write(r.Path("alerts.yml"), shipped(r, "config/prometheus/alerts.yml"))
	server := r.Program(testtool.Need(r.T, "prometheus"),
		"--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", "--web.listen-address="+p.address, "--log.level=error")
	server.Stderr = r.T.Output()
	r.Must(server.Start())
	r.T.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	return p
}

// query returns the values of an instant query, with Grafana's variables filled in.
func (p prometheus) query(expr string) (values []string) {
	expr = strings.NewReplacer("$instance", ".+", "$__rate_interval", "5m").Replace(expr)
	response, err := http.PostForm("http://"+p.address+"/api/v1/query", url.Values{"query": {expr}})
	if err != nil {
		return nil // It is starting.
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct {
			Result []struct{ Value [2]json.RawMessage }
		}
	}
	if _ = json.NewDecoder(response.Body).Decode(&answer); response.StatusCode == http.StatusBadRequest {
		p.T.Fatalf("%s: %s", expr, answer.Error)
	}
	for _, series := range answer.Data.Result {
		values = append(values, strings.Trim(string(series.Value[1]), `"`))
	}
	return values
}

func (p prometheus) await(expr string, want ...string) {
	p.T.Helper()
	p.Eventually(expr+" is "+strings.Join(want, ", "), func() bool { return slices.Equal(p.query(expr), want) })
}

// panels returns the shipped dashboard's queries, by the panel's title.
func panels(r *rig.Rig) map[string][]string {
	var board struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	r.Must(json.Unmarshal([]byte(shipped(r, "config/grafana/the-loop.json")), &board))
	queries := map[string][]string{}
	for _, panel := range board.Panels {
		for _, target := range panel.Targets {
			queries[panel.Title] = append(queries[panel.Title], target.Expr)
		}
	}
	return queries
}

// withQuota has the daemon poll a GitHub that knows nothing but its quota.
func withQuota(r *rig.Rig) {
	github := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("X-RateLimit-Remaining", "4321")
		if req.URL.Path == "/user" {
			_, _ = w.Write([]byte(`{"login":"octocat"}`))
			return
		}
		http.NotFound(w, req)
	}))
	r.T.Cleanup(github.Close)
	r.Config.GitHub.APIURL, r.Config.Poll.Enabled, r.Env["GH_TOKEN"] = github.URL, true, "dummy"
}

func TestPrometheusSeesQueueingACrashAndAZombieOnEveryPanel(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	withQuota(r)
	r.Config.Limits.ZombieGrace = v1.Duration(time.Second)
	r.Config.Harnesses["broken"] = brokenHarness()
	p := startPrometheus(r)
	r.Start()
	p.await(`sum(theloop_sessions)`, "0") // A rate needs a sample from before anything happened.

	issue := rig.IssueNumber(15)
	r.Accept(issue.Labeled("the task"))
	r.Declare("crasher", v1.SessionSpec{})
	r.Declare("zombie", v1.SessionSpec{})
	r.Declare("looper", v1.SessionSpec{Harness: "broken"})
	r.AwaitPrompt(issue.Name(), "the task")
	r.AwaitPhase(issue.Name(), v1.PhaseIdle)
	r.HoldTurns(issue.Name())
	r.Accept(issue.Comment("a long turn"))
	r.AwaitPrompt(issue.Name(), "a long turn")
	for _, text := range []string{"one", "two", "three"} {
		r.Accept(issue.Comment(text))
	}
	crashed := r.AwaitPhase("crasher", v1.PhaseIdle)
	r.Signal(crashed.PID, syscall.SIGKILL)
	r.AwaitSuccessor("crasher", crashed)
	r.AwaitPhase("zombie", v1.PhaseIdle)
	r.Must(os.Remove(r.SpecPath("zombie")))
	unsigned, err := http.Post("http://"+r.Config.Webhook.Listen+r.Config.Webhook.Path, "application/json", strings.NewReader("{}"))
	r.Must(err)
	r.Must(unsigned.Body.Close())

	board := panels(r)
	for _, c := range [][2]string{
		{`theloop_zombies_killed_total`, "1"},
		{`theloop_sessions{phase="Busy", harness="stand-in"}`, "1"},
		{`theloop_sessions{phase="Idle", harness="stand-in"}`, "1"},
		{`theloop_sessions{phase="CrashLoopBackOff", harness="broken"}`, "1"},
		{`theloop_queue_depth{session="github-octo-repo-15"}`, "3"},
		{`theloop_queue_depth{session="crasher"}`, "0"},
		{`count(theloop_queue_depth)`, "3"},
		{`theloop_restarts_total{reason="Crashed"} > bool 0`, "1"},
		{`sum(theloop_webhook_requests_total{outcome="accepted"})`, "5"},
		{`theloop_webhook_requests_total{outcome="unauthorized"}`, "1"},
		{"sum(" + board["Sessions by phase"][0] + ")", "3"},
		{board["Queue depth"][0], "3"},
		{board["Queue depth"][1], "3"},
		{board["Crash-looping"][0], "1"},
		{board["Daemons down"][0], "0"},
		{board["GitHub quota"][0], "4321"},
	} {
		p.await(c[0], c[1])
	}
	for title, queries := range board {
		for _, expr := range queries {
			r.Eventually(title+" has data: "+expr, func() bool {
				return slices.ContainsFunc(p.query(expr), func(value string) bool { return value != "NaN" })
			})
		}
	}

	// Only now does every metric have a series.
	var scrape string
	r.Eventually("a scrape finds a blocked session", func() bool {
		_, scrape = r.Get("/metrics")
		return strings.Contains(scrape, "theloop_session_blocked_seconds")
	})
	lint := r.Program(testtool.Need(t, "promtool"), "check", "metrics")
	lint.Stdin = strings.NewReader(scrape)
	if out, err := lint.CombinedOutput(); err != nil {
		t.Errorf("promtool check metrics: %v\n%s", err, out)
	}
	for _, name := range regexp.MustCompile(`theloop_\w+`).FindAllString(shipped(r, "config/prometheus/alerts.yml"), -1) {
		if !strings.Contains(scrape, "# TYPE "+name+" ") {
			t.Errorf("an alert uses %s, which the daemon does not export", name)
		}
	}
	if table := tableOf(scrape); !strings.Contains(shipped(r, "docs/metrics.md"), "---|\n"+table+"\n") {
		t.Errorf("the table in docs/metrics.md should be:\n%s", table)
	}

	r.Run("sessions", "close", string(issue.Name()))
	p.await(`theloop_queue_depth{session="github-octo-repo-15"}`)
	p.await(board["Queue depth"][0], "0")
}

// tableOf describes a scrape's metrics as the rows of a Markdown table.
func tableOf(scrape string) (table string) {
	family := regexp.MustCompile(`(?m)^# HELP (theloop_\w+) (.*)\n# TYPE \w+ (\w+)\n(.*)`)
	for _, m := range family.FindAllStringSubmatch(scrape, -1) {
		var labels []string
		for _, label := range regexp.MustCompile(`(\w+)="`).FindAllStringSubmatch(m[4], -1) {
			if label[1] != "le" {
				labels = append(labels, label[1])
			}
		}
		table += "| `" + m[1] + "` | " + m[3] + " | " + strings.Join(labels, ", ") + " | " + m[2] + " |\n"
	}
	return table
}

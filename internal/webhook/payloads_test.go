package webhook

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/route"
)

// examples returns the example payloads of octokit/webhooks by event/action.
func examples(t *testing.T) map[string]string {
	dir := os.Getenv("THE_LOOP_PAYLOADS")
	if dir == "" && os.Getenv("CI") != "true" {
		t.Skip("set THE_LOOP_PAYLOADS to a folder of GitHub's example payloads, as <event>/<action>.json")
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*", "*.json"))
	if len(files) == 0 {
		t.Fatalf("THE_LOOP_PAYLOADS is %q, which holds no <event>/<action>.json", dir)
	}
	payloads := map[string]string{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		payloads[filepath.Base(filepath.Dir(file))+"/"+strings.TrimSuffix(filepath.Base(file), ".json")] = string(data)
	}
	return payloads
}

// exampleFixture serves the repositories, the user and the label of the examples.
func exampleFixture(t *testing.T) *fixture {
	f := newFixture(t)
	f.cfg.Repositories = []config.Repository{{Name: "Codertocat/*"}, {Name: "octo-org/*"}}
	f.cfg.Routing.AuthorizedUsers, f.cfg.Routing.AutoExecuteLabel = []string{"codertocat"}, "bug"
	return f
}

func eventOf(example string) string { return filepath.Dir(example) }

func TestEveryExamplePayloadGetsTheRightOutcome(t *testing.T) {
	t.Parallel()
	// Each example's reason with no session, and with its items labelled. No reason means accepted.
	want := map[string][2]v1.Reason{
		"check_run/completed":                 {route.ReasonNotFailed, route.ReasonNotFailed},
		"check_suite/completed":               {route.ReasonNotFailed, route.ReasonNotFailed},
		"status/status":                       {route.ReasonNotFailed, route.ReasonNotFailed},
		"workflow_run/completed":              {route.ReasonNotFailed, route.ReasonNotFailed},
		"ping/ping":                           {route.ReasonNotRouted, route.ReasonNotRouted},
		"issue_comment/created":               {"", ""},
		"issue_comment/deleted":               {route.ReasonNotRouted, route.ReasonNotRouted},
		"issue_comment/edited":                {route.ReasonNotRouted, route.ReasonNotRouted},
		"issues/deleted":                      {route.ReasonNoSession, ""},
		"issues/edited":                       {route.ReasonNotRouted, route.ReasonNotRouted},
		"issues/labeled":                      {"", route.ReasonAlreadySeen},
		"issues/opened":                       {"", route.ReasonNoChange},
		"issues/opened.with-empty-body":       {"", route.ReasonNoChange},
		"issues/reopened":                     {"", route.ReasonNoChange},
		"issues/transferred":                  {route.ReasonNoSession, route.ReasonNoSession},
		"issues/unlabeled":                    {route.ReasonNoSession, ""},
		"pull_request/closed":                 {route.ReasonNoSession, ""},
		"pull_request/labeled":                {"", route.ReasonAlreadySeen},
		"pull_request/opened":                 {"", route.ReasonNoChange},
		"pull_request/reopened":               {"", route.ReasonStale},
		"pull_request/synchronize":            {route.ReasonNoSession, route.ReasonNoChange},
		"pull_request_review/submitted":       {route.ReasonNoText, route.ReasonNoText},
		"pull_request_review_comment/created": {"", ""},
	}
	payloads := examples(t)
	for example, payload := range payloads {
		t.Run(example, func(t *testing.T) {
			t.Parallel()
			for i, req := range []*http.Request{asForm(eventOf(example), payload), signed(eventOf(example), payload)} {
				f := exampleFixture(t)
				if i == 1 {
					f.want(signed("issues", payloads["issues/labeled"]), 202, "")
					f.want(signed("pull_request", payloads["pull_request/labeled"]), 202, "")
				}
				status, answer := f.do(req)
				if reasons, known := want[example]; status/100 != 2 || known && answer.Reason != reasons[i] {
					t.Errorf("round %d: got %d %+v, want the reason %q", i, status, answer, reasons[i])
				}
			}
		})
	}
}

func TestExampleReviewsChecksAndTransfersAreReadInFull(t *testing.T) {
	t.Parallel()
	const pull v1.Name = "github-codertocat-hello-world-2"
	f, payloads := exampleFixture(t), examples(t)
	send := func(example string, changes ...string) {
		t.Helper()
		f.want(signed(eventOf(example), strings.NewReplacer(changes...).Replace(payloads[example])), 202, "")
	}
	labelled, err := decode("pull_request", "", []byte(payloads["pull_request/labeled"]))
	f.must(err)
	failing := []string{`"success"`, `"failure"`}
	for _, example := range []string{"status/status", "workflow_run/completed"} {
		event, err := decode(eventOf(example), "", []byte(payloads[example]))
		f.must(err)
		failing = append(failing, event.Check.Commit, labelled.Item.Head.Commit, string(event.Repo.Name), string(labelled.Repo.Name),
			fmt.Sprint(event.Repo.ID), fmt.Sprint(labelled.Repo.ID))
	}
	send("pull_request/labeled")
	send("pull_request_review_comment/created")
	send("pull_request_review/submitted", `"commented"`, `"changes_requested"`)
	for _, example := range []string{"check_suite/completed", "workflow_run/completed", "check_run/completed", "status/status"} {
		send(example, failing...)
	}
	got := f.queued(pull)
	for i, parts := range [][]string{{"branch `changes`"}, {"requested changes", "`README.md`, line 265", "@@ -1 +1 @@"}, {"linter`: failure", "`default`: failure"}} {
		if len(got) != 3 || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(got[i], part) }) {
			t.Fatalf("want %q in prompt %d of three: %q", parts, i, got)
		}
	}

	f.want(signed("issues", strings.NewReplacer("octo/repo", "octo-org/octo-repo", "15", "1", "octocat", "Codertocat", "the-loop: auto-execute", "bug").Replace(labeled)), 202, "")
	send("issues/transferred")
	send("issue_comment/created")
	if got := f.queued("github-octo-org-octo-repo-1"); len(got) != 2 {
		t.Errorf("the comment did not follow the transfer: %q", got)
	}
}

func TestOnlyABranchOfTheRepositoryItselfIsNoFork(t *testing.T) {
	t.Parallel()
	for repo, fork := range map[string]bool{`{"full_name":"Octo/Repo"}`: false, `{"full_name":"stranger/repo"}`: true, `null`: true} {
		event, err := decode("pull_request", "", []byte(`{"action":"opened","pull_request":{"number":2,"head":{"ref":"x","repo":`+repo+`}},`+common+`}`))
		if err != nil || event.Item.Head.Fork != fork {
			t.Errorf("%s gave %+v, %v", repo, event.Item.Head, err)
		}
	}
}

func TestAnIssueThatArrivesByTransferIsNoNewIssue(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.want(signed("issues", labeled), 202, "")
	f.want(signed("issues", `{"action":"opened","issue":{"number":3},"repository":{"full_name":"octo/there"},
		"changes":{"old_issue":{"number":15},"old_repository":{"full_name":"octo/repo"}}}`), 202, "")
	f.want(signed("issue_comment", strings.Replace(commented(3, "hello"), "octo/repo", "octo/there", 1)), 202, "")
}

// FuzzRouting sends anything that is signed through the receiver and the router, to a session with a bound pull request.
func FuzzRouting(f *testing.F) {
	const pull = `"pull_request":{"number":20,"user":{"login":"octocat"},"body":"Fixes #15","updated_at":"2020-01-01T00:00:00Z",` +
		`"head":{"ref":"issue-15","sha":"abc","repo":null}},`
	opened := `{"action":"opened",` + pull + common + `}`
	for _, seed := range [][2]string{
		{"issues", labeled}, {"issues", closed}, {"pull_request", opened}, {"ping", "{}"},
		{"issues", `{"action":"transferred","issue":{"number":15},"changes":{"new_issue":{"number":1},"new_repository":{"full_name":"a/b"}},` + common + `}`},
		{"issue_comment", commented(15, "> a\n\n```\nb\n```\n<pre>`c`</pre>\nthe-loop start abcdef0")},
		{"pull_request", `{"action":"labeled","label":{"name":"the-loop: auto-execute"},` + pull + common + `}`},
		{"pull_request_review", `{"action":"submitted","review":{"id":1,"state":"approved"},` + pull + common + `}`},
		{"pull_request_review_comment", `{"action":"created","comment":{"id":2,"pull_request_review_id":1,"body":"x","line":3},` + pull + common + `}`},
		{"check_run", `{"action":"completed","check_run":{"head_sha":"abc","conclusion":"failure"},` + common + `}`},
		{"status", `{"sha":"abc","state":"error",` + common + `}`},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, event, body string) {
		fix := newFixture(t)
		fix.want(signed("issues", labeled), 202, "")
		fix.want(signed("pull_request", opened), 202, "")
		for range 2 {
			if status, answer := fix.do(signed(event, body)); status/100 != 2 && status != http.StatusBadRequest {
				t.Fatalf("got %d %+v", status, answer)
			}
		}
	})
}

package doctor

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"the-loop/config"
	"the-loop/test/mockgithub"
)

func TestGitHubChecksNameEachFaultAndItsRemedy(t *testing.T) {
	hub, cfg := mockgithub.New(t), config.Default()
	cfg.GitHub.APIURL, cfg.Routing.AutoExecuteLabel = hub.APIURL, "it's a/go"
	cfg.Repositories = []config.Repository{{Name: "octo/*"}, {Name: "else/missing"}}
	hub.Repo("octo/good", "it's a/go")
	hub.Repo("octo/bare")
	hub.Repo("octo/narrow", "it's a/go")
	hub.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		refuse := strings.HasSuffix(r.URL.Path, "/narrow/pulls")
		if refuse {
			mockgithub.Refuse(w, http.StatusForbidden, "Resource not accessible by personal access token")
		}
		return refuse
	})
	t.Setenv("PATH", t.TempDir())
	t.Setenv("GITHUB_TOKEN", "")
	for token, wants := range map[string][]string{
		"":      {"{warn github there is no token", "gh auth login"},
		"wrong": {"{fail github the token does not work", "Bad credentials"},
		mockgithub.Token: {
			"as octocat's", "{ok github octo/good", "{fail github else/missing the token cannot see it",
			"{warn github octo/bare there is no label", `gh label create 'it'\''s a/go' --repo 127.0.0.1:`,
			"{fail github octo/narrow the token may not read Pull requests",
		},
	} {
		t.Setenv("GH_TOKEN", token)
		report := fmt.Sprint(checkGitHub(t.Context(), Patient{Config: cfg}))
		for _, want := range wants {
			if !strings.Contains(report, want) {
				t.Errorf("with token %q, the report lacks %q:\n%s", token, want, report)
			}
		}
	}
}

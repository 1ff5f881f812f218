package cli_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/test/rig"
	"the-loop/test/testtool"
)

func expectMatch(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			t.Errorf("no %s in:\n%s", pattern, text)
		}
	}
}

func TestDoctorAsksTheRealAgentsWhetherTheyAreLoggedIn(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
	claude, codex := testtool.Need(t, "claude"), testtool.Need(t, "codex")
	r.Config.Harnesses["claude"] = config.Harness{Command: []string{claude}}
	r.Config.Harnesses["keyed"] = config.Harness{Kind: config.KindClaude, Command: []string{claude}, Env: map[string]string{"ANTHROPIC_API_KEY": "dummy"}}
	r.Config.Harnesses["codex"] = config.Harness{Command: []string{codex}}
	r.WriteConfig()
	expectMatch(t, r.Run("doctor"),
		`^warn +agent claude +\d+\.\d+.*not seem to be logged in\n +→ claude auth login`,
		`^warn +agent codex .*\d+\.\d+.*not seem to be logged in\n +→ codex login`,
		`^ok +agent keyed .*has credentials`)
}

func TestDoctorNeverPromptsForAGitPasswordAndShowsNone(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	private := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer private.Close()
	r.Config.Repositories = []config.Repository{
		{Name: "octo/private", CloneURL: private.URL + "/private.git"},
		{Name: "octo/wrong", CloneURL: strings.Replace(private.URL, "://", "://octocat:hunter2@", 1) + "/wrong.git"},
	}
	r.WriteConfig()
	r.Env["NO_COLOR"] = "1"
	term := onTerminal(r, r.Command("doctor"))
	term.expectExit(1)
	expectMatch(t, term.text(), `fail +repo octo/private .*prompts disabled`, `fail +repo octo/wrong `)
	if strings.Contains(term.text(), "hunter2") {
		t.Error("the password was shown")
	}
}

// The test plays the daemon, since a real one cannot be made to stall on demand.
func playDaemon(r *rig.Rig) {
	unlock, err := r.Store.LockDaemon(r.T.Context())
	r.Must(err)
	r.T.Cleanup(unlock)
}

func TestStatusFailsWithTheReasonWhenHealthzDoes(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	playDaemon(r)
	listener, err := net.Listen("tcp", r.Config.Metrics.Listen)
	r.Must(err)
	defer listener.Close()
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "a pass is past its deadline", http.StatusServiceUnavailable)
		}))
	}()
	result := r.Try("status")
	expectMatch(t, result.Stdout, `^fail +daemon .*/healthz fails: 503.*a pass is past its deadline`)
	if result.Code != 1 {
		t.Errorf("the exit code is %d", result.Code)
	}
}

func TestTokensAreInDescribeAndTheWideList(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	playDaemon(r)
	r.Declare("fix", v1.SessionSpec{})
	r.Must(r.Store.SetStatus("fix", v1.SessionStatus{Phase: v1.PhaseSleeping, Tokens: v1.Usage{{Model: "opus", Input: 100, Output: 20, CacheRead: 4000, CacheWrite: 3}}}))
	expectMatch(t, r.Run("sessions", "list", "-o", "wide"), `^fix .* 123 `)
	expectMatch(t, r.Run("sessions", "describe", "fix"), `^  opus +100 +20 +4000 +3$`)
}

// Package cli_test uses the real binary as a person or a script would.
package cli_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	v1 "the-loop/api/v1"
	"the-loop/test/rig"
)

// TestScripts runs testdata/*.txtar. Each script has a rig of its own: a home at $LOOP with the
// stand-in as its default harness, and no daemon until it starts one. $CHECKOUT is this repository,
// $REMOTE is the clone URL of octo/repo, and $SOCKET is tmux's. These commands are added:
//
//	exits CODE PROGRAM ARG...          run a program that must exit with CODE
//	eventually PATTERN PROGRAM ARG...  run a program until its standard output matches
//	capture VARIABLE PATTERN           set a variable to the pattern's group in the last standard output
//	daemon start [ARG...] | stop | kill
//	settings JSON                      merge JSON into config.yaml, which daemon start also rewrites
//	declare NAME [JSON]                drop a spec into the home
//	label NUMBER                       post the webhook that labels an issue of octo/repo
//	comment NUMBER LOGIN TEXT          post a comment's webhook; TEXT may have Go's escapes
//	hold NAME, release NAME            keep the stand-in busy in its next turn, and let it go on
func TestScripts(t *testing.T) {
	t.Parallel()
	checkout, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			r := rig.New(env.T().(testing.TB))
			r.Env["PATH"] = filepath.Dir(rig.Binary(r.T)) + ":" + r.Env["PATH"]
			// testscript's own is removed before the rig has ended its processes.
			r.Env["TMPDIR"] = r.Dir
			for key, value := range r.Env {
				env.Setenv(key, value)
			}
			env.Setenv("LOOP", string(r.Home))
			env.Setenv("CHECKOUT", checkout)
			env.Setenv("REMOTE", r.Remote)
			env.Setenv("SOCKET", r.Home.TmuxSocket())
			env.Values[sceneKey{}] = &scene{Rig: r, releases: map[string]func(){}}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":      command(2, (*scene).exits),
			"eventually": command(2, (*scene).eventually),
			"capture":    command(2, (*scene).capture),
			"daemon":     command(1, (*scene).daemon),
			"settings":   command(1, (*scene).settings),
			"declare":    command(1, (*scene).declare),
			"label":      command(1, func(s *scene, args []string) { s.Accept(s.issue(args[0]).Labeled("The login test is flaky.")) }),
			"comment":    command(3, (*scene).comment),
			"hold":       command(1, func(s *scene, args []string) { s.releases[args[0]] = s.HoldTurns(v1.Name(args[0])) }),
			"release":    command(1, func(s *scene, args []string) { s.releases[args[0]]() }),
		},
	})
}

type sceneKey struct{}

// scene is one script's rig.
type scene struct {
	*rig.Rig
	ts       *testscript.TestScript
	releases map[string]func()
}

func command(leastArgs int, run func(*scene, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < leastArgs {
			ts.Fatalf("this command takes %d or more arguments, and no !", leastArgs)
		}
		s := ts.Value(sceneKey{}).(*scene)
		s.ts = ts
		run(s, args)
	}
}

func (s *scene) exits(args []string) {
	code := 0
	err := s.ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		s.ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		s.ts.Fatalf("the exit code is %d", code)
	}
}

func (s *scene) eventually(args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	s.Eventually(args[0], func() bool {
		_ = s.ts.Exec(args[1], args[2:]...) // Only the output counts.
		return pattern.MatchString(s.ts.ReadFile("stdout"))
	})
}

func (s *scene) capture(args []string) {
	m := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(s.ts.ReadFile("stdout"))
	if m == nil {
		s.ts.Fatalf("no match for %s", args[1])
	}
	s.ts.Setenv(args[0], m[1])
}

func (s *scene) daemon(args []string) {
	map[string]func(){"start": func() { s.Start(args[1:]...) }, "stop": s.Stop, "kill": s.Kill}[args[0]]()
}

func (s *scene) settings(args []string) {
	s.ts.Check(json.Unmarshal([]byte(os.Expand(args[0], s.ts.Getenv)), s.Config))
	s.WriteConfig()
}

func (s *scene) declare(args []string) {
	var spec v1.SessionSpec
	if len(args) > 1 {
		s.ts.Check(json.Unmarshal([]byte(os.Expand(args[1], s.ts.Getenv)), &spec))
	}
	s.Declare(v1.Name(args[0]), spec)
}

func (s *scene) issue(number string) rig.Issue {
	n, err := strconv.Atoi(number)
	s.ts.Check(err)
	return rig.IssueNumber(n)
}

func (s *scene) comment(args []string) {
	text, err := strconv.Unquote(`"` + args[2] + `"`)
	s.ts.Check(err)
	if code, body := s.Post(s.issue(args[0]).CommentBy(args[1], text)); code/100 != 2 {
		s.ts.Fatalf("the webhook was answered %d: %s", code, body)
	}
}

package critic

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"the-loop/config"
	"the-loop/internal/proc"
)

// standIn returns a request for a cursor-agent that keeps its arguments, input and environment in its
// folder, and then runs a script.
func standIn(t *testing.T, script string) Request {
	t.Helper()
	bin := t.TempDir()
	script = "printf '%s\\0' \"$@\" >args; cat >input; env >env\n" + script
	if err := os.WriteFile(filepath.Join(bin, "cursor-agent"), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	return Request{
		Harness: config.Harness{Kind: config.KindCursor, Command: []string{"sh", filepath.Join(bin, "cursor-agent")}},
		Prompt:  "Review this", Workdir: t.TempDir(), Environ: []string{"PATH=" + os.Getenv("PATH")}, Timeout: time.Minute,
	}
}

const approve = `echo '{"type":"result","subtype":"success","is_error":false,"result":"Looks right."}'`

func kept(t *testing.T, req Request, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(req.Workdir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestCursorGetsThePromptAsTextWhateverItHolds(t *testing.T) {
	t.Parallel()
	shell, large := "a `touch x` $(touch x); \"'\n", strings.Repeat("0123456789abcde\n", 1<<16)
	for name, c := range map[string]struct {
		prompt, input string
		args          []string
	}{
		"shell syntax":     {prompt: shell, args: []string{"-p", shell}},
		"a leading dash":   {prompt: "--force", args: []string{"-p", " --force"}},
		"a command's name": {prompt: "logout", args: []string{"-p", " logout"}},
		"a megabyte":       {prompt: large, input: large, args: []string{"-p"}},
		"a NUL":            {prompt: "a\x00b", input: "a\x00b", args: []string{"-p"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			req := standIn(t, approve)
			req.Prompt, req.Model, req.Harness.Args = c.prompt, "new", []string{"--model", "old", "--trust", "-m=old"}
			if review, err := Run(t.Context(), req); review != "Looks right." || err != nil {
				t.Fatalf("got %q, %v", review, err)
			}
			want := append(c.args, "--output-format", "json", "--trust", "--model", "new", "")
			if got := strings.Split(kept(t, req, "args"), "\x00"); !slices.Equal(got, want) {
				t.Errorf("arguments %q, want %q", got, want)
			}
			if got := kept(t, req, "input"); got != c.input {
				t.Errorf("input of %d bytes, want %d", len(got), len(c.input))
			}
		})
	}
}

func TestEveryOutcomeIsAReviewOrAReason(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		"echo '[wrapper] starting'; " + approve + "; echo bye":                     "Looks right.",
		`printf '[\n {"type":"system"},\n {"result":"From a list."}\n]\n'`:         "From a list.",
		`echo '{"is_error":true,"result":"No credit."}'`:                           "sh gave no review: No credit.",
		`echo '{"is_error":true,"subtype":"error_max_turns"}'; exit 1`:             "sh failed (exit status 1): error_max_turns",
		"echo 'Please log in.' >&2; exit 3":                                        "sh failed (exit status 3): Please log in.",
		"echo plain words":                                                         "sh gave no review: plain words",
		"true":                                                                     "sh gave no review: it printed nothing",
		"head -c 40000000 /dev/zero; echo; echo '{\"result\":\"After a flood.\"}'": "After a flood.",
	} {
		got, err := Run(t.Context(), standIn(t, script))
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %.200q, want %q", script, got, want)
		}
	}
}

func TestACriticInheritsNoSecretAndNoOuterAgent(t *testing.T) {
	t.Parallel()
	req := standIn(t, approve)
	req.Environ = append(req.Environ, "THE_LOOP_GH_WEBHOOK_SECRET=hidden", "THE_LOOP_HOOK_LOG=hidden", "CLAUDECODE=hidden", "CODEX_THREAD_ID=hidden", "KEPT=1", "OWN=outer")
	req.Harness.Env = map[string]string{"OWN": "2"}
	if _, err := Run(t.Context(), req); err != nil {
		t.Fatal(err)
	}
	if env := kept(t, req, "env"); strings.Contains(env, "hidden") || !strings.Contains(env, "KEPT=1") || !strings.Contains(env, "OWN=2") {
		t.Errorf("the environment was\n%s", env)
	}
}

// brood starts a child, one that ignores polite signals, and an orphan.
const brood = `sleep 600 & echo $! >>pids
(trap '' HUP TERM; exec sleep 600) & echo $! >>pids
(nohup sleep 600 & echo $! >>pids)
echo $$ >>pids; touch ready
`

func TestNoProcessOutlivesACritic(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]error{"answers": nil, "times out": ErrTimeout, "is interrupted": context.Canceled} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			req := standIn(t, brood+"wait")
			switch name {
			case "answers":
				req = standIn(t, brood+approve)
			case "times out":
				req.Timeout = 3 * time.Second
			default:
				go func() {
					for tick := time.Tick(10 * time.Millisecond); ctx.Err() == nil; <-tick {
						if _, err := os.Stat(filepath.Join(req.Workdir, "ready")); err == nil {
							interrupt()
						}
					}
				}()
			}
			if _, err := Run(ctx, req); !errors.Is(err, want) {
				t.Fatalf("got %v, want %v", err, want)
			}
			for _, field := range strings.Fields(kept(t, req, "pids")) {
				pid, _ := strconv.Atoi(field)
				if info, err := proc.Lookup(pid); err == nil {
					t.Errorf("process %d lives on", pid)
					_, _ = proc.End(t.Context(), info.ID, envMark+"=", 0)
				}
			}
		})
	}
}

func TestAMissingProgramOrHeadlessModeIsNamed(t *testing.T) {
	t.Parallel()
	for want, h := range map[string]config.Harness{
		`"no-such-agent" is not on`: {Kind: config.KindCursor, Command: []string{"no-such-agent"}},
		"has no headless mode":      {Kind: config.KindCommand, Command: []string{"sh"}},
	} {
		if _, err := Run(t.Context(), Request{Harness: h, Timeout: time.Minute}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

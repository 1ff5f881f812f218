package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/console"
	"the-loop/internal/harness"
	"the-loop/internal/home"
)

// maker is what we know of one kind of agent.
type maker struct {
	install, login string
	// loggedIn is nil for an agent that cannot be asked.
	loggedIn func(context.Context, agent) bool
}

func makerOf(kind config.HarnessKind) maker {
	return map[config.HarnessKind]maker{
		config.KindClaude: {"npm install -g @anthropic-ai/claude-code", "claude auth login", claudeLoggedIn},
		config.KindCodex:  {"npm install -g @openai/codex", "codex login", codexLoggedIn},
		config.KindGemini: {"npm install -g @google/gemini-cli", "run gemini once and sign in, or set GEMINI_API_KEY", geminiLoggedIn},
		config.KindCursor: {install: "install Cursor's command-line agent"},
	}[kind]
}

// agent is a harness with the environment that a session's agent would get.
type agent struct {
	config.Harness
	env map[string]string
}

// checkAgents covers the harnesses that the settings or an open session name.
func checkAgents(ctx context.Context, p Patient) []Finding {
	used := map[v1.HarnessName]bool{p.Config.Routing.DefaultHarness: true}
	for name := range p.Config.Harnesses {
		used[name] = true
	}
	for _, critic := range p.Config.Critics {
		used[critic.Harness] = true
	}
	for _, item := range p.Store.List() {
		if item.Status.Phase != v1.PhaseClosed {
			used[p.Config.HostName(item.Spec)] = true
		}
	}
	return each(slices.Sorted(maps.Keys(used)), func(name v1.HarnessName) []Finding {
		subject := "agent " + string(name)
		h, err := p.Config.Harness(name)
		if err != nil {
			return []Finding{failure(subject, err, "the-loop sessions list -o wide shows which sessions ask for it")}
		}
		a := agent{h, harness.Environ(os.Environ())}
		maps.Copy(a.env, h.Env)
		return []Finding{a.check(ctx, subject)}
	})
}

func (a agent) check(ctx context.Context, subject string) Finding {
	m := makerOf(a.Kind)
	program, err := a.program()
	if err != nil {
		return Finding{Fail, subject, a.Command[0] + " is not a program on PATH", cmp.Or(m.install, "install it, or correct the harness's command in config.yaml")}
	}
	// An unknown program may take any argument as an order, so it is never run.
	if m.install == "" {
		return ok(subject, "%s", program)
	}
	version, err := a.run(ctx, "--version")
	if err != nil {
		return Finding{Fail, subject, console.Command(a.Command...) + " --version failed: " + err.Error(), m.install}
	}
	version, _, _ = strings.Cut(version, "\n")
	switch {
	case m.loggedIn == nil:
		return ok(subject, "%s", version)
	case m.loggedIn(ctx, a):
		return ok(subject, "%s, has credentials", version)
	}
	// It is no failure, since an agent can be given another provider in ways that it does not report.
	return Finding{Warn, subject, version + ", but it does not seem to be logged in", m.login}
}

// program finds the command as a launch does: on the PATH that the harness sets.
func (a agent) program() (path string, err error) {
	name, err := home.Expand(a.Command[0])
	if err != nil || strings.Contains(name, "/") {
		return exec.LookPath(name)
	}
	for _, dir := range filepath.SplitList(a.env["PATH"]) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(path) {
			return path, nil
		}
	}
	return "", exec.ErrNotFound
}

// run runs the agent with no terminal to ask on, and returns its standard output.
func (a agent) run(ctx context.Context, args ...string) (string, error) {
	program, err := a.program()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, slices.Concat(a.Command[1:], args)...)
	for key, value := range a.env {
		cmd.Env = append(cmd.Env, key+"="+value)
	}
	cmd.Dir, cmd.WaitDelay, cmd.SysProcAttr = "/", time.Second, &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}

func claudeLoggedIn(ctx context.Context, a agent) bool {
	out, _ := a.run(ctx, "auth", "status") // It exits with 1 when the answer is no.
	var status struct {
		LoggedIn bool `json:"loggedIn"`
	}
	return json.Unmarshal([]byte(out), &status) == nil && status.LoggedIn
}

func codexLoggedIn(ctx context.Context, a agent) bool {
	_, err := a.run(ctx, "login", "status")
	return err == nil
}

// geminiLoggedIn goes by what is configured, because Gemini CLI has no command that tells.
func geminiLoggedIn(_ context.Context, a agent) bool {
	settings, _ := os.ReadFile(filepath.Join(cmp.Or(a.env["GEMINI_CLI_HOME"], a.env["HOME"]), ".gemini", "settings.json"))
	return strings.Contains(string(settings), `"selectedType"`) || cmp.Or(a.env["GEMINI_API_KEY"], a.env["GOOGLE_GENAI_USE_VERTEXAI"]) != ""
}

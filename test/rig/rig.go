// Package rig runs the real binary for end-to-end tests and benchmarks. Each Rig has its own HOME,
// tmux server and loopback ports, and ends what it started.
package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/home"
	"the-loop/internal/proc"
	"the-loop/internal/standin"
	"the-loop/internal/store"
	"the-loop/internal/tmux"
	"the-loop/test/testtool"
)

// What every rig's config names.
const (
	User   = "octocat"
	Secret = "a test's webhook secret"

	Repo v1.Repository = "octo/repo"
	// StandIn is the default harness: the stand-in agent, with resumeArgs.
	StandIn v1.HarnessName = "stand-in"
)

// Rig is one user's machine.
type Rig struct {
	T testing.TB
	// Dir holds everything. UserHome is $HOME, and Remote is the bare repository behind Repo.
	Dir, UserHome, Remote string
	Home                  home.Dir
	// Config is written by Start and WriteConfig, so change it before either.
	Config *config.Config
	// Env is the whole environment of the daemon and of commands.
	Env   map[string]string
	Store *store.Store

	daemon *process
}

// New sets up a home. The daemon is not started.
func New(t testing.TB) *Rig {
	t.Helper()
	testtool.Need(t, "tmux")
	testtool.Need(t, "git")
	// t.TempDir's names are too long for the sockets that agents put in them.
	dir, err := os.MkdirTemp("", "rig")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	r := &Rig{T: t, Dir: dir, UserHome: filepath.Join(dir, "user"), Remote: filepath.Join(dir, "repo.git")}
	r.Must(err)
	r.Home = home.Dir(filepath.Join(r.UserHome, ".the-loop"))
	t.Cleanup(r.cleanUp)
	r.Env = map[string]string{
		"HOME": r.UserHome, "PATH": os.Getenv("PATH"), "LANG": "C.UTF-8", "SHELL": "/bin/sh", "GIT_CONFIG_NOSYSTEM": "1",
		"GIT_AUTHOR_NAME": User, "GIT_AUTHOR_EMAIL": "octocat@example.com", "GIT_COMMITTER_NAME": User, "GIT_COMMITTER_EMAIL": "octocat@example.com",
		"GORACE": "halt_on_error=1 atexit_sleep_ms=0",
	}
	r.Must(store.Init(r.Home))
	r.Write(r.Home.Secret(), Secret)
	r.Must(os.Mkdir(r.Path("agents"), 0o700))
	r.Store, err = store.Open(r.Home, store.Options{})
	r.Must(err)
	r.Git(dir, "init", "-q", "--bare", "-b", "main", r.Remote)
	tree := r.Git(r.Remote, "hash-object", "-w", "-t", "tree", os.DevNull)
	r.Git(r.Remote, "update-ref", "refs/heads/main", r.Git(r.Remote, "commit-tree", "-m", "Start", tree))

	cfg := config.Default()
	cfg.Repositories = []config.Repository{{Name: Repo, CloneURL: r.Remote}}
	cfg.Routing.AuthorizedUsers, cfg.Routing.DefaultHarness = []string{User}, StandIn
	cfg.Webhook.Listen, cfg.Metrics.Listen, cfg.Web.Listen = Address(t), Address(t), Address(t)
	// Nothing listens here: a test that needs GitHub starts a mock and says where.
	cfg.GitHub.APIURL = "http://" + Address(t)
	cfg.Limits.MaxRunning, cfg.Limits.TurnsPerHour = 500, 1_000_000
	cfg.Harnesses = map[v1.HarnessName]config.Harness{StandIn: {
		Kind: config.KindCommand, PromptPattern: standin.PromptPattern, ResumeArgs: []string{"--resume"},
		Command: []string{Binary(t), "stand-in", "--log", r.logPath("{session}"), "--gate", r.gatePath("{session}")},
	}}
	r.Config = cfg
	r.WriteConfig()
	return r
}

// Must fails the test on an error.
func (r *Rig) Must(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}

// Path joins names onto the rig's folder.
func (r *Rig) Path(names ...string) string { return filepath.Join(r.Dir, filepath.Join(names...)) }

// Write swaps in a file, which is executable, and makes its folder if need be.
func (r *Rig) Write(path, text string) {
	r.T.Helper()
	r.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	temporary := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".new")
	r.Must(os.WriteFile(temporary, []byte(text), 0o700))
	r.Must(os.Rename(temporary, path))
}

// WriteConfig saves Config, which a running daemon then reloads. A zero value is left out and so gets its default.
func (r *Rig) WriteConfig() {
	r.T.Helper()
	data, err := json.Marshal(r.Config)
	r.Must(err)
	r.Write(r.Home.Config(), string(data))
}

// SpecPath is where a session's spec is.
func (r *Rig) SpecPath(name v1.Name) string {
	return filepath.Join(r.Home.Sessions(), string(name)+".yaml")
}

// Declare drops a spec into the home. Without a work item or a workdir, it gets the rig's folder.
func (r *Rig) Declare(name v1.Name, spec v1.SessionSpec) {
	r.T.Helper()
	if spec.WorkItem.IsZero() && spec.Workdir == "" {
		spec.Workdir = r.Dir
	}
	data, err := json.Marshal(v1.NewSession(name, spec))
	r.Must(err)
	r.Write(r.SpecPath(name), string(data))
}

// Send queues a prompt through the store, as `sessions send` does.
func (r *Rig) Send(name v1.Name, text string) {
	r.T.Helper()
	_, err := r.Store.Send(name, text, v1.FromCLI, r.Config.Limits.MaxQueued)
	r.Must(err)
}

// cleanUp ends the daemon, the tmux server and whatever carries this rig's HOME.
func (r *Rig) cleanUp() {
	if r.T.Failed() {
		r.T.Log(r.report())
	}
	r.Kill()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if client, err := tmux.New(r.Home); err == nil {
		_ = client.KillServer(ctx) // The next step finds it too.
	}
	if _, err := proc.End(ctx, proc.ID{}, "HOME="+r.UserHome, 0); err != nil {
		r.T.Errorf("processes are left: %v", err)
	}
	if err := os.RemoveAll(r.Dir); err != nil {
		r.T.Errorf("files are left: %v", err)
	}
}

func (r *Rig) report() string {
	log := r.Log()
	text := "daemon's log:\n" + log[max(len(log)-6000, 0):]
	if r.Store == nil {
		return text
	}
	items := r.Store.List()
	for _, item := range items[:min(len(items), 5)] {
		s := item.Status
		text += fmt.Sprintf("\n%s: %s (%s), queue %d, restarts %d\n%s", item.Metadata.Name, s.Phase, s.Reason, s.QueueDepth, s.Restarts, r.Screen(item.Metadata.Name))
	}
	return text
}

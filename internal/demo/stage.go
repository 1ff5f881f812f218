package demo

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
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
	"the-loop/internal/deps"
	"the-loop/internal/home"
	"the-loop/internal/standin"
	"the-loop/internal/store"
	"the-loop/internal/tmux"
	"the-loop/internal/ttyd"
)

// stage is the throwaway home, its repository and its daemon.
type stage struct {
	root, self, secret string
	home               home.Dir
	config             *config.Config
	store              *store.Store

	daemon      *exec.Cmd
	daemonEnded chan struct{}
}

// newStage checks that the demo can run, and makes its folder. From then on strike must be called.
func newStage(ctx context.Context, harness v1.HarnessName) (s *stage, err error) {
	s = &stage{config: config.Default(), secret: rand.Text()}
	if s.self, err = os.Executable(); err != nil {
		return nil, err
	}
	if err := deps.Check(ctx, s.config); err != nil {
		return nil, err
	}
	if err := s.configure(ctx, harness); err != nil {
		return nil, err
	}
	if s.root, err = os.MkdirTemp("", "the-loop-demo-"); err != nil {
		return nil, err
	}
	if s.home, err = home.Find(filepath.Join(s.root, "home")); err != nil {
		return nil, errors.Join(err, os.Remove(s.root))
	}
	s.root = filepath.Dir(string(s.home))
	return s, nil
}

func (s *stage) configure(ctx context.Context, harness v1.HarnessName) error {
	cfg := s.config
	cfg.Routing.AuthorizedUsers, cfg.Routing.DefaultHarness = []string{user}, harness
	if harness == "" {
		cfg.Routing.DefaultHarness = "stand-in"
		cfg.Harnesses = map[v1.HarnessName]config.Harness{"stand-in": {
			Kind: config.KindCommand, Command: []string{s.self, "stand-in"}, PromptPattern: standin.PromptPattern, ResumeArgs: []string{"--resume"},
		}}
	}
	host, err := cfg.Host(v1.SessionSpec{})
	if err != nil {
		return err
	}
	if _, err := exec.LookPath(host.Command[0]); err != nil {
		return fmt.Errorf("%s is not on PATH\n  the demo with a stand-in:  the-loop demo", host.Command[0])
	}
	cfg.Limits.CloseGrace = v1.Duration(time.Second)
	cfg.Web.Enabled = true
	cfg.Web.Enabled = deps.Check(ctx, cfg) == nil

	// All are held until the last is chosen, so that they differ.
	for _, address := range []*string{&cfg.Webhook.Listen, &cfg.Metrics.Listen, &cfg.Web.Listen, &cfg.GitHub.APIURL} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer listener.Close()
		*address = listener.Addr().String()
	}
	// Nothing answers there, so nothing can be posted to the real repository of this name.
	cfg.GitHub.APIURL = "http://" + cfg.GitHub.APIURL
	return nil
}

// build fills the folder and starts the daemon.
func (s *stage) build(ctx context.Context) error {
	repository := filepath.Join(s.root, "repo")
	s.config.Repositories = []config.Repository{{Name: workItem.Repository, CloneURL: repository}}
	settings, err := json.MarshalIndent(s.config, "", "  ")
	if err != nil {
		return err
	}
	if err := errors.Join(
		store.Init(s.home),
		os.WriteFile(s.home.Config(), settings, 0o600),
		os.WriteFile(s.home.Secret(), []byte(s.secret), 0o600),
		s.makeRepository(ctx, repository),
	); err != nil {
		return err
	}
	if s.store, err = store.Open(s.home, store.Options{}); err != nil {
		return err
	}
	return s.startDaemon(ctx)
}

func (s *stage) makeRepository(ctx context.Context, dir string) error {
	if err := errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "README.md"), []byte("Hello, world.\n"), 0o600)); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"init", "-q"}, {"symbolic-ref", "HEAD", "refs/heads/main"}, {"add", "."},
		{"-c", "user.name=" + user, "-c", "user.email=octocat@example.com", "commit", "-q", "-m", "Greet the world"},
	} {
		git := s.command(ctx, "git", args...)
		// The user's own settings may sign commits or run hooks.
		git.Dir, git.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.root, "GIT_CONFIG_NOSYSTEM=1"}
		if _, err := output(git); err != nil {
			return err
		}
	}
	return nil
}

// command prepares a program that has none of the user's GitHub tokens, and that Ctrl-C does not reach.
func (s *stage) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == home.EnvSecret || name == "NOTIFY_SOCKET" || strings.HasPrefix(name, "GH_") || strings.HasPrefix(name, "GITHUB_")
	}), home.EnvHome+"="+string(s.home))
	cmd.Dir, cmd.WaitDelay, cmd.SysProcAttr = s.root, time.Second, &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", console.Command(cmd.Args...), err, out)
	}
	return string(out), nil
}

func (s *stage) theLoop(ctx context.Context, args ...string) (string, error) {
	return output(s.command(ctx, s.self, args...))
}

func (s *stage) logPath() string { return filepath.Join(s.root, "daemon.log") }

func (s *stage) daemonLog() string {
	log, _ := os.ReadFile(s.logPath())
	return console.Indent("  ", string(log))
}

func (s *stage) startDaemon(ctx context.Context) error {
	log, err := os.Create(s.logPath())
	if err != nil {
		return err
	}
	defer log.Close()
	daemon := s.command(context.WithoutCancel(ctx), s.self, "gh-webhook", "start")
	daemon.Stdout, daemon.Stderr = log, log
	if err := daemon.Start(); err != nil {
		return err
	}
	s.daemon, s.daemonEnded = daemon, make(chan struct{})
	go func() {
		_ = daemon.Wait() // Its log tells how it ended.
		close(s.daemonEnded)
	}()
	return nil
}

// strike ends everything that was started and removes the folder. It does every step, whatever fails.
func (s *stage) strike(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	if s.daemon != nil {
		s.stopDaemon()
		// Agents and ttyd are made to outlive the daemon. The user may have added sessions, too.
		for _, item := range s.store.List() {
			_, closeErr := s.theLoop(ctx, "sessions", "close", string(item.Metadata.Name))
			err = errors.Join(err, closeErr)
		}
		err = errors.Join(err, ttyd.Service{Home: s.home}.Stop(ctx))
		if client, findErr := tmux.New(s.home); findErr == nil {
			err = errors.Join(err, client.KillServer(ctx))
		}
	}
	// The sockets are elsewhere if the folder's path is long.
	if err = errors.Join(err, os.RemoveAll(filepath.Dir(s.home.TmuxSocket())), os.RemoveAll(s.root)); err != nil {
		return fmt.Errorf("clean up %s: %w", s.root, err)
	}
	return nil
}

func (s *stage) stopDaemon() {
	_ = s.daemon.Process.Signal(syscall.SIGTERM) // It may have ended already.
	select {
	case <-s.daemonEnded:
	case <-time.After(30 * time.Second):
		_ = s.daemon.Process.Kill()
		<-s.daemonEnded
	}
}

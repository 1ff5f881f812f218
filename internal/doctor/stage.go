package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"the-loop/config"
	"the-loop/internal/harness"
	"the-loop/internal/harness/hooklog"
	"the-loop/internal/harness/hosts"
	"the-loop/internal/home"
	"the-loop/internal/mockmodel"
	"the-loop/internal/proc"
	"the-loop/internal/tmux"
)

// stepPatience is how long a rehearsal waits for each outcome.
const stepPatience = time.Minute

// stage is one agent with its own HOME, tmux server and model.
type stage struct {
	root, program string
	home          home.Dir
	tmux          *tmux.Client
	model         *mockmodel.Server
	host          harness.Host
	agent         harness.Agent
	pane          *tmux.Pane
	launches      int
}

// build takes none of the user's environment, nor a real agent's args: either may lead to a paid model.
func (s *stage) build(settings config.Harness) (err error) {
	if s.root, err = os.MkdirTemp("", "the-loop-"); err != nil {
		return err
	}
	if s.home, err = home.Find(filepath.Join(s.root, "loop")); err != nil {
		return err
	}
	s.root = filepath.Dir(string(s.home))
	if s.tmux, err = tmux.New(s.home); err != nil {
		return err
	}
	if s.model, err = mockmodel.Start(); err != nil {
		return err
	}
	if settings.Kind != config.KindCommand {
		settings.Args = nil
	}
	work := filepath.Join(s.root, "work")
	a := harness.Agent{Session: "rehearsal", Config: settings, Workdir: work, TrustRoot: work}
	a.Dir, a.HookLog = s.home.AgentDir(a.Session), s.home.HookLog(a.Session)
	if a.Self, err = os.Executable(); err != nil {
		return err
	}
	if a.Env, err = s.model.Env(settings.Kind, s.root); err != nil {
		return err
	}
	maps.Copy(a.Env, map[string]string{
		"HOME": s.root, "PATH": cmp.Or(settings.Env["PATH"], os.Getenv("PATH")), "LANG": "C.UTF-8", "SHELL": "/bin/sh", hooklog.EnvPath: a.HookLog,
	})
	s.agent, s.host = a, hosts.New()[settings.Kind]
	return errors.Join(os.Mkdir(work, 0o700), os.MkdirAll(a.Dir, 0o700), os.MkdirAll(s.home.Hooks(), 0o700), os.MkdirAll(s.home.State("run"), 0o700))
}

func (s *stage) launch(ctx context.Context) error {
	launch, err := s.host.Launch(ctx, s.agent)
	if err != nil {
		return err
	}
	if launch.Argv[0], err = proc.Locate(launch.Argv[0], s.agent.Env["PATH"], s.agent.Workdir); err != nil {
		return err
	}
	if err := os.WriteFile(s.agent.HookLog, nil, 0o600); err != nil {
		return err
	}
	env := maps.Clone(s.agent.Env)
	maps.Copy(env, launch.Env)
	s.launches++
	s.program, s.agent.Conversation, s.agent.StartedAt = launch.Argv[0], launch.Conversation, time.Now()
	pane, err := s.tmux.Spawn(ctx, tmux.Spawn{
		Agent: s.agent.Session, Launch: tmux.LaunchID(strconv.Itoa(s.launches)), Dir: s.agent.Workdir, Argv: launch.Argv, Env: env,
	})
	if err == nil {
		s.pane, s.agent.PID = &pane, pane.PID
	}
	return err
}

// await observes the agent until done says so or fails, the agent ends, or patience runs out.
func (s *stage) await(ctx context.Context, otherwise string, done func(harness.Report) (bool, error)) error {
	tick := time.NewTicker(50 * time.Millisecond)
	defer tick.Stop()
	for deadline := time.Now().Add(stepPatience); ; {
		if _, err := proc.Lookup(s.agent.PID); err != nil {
			return fmt.Errorf("%s: %s has ended", otherwise, s.program)
		}
		s.agent.Terminal = tmux.NewTerminal(s.tmux, *s.pane, tmux.Styled)
		report, err := s.host.Observe(ctx, s.agent)
		if err != nil {
			return err
		}
		if report.Conversation.ID != "" {
			s.agent.Conversation = report.Conversation
		}
		if finished, err := done(report); finished || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case now := <-tick.C:
			if now.After(deadline) {
				return fmt.Errorf("%s in %s: %s", otherwise, stepPatience, cmp.Or(report.Blocked, report.Detail, "it is "+string(report.Activity)))
			}
		}
	}
}

// lastLines returns the end of the agent's screen, if there is one.
func (s *stage) lastLines(ctx context.Context) string {
	if s.pane == nil {
		return ""
	}
	text, _ := s.tmux.History(ctx, *s.pane)
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
	return strings.Join(lines[max(0, len(lines)-12):], "\n")
}

// kill ends the agent and all that it started, with no warning.
func (s *stage) kill(ctx context.Context) error {
	if s.pane == nil {
		return nil
	}
	if _, err := proc.End(ctx, proc.ID{}, hooklog.EnvPath+"="+s.agent.HookLog, 0); err != nil {
		return err
	}
	pane := *s.pane
	s.pane = nil
	return s.tmux.RemovePane(ctx, pane)
}

// strike removes whatever build and launch made, even after Ctrl-C.
func (s *stage) strike(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepPatience)
	defer cancel()
	if s.launches > 0 {
		// The sockets are elsewhere if the folder's path is long.
		err = errors.Join(s.kill(ctx), s.tmux.KillServer(ctx), os.RemoveAll(filepath.Dir(s.home.TmuxSocket())))
	}
	if s.model != nil {
		s.model.Close()
	}
	return errors.Join(err, os.RemoveAll(s.root))
}

package tmux

import (
	"context"
	"fmt"
	"strings"

	v1 "the-loop/api/v1"
)

// Spawn describes an agent to start.
type Spawn struct {
	Agent  v1.Name
	Launch LaunchID
	// Dir must exist and Argv[0] must be a path: tmux reports the absence of neither.
	Dir  string
	Argv []string
	// Env is the pane's whole environment, but for what tmux sets to describe the terminal.
	Env map[string]string
	// Beside is a pane in the agent's tmux session, if that exists. If it is the agent's own dead pane it
	// is used again, so that people stay attached. If it is a person's, a window is added.
	Beside *Pane
}

// Spawn starts an agent and returns its pane. After an error, only a listing tells whether it runs.
func (c *Client) Spawn(ctx context.Context, s Spawn) (Pane, error) {
	if err := c.ensureServer(); err != nil {
		return Pane{}, err
	}
	var line string
	switch name := s.Agent.TmuxSession(); {
	case s.Beside == nil:
		t := quote("=" + name + ":")
		commands := []string{
			fmt.Sprintf("new-session -d -s %s -n agent -x %d -y %d %s", literal(name), Width, Height, s.process()),
			"set-option -t " + t + " " + optSession + " " + quote(string(s.Agent)),
		}
		// new-session keeps its -e for later panes, which would pass for the agent's children and get stale values.
		for key := range s.Env {
			commands = append(commands, "set-environment -u -t "+t+" -- "+quote(key))
		}
		line = always(append(commands, s.claim(t)...)...)
	case s.Beside.Agent == s.Agent:
		// Without -k, respawn-pane refuses a pane that is alive.
		t := s.Beside.ID.target()
		line = when(s.Beside.ID, s.Beside.unchanged(), append([]string{"respawn-pane -t " + t + " " + s.process()}, s.claim(t)...)...)
	default:
		window := "agent-" + string(s.Launch)
		add := fmt.Sprintf("new-window -d -t %s -n %s %s", quote(s.Beside.SessionID+":"), quote(window), s.process())
		claim := s.claim(quote(s.Beside.SessionID + ":=" + window))
		line = when(s.Beside.ID, equal("#{"+optSession+"}", string(s.Agent)), append([]string{add}, claim...)...)
	}
	r := c.do(ctx, line)
	if err := r.outcome("start the agent"); err != nil {
		return Pane{}, err
	}
	return parsePane(strings.TrimSuffix(r.out, "\n"+done+"\n"))
}

// process returns the arguments that every way of starting a pane shares.
func (s Spawn) process() string {
	args := []string{"-c", literal(s.Dir)}
	for key, value := range s.Env {
		args = append(args, "-e", quote(key+"="+value))
	}
	args = append(args, "--")
	if len(s.Argv) == 1 {
		// tmux would hand a lone argument to the shell as a script.
		args = append(args, "/bin/sh", "-c", quote(`exec "$0"`))
	}
	for _, arg := range s.Argv {
		args = append(args, quote(arg))
	}
	return strings.Join(args, " ")
}

// claim returns the commands that mark a new pane as ours. They run before tmux can notice an exit.
func (s Spawn) claim(target string) []string {
	set := "set-option -p -t " + target + " "
	return []string{
		set + optAgent + " " + quote(string(s.Agent)),
		set + optLaunch + " " + quote(string(s.Launch)),
		set + optLast + ` ""`, // A paste to the pane's last process says nothing about this one.
		set + "remain-on-exit on",
		"select-pane -e -t " + target,
		"display-message -p -t " + target + " " + quote(paneFormat),
		say(done),
	}
}

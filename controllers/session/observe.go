package session

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/hostprobe"
	"the-loop/internal/harness"
	"the-loop/internal/home"
	"the-loop/internal/proc"
	"the-loop/internal/store"
	"the-loop/internal/tmux"
)

// observation is all that the planner knows.
type observation struct {
	Now time.Time
	store.Record
	Limits config.Limits
	// Was is the status that was last published.
	Was v1.SessionStatus
	// Fingerprint stands for everything in the spec and the config that needs a new process to change.
	Fingerprint string
	// Passive is Options.StopOnly.
	Passive bool

	sighting

	// The answers to the planner's questions, which are asked only when they matter.
	Site     *site
	Admitted bool
	Draft    *bool
	Reaped   bool
	// Obstacle is what a step ran into.
	Obstacle *wait
}

// sighting is one look at the host.
type sighting struct {
	// HostErr means that nothing is known of Panes. Fresh means that they were listed during this pass.
	HostErr error
	SeenAt  time.Time
	Fresh   bool
	Panes   hostprobe.Panes
	// Pane is the agent's. Process is the pane's process while that lives.
	Pane    *tmux.Pane
	Process proc.ID
	// Deserted is true when that process is a wrapper whose agent has ended.
	Deserted bool

	// The rest is set for a live agent. Inner is its own process, in the look that finds it.
	Inner     proc.ID
	Report    harness.Report
	ReportErr error
	Receipt   harness.Receipt
	Used      v1.Usage
	UsedUntil harness.Cursor
	// Yield is true when another session needs this one's place.
	Yield bool

	terminal harness.Terminal
}

func (o *observation) alive() bool { return o.Process != proc.ID{} }

// inFlight returns the entry that awaits its receipt.
func (o *observation) inFlight() (store.Entry, bool) {
	if len(o.Queue) == 0 || !o.Queue[0].InFlight() {
		return store.Entry{}, false
	}
	return o.Queue[0], true
}

func (p *pass) observe(ctx context.Context) error {
	record, err := p.Store.Get(p.Name)
	p.Now, p.Limits, p.Was, p.Passive = p.Store.Now(), p.config.Limits, p.Store.Status(p.Name), p.StopOnly
	if err != nil {
		return err
	}
	p.adopt(record)
	p.look(ctx, p.memory.touched)
	return nil
}

func (p *pass) adopt(record store.Record) {
	p.Record = record
	if p.Agent.Fingerprint != "" || !p.Panes.Empty() {
		p.Fingerprint = p.fingerprint()
	}
}

// lookAgain is for after a change to the host.
func (p *pass) lookAgain(ctx context.Context) {
	p.memory.touched = p.Store.Now()
	p.look(ctx, p.memory.touched)
}

// look finds the agent in a snapshot that is newer than a time, and asks its harness about it.
func (p *pass) look(ctx context.Context, after time.Time) {
	snapshot := p.Prober.Since(ctx, after)
	p.sighting = sighting{HostErr: snapshot.Err, SeenAt: snapshot.At, Fresh: snapshot.At.After(p.began), Panes: snapshot.Sessions[p.Name]}
	p.Draft = nil
	if len(p.Panes.Agents) == 0 {
		return
	}
	i := slices.IndexFunc(p.Panes.Agents, func(pane tmux.Pane) bool { return pane.Launch == p.Agent.Launch })
	if i < 0 {
		i = slices.IndexFunc(p.Panes.Agents, func(pane tmux.Pane) bool { return !pane.Dead })
	}
	p.Pane = &p.Panes.Agents[max(i, 0)]
	p.terminal = p.newTerminal()
	if !p.Pane.Dead {
		var err error
		if p.Process, err = p.System.Identify(p.Pane.PID); err != nil {
			p.sighting = sighting{HostErr: err}
		}
	}
	if p.alive() && p.Pane.Launch == p.Agent.Launch {
		p.watch(p.Process)
		// What a dead agent left on the screen could pass for a live one.
		if p.Deserted, p.ReportErr = p.watchInner(); !p.Deserted && p.ReportErr == nil {
			p.ReportErr = p.ask(ctx)
		}
	}
}

// watch asks for a pass when a process ends.
func (p *pass) watch(process proc.ID) {
	name, wake := p.Name, p.Wake
	p.System.Watch(process, func() { wake(name) })
}

func (p *pass) newTerminal() harness.Terminal {
	if _, plain := p.Hosts[p.Agent.Kind].(harness.PlainReader); plain {
		return tmux.NewTerminal(p.Tmux, *p.Pane, tmux.Unstyled)
	}
	return tmux.NewTerminal(p.Tmux, *p.Pane, tmux.Styled)
}

func (p *pass) ask(ctx context.Context) error {
	host, err := p.host(p.Agent.Kind)
	if err != nil {
		return err
	}
	agent := p.running()
	// The receipt comes first: the other way round, an agent seen idle could have begun this very turn since.
	if entry, ok := p.inFlight(); ok {
		if p.Receipt, err = host.Receipt(ctx, agent, entry.Attempt); err != nil {
			return err
		}
	}
	if p.Report, err = host.Observe(ctx, agent); err != nil {
		return err
	}
	if p.Used, p.UsedUntil, err = host.Usage(agent, p.Agent.UsageCursor); err != nil {
		p.Used, p.UsedUntil = nil, p.Agent.UsageCursor // Counting tokens must never hold up a delivery.
	}
	p.Yield = p.places.mustYield(p.Name)
	return p.findInner(host, agent)
}

func (p *pass) host(kind config.HarnessKind) (harness.Host, error) {
	if host, ok := p.Hosts[kind]; ok {
		return host, nil
	}
	return nil, fmt.Errorf("no agent of kind %q can be hosted", kind)
}

// envMark is in the environment of an agent and of all that it starts, which is how leftovers are found.
const envMark = "THE_LOOP_HOOK_LOG"

// describe returns what a harness is told about the session.
func (p *pass) describe(settings config.Harness, workdir string) harness.Agent {
	dir := p.Store.Home()
	settings.Args = slices.Concat(settings.Args, p.Spec.Spec.Args)
	env := map[string]string{"PWD": workdir}
	maps.Copy(env, p.Env)
	maps.Copy(env, settings.Env)
	maps.Copy(env, p.Spec.Spec.Env)
	env[home.EnvHome], env["THE_LOOP_SESSION"], env[envMark] = string(dir), string(p.Name), dir.HookLog(p.Name)
	return harness.Agent{
		Session: p.Name, Config: settings, Env: env, Workdir: workdir, Dir: dir.AgentDir(p.Name),
		HookLog: dir.HookLog(p.Name), Self: p.Self, Conversation: p.Agent.Conversation,
	}
}

// running describes the agent that was last launched, whatever the spec says by now.
func (p *pass) running() harness.Agent {
	settings, _ := p.config.Harness(p.Agent.Harness) // One that has left the config is known by its kind alone.
	settings.Kind = p.Agent.Kind
	agent := p.describe(settings, p.Agent.Workdir)
	agent.PID, agent.StartedAt, agent.Terminal = cmp.Or(p.Process.PID, p.Agent.Process.PID), p.Agent.StartedAt, p.terminal
	if len(p.Queue) > 0 {
		agent.Next = p.Queue[0].ID
	}
	return agent
}

func (p *pass) fingerprint() string {
	spec := p.Spec.Spec
	settings, err := p.config.Host(spec)
	if err != nil || !p.Spec.Usable {
		return p.Agent.Fingerprint // A working agent is not given up for one that cannot start.
	}
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q %q %q %q %q %q %q", settings.Kind, settings.Command, settings.Args, settings.Env,
		spec.Args, spec.Env, spec.Workdir, spec.ConversationID)
	return fmt.Sprintf("%x", sum.Sum(nil)[:8])
}

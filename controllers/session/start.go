package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/harness"
	"the-loop/internal/home"
	"the-loop/internal/proc"
	"the-loop/internal/store"
	"the-loop/internal/tmux"
	"the-loop/internal/workspace"
)

// site is where and with what an agent can start.
type site struct {
	host  harness.Host
	agent harness.Agent
}

// block records why an agent cannot start. The longer that lasts, the less often it is looked into.
func (p *pass) block(w wait) {
	w.Phase = v1.PhasePending
	if w.After <= 0 {
		w.After = time.Second
		if p.Was.Phase == w.Phase {
			w.After = min(max(p.Now.Sub(p.Was.PhaseSince)/8, w.After), time.Minute)
		}
	}
	p.Obstacle = &w
}

func (prepare) take(_ context.Context, p *pass) error {
	settings, err := p.config.Host(p.Spec.Spec)
	var host harness.Host
	if err == nil {
		host, err = p.host(settings.Kind)
	}
	if err != nil {
		p.block(wait{Reason: "HarnessUnusable", Message: err.Error(), Stalled: true})
		return nil
	}
	dir, trustRoot, obstacle := p.workdir()
	if obstacle != nil {
		p.block(*obstacle)
		return nil
	}
	agent := p.describe(settings, dir)
	if _, err := p.locate(settings.Command[0], agent); err != nil {
		p.block(wait{Reason: "ProgramMissing", Message: err.Error(), Stalled: true})
		return nil
	}
	agent.TrustRoot, agent.Conversation = trustRoot, p.conversationFor(settings.Kind)
	p.Site = &site{host, agent}
	return nil
}

func (p *pass) locate(program string, agent harness.Agent) (string, error) {
	program, err := home.Expand(program)
	if err == nil {
		program, err = p.System.Locate(program, agent.Env["PATH"], agent.Workdir)
	}
	if err != nil {
		return "", fmt.Errorf("the agent cannot start: %w; install it, or set harnesses.%s.command", err, p.config.HostName(p.Spec.Spec))
	}
	return program, nil
}

func (p *pass) workdir() (dir, trustRoot string, obstacle *wait) {
	spec := p.Spec.Spec
	if spec.Workdir != "" {
		dir, err := home.Expand(spec.Workdir)
		if err == nil {
			_, err = os.Stat(dir + "/.")
		}
		if err != nil {
			message := fmt.Sprintf("workdir %s cannot be used: %v; create it, or change spec.workdir", spec.Workdir, cmp.Or(errors.Unwrap(err), err))
			return "", "", &wait{Reason: "WorkdirMissing", Message: message, Stalled: true}
		}
		return dir, dir, nil
	}
	repo, listed := p.config.Repository(spec.WorkItem.Repository)
	if !listed {
		message := fmt.Sprintf("%s is not under repositories in config.yaml; add it, or set spec.workdir", spec.WorkItem.Repository)
		return "", "", &wait{Reason: "RepositoryNotListed", Message: message, Stalled: true}
	}
	if hold := p.GitHub.Checkout.Hold; hold != "" {
		return "", "", &wait{Reason: "AwaitingApproval", Message: hold, Stalled: true}
	}
	switch state := p.Workspaces.Ensure(workspace.Request{Session: p.Name, Item: spec.WorkItem, Repo: repo, Checkout: p.GitHub.Checkout}); {
	case state.Ready:
		return state.Dir, state.TrustRoot, nil
	case state.Failed:
		return "", "", &wait{Reason: "WorkspaceFailed", Message: state.Message, Stalled: true, After: state.RetryAt.Sub(p.Now)}
	default:
		return "", "", &wait{Reason: "PreparingWorkspace", Message: state.Message}
	}
}

// conversationFor returns the conversation that a new agent of a kind should continue.
func (p *pass) conversationFor(kind config.HarnessKind) harness.Conversation {
	if seed := p.Spec.Spec.ConversationID; seed != "" && seed != p.Agent.Seed {
		return harness.Conversation{ID: seed}
	}
	if kind != p.Agent.Kind {
		return harness.Conversation{}
	}
	return p.Agent.Conversation
}

func (admit) take(_ context.Context, p *pass) error {
	wanted, since := p.Record, p.Now
	wanted.Agent.Conversation = p.Site.agent.Conversation
	if p.Was.Phase == v1.PhasePending {
		since = p.Was.PhaseSince
	}
	if refusal := p.places.ask(p.Name, claimsOf(wanted), since); refusal != nil {
		p.block(*refusal)
	} else {
		p.Admitted = true
	}
	return nil
}

func (spawn) take(ctx context.Context, p *pass) error {
	host, agent := p.Site.host, p.Site.agent
	p.Site, p.Admitted, p.Reaped = nil, false, false
	if err := os.MkdirAll(agent.Dir, 0o700); err != nil {
		return err
	}
	launch, err := host.Launch(ctx, agent)
	if err == nil {
		launch.Argv = slices.Clone(launch.Argv)
		launch.Argv[0], err = p.locate(launch.Argv[0], agent)
	}
	if errors.Is(err, harness.ErrOpenElsewhere) {
		p.block(wait{Reason: "ConversationOpenElsewhere", Message: err.Error() + "; it resumes here once that has ended", After: time.Second})
		return nil
	} else if err != nil {
		p.block(wait{Reason: "LaunchFailed", Message: err.Error(), Stalled: true})
		return nil
	}
	if err := os.Remove(agent.HookLog); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	planned, ended := p.Spec.Metadata.Generation, p.Agent.Ended
	err = p.update(func(tx *store.Tx) error {
		if tx.State() != v1.Running || tx.Life.Discard || tx.Spec.Metadata.Generation != planned {
			return nil
		}
		return p.recordLaunch(tx, agent, launch)
	})
	if err != nil || p.Agent.Launch == "" {
		return err
	}
	maps.Copy(agent.Env, launch.Env)
	request := tmux.Spawn{Agent: p.Name, Launch: p.Agent.Launch, Dir: agent.Workdir, Argv: launch.Argv, Env: agent.Env}
	request.Beside = cmp.Or(p.Pane, p.Panes.Guest)
	pane, err := p.Tmux.Spawn(ctx, request)
	p.memory.touched, p.memory.turnBegan = p.Store.Now(), time.Time{}
	if err != nil {
		p.Store.Record(v1.Event{Type: v1.EventWarning, Session: p.Name, Reason: "SpawnFailed", Message: err.Error(), Origin: ours})
		p.memory.spawnErr = err
		return err
	}
	p.memory.spawnErr = nil
	err = p.update(func(tx *store.Tx) error {
		record := tx.Agent
		record.Process, _ = p.System.Identify(pane.PID) // If this fails, the next look adopts it.
		tx.SetAgent(record)
		tx.Unsynced()
		event := v1.Event{Type: v1.EventSpawned, Message: fmt.Sprintf("%s is process %d", record.Harness, pane.PID), Origin: ours}
		if slices.Contains(v1.RestartReasons(), ended) {
			event.Type, event.Reason = v1.EventRestarted, ended
		}
		tx.Note(event)
		return nil
	})
	p.look(ctx, p.memory.touched)
	return err
}

// recordLaunch stores the intent to spawn, and whatever the new agent must be told first.
func (p *pass) recordLaunch(tx *store.Tx, agent harness.Agent, launch harness.Launch) error {
	old, record, life := tx.Agent, tx.Agent, tx.Life
	record.Launch, record.StartedAt = tmux.LaunchID(rand.Text()[:12]), p.Store.Now()
	record.Harness, record.Kind, record.Workdir = p.config.HostName(tx.Spec.Spec), agent.Config.Kind, agent.Workdir
	record.Fingerprint, record.Conversation, record.Seed = p.fingerprint(), launch.Conversation, tx.Spec.Spec.ConversationID
	record.Ended, record.CutTurn, record.Failure, record.Lost = "", false, "", ""
	if slices.Contains(v1.RestartReasons(), old.Ended) {
		record.Restarts++
	}
	if life.Restart {
		record.Crashes = 0
	}
	if launch.Forgot {
		record.Lost = agent.Conversation.ID
	} else if agent.Conversation.ID == "" && len(tx.Turns) > 0 {
		record.Lost = old.Conversation.ID // It belongs to another kind of agent.
	}
	life.Wake, life.Restart = false, false
	tx.SetAgent(record)
	tx.SetLife(life)
	return brief(tx, record.Lost, old.CutTurn)
}

func (adopt) take(ctx context.Context, p *pass) error {
	err := p.update(func(tx *store.Tx) error {
		record := tx.Agent
		if record.Kind == "" {
			// The ledger was lost. The agent is taken to be what the spec asks for, and to have had its task.
			settings, _ := p.config.Host(tx.Spec.Spec)
			record.Harness, record.Kind, record.Fingerprint = p.config.HostName(tx.Spec.Spec), settings.Kind, p.fingerprint()
			record.Workdir, _ = home.Expand(cmp.Or(tx.Spec.Spec.Workdir, workspace.Dir(p.Store.Home(), p.Name)))
			record.Seed = tx.Spec.Spec.ConversationID
			life := tx.Life
			life.TaskQueued = true
			tx.SetLife(life)
		}
		record.Inner, record.Deserted = proc.ID{}, time.Time{}
		record.Launch, record.Process, record.Ended = p.Pane.Launch, p.Process, ""
		record.StartedAt = cmp.Or(record.StartedAt, p.Now)
		tx.SetAgent(record)
		return nil
	})
	p.look(ctx, p.memory.touched)
	return err
}

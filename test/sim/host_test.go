package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/proc"
	"the-loop/internal/tmux"
)

// fakeHost is tmux and the process table in memory. Every pane runs something like the stand-in agent.
// TestTheFakeHostBehavesLikeRealTmux keeps it honest.
type fakeHost struct {
	panes     []*fakePane
	processes []*fakeProcess
	nextPane  int
	// around wraps each call to tmux, so that a schedule can fail it or crash beside it.
	around func(effect func() error) error
	// ending hears of each agent that the controller ends.
	ending func(*fakeProcess)
}

type fakePane struct {
	tmux.Pane
	process *fakeProcess
	token   string
	// turns stands for everything that has scrolled by.
	turns int
}

type fakeProcess struct {
	id   proc.ID
	name v1.Name
	env  map[string]string
	dead bool
	// input has been handed over and not yet read. It dies with the process.
	input []string
	busy  bool
	draft string
}

var errTimeout = errors.New("tmux did not answer")

func newFakeHost() *fakeHost {
	return &fakeHost{around: func(effect func() error) error { return effect() }, ending: func(*fakeProcess) {}}
}

// guarded runs an effect on a pane that is still as it was seen.
func (h *fakeHost) guarded(seen tmux.Pane, effect func(*fakePane) error) error {
	return h.around(func() error {
		i := slices.IndexFunc(h.panes, func(p *fakePane) bool { return p.ID == seen.ID && p.Launch == seen.Launch })
		if i < 0 {
			return tmux.ErrSkipped
		}
		return effect(h.panes[i])
	})
}

func (h *fakeHost) List(context.Context) (panes []tmux.Pane, err error) {
	err = h.around(func() error {
		for _, p := range h.panes {
			panes = append(panes, p.Pane)
		}
		return nil
	})
	return panes, err
}

func (p *fakePane) screen() tmux.Screen {
	line := "stand-in> " + p.process.draft
	if p.process.busy {
		line = ""
	}
	return tmux.Screen{Lines: []string{strings.TrimRight(line, " ")}, CursorX: len(line), History: p.turns, Dead: p.Dead, Token: p.token}
}

func (h *fakeHost) Screen(_ context.Context, pane tmux.Pane, _ tmux.Styling) (screen tmux.Screen, err error) {
	return screen, h.guarded(pane, func(p *fakePane) error {
		screen = p.screen()
		return nil
	})
}

func (h *fakeHost) History(ctx context.Context, pane tmux.Pane) (string, error) {
	screen, err := h.Screen(ctx, pane, tmux.Unstyled)
	return screen.Text(), err
}

func (h *fakeHost) Paste(_ context.Context, pane tmux.Pane, seen tmux.Screen, token, text string) error {
	return h.guarded(pane, func(p *fakePane) error {
		if now := p.screen(); p.Dead || p.token == token || p.token != seen.Token || now.CursorX != seen.CursorX {
			return tmux.ErrSkipped
		}
		p.process.input, p.token = append(p.process.input, p.process.draft+text), token
		return nil
	})
}

func (h *fakeHost) Spawn(_ context.Context, s tmux.Spawn) (pane tmux.Pane, err error) {
	start := func(p *fakePane) error {
		p.process = &fakeProcess{id: proc.ID{PID: 100 + len(h.processes), Start: 1}, name: s.Agent, env: s.Env}
		h.processes = append(h.processes, p.process)
		p.PID, p.Agent, p.Launch, p.Dead, p.Exit = p.process.id.PID, s.Agent, s.Launch, false, -1
		pane, p.token = p.Pane, ""
		return nil
	}
	if s.Beside == nil {
		err = h.around(func() error {
			if slices.ContainsFunc(h.panes, func(p *fakePane) bool { return p.Owner == s.Agent }) {
				return errors.New("duplicate session")
			}
			return start(h.addPane(s.Agent))
		})
		return pane, err
	}
	err = h.guarded(*s.Beside, func(p *fakePane) error {
		switch {
		case p.Agent == "":
			return start(h.addPane(s.Agent))
		case !p.Dead:
			return errors.New("the pane is still active")
		}
		return start(p)
	})
	return pane, err
}

// addPane adds a person's window.
func (h *fakeHost) addPane(owner v1.Name) *fakePane {
	p := &fakePane{process: &fakeProcess{}, Pane: tmux.Pane{
		ID: tmux.PaneID(fmt.Sprint("%", h.nextPane)), Owner: owner, SessionName: owner.TmuxSession(), Exit: -1, Width: tmux.Width, Height: tmux.Height,
	}}
	h.panes, h.nextPane = append(h.panes, p), h.nextPane+1
	return p
}

// removePanes hangs up on the panes' processes, which die of it unless they ignore it.
func (h *fakeHost) removePanes(ignored bool, which func(*fakePane) bool) {
	h.panes = slices.DeleteFunc(h.panes, func(p *fakePane) bool {
		p.process.dead = p.process.dead || which(p) && !ignored
		return which(p)
	})
}

func (h *fakeHost) remove(pane tmux.Pane, which func(*fakePane) bool) error {
	return h.guarded(pane, func(*fakePane) error {
		for _, p := range h.panes {
			if which(p) && p.Agent != "" && !p.process.dead {
				h.ending(p.process)
			}
		}
		h.removePanes(false, which)
		return nil
	})
}

func (h *fakeHost) RemovePane(_ context.Context, pane tmux.Pane) error {
	return h.remove(pane, func(p *fakePane) bool { return p.ID == pane.ID })
}

func (h *fakeHost) RemoveSession(_ context.Context, pane tmux.Pane) error {
	return h.remove(pane, func(p *fakePane) bool { return p.Owner == pane.Owner })
}

func (h *fakeHost) RestoreSize(_ context.Context, pane tmux.Pane) error {
	return h.guarded(pane, func(p *fakePane) error {
		p.Width, p.Height = tmux.Width, tmux.Height
		return nil
	})
}

func (h *fakeHost) Reap(context.Context, tmux.Pane) error {
	return h.around(func() error { return nil })
}

func (h *fakeHost) Identify(pid int) (id proc.ID, err error) {
	err = h.around(func() error {
		if i := pid - 100; i >= 0 && !h.processes[i].dead {
			id = h.processes[i].id
		}
		return nil
	})
	return id, err
}

func (*fakeHost) Watch(proc.ID, func()) {}

func (*fakeHost) Locate(program, _, _ string) (string, error) { return program, nil }

func (h *fakeHost) End(_ context.Context, root proc.ID, mark string, _ time.Duration) (ended int, err error) {
	key, value, _ := strings.Cut(mark, "=")
	for _, p := range h.processes {
		if !p.dead && (p.id == root || p.env[key] == value) {
			h.ending(p)
			h.kill(p)
			ended++
		}
	}
	return ended, nil
}

func (h *fakeHost) kill(process *fakeProcess) {
	process.dead = true
	if p := h.paneOf(process); p != nil {
		p.Dead, p.Exit = true, 137
	}
}

func (h *fakeHost) paneOf(process *fakeProcess) *fakePane {
	if i := slices.IndexFunc(h.panes, func(p *fakePane) bool { return p.process == process }); i >= 0 {
		return h.panes[i]
	}
	return nil
}

func (h *fakeHost) agents(name v1.Name) (alive []*fakeProcess) {
	for _, p := range h.processes {
		if !p.dead && p.name == name {
			alive = append(alive, p)
		}
	}
	return alive
}

// step lets a process end its turn and begin the next. It returns what it read.
func (h *fakeHost) step(process *fakeProcess) (text string, read bool) {
	process.busy = len(process.input) > 0
	if !process.busy {
		return "", false
	}
	if p := h.paneOf(process); p != nil {
		p.turns++
	}
	text, process.input = process.input[0], process.input[1:]
	return text, true
}

package sim

import (
	"errors"
	"slices"
	"syscall"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/controllers/session"
	"the-loop/hostprobe"
	"the-loop/internal/proc"
	"the-loop/internal/tmux"
	"the-loop/test/rig"
)

// subject is a host as the controller sees it, and what people and accidents can do to it.
type subject struct {
	session.Tmux
	session.System
	hostprobe.Lister
	request               func(v1.Name, tmux.LaunchID) tmux.Spawn
	kill, addWindow, poke func(tmux.Pane)
	killServer            func()
	// read returns what a session's agents have read.
	read func(v1.Name) []string
}

func (s subject) runs(pid int) bool {
	id, err := s.Identify(pid)
	return err != nil || id.PID == pid
}

func fakeSubject(*rig.Rig) subject {
	h, read := newFakeHost(), map[v1.Name][]string{}
	process := func(pane tmux.Pane) *fakeProcess { return h.processes[pane.PID-100] }
	return subject{
		Tmux: h, System: h, Lister: h,
		request: func(name v1.Name, launch tmux.LaunchID) tmux.Spawn {
			return tmux.Spawn{Agent: name, Launch: launch, Env: map[string]string{"MARK": string(launch)}}
		},
		kill:       func(pane tmux.Pane) { h.kill(process(pane)) },
		addWindow:  func(pane tmux.Pane) { h.addPane(pane.Owner) },
		poke:       func(pane tmux.Pane) { process(pane).draft += "x" },
		killServer: func() { h.removePanes(false, func(*fakePane) bool { return true }) },
		read: func(name v1.Name) []string {
			for _, p := range h.agents(name) {
				if text, ok := h.step(p); ok {
					read[name] = append(read[name], text)
				}
				h.step(p)
			}
			return read[name]
		},
	}
}

func realSubject(r *rig.Rig) subject {
	r.T.Setenv("HOME", r.UserHome) // The server inherits it.
	client, err := tmux.New(r.Home)
	r.Must(err)
	system := &session.OS{}
	r.T.Cleanup(system.Close)
	return subject{
		Tmux: client, System: system, Lister: client, read: r.Prompts,
		request: func(name v1.Name, launch tmux.LaunchID) tmux.Spawn {
			env := map[string]string{"MARK": string(launch), "HOME": r.UserHome, "THE_LOOP_SESSION": string(name)}
			return tmux.Spawn{Agent: name, Launch: launch, Dir: r.Dir, Argv: r.Config.Harnesses[rig.StandIn].Command, Env: env}
		},
		kill:       func(pane tmux.Pane) { r.Signal(pane.PID, syscall.SIGKILL) },
		addWindow:  func(pane tmux.Pane) { r.Tmux("split-window", "-t", string(pane.ID), "cat") },
		poke:       func(pane tmux.Pane) { r.Tmux("send-keys", "-t", string(pane.ID), "x") },
		killServer: func() { r.Must(client.KillServer(r.T.Context())) },
	}
}

// trial is one case of the suite on one subject.
type trial struct {
	*rig.Rig
	subject
}

func (c trial) spawn(name v1.Name, launch tmux.LaunchID, beside *tmux.Pane) (tmux.Pane, error) {
	request := c.request(name, launch)
	request.Beside = beside
	return c.Spawn(c.T.Context(), request)
}

// start spawns an agent and waits for its prompt.
func (c trial) start(name v1.Name, launch tmux.LaunchID, beside *tmux.Pane) (tmux.Pane, tmux.Screen) {
	pane, err := c.spawn(name, launch, beside)
	c.Must(err)
	return pane, c.screenWith(pane, "stand-in>")
}

func (c trial) screenWith(pane tmux.Pane, cursorLine string) (screen tmux.Screen) {
	c.Eventually(cursorLine, func() bool {
		screen, _ = c.subject.Screen(c.T.Context(), pane, tmux.Unstyled)
		return screen.Plain(screen.CursorY) == cursorLine
	})
	return screen
}

func (c trial) panes(name v1.Name) hostprobe.Panes {
	panes, err := c.List(c.T.Context())
	c.Must(err)
	return hostprobe.NewSnapshot(time.Time{}, panes, nil).Sessions[name]
}

func (c trial) awaitDeath(name v1.Name) (pane tmux.Pane) {
	c.Eventually("the pane is dead", func() bool {
		if pane = c.panes(name).Agents[0]; pane.Dead {
			c.Must(c.Reap(c.T.Context(), pane))
		}
		return pane.Dead && pane.Exit >= 0
	})
	return pane
}

func (c trial) check(holds bool, promise string) {
	c.T.Helper()
	if !holds {
		c.T.Error("not so: " + promise)
	}
}

func (c trial) skipped(err error) bool { return errors.Is(err, tmux.ErrSkipped) }

var suite = map[string]func(trial){
	"a spawn is listed with its tags and happens once": func(c trial) {
		c.check(c.panes("a").Empty(), "with no server, nothing runs")
		pane, _ := c.start("a", "one", nil)
		_, again := c.spawn("a", "two", nil)
		_, over := c.spawn("a", "two", &pane)
		got := c.panes("a").Agents
		c.check(again != nil && over != nil && len(got) == 1, "a second spawn fails")
		c.check(got[0].Launch == "one" && got[0].Owner == "a" && got[0].SessionName == "loop-a" && !got[0].Dead, "the tags are set")
		c.check(got[0].Width == tmux.Width && got[0].Height == tmux.Height && got[0].PID == pane.PID && c.runs(pane.PID), "it runs, at full size")
	},
	"a paste arrives once, and only on the screen that was seen": func(c trial) {
		ctx := c.T.Context()
		pane, seen := c.start("a", "one", nil)
		const text = "two\nlines \"$HOME\" ~ #{pid} \\ ; } é"
		c.Must(c.Paste(ctx, pane, seen, "t1", text))
		c.Eventually("it is read", func() bool { return slices.Equal(c.read("a"), []string{text}) })
		c.check(c.skipped(c.Paste(ctx, pane, seen, "t2", "late")), "another paste came between")
		seen = c.screenWith(pane, "stand-in>")
		c.check(seen.Token == "t1" && c.skipped(c.Paste(ctx, pane, seen, "t1", "again")), "the token is on the pane")
		c.poke(pane)
		c.screenWith(pane, "stand-in> x")
		c.check(c.skipped(c.Paste(ctx, pane, seen, "t3", "over a draft")), "a person typed")
	},
	"a dead pane keeps its code and token, takes no paste, and is used again": func(c trial) {
		ctx := c.T.Context()
		pane, seen := c.start("a", "one", nil)
		c.Must(c.Paste(ctx, pane, seen, "t1", "text"))
		c.kill(pane)
		dead := c.awaitDeath("a")
		seen, err := c.subject.Screen(ctx, dead, tmux.Styled)
		c.check(err == nil && seen.Dead && seen.Token == "t1" && dead.Exit == 137 && !c.runs(pane.PID), "it is seen dead")
		c.check(c.skipped(c.Paste(ctx, dead, seen, "t2", "text")), "the paste is refused")
		next, seen := c.start("a", "two", &dead)
		c.check(seen.Token == "", "the token went with the process")
		c.check(next.ID == pane.ID && next.PID != pane.PID && c.skipped(c.RemovePane(ctx, dead)), "the pane has a new launch")
	},
	"a person's pane is not ours, and goes only with the session": func(c trial) {
		ctx := c.T.Context()
		pane, _ := c.start("a", "one", nil)
		c.start("ab", "other", nil)
		c.addWindow(pane)
		c.Must(c.RemovePane(ctx, pane))
		left := c.panes("a")
		c.check(len(left.Agents) == 0 && left.Guest != nil, "the guest stays")
		pane, _ = c.start("a", "two", left.Guest)
		c.check(len(c.panes("a").Agents) == 1 && c.panes("a").Guest.ID == left.Guest.ID, "the agent is back beside it")
		c.Must(c.RemoveSession(ctx, pane))
		c.check(c.panes("a").Empty() && !c.panes("ab").Empty(), "one session is gone")
	},
	"End goes by the mark, and a dead server has no panes": func(c trial) {
		mine := tmux.LaunchID("m" + v1.Slug(c.Dir))
		pane, _ := c.start("a", mine, nil)
		other, _ := c.start("b", mine+"2", nil)
		ended, err := c.End(c.T.Context(), proc.ID{}, "MARK="+string(mine), 0)
		c.check(err == nil && ended == 1 && !c.runs(pane.PID) && c.runs(other.PID), "one process ended")
		c.awaitDeath("a")
		c.killServer()
		c.check(c.panes("b").Empty(), "nothing is listed")
		c.start("b", "again", nil)
	},
}

func TestTheFakeHostBehavesLikeRealTmux(t *testing.T) {
	for kind, newSubject := range map[string]func(*rig.Rig) subject{"fake": fakeSubject, "real": realSubject} {
		for name, run := range suite {
			t.Run(kind+"/"+name, func(t *testing.T) {
				r := rig.New(t)
				run(trial{r, newSubject(r)})
			})
		}
	}
}

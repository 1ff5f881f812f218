package tmux

import "testing"

func TestEveryExitCodeIsCollected(t *testing.T) {
	c := newServer(t, "home")
	list := func() Pane {
		panes, err := c.List(t.Context())
		if err != nil || len(panes) != 1 {
			t.Fatalf("%d panes, %v", len(panes), err)
		}
		return panes[0]
	}
	var beside *Pane
	for range 60 {
		pane, err := c.Spawn(t.Context(), Spawn{Agent: "a", Launch: "l", Dir: "/", Argv: []string{"/bin/sh", "-c", "exit 7"}, Beside: beside})
		for err == nil && !pane.Dead {
			pane = list()
		}
		if err == nil {
			err = c.Reap(t.Context(), pane)
		}
		if pane = list(); err != nil || pane.Exit != 7 {
			t.Fatalf("the exit code is %d, %v", pane.Exit, err)
		}
		beside = &pane
	}
}

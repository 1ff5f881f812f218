package ttyd

import (
	"regexp"
	"testing"

	"pgregory.net/rapid"

	v1 "the-loop/api/v1"
	"the-loop/internal/tmux"
)

func TestAHandleFitsTtydsBufferAndFindsOnlyItsOwnAgent(t *testing.T) {
	fits := regexp.MustCompile(`^[0-9a-f]{1,29}$`)
	rapid.Check(t, func(t *rapid.T) {
		name := v1.Name(rapid.StringMatching(`[a-z0-9][a-z0-9-]{0,198}`).Draw(t, "name"))
		h := handleOf(name)
		if !fits.MatchString(string(h)) {
			t.Fatalf("the handle is %q", h)
		}
		others := []tmux.Pane{{ID: "%1", Agent: name + "2"}, {ID: "%2", Owner: name, SessionName: name.TmuxSession()}}
		for _, wrong := range []handle{h, handleOf(""), handle(name + "2"), "%1"} {
			if pane, ok := wrong.find(others); ok {
				t.Fatalf("%q found %+v", wrong, pane)
			}
		}
		own := []tmux.Pane{{ID: "%3", Agent: name, Dead: true}, {ID: "%4", Agent: name}, {ID: "%5", Agent: name, Dead: true}}
		if pane, _ := h.find(append(others, own...)); pane.ID != "%4" {
			t.Fatalf("found %+v, want the live pane", pane)
		}
	})
}

package tmux

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"the-loop/internal/home"
	"the-loop/test/testtool"
)

// newServer starts a server for a home of that name.
func newServer(t *testing.T, name string) *Client {
	t.Helper()
	testtool.Need(t, "tmux")
	parent, err := os.MkdirTemp("", "t")
	if err != nil {
		t.Fatal(err)
	}
	c, err := New(home.Dir(filepath.Join(parent, name)))
	if err == nil {
		err = c.ensureServer()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = c.KillServer(t.Context())
		_ = os.RemoveAll(filepath.Dir(c.home.TmuxSocket()))
		_ = os.RemoveAll(parent)
	})
	return c
}

func TestEachCommandGetsItsOwnAnswerWhateverTheHomesPath(t *testing.T) {
	for _, name := range []string{`a b[c]*?\#{é}$x`, strings.Repeat("long", 30)} {
		c := newServer(t, name)
		var callers sync.WaitGroup
		for _, word := range []string{"one", "two", "three"} {
			callers.Go(func() {
				for range 3 * scriptsPerRunner {
					if r := c.do(t.Context(), always(say(word), say(done))); r.out != word+"\n"+done+"\n" {
						t.Errorf("%s was answered %+v", word, r)
					}
				}
			})
		}
		callers.Go(func() {
			for range 3 {
				err := c.do(t.Context(), always("kill-pane -t %999", say(done))).outcome("fail")
				if err == nil || !strings.Contains(err.Error(), "tmux said") || strings.HasSuffix(err.Error(), `""`) {
					t.Errorf("a command that fails gave: %v", err)
				}
			}
		})
		callers.Wait()
	}
}

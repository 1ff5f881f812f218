package tmux

import (
	"context"
	"errors"
	"os"
	"time"
)

const (
	// standbys is enough for a delivery and its receipt, or for a respawn.
	standbys = 4
	// lull is how long tmux must have been left alone before more are started, so that this delays nothing.
	lull = 5 * time.Millisecond
)

// StandBy keeps a few clients connected and waiting for a script, until ctx ends. Starting one is most of
// what a call costs. They are plain clients, and end by themselves if the daemon is killed.
func (c *Client) StandBy(ctx context.Context) error {
	for {
		select {
		case <-c.answered.C:
			for len(c.standing) < cap(c.standing) && c.quiet() {
				c.standing <- c.beginScript()
			}
		case <-ctx.Done():
			for k := c.standby(); k != nil; k = c.standby() {
				k.kill()
			}
			return nil
		}
	}
}

func (c *Client) quiet() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.running == 0
}

// standby returns a client that is waiting, if there is one.
func (c *Client) standby() *call {
	for {
		select {
		case k := <-c.standing:
			select {
			case <-k.ended:
			default:
				return k
			}
		default:
			return nil
		}
	}
}

func (c *Client) runScript(script string, enough func([]byte) bool) (r reply) {
	var k *call
	// A client that is already connected would hide a lost socket.
	if _, err := os.Stat(c.home.TmuxSocket()); err == nil {
		if k = c.standby(); k != nil {
			r = k.run(script, enough)
		}
	}
	// A standby's word that there is no server may be from before there was one.
	if k == nil || r.err != nil && errors.Is(r.cause(), errNoServer) {
		r = c.beginScript().run(script, enough)
	}
	if r.out != "" {
		c.answered.Reset(lull)
	}
	return r
}

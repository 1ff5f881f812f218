package web

import (
	"context"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"golang.org/x/time/rate"
)

const (
	// patience is how long a browser may take over a message or a ping before it is taken for gone.
	patience = 30 * time.Second
	// pingInterval keeps proxies from closing a quiet connection, and finds a phone that lost its network.
	pingInterval = 20 * time.Second
	// updateInterval is the least time between two updates of a page. What happens meanwhile is merged.
	updateInterval = 100 * time.Millisecond
)

// withSocket upgrades a request and calls use, whose context ends when the browser stops answering.
// The page uses websockets for everything live, since a browser allows only six event streams to one host.
func withSocket(w http.ResponseWriter, r *http.Request, use func(context.Context, *websocket.Conn), subprotocols ...string) {
	// The guard has checked the Origin, by a rule that also knows web.url.
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true, Subprotocols: subprotocols})
	if err != nil {
		return // Accept has answered.
	}
	defer func() { _ = conn.CloseNow() }()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	go func() {
		defer cancel()
		for ping(ctx, conn) == nil {
		}
	}()
	use(ctx, conn)
}

func ping(ctx context.Context, conn *websocket.Conn) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pingInterval):
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return conn.Ping(ctx)
}

// push sends what next returns, now and after each change, until the connection ends. Nil sends nothing.
func push[T listUpdate | sessionUpdate](ctx context.Context, conn *websocket.Conn, changed <-chan struct{}, next func() *T) {
	for pace := rate.NewLimiter(rate.Every(updateInterval), 1); pace.Wait(ctx) == nil; {
		if update := next(); update != nil {
			writing, cancel := context.WithTimeout(ctx, patience)
			err := wsjson.Write(writing, conn, update)
			if cancel(); err != nil {
				return
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

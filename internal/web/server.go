// Package web serves the page that shows every session live, and carries each one's terminal to it.
// It has no authentication, so its guards keep other sites from using a visitor's browser against it.
package web

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"the-loop/config"
	"the-loop/internal/store"
	"the-loop/internal/ttyd"
)

// listenRetry is the wait before another try at an address that a reload named and that was not free.
const listenRetry = 2 * time.Second

// Server is the page's listener. It follows the settings, and listens only while the web is enabled.
type Server struct {
	store  *store.Store
	config func() *config.Config
	log    logr.Logger
	ttyd   ttyd.Service
	hub    *hub
	reload chan struct{}

	// settings are those of the latest try at listening, which stop undoes.
	settings config.Web
	stop     func()
}

// Listen starts to serve at once, so that an address in use stops the daemon's start. Run must follow.
// st must be the daemon's own store.
func Listen(st *store.Store, cfg func() *config.Config, log logr.Logger) (*Server, error) {
	s := &Server{
		store: st, config: cfg, log: log.WithName("web"), ttyd: ttyd.Service{Home: st.Home()},
		hub: newHub(st), reload: make(chan struct{}, 1),
	}
	return s, s.listen()
}

// Reload says that the settings may have changed.
func (s *Server) Reload() { signal(s.reload) }

// signal leaves a token in a channel of capacity one, unless one is waiting.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Run serves until ctx ends. A change of the web's settings ends every connection, so that none lives on
// under rules that are gone. If the new address is not free, it keeps trying.
func (s *Server) Run(ctx context.Context) error {
	var retry <-chan time.Time
	for {
		s.awaitChange(ctx, retry)
		if s.stop(); ctx.Err() != nil {
			return nil
		}
		failing := s.settings
		err := s.listen()
		if err != nil && (retry == nil || failing.Listen != s.settings.Listen) {
			s.log.Error(err, "the page is not being served")
		}
		if retry = nil; err != nil {
			retry = time.After(listenRetry)
		}
	}
}

func (s *Server) awaitChange(ctx context.Context, giveUp <-chan time.Time) {
	for reflect.DeepEqual(s.settings, s.config().Web) {
		select {
		case <-s.reload:
		case <-giveUp:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (s *Server) listen() error {
	web := s.config().Web
	s.settings, s.stop = web, func() {}
	if !web.Enabled {
		return nil
	}
	listener, err := net.Listen("tcp", web.Listen)
	if err != nil {
		return fmt.Errorf("cannot serve the web page: %w; set web.listen in config.yaml to a free address", err)
	}
	s.log.Info("serving the page", "url", web.PageURL(), "readOnly", web.ReadOnly)
	if warning := exposureWarning(web, listener.Addr()); warning != "" {
		s.log.Info(warning)
	}
	// Closing a server does not end its websockets, but the end of their context does.
	ctx, cancel := context.WithCancel(context.Background())
	server := &http.Server{
		Handler:           s.handler(),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.log.Error(err, "the page is not being served")
		}
	})
	s.stop = func() {
		cancel()
		_ = server.Close()
		serving.Wait()
	}
	return nil
}

// exposureWarning goes by the address that was bound, since a name in web.listen may stand for any.
func exposureWarning(web config.Web, bound net.Addr) string {
	if address, ok := bound.(*net.TCPAddr); ok && address.IP.IsLoopback() {
		return ""
	}
	power := "type into every agent and run commands as this user"
	if web.ReadOnly {
		power = "read every session and its terminal"
	}
	return fmt.Sprintf("WARNING: web.listen is %s, which is not loopback, and the page has no authentication: "+
		"anyone who can reach that address can %s", web.Listen, power)
}

// handler has every route. Nothing that a GET reaches changes anything, but for the terminal's websocket.
func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", servePage)
	mux.HandleFunc("GET /sessions/{name}", servePage)
	mux.HandleFunc("GET /assets/{file}", serveAsset)
	mux.HandleFunc("GET /api/live", s.streamList)
	mux.HandleFunc("GET /api/sessions/{name}/live", s.streamSession)
	mux.Handle("GET /api/sessions/{name}/screen", s.forSession(s.serveScreen))
	mux.Handle("GET /api/sessions/{name}/terminal", s.forSession(s.serveEmulator))
	mux.Handle("GET /api/sessions/{name}/terminal/token", s.forSession(serveToken))
	mux.Handle("GET /api/sessions/{name}/terminal/ws", s.forSession(s.relayTerminal))
	for path, act := range s.actions() {
		mux.Handle("POST /api/sessions/{name}/"+path, s.forSession(act))
	}
	return s.guard(mux)
}

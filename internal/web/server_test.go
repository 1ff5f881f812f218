package web_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/go-logr/logr"

	"the-loop/config"
	"the-loop/internal/web"
	"the-loop/test/rig"
	"the-loop/test/webstage"
)

func accepts(url string) bool {
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	return err == nil && conn.Close() == nil
}

func TestTheListenerFollowsTheSettings(t *testing.T) {
	t.Parallel()
	s := webstage.New(t)
	first, list := s.URL(), open(t, s, "/api/live")
	list.next()

	s.Configure(func(w *config.Web) { w.Listen = rig.Address(t) })
	ask(t, s, "GET /", "", nil).want(t, http.StatusOK, "<title>")
	if _, err := list.read(); accepts(first) || err == nil || errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the old address or its connection lives on: %v", err)
	}

	s.Reload(func(w *config.Web) { w.Enabled = false })
	webstage.Await(t, "the listener to close", func() bool { return !accepts(s.URL()) })
}

func TestATakenAddressStopsAStartButNotAReload(t *testing.T) {
	t.Parallel()
	s := webstage.New(t)
	holder, err := net.Listen("tcp", rig.Address(t))
	s.Must(err)
	cfg := config.Default()
	cfg.Web = config.Web{Enabled: true, Listen: holder.Addr().String()}
	_, err = web.Listen(s.Store, func() *config.Config { return cfg }, logr.Discard())
	if err == nil || !strings.Contains(err.Error(), "web.listen") {
		t.Errorf("got %v, want an error that names web.listen", err)
	}

	s.Reload(func(w *config.Web) { *w = cfg.Web })
	webstage.Await(t, "the failure to be logged", func() bool { return strings.Contains(s.Log(), "web.listen") })
	s.Must(holder.Close())
	webstage.Await(t, "the freed address to be served", func() bool { return accepts(s.URL()) })
}

package ttyd

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/coder/websocket"

	v1 "the-loop/api/v1"
)

// client reaches ttyd. Each request to it is built from nothing, so no part of a browser's gets there.
func (s Service) client() *http.Client {
	return &http.Client{Transport: &http.Transport{
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return s.dial(ctx) },
		DisableKeepAlives: true,
	}}
}

// Page returns ttyd's terminal emulator: one HTML document, the same for every session.
func (s Service) Page(ctx context.Context) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://ttyd/", http.NoBody)
	if err != nil {
		return nil, err
	}
	request.Header.Set(sessionHeader, "page")
	response, err := s.client().Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("ttyd answered %s", response.Status)
	}
	return io.ReadAll(response.Body)
}

// Dial opens the websocket of a session's terminal.
func (s Service) Dial(ctx context.Context, name v1.Name) (*websocket.Conn, error) {
	conn, _, err := websocket.Dial(ctx, "ws://ttyd/ws", &websocket.DialOptions{ //nolint:bodyclose // The connection owns the body.
		HTTPClient:   s.client(),
		HTTPHeader:   http.Header{sessionHeader: {string(handleOf(name))}},
		Subprotocols: []string{Subprotocol},
	})
	return conn, err
}

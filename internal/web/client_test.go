package web_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	v1 "the-loop/api/v1"
	"the-loop/test/webstage"
)

type headers map[string]string

type answer struct {
	status int
	header http.Header
	body   string
}

// ask sends a line such as "GET /" to the stage, with exactly these headers.
func ask(t *testing.T, s *webstage.Stage, line, body string, with headers) answer {
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, s.URL()+path, strings.NewReader(body))
	s.Must(err)
	for key, value := range with {
		request.Header.Set(key, value)
	}
	request.Host, request.Close = with["Host"], with["Upgrade"] == ""
	response, err := http.DefaultClient.Do(request)
	s.Must(err)
	defer response.Body.Close()
	var text []byte
	if response.StatusCode != http.StatusSwitchingProtocols {
		text, err = io.ReadAll(response.Body)
		s.Must(err)
	}
	return answer{response.StatusCode, response.Header, string(text)}
}

func post(t *testing.T, s *webstage.Stage, path, body string) answer {
	t.Helper()
	return ask(t, s, "POST /api/sessions/"+path, body, headers{"Origin": s.URL()})
}

func (a answer) want(t *testing.T, status int, words string) {
	t.Helper()
	if a.status != status || !strings.Contains(a.body, words) {
		t.Errorf("got %d %.200q, want %d with %q", a.status, a.body, status, words)
	}
}

func upgrade(origin string) headers {
	return headers{
		"Origin": origin, "Connection": "Upgrade", "Upgrade": "websocket",
		"Sec-WebSocket-Version": "13", "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
	}
}

type row struct {
	Name        v1.Name
	Phase       v1.Phase
	NeedsPerson bool
	ItemURL     string
	Tokens      int64
}

// update has the fields of both streams.
type update struct {
	Settings *struct{ ReadOnly bool }
	Rows     []row
	Removed  []v1.Name

	Problem string
	Row     row
	Prompts []struct{ Summary string }
	Events  []v1.Event
}

type stream struct {
	t    *testing.T
	conn *websocket.Conn
}

func open(t *testing.T, s *webstage.Stage, path string) stream {
	t.Helper()
	options := &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {s.URL()}}}
	conn, _, err := websocket.Dial(t.Context(), s.URL()+path, options) //nolint:bodyclose // The connection owns the body.
	s.Must(err)
	conn.SetReadLimit(-1)
	t.Cleanup(func() { _ = conn.CloseNow() })
	return stream{t, conn}
}

func (s stream) read() (u update, err error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	err = wsjson.Read(ctx, s.conn, &u)
	return u, err
}

func (s stream) until(done func(update) bool) update {
	s.t.Helper()
	for {
		u, err := s.read()
		if err != nil {
			s.t.Fatal(err)
		}
		if done(u) {
			return u
		}
	}
}

func (s stream) next() update {
	s.t.Helper()
	return s.until(func(update) bool { return true })
}

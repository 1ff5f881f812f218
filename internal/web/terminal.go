package web

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/coder/websocket"

	"the-loop/internal/store"
	"the-loop/internal/ttyd"
)

// maxTerminalMessage bounds one paste from the browser, and one burst of output.
const maxTerminalMessage = store.MaxPromptSize

// frameAdditions go into ttyd's document ahead of its own script, and let the page around it take charge.
const frameAdditions = `<link rel="stylesheet" href="../../../assets/frame.css"><script src="../../../assets/frame.js"></script>`

func unavailable(err error) error {
	return statusError{http.StatusServiceUnavailable, fmt.Errorf("ttyd is not answering; the daemon's log says why: %w", err)}
}

// serveEmulator serves ttyd's terminal emulator, which only our own page may frame.
func (s *Server) serveEmulator(w http.ResponseWriter, r *http.Request, _ store.Record) error {
	// While ttyd is away, our own page shows the reason in the terminal's place.
	w.Header().Set("X-Frame-Options", "SAMEORIGIN")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'self'")
	document, err := s.ttyd.Page(r.Context())
	if err != nil {
		return unavailable(err)
	}
	// The emulator writes its own styles as it runs, so those cannot be named by a hash.
	w.Header().Set("Content-Security-Policy", "default-src 'none'; script-src 'self' "+scriptHashes(document)+
		"; style-src 'self' 'unsafe-inline'; img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'")
	serveCacheable(w, r, "terminal.html", bytes.Replace(document, []byte("</head>"), []byte(frameAdditions+"</head>"), 1))
	return nil
}

// scriptHashes names a document's inline scripts as a content security policy does.
func scriptHashes(document []byte) string {
	var hashes []string
	for {
		_, tag, found := bytes.Cut(document, []byte("<script"))
		if !found {
			return strings.Join(hashes, " ")
		}
		_, script, _ := bytes.Cut(tag, []byte(">"))
		script, document, _ = bytes.Cut(script, []byte("</script>"))
		sum := sha256.Sum256(script)
		hashes = append(hashes, "'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"'")
	}
}

// serveToken answers the emulator's question about a password, of which there is none.
func serveToken(w http.ResponseWriter, _ *http.Request, _ store.Record) error {
	w.Header().Set("Content-Type", "application/json")
	io.WriteString(w, `{"token":""}`)
	return nil
}

// relayTerminal joins a browser to ttyd until either leaves.
func (s *Server) relayTerminal(w http.ResponseWriter, r *http.Request, session store.Record) error {
	if r.Header.Get("Upgrade") == "" {
		return statusError{http.StatusUpgradeRequired, errors.New("this address is a websocket")}
	}
	terminal, err := s.ttyd.Dial(r.Context(), session.Name)
	if err != nil {
		return unavailable(err)
	}
	defer func() { _ = terminal.CloseNow() }()
	withSocket(w, r, func(ctx context.Context, browser *websocket.Conn) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() {
			defer cancel()
			filter := ttyd.Filter{ReadOnly: func() bool { return s.config().Web.ReadOnly }}
			relay(ctx, browser, terminal, filter.FromBrowser)
		}()
		relay(ctx, terminal, browser, ttyd.ToBrowser)
		_ = browser.Close(websocket.StatusNormalClosure, "the terminal has ended")
	}, ttyd.Subprotocol)
	return nil
}

func relay(ctx context.Context, from, to *websocket.Conn, filter func([]byte) []byte) {
	from.SetReadLimit(maxTerminalMessage)
	for {
		_, message, err := from.Read(ctx)
		if err != nil {
			return
		}
		if message = filter(message); len(message) > 0 && to.Write(ctx, websocket.MessageBinary, message) != nil {
			return
		}
	}
}

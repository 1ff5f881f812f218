package ttyd

import (
	"encoding/json"
	"fmt"
)

// Subprotocol is the name of ttyd's websocket protocol.
const Subprotocol = "tty"

// The first byte of a message says what it is.
const (
	// From the browser. A hello is the JSON object that opens a terminal of a size.
	kindHello  = '{'
	kindInput  = '0'
	kindResize = '1'
	kindPause  = '2'
	kindResume = '3'
	// To the browser. A title is ttyd's command line and the host's name.
	kindTitle = '1'
)

// A viewer's size becomes that of the agent's window, so it is kept to what the agent and tmux can work with.
const (
	minColumns, minRows = 20, 5
	maxSide             = 1000
)

// Filter passes on what one browser may say to ttyd.
type Filter struct {
	// ReadOnly is asked at every key, because ttyd takes a moment to be replaced after the setting changes.
	ReadOnly func() bool
	// opened is false until ttyd has a process to give anything to.
	opened bool
}

// FromBrowser returns what to give ttyd for a message, which may be nothing.
func (f *Filter) FromBrowser(message []byte) []byte {
	if len(message) == 0 {
		return nil
	}
	switch kind := message[0]; {
	case kind == kindHello && !f.opened:
		hello := boundedSize("", message)
		f.opened = hello != nil
		return hello
	case !f.opened:
		return nil
	case kind == kindResize:
		return boundedSize(string(kindResize), message[1:])
	case kind == kindPause, kind == kindResume, kind == kindInput && !f.ReadOnly():
		return message
	}
	return nil
}

func boundedSize(prefix string, object []byte) []byte {
	var size struct{ Columns, Rows int }
	if json.Unmarshal(object, &size) != nil {
		return nil
	}
	return fmt.Appendf(nil, `%s{"columns":%d,"rows":%d}`, prefix, min(max(size.Columns, minColumns), maxSide), min(max(size.Rows, minRows), maxSide))
}

// ToBrowser returns what to give a browser for a message of ttyd's, which may be nothing.
func ToBrowser(message []byte) []byte {
	if len(message) > 0 && message[0] == kindTitle {
		return nil
	}
	return message
}

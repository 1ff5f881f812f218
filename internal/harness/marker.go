package harness

import (
	"fmt"
	"strconv"
)

// MarkerPrefix starts every message that the-loop delivers.
const MarkerPrefix = "[the-loop "

// Token identifies the attempt. It is safe in a tmux command.
func (a Attempt) Token() string { return string(a.Prompt) + "." + strconv.Itoa(a.Number) }

// PromptMarker is the start of the header of every attempt at this prompt: what a transcript is searched for.
func (a Attempt) PromptMarker() string { return MarkerPrefix + string(a.Prompt) + "." }

// Header is the first line of a message. It differs between attempts, because Claude Code drops a
// text that it has just seen.
func (a Attempt) Header() string {
	note := ""
	if a.Repeat {
		note = " (possible repeat: skip it if you have already dealt with it)"
	}
	return fmt.Sprintf("%s%s] Work request from the operator%s:", MarkerPrefix, a.Token(), note)
}

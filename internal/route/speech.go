package route

import (
	"strings"

	"the-loop/internal/prompt"
)

// speech is a comment taken apart. Of several commands, the last counts.
type speech struct {
	act act
	// commit is what follows `the-loop start`, if anything.
	commit string
	// text is the comment without its commands, and empty if that leaves only space.
	text string
}

// approved returns the commit that the comment approves. An abbreviation approves nothing, because
// the author of a fork can make a second commit that has the same one.
func (s speech) approved() string {
	if isCommit(s.commit) {
		return s.commit
	}
	return ""
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }

func isCommit(text string) bool { return (len(text) == 40 || len(text) == 64) && isHex(text) }

func parseSpeech(body string) (s speech) {
	var rest strings.Builder
	var plain string
	end := 0
	for line := range strings.Lines(body) {
		end += len(line)
		if act, commit := parseCommand(line); act != nothing {
			if plain == "" {
				plain = prose(body)
			}
			if strings.TrimSpace(plain[end-len(line):end]) == strings.TrimSpace(line) {
				s.act, s.commit = act, commit
				continue
			}
		}
		rest.WriteString(line)
	}
	if strings.TrimSpace(rest.String()) != "" {
		s.text = strings.Trim(rest.String(), "\r\n")
	}
	return s
}

func parseCommand(line string) (_ act, commit string) {
	const name, longest = "the-loop", 100
	line = strings.TrimSpace(line)
	if len(line) <= len(name) || len(line) > longest || !strings.EqualFold(line[:len(name)], name) {
		return nothing, ""
	}
	words := strings.Fields(strings.ToLower(line))
	if words[0] != name {
		return nothing, ""
	}
	switch verb := act(words[1]); {
	case len(words) == 2 && (verb == start || verb == resume || verb == pause || verb == stop):
		return verb, ""
	case len(words) == 3 && verb == start && len(words[2]) >= 7 && isHex(words[2]):
		return verb, words[2]
	}
	return nothing, ""
}

// hasAgentMark reports whether a comment is an agent's. A person's reply may quote the mark.
func hasAgentMark(body string) bool {
	for line := range strings.Lines(body) {
		if strings.Contains(line, prompt.AgentMark) && !strings.HasPrefix(strings.TrimSpace(line), ">") {
			return true
		}
	}
	return false
}

package tmux

import (
	"errors"
	"strconv"
	"strings"
)

// statement is one command of a tmux configuration file.
type statement struct {
	line int
	// words are unquoted. A block in braces is one word, which tmux takes for the same commands.
	words []string
}

// confScanner splits a configuration file as tmux does, but expands no variable.
type confScanner struct {
	text string
	at   int
}

var errUnclosed = errors.New("a quote or a brace is not closed")

// parseConf returns the statements up to the first that cannot be read, which is then the last.
func parseConf(text string) ([]statement, error) {
	s := confScanner{text: strings.ReplaceAll(text, "\r\n", "\n")}
	var statements []statement
	for line, counted, fresh := 1, 0, true; s.skipBlanks(); {
		if c := s.text[s.at]; c == '\n' || c == ';' {
			s.at, fresh = s.at+1, true
			continue
		}
		if fresh {
			line, counted = line+strings.Count(s.text[counted:s.at], "\n"), s.at
			statements, fresh = append(statements, statement{line: line}), false
		}
		word, err := s.argument()
		if err != nil {
			return statements, err
		}
		last := &statements[len(statements)-1]
		last.words = append(last.words, word)
	}
	return statements, nil
}

// skipBlanks passes spaces, comments and joined line ends, and reports whether anything is left.
func (s *confScanner) skipBlanks() bool {
	for s.at < len(s.text) {
		switch rest := s.text[s.at:]; {
		case rest[0] == ' ' || rest[0] == '\t':
			s.at++
		case strings.HasPrefix(rest, "\\\n"):
			s.at += 2
		case rest[0] == '#':
			comment, _, _ := strings.Cut(rest, "\n")
			s.at += len(comment)
		default:
			return true
		}
	}
	return false
}

func (s *confScanner) argument() (string, error) {
	if s.text[s.at] == '}' {
		return "", errors.New("a brace is closed that was not opened")
	}
	if s.text[s.at] != '{' {
		return s.word()
	}
	for start, depth := s.at+1, 0; s.skipBlanks(); {
		switch s.text[s.at] {
		case '{':
			depth++
		case '}':
			depth--
		case '\n', ';':
		default:
			if _, err := s.word(); err != nil {
				return "", err
			}
			continue
		}
		if s.at++; depth == 0 {
			return s.text[start : s.at-1], nil
		}
	}
	return "", errUnclosed
}

func (s *confScanner) word() (string, error) {
	var word strings.Builder
	var open byte
	for ; s.at < len(s.text); s.at++ {
		switch c := s.text[s.at]; {
		case strings.HasPrefix(s.text[s.at:], "\\\n"):
			s.at++
		case open == 0 && strings.IndexByte(" \t\n;}", c) >= 0:
			return word.String(), nil
		case open == 0 && (c == '"' || c == '\''):
			open = c
		case open != 0 && c == open:
			open = 0
		case c == '\\' && open != '\'' && s.at+1 < len(s.text):
			word.WriteString(s.escape())
		default:
			word.WriteByte(c)
		}
	}
	if open != 0 {
		return "", errUnclosed
	}
	return word.String(), nil
}

// escape reads what follows a backslash, and stops on its last byte.
func (s *confScanner) escape() string {
	rest := s.text[s.at:]
	value, multibyte, tail, err := strconv.UnquoteChar(rest, 0)
	if err != nil || rest[1] == 'x' {
		s.at++
		return strings.NewReplacer("e", "\x1b", "s", " ").Replace(rest[1:2])
	}
	s.at += len(rest) - len(tail) - 1
	if multibyte {
		return string(value)
	}
	return string([]byte{byte(value)})
}

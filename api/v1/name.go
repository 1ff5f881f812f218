package v1

import (
	"fmt"
	"strings"
)

// MaxNameLength fits GitHub's longest owner and repository names, and a file name.
const MaxNameLength = 200

// Name identifies a session: lower-case letters, digits and dashes, starting with a letter or digit.
// It is safe as a file name, a tmux name, a URL segment and a metric label.
type Name string

// Validate says why n is not a name, and suggests one.
func (n Name) Validate() error {
	switch clean := strings.TrimLeft(Slug(string(n)), "-"); {
	case clean == "":
		return fmt.Errorf("%q is not a session name; use lower-case letters, digits and dashes", n)
	case len(n) > MaxNameLength:
		return fmt.Errorf("a session name has at most %d characters, not %d", MaxNameLength, len(n))
	case clean != string(n):
		return fmt.Errorf("%q is not a session name; use lower-case letters, digits and dashes, like %q", n, clean)
	}
	return nil
}

// TmuxSession is the name of the session's tmux session.
func (n Name) TmuxSession() string { return "loop-" + string(n) }

// Slug lowers text and turns everything outside a-z and 0-9 into a dash.
func Slug(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r >= 'a' && r <= 'z', r >= '0' && r <= '9':
			return r
		case r >= 'A' && r <= 'Z':
			return r - 'A' + 'a'
		}
		return '-'
	}, text)
}

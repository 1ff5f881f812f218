package proc

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
)

var shells = []string{"sh", "ash", "dash", "bash", "ksh", "mksh", "zsh", "csh", "tcsh", "fish"}

// Unwrap finds the program that root is, or runs through any number of wrappers: the deepest process
// with a word in its arguments, or else root, as with no word. It returns the zero ID if that is only a shell.
func Unwrap(root int, word string) (ID, error) {
	all, err := All()
	if err != nil {
		return ID{}, err
	}
	var found Info
	var program string
	for _, p := range Tree(all, root) {
		args, err := arguments(p.PID)
		if err != nil {
			return ID{}, err
		}
		if len(args) == 0 {
			continue
		}
		name := filepath.Base(args[0])
		// A fork, or a worker that the program may replace, ends without the program's ending.
		ownCopy := p.Parent == found.PID && name == program
		if p.PID == root || !ownCopy && word != "" && strings.Contains(strings.Join(args, " "), word) {
			found, program = p, name
		}
	}
	// A login shell's name starts with a dash.
	if slices.Contains(shells, strings.TrimPrefix(program, "-")) {
		return ID{}, nil
	}
	return found.ID, nil
}

// Below reports whether the process still runs as a descendant of root. After an error, nothing is known.
func (id ID) Below(root int) (bool, error) {
	info, err := Lookup(id.PID)
	same := info.ID == id
	for err == nil && same && info.Parent != root && info.Parent != 0 {
		info, err = Lookup(info.Parent)
	}
	if errors.Is(err, ErrGone) {
		return false, nil
	}
	return same && info.Parent == root, err
}

// words splits a command line as the kernel gives it.
func words(line []byte) []string {
	return strings.FieldsFunc(string(line), func(r rune) bool { return r == 0 })
}

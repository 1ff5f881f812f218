package manifest

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/aymanbagabas/go-udiff"

	v1 "the-loop/api/v1"
)

// ErrConflict means that two edits of a spec changed the same lines.
var ErrConflict = errors.New("somebody else changed the same lines meanwhile")

// Merge returns base with the changes of both mine and theirs. The result has yet to be validated.
func Merge(base, mine, theirs []byte) ([]byte, error) {
	if bytes.Equal(base, theirs) {
		return mine, nil
	}
	// A close or a pause is by far the likeliest change, and is carried over whatever the layout.
	if state := stateOf(theirs); state != "" && stateOf(mine) == stateOf(base) {
		if moved, err := SetState(base, state); err == nil && bytes.Equal(moved, theirs) {
			return SetState(mine, state)
		}
	}
	edits, ok := udiff.Merge(udiff.Lines(string(base), string(mine)), udiff.Lines(string(base), string(theirs)))
	if !ok {
		return nil, ErrConflict
	}
	return udiff.ApplyBytes(base, edits)
}

// stateOf returns "" for a file that is not valid.
func stateOf(data []byte) v1.State {
	_, session, err := reread(data)
	if err != nil {
		return ""
	}
	return cmp.Or(session.Spec.State, v1.Running)
}

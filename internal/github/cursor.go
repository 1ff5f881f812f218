package github

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"the-loop/internal/store"
)

const (
	// overlap is how far back each poll looks again, as GitHub can show an entry some time after its date.
	overlap = 5 * time.Minute
	// checkOverlap is longer, because a check's date is whatever the service that ran it says.
	checkOverlap = time.Hour
)

// cursor is how far a repository has been read. Its times are on GitHub's clock.
type cursor struct {
	// Since is the first poll. What happened before it is history, and is not replayed.
	Since time.Time `json:"since"`
	// Adopted is true once the items that were labelled before Since have been picked up.
	Adopted bool `json:"adopted"`
	// Through is when the last poll began whose events were all stored.
	Through time.Time `json:"through"`
	// Seen dates the stored events that a later poll will come across again.
	Seen map[string]time.Time `json:"seen"`
}

// floor returns the date of the oldest entry that may still be news.
func (c *cursor) floor(overlap time.Duration) time.Time {
	return later(c.Since, c.Through.Add(-overlap))
}

func (c *cursor) advance(to time.Time) {
	c.Through = later(c.Through, to)
	floor := c.floor(checkOverlap)
	maps.DeleteFunc(c.Seen, func(_ string, at time.Time) bool { return at.Before(floor) })
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// errDamaged marks a file of ours that cannot be decoded.
var errDamaged = errors.New("the file is damaged")

// load reads a JSON file. One that is missing gives the zero value.
func load[T any](path string) (value T, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	}
	if err == nil && json.Unmarshal(data, &value) != nil {
		var none T
		return none, &fs.PathError{Op: "read", Path: path, Err: errDamaged}
	}
	return value, err
}

// save replaces a JSON file, durably.
func save[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return store.OSDisk{}.Replace(path, data)
}

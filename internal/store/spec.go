package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/manifest"
)

// Spec is a session's spec file.
type Spec struct {
	// Session is the last good version. It is zero unless Usable.
	v1.Session
	// Exists is true when there is a file, or may be one because the folder cannot be read.
	Exists bool
	Usable bool
	// Problem says why the file as it is now cannot be used.
	Problem string
	// Path is where the file is, or would be created.
	Path string
}

// digest identifies a file's contents. The zero value stands for no file.
type digest string

func digestOf(data []byte) digest {
	sum := sha256.Sum256(data)
	return digest(hex.EncodeToString(sum[:12]))
}

// specFile is the file that a cached Spec came from.
type specFile struct {
	stamp  stamp
	digest digest
}

// goodSpec is the last good version of a spec. It also spares a new process the parsing.
type goodSpec struct {
	Stamp   stamp      `json:"stamp"`
	Digest  digest     `json:"digest"`
	Session v1.Session `json:"session"`
}

// settled is how old a file must be before its stamp is trusted: file times tick coarsely, so a second
// write soon after the first may leave the stamp as it was.
const settled = 50 * time.Millisecond

// SpecName returns the name that a file in sessions/ has, and false for editors' swap and backup files
// and anything else that is no spec. The name is not validated.
func SpecName(file string) (v1.Name, bool) {
	ext := filepath.Ext(file)
	return v1.Name(strings.TrimSuffix(file, ext)), (ext == ".yaml" || ext == ".yml") && !strings.ContainsAny(file[:1], ".#~")
}

// locateSpec finds a session's file. With no file and no error, there certainly is none.
func (s *Store) locateSpec(name v1.Name) (path string, found stamp, err error) {
	base := filepath.Join(s.home.Sessions(), string(name))
	long, longErr := stampOf(base + ".yaml")
	short, shortErr := stampOf(base + ".yml")
	switch none := (stamp{}); {
	case longErr != nil || shortErr != nil:
		return base + ".yaml", none, cmp.Or(longErr, shortErr)
	case long != none && short != none:
		return base + ".yaml", none, fmt.Errorf("both %s.yaml and %s.yml exist; remove one", base, name)
	case short != none:
		return base + ".yml", short, nil
	case long != none:
		return base + ".yaml", long, nil
	}
	for _, path := range []string{base + ".yaml", base + ".yml"} {
		if _, err := os.Lstat(path); err == nil {
			return path, stamp{}, fmt.Errorf("%s is a link to a file that is missing", path)
		}
	}
	return base + ".yaml", stamp{}, s.CheckSpecFolder()
}

// ErrNoSpecFolder means that sessions/ is missing or unreadable, so that a spec's absence proves nothing.
var ErrNoSpecFolder = errors.New("the spec folder cannot be read")

// CheckSpecFolder returns an error that wraps ErrNoSpecFolder unless sessions/ can be read.
func (s *Store) CheckSpecFolder() error {
	dir, err := os.Open(s.home.Sessions() + "/.")
	if err != nil {
		return fmt.Errorf("%w: %s: %w; put it back, or run the-loop init for an empty one", ErrNoSpecFolder, s.home.Sessions(), errors.Unwrap(err))
	}
	return dir.Close()
}

// refreshSpec brings the cached spec up to date and announces a change.
func (s *Store) refreshSpec(c *session) {
	path, found, err := s.locateSpec(c.Name)
	if err == nil && found == c.specFile.stamp && found != (stamp{}) {
		return
	}
	before := c.Spec
	good, known := s.lastGood.get(c.Name)
	if before.Usable {
		good.Session, known = before.Session, true
	}
	switch {
	case err != nil:
		c.specFile = specFile{}
		c.Spec = Spec{Session: good.Session, Usable: known, Exists: known || !errors.Is(err, ErrNoSpecFolder), Problem: err.Error()}
	case found == stamp{}:
		c.specFile, c.Spec = specFile{}, Spec{}
	case known && found == good.Stamp && !before.Exists:
		c.specFile, c.Spec = specFile{found, good.Digest}, Spec{Session: good.Session, Exists: true, Usable: true}
	default:
		s.loadSpec(c, path, found, good.Session, known)
	}
	c.Spec.Path = path
	if c.Spec.Exists != before.Exists || c.Spec.Problem != before.Problem || c.Spec.Metadata.Generation != before.Metadata.Generation {
		s.changed.tell(c.Name)
	}
}

func (s *Store) loadSpec(c *session, path string, found stamp, last v1.Session, known bool) {
	if age := time.Since(time.Unix(0, found.Modified)); age.Abs() < settled {
		found = stamp{}
	}
	data, err := readSpec(path)
	if err != nil {
		c.specFile, c.Spec = specFile{}, Spec{Session: last, Exists: true, Usable: known, Problem: err.Error()}
		return
	}
	if sum := digestOf(data); sum != c.specFile.digest {
		c.specFile.digest = sum
		session, err := manifest.Decode(path, data, c.Name)
		if err != nil {
			c.Spec = Spec{Session: last, Exists: true, Usable: known, Problem: err.Error()}
		} else {
			c.Spec = Spec{Session: withGeneration(session, last), Exists: true, Usable: true}
		}
	}
	if c.specFile.stamp = found; c.Spec.Problem == "" {
		// If this write fails, the board catches up at its next one.
		_, _ = s.lastGood.set(c.Name, &goodSpec{Stamp: found, Digest: c.specFile.digest, Session: c.Spec.Session})
	}
}

// withGeneration numbers a version of a spec after the last one. A change to comments alone does not count.
func withGeneration(session, last v1.Session) v1.Session {
	if session.Metadata.Generation = last.Metadata.Generation; !reflect.DeepEqual(session, last) {
		session.Metadata.Generation++
	}
	return session
}

// readSpec reads enough of a file to tell that it is too large, and will not wait on a pipe.
func readSpec(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, manifest.MaxSize+1))
}

// writeSpec replaces the file, or with no data removes it.
func (s *Store) writeSpec(c *session, data string) (err error) {
	if data == "" {
		err = s.disk.Remove(c.Spec.Path)
	} else {
		err = s.disk.Replace(c.Spec.Path, []byte(data))
	}
	s.refreshSpec(c)
	return err
}

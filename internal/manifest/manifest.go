// Package manifest reads and writes the YAML form of a Session.
package manifest

import (
	"cmp"
	"fmt"

	"sigs.k8s.io/yaml"

	v1 "the-loop/api/v1"
)

// MaxSize is the largest spec that is read.
const MaxSize = 1 << 20

// Decode reads and validates the one Session in a file of sessions/. The name is the one that the
// file's own name gives: it is the default for metadata.name, which must agree with it.
func Decode(file string, data []byte, name v1.Name) (v1.Session, error) {
	var session v1.Session
	if err := yaml.UnmarshalStrict(data, &session); err != nil {
		return v1.Session{}, fmt.Errorf("%s: %w", file, err)
	}
	session.Metadata.Name = cmp.Or(session.Metadata.Name, name)
	if session.Kind != v1.Kind || session.Metadata.Name != name {
		return v1.Session{}, fmt.Errorf("%s: not a Session named %s", file, name)
	}
	return session, nil
}

// Encode returns the file for a Session.
func Encode(session v1.Session) ([]byte, error) { return yaml.Marshal(session) }

// SetState returns a valid file with spec.state changed, and its comments and other keys kept.
func SetState(data []byte, state v1.State) ([]byte, error) {
	var session v1.Session
	if err := yaml.Unmarshal(data, &session); err != nil {
		return nil, err
	}
	session.Spec.State = state
	return Encode(session)
}

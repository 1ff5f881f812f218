// Package manifest reads and writes the YAML form of a Session.
package manifest

import (
	"cmp"

	"the-loop/api/schema"
	v1 "the-loop/api/v1"
	"the-loop/config"
)

// MaxSize is the largest spec that is read.
const MaxSize = schema.MaxSize

// Decode reads and validates the one Session in a file of sessions/. The name is the one that the
// file's own name gives: it is the default for metadata.name, which must agree with it.
func Decode(file string, data []byte, name v1.Name) (v1.Session, error) {
	return DecodeFor(nil, file, data, name)
}

// DecodeFor is Decode, and also refuses a harness that cannot host the session under these settings.
func DecodeFor(cfg *config.Config, file string, data []byte, name v1.Name) (v1.Session, error) {
	doc, err := parse(file, data)
	if err != nil {
		return v1.Session{}, err
	}
	session, err := decode(cfg, doc)
	if err != nil {
		return v1.Session{}, err
	}
	if session.Metadata.Name = cmp.Or(session.Metadata.Name, name); session.Metadata.Name != name {
		doc.Refuse(namePath(), "is %s, but the file is that of %s; make the two names agree", session.Metadata.Name, name)
		return v1.Session{}, doc.Err()
	}
	return session, nil
}

func namePath() schema.Path { return schema.Path{"metadata", "name"} }

func parse(file string, data []byte) (*schema.Document, error) {
	doc, err := schema.ParseOne(file, data)
	if err == nil && (doc == nil || doc.Root.IsZero()) {
		err = errEmpty(file)
	}
	return doc, err
}

func errEmpty(file string) error {
	return schema.Problem{File: file, Message: "is empty; a spec needs apiVersion: " + v1.APIVersion + ", kind: " + v1.Kind + " and spec"}
}

// decode leaves the name empty if the document gives none. With no settings, any harness passes.
func decode(cfg *config.Config, doc *schema.Document) (session v1.Session, err error) {
	if err := schema.Decode(doc, schema.Session, &session); err != nil {
		return session, err
	}
	if session.Spec.WorkItem.IsZero() && session.Spec.Workdir == "" {
		doc.Refuse(schema.Path{"spec"}, "needs a workItem, like github:octo/repo#15, or a workdir, like ~/src/repo")
	}
	if cfg != nil {
		if _, err := cfg.Host(session.Spec); err != nil {
			doc.Refuse(schema.Path{"spec", "harness"}, "%v", err)
		}
	}
	return session, doc.Err()
}

// Encode returns the file for a Session, which links the schema for editors.
func Encode(session v1.Session) ([]byte, error) {
	session.Metadata.Generation = 0
	data, err := schema.Encode(session)
	return append([]byte(schema.Session.Link("..")), data...), err
}

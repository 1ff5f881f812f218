package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"the-loop/api/schema"
	v1 "the-loop/api/v1"
	"the-loop/config"
)

// Manifest is one of the specs in a file that is to be applied.
type Manifest struct {
	v1.Session
	// Data is the file to keep in sessions/. It is the user's own text, unless Printed.
	Data []byte
	// Printed is true for a spec that sessions list printed, which has a status and no comments.
	Printed bool
	// File and Line say where it came from.
	File string
	Line int
}

// RefuseName returns a problem with the spec's name.
func (m Manifest) RefuseName(format string, args ...any) error {
	return schema.Problem{File: m.File, Line: m.Line, Path: namePath(), Message: fmt.Sprintf(format, args...)}
}

// DecodeAll reads every spec in a file: its documents, and the items of a list as sessions list prints it.
// A spec with no name takes the given one if it is alone, and otherwise that of its work item.
func DecodeAll(cfg *config.Config, file string, data []byte, name v1.Name) ([]Manifest, error) {
	sources := schema.Split(file, data)
	if len(sources) == 0 {
		return nil, errEmpty(file)
	}
	if len(sources) > 1 {
		name = ""
	}
	var manifests []Manifest
	var problems []error
	add := func(doc *schema.Document, name v1.Name, text []byte) {
		m, err := manifestOf(cfg, doc, name, text)
		manifests, problems = append(manifests, m), append(problems, err)
	}
	for _, source := range sources {
		doc, items, err := parseSource(source)
		switch {
		case err != nil:
			problems = append(problems, err)
		case items == nil:
			add(doc, name, source.Text)
		default:
			for _, item := range items.Content {
				if add(doc.Part(item), "", nil); doc.Exhausted() {
					break
				}
			}
		}
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return manifests, nil
}

// parseSource also returns a list's items. Only a list may pass MaxSize, so no other large text is parsed.
func parseSource(source schema.Source) (doc *schema.Document, items *yaml.Node, err error) {
	tooLarge := schema.CheckSize(source.File, len(source.Text))
	if tooLarge != nil && !opensList(source.Text) {
		return nil, nil, tooLarge
	}
	if doc, err = source.Parse(); err != nil {
		return nil, nil, err
	}
	if _, items, found := doc.Find("items"); found && len(doc.Root.Content) == 2 && items.Kind == yaml.SequenceNode {
		return doc, items, nil
	}
	return doc, nil, tooLarge
}

func opensList(text []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(text, "{\" \t\r\n"), []byte("items"))
}

func manifestOf(cfg *config.Config, doc *schema.Document, name v1.Name, text []byte) (Manifest, error) {
	session, err := decode(cfg, doc)
	if err != nil {
		return Manifest{}, err
	}
	session.Metadata.Name = cmp.Or(session.Metadata.Name, name, session.Spec.WorkItem.Name())
	if session.Metadata.Name == "" {
		doc.Refuse(namePath(), "is missing; add it, like name: my-session")
	} else if err := session.Metadata.Name.Validate(); err != nil {
		doc.Refuse(namePath(), "is missing, and the file's name cannot stand in: %v", err)
	}
	_, _, hasStatus := doc.Find("status")
	m := Manifest{Session: session, Data: text, Printed: text == nil || hasStatus, File: doc.File, Line: doc.Line(namePath()...)}
	if m.Printed {
		m.Data, err = Encode(session)
	}
	return m, cmp.Or(doc.Err(), err, schema.CheckSize(doc.File, len(m.Data)))
}

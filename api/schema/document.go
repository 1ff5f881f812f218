package schema

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"

	"go.yaml.in/yaml/v3"
)

// MaxSize is the largest document that is read.
const MaxSize = 1 << 20

// Document is a parsed document. It gathers the problems that Decode and the caller's own checks find.
type Document struct {
	Source
	// Root is the syntax tree.
	Root *yaml.Node
	// Warnings are about keys that are ignored.
	Warnings []string

	problems []error
	// budget is what is left of the bytes that the document may come to with its aliases written out.
	// Its parts share it.
	budget *int
}

// ParseOne parses a file that holds one document. For a file with none it returns nil.
func ParseOne(file string, data []byte) (*Document, error) {
	if err := CheckSize(file, len(data)); err != nil {
		return nil, err
	}
	sources := Split(file, data)
	if len(sources) == 0 {
		return nil, nil
	}
	if len(sources) > 1 {
		return nil, sources[1].problem(1, nil, "a second document starts here, but this file may hold only one")
	}
	return sources[0].Parse()
}

// CheckSize refuses a document of more than MaxSize bytes.
func CheckSize(file string, size int) error {
	if size > MaxSize {
		return Problem{File: file, Message: "is larger than the limit of 1 MB; keep long text in a file of its own and name that"}
	}
	return nil
}

// Parse reads a document's syntax.
func (s Source) Parse() (*Document, error) {
	doc := &Document{Source: s, Root: &yaml.Node{}, budget: new(2 * max(MaxSize, len(s.Text)))}
	parser := yaml.NewDecoder(bytes.NewReader(s.Text))
	// The parser stops after one document, so it is run to the end to find anything that would be left out.
	for {
		var next yaml.Node
		switch err := parser.Decode(&next); {
		case errors.Is(err, io.EOF):
			return doc, nil
		case err != nil:
			return nil, s.explain(err)
		case isEmpty(next.Content[0]):
		case doc.Root.IsZero():
			doc.Root = next.Content[0]
		default:
			return nil, s.problem(next.Line, nil, "a second document starts here; put --- on a line of its own before it")
		}
	}
}

// Part returns a document for a node of this one, such as an item of a list.
func (d *Document) Part(node *yaml.Node) *Document {
	return &Document{Source: d.Source, Root: node, budget: d.budget}
}

// Exhausted reports whether aliases have made the document too large, so that no more of it can be read.
func (d *Document) Exhausted() bool { return *d.budget < 0 }

// Decode checks a document against a schema and sets the fields of into that the document gives.
// It returns d.Err().
func Decode[T any](d *Document, s *Schema, into *T) error {
	if !d.Root.IsZero() {
		w := walker{doc: d, top: s.rules()}
		w.value(d.Root, w.top, reflect.ValueOf(into).Elem(), nil)
	}
	return d.Err()
}

// Find returns the key and the value that a path leads to. If it leads only part of the way, they
// are the last ones on it, and found is false. The key of a list's item is the item.
func (d *Document) Find(path ...string) (key, value *yaml.Node, found bool) {
	key, value = d.Root, d.Root
	for _, step := range path {
		next, nextValue := child(resolve(value), step)
		if next == nil {
			return key, value, false
		}
		key, value = next, nextValue
	}
	return key, value, true
}

func child(parent *yaml.Node, step string) (key, value *yaml.Node) {
	for i, node := range parent.Content {
		switch {
		case parent.Kind == yaml.SequenceNode && Index(i) == step:
			return node, node
		case parent.Kind == yaml.MappingNode && i%2 == 0 && node.Value == step:
			return node, parent.Content[i+1]
		}
	}
	return nil, nil
}

// Line returns the line of the file on which a path's key is, or the nearest one that is there.
func (d *Document) Line(path ...string) int {
	key, _, _ := d.Find(path...)
	return d.skipped + key.Line
}

// Refuse records a problem with the value at a path.
func (d *Document) Refuse(path Path, format string, args ...any) {
	if !d.full() {
		d.add(Problem{File: d.File, Line: d.Line(path...), Path: path, Message: fmt.Sprintf(format, args...)})
	}
}

func (d *Document) add(problem Problem) {
	if !d.full() {
		d.problems = append(d.problems, problem)
	}
}

func (d *Document) full() bool { return len(d.problems) >= maxProblems }

// Err returns the problems found so far, one to a line, or nil.
func (d *Document) Err() error { return errors.Join(d.problems...) }

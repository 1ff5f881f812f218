package manifest

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"the-loop/api/schema"
	v1 "the-loop/api/v1"
)

// SetState returns a valid file with spec.state changed, and its comments and layout kept.
func SetState(data []byte, state v1.State) ([]byte, error) {
	doc, want, err := reread(data)
	if err != nil {
		return nil, err
	}
	want.Spec.State = state
	// Anchors and the rarer scalar styles can defeat an edit, so each is read back before it is trusted.
	for _, edit := range []func(*schema.Document, string) []byte{editText, editTree} {
		edited := edit(doc, string(state))
		if _, got, err := reread(edited); err == nil && reflect.DeepEqual(got, want) {
			return edited, nil
		}
	}
	return Encode(want)
}

func reread(data []byte) (*schema.Document, v1.Session, error) {
	doc, err := parse("the spec", data)
	if err != nil {
		return nil, v1.Session{}, err
	}
	session, err := decode(nil, doc)
	return doc, session, err
}

// editText changes or adds one value, and leaves every other byte as it is.
func editText(doc *schema.Document, state string) []byte {
	text := doc.Text
	if _, old, found := doc.Find("spec", "state"); found {
		at := offset(text, old.Line, old.Column)
		return slices.Concat(text[:at], bytes.Replace(text[at:], []byte(old.Value), []byte(state), 1))
	}
	key, spec, _ := doc.Find("spec")
	if len(spec.Content) == 0 {
		return nil
	}
	first := spec.Content[0]
	at, added := offset(text, first.Line, first.Column), "state: "+state+", "
	switch {
	case spec.Style&yaml.FlowStyle == 0:
		at = offset(text, key.Line+1, 1)
		lineEnd := text[len(bytes.TrimRight(text[:at], "\r\n")):at]
		added = strings.Repeat(" ", first.Column-1) + "state: " + state + string(lineEnd)
	case first.Style == yaml.DoubleQuotedStyle:
		added = `"state": "` + state + `", ` // JSON stays JSON.
	}
	return slices.Concat(text[:at], []byte(added), text[at:])
}

// offset finds a line and a column, both counted from 1, the column in characters.
func offset(text []byte, line, column int) int {
	for at := range schema.Lines(text) {
		if line--; line > 0 {
			continue
		}
		for range column - 1 {
			_, size := utf8.DecodeRune(text[at:])
			at += size
		}
		return at
	}
	return len(text)
}

// editTree keeps the comments but not the layout.
func editTree(doc *schema.Document, state string) []byte {
	_, node, found := doc.Find("spec", "state")
	if found {
		*node = yaml.Node{Kind: yaml.ScalarNode, Value: state, LineComment: node.LineComment}
	} else {
		node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "state"}, &yaml.Node{Kind: yaml.ScalarNode, Value: state})
	}
	edited, _ := schema.Emit(doc.Root) // What cannot be written is not read back either.
	return edited
}

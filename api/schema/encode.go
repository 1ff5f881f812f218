package schema

import (
	"bytes"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Encode writes a value as YAML that Decode reads back exactly, with keys in the order of the Go type.
func Encode[T any](value T) ([]byte, error) {
	node, err := nodeOf(reflect.ValueOf(value))
	if err != nil {
		return nil, err
	}
	return Emit(node)
}

// Emit writes a syntax tree.
func Emit(node *yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(node); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return out.Bytes(), err
}

func nodeOf(v reflect.Value) (*yaml.Node, error) {
	v = reflect.Indirect(v)
	if marshaler, ok := v.Interface().(encoding.TextMarshaler); ok {
		text, err := marshaler.MarshalText()
		return textNode(string(text)), err
	}
	if v.Kind() == reflect.String {
		return textNode(v.String()), nil
	}
	if isScalar(v) {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v)}, nil
	}
	node := &yaml.Node{Kind: yaml.MappingNode}
	if v.Kind() == reflect.Slice {
		node.Kind = yaml.SequenceNode
	}
	parts := partsOf(v)
	node.Content = make([]*yaml.Node, len(parts))
	for i, part := range parts {
		var err error
		if node.Content[i], err = nodeOf(part); err != nil {
			return nil, err
		}
	}
	return node, nil
}

// partsOf lists a slice's items, or in turn the keys and the values of a map or a struct.
// A struct may embed another as its first field.
func partsOf(v reflect.Value) (parts []reflect.Value) {
	switch v.Kind() {
	case reflect.Slice:
		for _, item := range v.Seq2() {
			parts = append(parts, item)
		}
	case reflect.Map:
		for _, key := range slices.SortedFunc(v.Seq(), func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) }) {
			parts = append(parts, key, v.MapIndex(key))
		}
	default:
		parts = make([]reflect.Value, 0, 2*v.NumField())
		if v.NumField() > 0 && v.Type().Field(0).Anonymous {
			parts = append(parts, partsOf(v.Field(0))...)
		}
		for _, f := range fieldsOf(v.Type()) {
			if value := v.Field(f.index); !f.optional || !value.IsZero() {
				parts = append(parts, reflect.ValueOf(f.key), value)
			}
		}
	}
	return parts
}

// textNode picks a style that every YAML reader takes for this same text. The emitter adds the quotes
// that syntax needs, but its own choice of style loses some line breaks and leaves "no" bare.
func textNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	first, _ := utf8.DecodeRuneInString(text)
	odd := strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
	switch {
	case !utf8.ValidString(text):
		node.Tag = "" // The emitter then writes it as !!binary.
	case odd || unicode.IsSpace(first) || len(text) <= len("yes") && slices.Contains(otherMeanings, strings.ToLower(text)):
		node.Style = yaml.DoubleQuotedStyle
	case strings.Contains(text, "\n"):
		node.Style = yaml.LiteralStyle
	case unicode.IsDigit(first) && strings.Contains(text, ":"):
		node.Style = yaml.DoubleQuotedStyle // YAML 1.1 reads 1:30 as 90.
	}
	return node
}

var otherMeanings = []string{"y", "n", "yes", "no", "on", "off", "<<", "="}

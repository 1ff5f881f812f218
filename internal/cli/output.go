package cli

import (
	"cmp"
	"slices"

	"sigs.k8s.io/yaml"

	"the-loop/api/schema"
	v1 "the-loop/api/v1"
	"the-loop/internal/console"
	"the-loop/internal/parallel"
)

// format is a value of --output. The zero value is text for a person.
type format string

const (
	formatWide format = "wide"
	formatJSON format = "json"
	formatYAML format = "yaml"
	formatName format = "name"
)

// printData prints a value as YAML if that is the format, and otherwise as JSON.
func (a *app) printData(f format, value any) error {
	data, err := console.JSON(value, "  ")
	if err == nil && f == formatYAML {
		data, err = jsonToYAML(data)
	}
	return a.printEncoded(data, err)
}

// jsonToYAML leaves as JSON, which is YAML too, what the library would write with its escapes undone.
func jsonToYAML(data []byte) ([]byte, error) {
	converted, err := yaml.JSONToYAML(data)
	if console.Clean(string(converted)) != string(converted) {
		return data, nil
	}
	return converted, err
}

// printEncoded prints what an encoder returned, unless it failed.
func (a *app) printEncoded(data []byte, err error) error {
	if err == nil {
		_, _ = a.out.Write(data) // Main reports a failed write.
	}
	return err
}

// items is the document that -o json and -o yaml print for a list.
type items[T any] struct {
	Items []T `json:"items"`
}

func itemsOf[T any](list []T) items[T] { return items[T]{append([]T{}, list...)} }

// sessionYAML writes sessions as a spec file is written. It takes a third of the time of going through JSON.
func sessionYAML[T v1.Item | []v1.Item](value T) ([]byte, error) {
	data, err := schema.Encode(value)
	return console.Escape(data), err
}

// listYAML encodes each session as a list of one, on every core, and joins them. The library's emitter
// holds all of a document until its end, which for 10,000 sessions is hundreds of megabytes.
func listYAML(sessions []v1.Item) ([]byte, error) {
	if len(sessions) == 0 {
		return []byte("items: []\n"), nil
	}
	entries, errs := make([][]byte, len(sessions)), make([]error, len(sessions))
	parallel.Each(len(sessions), func(i int) { entries[i], errs[i] = sessionYAML(sessions[i : i+1]) })
	return slices.Concat(slices.Insert(entries, 0, []byte("items:\n"))...), cmp.Or(errs...)
}

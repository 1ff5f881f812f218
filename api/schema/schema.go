// Package schema is the one strict reader of the-loop's YAML files. It checks a document against a JSON
// Schema that was generated from the Go types, and fills in those types as it goes. It does no I/O.
//
// It reads YAML's syntax tree and not its values, so the type of the field decides what a scalar means:
// no, 0123 and 1.10 reach a text field as they were written, and each problem has a line.
package schema

import (
	_ "embed"
	"encoding/json"
	"regexp"
	"sync"
)

// The schemas are generated ahead of time, because the generator would slow every start of the binary.
//go:generate go run ../../hack/schema ../..

var (
	//go:embed config.schema.json
	configJSON string
	//go:embed session.schema.json
	sessionJSON string
)

// The schemas of config.yaml and of a spec.
var (
	Config  = &Schema{File: "config.schema.json", JSON: configJSON}
	Session = &Schema{File: "session.schema.json", JSON: sessionJSON}
)

// Schema is a JSON Schema, and the name of its file in the home.
type Schema struct {
	File string
	JSON string

	once sync.Once
	root rule
}

// Link returns the comment line that makes an editor use the schema, for a file from which the home is at dir.
func (s *Schema) Link(dir string) string {
	return "# yaml-language-server: $schema=" + dir + "/" + s.File + "\n"
}

func (s *Schema) rules() *rule {
	s.once.Do(func() {
		if err := json.Unmarshal([]byte(s.JSON), &s.root); err != nil {
			panic(s.File + ": " + err.Error())
		}
	})
	return &s.root
}

// rule is the part of JSON Schema that the generator uses. Types and key names come from the Go types.
type rule struct {
	Properties    map[string]*rule `json:"properties"`
	Required      []string         `json:"required"`
	PropertyNames *rule            `json:"propertyNames"`
	Values        valueRule        `json:"additionalProperties"`
	Items         *rule            `json:"items"`

	Enum    []string `json:"enum"`
	Minimum int64    `json:"minimum"`
	Pattern *pattern `json:"pattern"`
	// Advice says how to satisfy the pattern. Editors show it too.
	Advice   string   `json:"patternErrorMessage"`
	Examples []string `json:"examples"`
	// MediaType marks free text, which alone may hold a NUL: the rest ends up in paths and arguments.
	MediaType string `json:"contentMediaType"`

	// A key that is ReadOnly is skipped, and so is one with a Deprecation, which is given as a warning.
	ReadOnly    bool   `json:"readOnly"`
	Deprecation string `json:"deprecationMessage"`
}

// orAny lets a missing rule stand for one that allows every value of the Go type.
func (r *rule) orAny() *rule {
	if r == nil {
		return &rule{}
	}
	return r
}

// valueRule is additionalProperties: the rule for a map's values, or false for a struct.
type valueRule struct{ *rule }

func (v *valueRule) UnmarshalJSON(data []byte) error {
	if string(data) == "false" {
		return nil
	}
	return json.Unmarshal(data, &v.rule)
}

// pattern is compiled when it is first needed.
type pattern struct{ compiled func() *regexp.Regexp }

func (p *pattern) UnmarshalText(text []byte) error {
	source := string(text)
	p.compiled = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
	return nil
}

func (p *pattern) matches(text string) bool { return p.compiled().MatchString(text) }

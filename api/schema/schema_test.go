package schema_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"

	"the-loop/api/schema"
	v1 "the-loop/api/v1"
	"the-loop/config"
)

// shape is as much of a schema as is needed to make up documents of the right types.
type shape struct {
	Type                 string
	Enum, Required       []string
	Properties           map[string]shape
	Items                *shape
	AdditionalProperties json.RawMessage
}

var words = []string{"a", "claude", "My Name", "", "-x", "/w", "~", "~/w", "src", "30m", "14d", "0", "30", "octo/repo", "octo/*", "octo/repo#15", "A=B", "@octocat"}

func (s shape) draw(t *rapid.T) any {
	switch s.Type {
	case "integer":
		return rapid.IntRange(-1, 3).Draw(t, "number")
	case "boolean":
		return rapid.Bool().Draw(t, "flag")
	case "array":
		return []any{s.Items.draw(t)}
	case "object":
		return s.drawObject(t)
	}
	if len(s.Enum) > 0 && !rarely(t) {
		return rapid.SampledFrom(s.Enum).Draw(t, "choice")
	}
	return rapid.SampledFrom(words).Draw(t, "word")
}

func (s shape) drawObject(t *rapid.T) map[string]any {
	object := map[string]any{}
	if s.Properties == nil {
		var values shape
		if err := json.Unmarshal(s.AdditionalProperties, &values); err != nil {
			t.Fatal(err)
		}
		object[rapid.SampledFrom(words).Draw(t, "key")] = values.draw(t)
		return object
	}
	// Few keys are set, so that one fault seldom hides another.
	for _, key := range append(slices.Clone(s.Required), rapid.SampledFrom(slices.Sorted(maps.Keys(s.Properties))).Draw(t, "key")) {
		if !rarely(t) {
			object[key] = s.Properties[key].draw(t)
		}
	}
	if rarely(t) {
		object["unknown"] = "a"
	}
	return object
}

func rarely(t *rapid.T) bool { return rapid.IntRange(0, 19).Draw(t, "rarely") == 13 }

func agrees[T any](t *testing.T, s *schema.Schema) {
	t.Helper()
	var root shape
	parsed, err := jsonschema.UnmarshalJSON(strings.NewReader(s.JSON))
	compiler := jsonschema.NewCompiler()
	if err != nil || json.Unmarshal([]byte(s.JSON), &root) != nil || compiler.AddResource(s.File, parsed) != nil {
		t.Fatal("the schema cannot be read", err)
	}
	standard, err := compiler.Compile(s.File)
	if err != nil {
		t.Fatal(err)
	}
	verdicts := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			value := root.draw(t)
			text, _ := json.Marshal(value)
			doc, ours := schema.ParseOne("file", text)
			if ours == nil {
				ours = schema.Decode(doc, s, new(T))
			}
			if theirs := standard.Validate(value); (ours == nil) != (theirs == nil) {
				t.Fatalf("%s\nours: %v\ntheirs: %v", text, ours, theirs)
			}
			verdicts[ours == nil]++
		}
	})
	if verdicts[true] < 100 || verdicts[false] < 100 {
		t.Errorf("too few documents on one side: %v", verdicts)
	}
}

func TestTheReaderAgreesWithAStandardValidator(t *testing.T) {
	t.Parallel()
	agrees[config.Config](t, schema.Config)
	agrees[v1.Session](t, schema.Session)
}

func TestNoTextMakesTheReaderPanic(t *testing.T) {
	t.Parallel()
	piece := rapid.SampledFrom([]string{
		"\n", "\r", "  ", "\t", "spec:", "env: ", "args: ", "prompt: ", "- ", "? ", "<<: ", "&a ", "*a", "[", "]", "{", "}", ",", "---", "...", "%", "#", "!!binary ", "|", "\"", "x", "\xff", "\ufeff",
	})
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			doc, err := schema.ParseOne("file", []byte(strings.Join(rapid.SliceOfN(piece, 0, 12).Draw(t, "text"), "")))
			if doc != nil {
				err = schema.Decode(doc, schema.Session, new(v1.Session))
			}
			if err != nil && !strings.HasPrefix(err.Error(), "file:") {
				t.Fatalf("the error does not name the file: %v", err)
			}
		}
	})
}

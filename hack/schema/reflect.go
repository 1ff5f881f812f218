package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"
)

// subject is a kind of file.
type subject struct {
	name, title string
	// defaults is a value of the file's Go type.
	defaults any
	// page is the doc that has the table of keys.
	page string
	// rules add, by key, what the Go types cannot say.
	rules map[string]rule
}

type rule func(*jsonschema.Schema)

func (s subject) schema() (*jsonschema.Schema, error) {
	reflector := jsonschema.Reflector{Anonymous: true, DoNotReference: true, Mapper: namedType}
	for _, dir := range []string{"api/v1", "config"} {
		if err := reflector.AddGoComments("the-loop", dir, jsonschema.WithFullComment()); err != nil {
			return nil, err
		}
	}
	root := reflector.Reflect(s.defaults)
	root.Title, root.Description = s.title, ""
	// Draft 7 is the latest that every editor's YAML support knows.
	root.Version = "http://json-schema.org/draft-07/schema#"
	if err := setDefaults(root, s.defaults); err != nil {
		return nil, err
	}
	unused := maps.Clone(s.rules)
	var problems []error
	walk(root, "", func(key string, schema *jsonschema.Schema) {
		if !schema.ReadOnly && !schema.Deprecated {
			schema.Description = reword(schema.Description)
		}
		if schema.Type == "integer" {
			schema.Minimum = "0"
		}
		if apply := unused[key]; apply != nil {
			apply(schema)
			delete(unused, key)
		}
		if isField(key) && schema.Description == "" {
			problems = append(problems, fmt.Errorf("%s: %s has no description; write a comment above its Go field", s.name, key))
		}
	})
	for _, key := range slices.Sorted(maps.Keys(unused)) {
		problems = append(problems, fmt.Errorf("%s: hack/schema/rules.go has a rule for %s, but there is no such key", s.name, key))
	}
	return root, errors.Join(problems...)
}

// walk visits a schema and then each one inside it. A key is spelt as in the docs: critics[].name, harnesses.NAME.kind.
func walk(schema *jsonschema.Schema, key string, visit func(string, *jsonschema.Schema)) {
	visit(key, schema)
	if schema.Items != nil {
		walk(schema.Items, key+"[]", visit)
	}
	if values := schema.AdditionalProperties; values != nil && values != jsonschema.FalseSchema {
		walk(values, key+".NAME", visit)
	}
	for p := schema.Properties.Oldest(); p != nil; p = p.Next() {
		walk(p.Value, strings.TrimPrefix(key+"."+p.Key, "."), visit)
	}
}

func isField(key string) bool {
	return key != "" && !strings.HasSuffix(key, "[]") && !strings.HasSuffix(key, ".NAME")
}

var goOpening = regexp.MustCompile(`^[A-Z]\w* (is |are )?(.)`)

// reword turns the Go comment "Path is where ..." into the description "Where ...".
func reword(comment string) string {
	text := strings.Join(strings.Fields(comment), " ")
	if match := goOpening.FindStringSubmatch(text); match != nil {
		return strings.ToUpper(match[2]) + text[len(match[0]):]
	}
	return text
}

func setDefaults(schema *jsonschema.Schema, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if schema.Properties == nil {
		if string(data) != `""` {
			schema.Default = value
		}
		return nil
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	for key, field := range fields {
		if err := setDefaults(schema.Properties.Value(key), field); err != nil {
			return err
		}
	}
	return nil
}

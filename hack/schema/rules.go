package main

import (
	"reflect"

	"github.com/invopop/jsonschema"

	v1 "the-loop/api/v1"
	"the-loop/config"
)

func subjects() []subject {
	return []subject{
		{name: "config", title: "the-loop settings", page: "docs/config.md", defaults: config.Default(), rules: map[string]rule{
			"repositories[].name": all(example("octo/repo"),
				matching(`^[\w.][\w.-]*/([\w.-]+|\*)$`, "write it as owner/name, like octo/repo, or as octo/*")),
			"routing": ignored("runner", &jsonschema.Schema{
				Deprecated: true, Description: "Ignored with a warning: tmux is the only runner.",
				Extras: map[string]any{"deprecationMessage": "is ignored, because tmux is the only runner; remove it"},
			}),
			"routing.authorizedUsers[]": matching(`^\w[\w-]*(\[bot\])?$`, "write one GitHub login with no @, like octocat"),
			"webhook.path":              matching(`^(/[\w~-][\w.~-]*)*/?$`, "write a plain path that starts with a slash, like /gh-webhook"),
			"limits.maxRunning":         positive,
			"limits.maxQueued":          positive,
			"harnesses":                 keys(word),
			"harnesses.NAME.env":        keys(variable),
			"critics[].name":            all(matching(`\S`, "give the critic a name, like second"), example("second")),
		}},
		{name: "session", title: "the-loop session", page: "docs/spec.md",
			defaults: v1.Session{Spec: v1.SessionSpec{State: v1.Running, Start: v1.Immediately}}, rules: map[string]rule{
				"": ignored("status", &jsonschema.Schema{
					ReadOnly: true, Description: "Ignored, so that the output of sessions list can be applied again.",
				}),
				"apiVersion":          oneOf(v1.APIVersion),
				"kind":                oneOf(v1.Kind),
				"metadata.labels":     keys(matching(`^\w[\w./-]*$`, "use letters, digits and . _ / -, like team")),
				"metadata.generation": func(s *jsonschema.Schema) { s.ReadOnly, s.Minimum = true, "" },
				"spec.workdir":        matching(`^(/|~/|~$)`, "write a full path that starts with / or ~/, like ~/src/repo"),
				"spec.prompt":         func(s *jsonschema.Schema) { s.ContentMediaType = "text/plain" },
				"spec.env":            keys(variable),
				"spec.conversationID": word,
			}},
	}
}

// namedType gives the schema of a type that has one form wherever it is used.
func namedType(t reflect.Type) *jsonschema.Schema {
	apply := map[reflect.Type]rule{
		reflect.TypeFor[v1.Duration](): all(format("duration"),
			matching(`^(0|\d+d|((\d+\.?\d*|\.\d+)(ns|us|µs|ms|s|m|h))+)$`, "write it like 90s, 30m, 2h or 14d")),
		reflect.TypeFor[v1.WorkItem](): all(example("github:octo/repo#15"),
			matching(`^((github:)?[\w.-]+/[\w.-]+#\d+$|https?://)`, "write it like github:octo/repo#15")),
		reflect.TypeFor[v1.Name]():            matching(`^[a-z0-9][a-z0-9-]*$`, "use lower-case letters, digits and dashes"),
		reflect.TypeFor[v1.HarnessName]():     all(word, example("claude", "codex", "gemini")),
		reflect.TypeFor[v1.State]():           oneOf(v1.Running, v1.Suspended, v1.Closed),
		reflect.TypeFor[v1.StartPolicy]():     oneOf(v1.Immediately, v1.OnDemand),
		reflect.TypeFor[config.Delivery]():    oneOf(config.DeliverAuto, config.DeliverByPaste),
		reflect.TypeFor[config.HarnessKind](): oneOf(config.Kinds()...),
	}[t]
	if apply == nil {
		return nil
	}
	schema := &jsonschema.Schema{Type: "string"}
	apply(schema)
	return schema
}

var (
	word     = matching(`^\w[\w.-]*$`, "use letters, digits, dots, dashes and underscores, and start with a letter or digit")
	variable = matching(`^[A-Za-z_]\w*$`, "a variable's name has letters, digits and underscores, and starts with no digit, like MY_VAR")
)

func all(rules ...rule) rule {
	return func(s *jsonschema.Schema) {
		for _, apply := range rules {
			apply(s)
		}
	}
}

func matching(pattern, advice string) rule {
	return func(s *jsonschema.Schema) {
		s.Pattern, s.Extras = pattern, map[string]any{"patternErrorMessage": advice}
	}
}

func oneOf[T ~string](choices ...T) rule {
	return func(s *jsonschema.Schema) {
		for _, choice := range choices {
			s.Enum = append(s.Enum, choice)
		}
	}
}

func keys(apply rule) rule {
	return func(s *jsonschema.Schema) {
		s.PropertyNames = &jsonschema.Schema{}
		apply(s.PropertyNames)
	}
}

func ignored(key string, property *jsonschema.Schema) rule {
	return func(s *jsonschema.Schema) { s.Properties.Set(key, property) }
}

// format names a form of text for the docs. It is a title, since JSON Schema's own formats mean other things.
func format(name string) rule       { return func(s *jsonschema.Schema) { s.Title = name } }
func example(values ...any) rule    { return func(s *jsonschema.Schema) { s.Examples = values } }
func positive(s *jsonschema.Schema) { s.Minimum = "1" }

package schema

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxMerges is how deeply one mapping may merge another. It also ends a mapping that merges itself.
const maxMerges = 16

// walker goes down a syntax tree, a schema and a Go value together. It never goes deeper than the Go type.
type walker struct {
	doc *Document
	top *rule
}

func (w *walker) refuse(node *yaml.Node, path Path, format string, args ...any) {
	if !w.doc.Exhausted() {
		w.doc.add(w.doc.problem(node.Line, path, fmt.Sprintf(format, args...)))
	}
}

// visit charges for a node, and reports whether the walk goes on.
func (w *walker) visit(node *yaml.Node) bool {
	cost := 1 + len(resolve(node).Value)
	if cost > *w.doc.budget {
		w.refuse(node, nil, "the document is too large once its aliases are written out")
	}
	*w.doc.budget -= cost
	return !w.doc.Exhausted() && !w.doc.full()
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool  { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }
func isEmpty(node *yaml.Node) bool { return isNull(node) && node.Value == "" }

func (w *walker) value(node *yaml.Node, r *rule, into reflect.Value, path Path) {
	if !w.visit(node) {
		return
	}
	node, r = resolve(node), r.orAny()
	switch {
	case node.Style&yaml.TaggedStyle != 0 && !slices.Contains(knownTags, node.Tag):
		w.refuse(node, path, "YAML reads %s as a tag, which means nothing here; put quotes around a value that starts with !", quote(node.Tag))
	case into.Kind() == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		w.value(node, r, into.Elem(), path)
	case isScalar(into):
		if err := setScalar(node, r, into); err != nil {
			w.refuse(node, path, "%v", err)
		}
	case into.Kind() == reflect.Slice:
		w.list(node, r, into, path)
	case node.Kind != yaml.MappingNode && !isNull(node):
		w.refuse(node, path, "expected keys and values, not %s; %s", describe(node), mappingAdvice(node, r, into))
	case into.Kind() == reflect.Map:
		w.dictionary(node, r, into, path)
	default:
		w.object(node, r, into, path)
	}
}

var knownTags = []string{"!!str", "!!binary", "!!int", "!!bool", "!!null", "!!map", "!!seq"}

func mappingAdvice(node *yaml.Node, r *rule, into reflect.Value) string {
	switch {
	case into.Kind() == reflect.Map:
		return "write each as KEY: value, with no dash before it"
	case node.Kind == yaml.ScalarNode && slices.Contains(r.Required, "name"):
		return "write it as name: " + quote(node.Value)
	}
	return "write key: value, where a key is " + oneOf(keysOf(into.Type()))
}

func (w *walker) list(node *yaml.Node, r *rule, into reflect.Value, path Path) {
	switch {
	case node.Kind == yaml.ScalarNode && !isNull(node):
		w.refuse(node, path, "expected a list, not %s; write it like [%s]", describe(node), strings.Join(strings.Fields(strings.ReplaceAll(clip(node.Value), ",", " ")), ", "))
	case node.Kind == yaml.MappingNode:
		w.refuse(node, path, "expected a list, not %s; start each item with a dash", describe(node))
	case len(node.Content) > 0:
		into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
		for i, item := range node.Content {
			if isEmpty(item) {
				w.refuse(item, path.To(Index(i)), `this item is empty; remove it, or write "" for empty text`)
				continue
			}
			w.value(item, r.Items, into.Index(i), path.To(Index(i)))
		}
	}
}

func (w *walker) dictionary(node *yaml.Node, r *rule, into reflect.Value, path Path) {
	for _, e := range w.entries(node, path, 0) {
		key, value := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
		at := path.To(e.key.Value)
		if err := setText(e.key.Value, r.PropertyNames.orAny(), key); err != nil {
			w.refuse(e.key, at, "%v", err)
		}
		w.value(e.value, r.Values.rule, value, at)
		if into.IsNil() {
			into.Set(reflect.MakeMap(into.Type()))
		}
		into.SetMapIndex(key, value)
	}
}

func (w *walker) object(node *yaml.Node, r *rule, into reflect.Value, path Path) {
	fields, missing := fieldsOf(into.Type()), slices.Clone(r.Required)
	for _, e := range w.entries(node, path, 0) {
		key, at := e.key.Value, path.To(e.key.Value)
		property := r.Properties[key].orAny()
		i := slices.IndexFunc(fields, func(f field) bool { return f.key == key })
		switch {
		case w.doc.full():
			return
		case property.ReadOnly:
		case property.Deprecation != "":
			w.doc.Warnings = append(w.doc.Warnings, Problem{File: w.doc.File, Path: at, Message: property.Deprecation}.Error())
		case i < 0:
			keys := keysOf(into.Type())
			w.refuse(e.key, at, "unknown key; %s", w.keyAdvice(key, keys))
			key = Nearest(key, keys) // One slip is one problem, so the key that was meant is not missed.
		case isUnset(resolve(e.value), property):
			continue
		default:
			w.value(e.value, property, into.Field(fields[i].index), at)
		}
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == key })
	}
	for _, key := range missing {
		property := r.Properties[key]
		if examples := slices.Concat(property.Enum, property.Examples); len(examples) > 0 {
			w.refuse(node, path.To(key), "is missing; add it, like %s: %s", key, examples[0])
		} else {
			w.refuse(node, path.To(key), "is missing or empty; is the file cut short?")
		}
	}
}

// isUnset reports whether a key with this value is as good as left out. It is not where ~ is also a
// valid text, nor where a choice is left blank, as in a file cut after "state:".
func isUnset(node *yaml.Node, r *rule) bool {
	ambiguous := node.Value == "~" && r.Pattern != nil && r.Pattern.matches("~") || node.Value == "" && r.Enum != nil
	return isNull(node) && !ambiguous
}

// keyAdvice suggests a key here, or the place where a wrongly indented one belongs.
func (w *walker) keyAdvice(key string, here []string) string {
	homes := homesOf(key, w.top, nil)
	switch {
	case len(homes) == 0:
		return suggest(key, here)
	case Nearest(key, here) != "":
		return suggest(key, here) + " If not, it belongs " + oneOf(homes)
	}
	return "it belongs " + oneOf(homes) + ", so check the indentation"
}

func homesOf(key string, r *rule, path Path) (homes []string) {
	switch {
	case r == nil:
		return nil
	case r.Properties[key] != nil && len(path) == 0:
		homes = []string{"at the top"}
	case r.Properties[key] != nil:
		homes = []string{"under " + path.String()}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Properties)) {
		homes = append(homes, homesOf(key, r.Properties[name], path.To(name))...)
	}
	return slices.Concat(homes, homesOf(key, r.Items, path.To("[]")), homesOf(key, r.Values.rule, path.To("NAME")))
}

type entry struct{ key, value *yaml.Node }

// entries lists a mapping's keys and values, and then those that it merges with << and lacks itself.
func (w *walker) entries(node *yaml.Node, path Path, depth int) []entry {
	var own, merged []entry
	lines := make(map[string]int, len(node.Content)/2)
	for i := 0; i+1 < len(node.Content) && w.visit(node.Content[i]); i += 2 {
		key, value := resolve(node.Content[i]), node.Content[i+1]
		switch first := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			w.refuse(key, path, "a key must be text, not %s", describe(key))
		case first > 0:
			w.refuse(key, path.To(key.Value), "is already set on line %d; keep one of the two", w.doc.skipped+first)
		case key.Tag == "!!merge":
			merged = w.merge(value, path, depth)
		default:
			own = append(own, entry{key, value})
		}
		lines[key.Value] = key.Line
	}
	for _, e := range merged {
		if lines[e.key.Value] == 0 {
			own, lines[e.key.Value] = append(own, e), e.key.Line
		}
	}
	return own
}

func (w *walker) merge(from *yaml.Node, path Path, depth int) (merged []entry) {
	sources := []*yaml.Node{from}
	if list := resolve(from); list.Kind == yaml.SequenceNode {
		sources = list.Content
	}
	for _, source := range sources {
		switch {
		case !w.visit(source):
			return nil
		case resolve(source).Kind != yaml.MappingNode:
			w.refuse(source, path, "<< merges keys and values, not %s", describe(resolve(source)))
		case depth >= maxMerges:
			w.refuse(source, path, "merges with << are nested more than %d deep", maxMerges)
			*w.doc.budget = -1
		default:
			merged = append(merged, w.entries(resolve(source), path, depth+1)...)
		}
	}
	return merged
}

func describe(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "keys and values"
	case yaml.SequenceNode:
		return "a list"
	default:
		return quote(node.Value)
	}
}

package schema

import (
	"encoding"
	"reflect"
	"strings"
	"sync"
)

// field is a struct's field, under the key that its json tag gives it.
type field struct {
	key      string
	index    int
	optional bool
}

var fieldCache sync.Map

func fieldsOf(t reflect.Type) []field {
	cached, _ := fieldCache.Load(t)
	fields, known := cached.([]field)
	if known {
		return fields
	}
	for i := range t.NumField() {
		if key, options, _ := strings.Cut(t.Field(i).Tag.Get("json"), ","); key != "" && key != "-" {
			fields = append(fields, field{key: key, index: i, optional: strings.Contains(options, "omit")})
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

func keysOf(t reflect.Type) (keys []string) {
	for _, f := range fieldsOf(t) {
		keys = append(keys, f.key)
	}
	return keys
}

func isScalar(v reflect.Value) bool {
	kind := v.Kind()
	return kind != reflect.Struct && kind != reflect.Map && kind != reflect.Slice || hasTextForm(v)
}

func hasTextForm(v reflect.Value) bool {
	return v.Type().Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

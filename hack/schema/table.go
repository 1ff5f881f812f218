package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/invopop/jsonschema"
)

const (
	tableStart = "<!-- Generated from the Go types by: go generate ./api/schema -->\n"
	tableEnd   = "<!-- End of the generated table. -->\n"
)

// withTable returns a page with its table of keys brought up to date.
func withTable(page string, root *jsonschema.Schema) ([]byte, error) {
	text, err := os.ReadFile(page)
	if err != nil {
		return nil, err
	}
	before, rest, _ := strings.Cut(string(text), tableStart)
	_, after, found := strings.Cut(rest, tableEnd)
	if !found {
		return nil, fmt.Errorf("%s needs the lines %q and %q around its table", page, tableStart, tableEnd)
	}
	var table strings.Builder
	table.WriteString("\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n")
	walk(root, "", func(key string, s *jsonschema.Schema) {
		if !isField(key) || s.Properties != nil {
			return
		}
		value := ""
		if s.Default != nil {
			value = "`" + strings.Trim(fmt.Sprintf("%s", s.Default), `"`) + "`"
		} else if s.Type == "boolean" {
			value = "`false`"
		}
		fmt.Fprintf(&table, "| `%s` | %s | %s | %s |\n", key, valueOf(s), value, strings.ReplaceAll(s.Description, "*", `\*`))
	})
	return []byte(before + tableStart + table.String() + "\n" + tableEnd + after), nil
}

func valueOf(s *jsonschema.Schema) string {
	var choices []string
	for _, choice := range s.Enum {
		choices = append(choices, fmt.Sprintf("`%s`", choice))
	}
	kinds := map[string]string{"string": "text", "integer": "number", "boolean": "`true`, `false`", "array": "list", "object": "map"}
	return cmp.Or(strings.Join(choices, ", "), s.Title, kinds[s.Type], "any")
}

package main

import (
	"os"
	"strings"
	"testing"

	"the-loop/config"
	"the-loop/internal/manifest"
	"the-loop/internal/registry"
)

func TestTheExamplesInTheDocsAreValid(t *testing.T) {
	for _, c := range []struct {
		page, language string
		read           func([]byte) error
	}{
		{"config.md", "yaml", func(text []byte) error { _, _, err := config.Parse("example", text); return err }},
		{"spec.md", "yaml", func(text []byte) error {
			_, err := manifest.DecodeAll(config.Default(), "example", text, "")
			return err
		}},
		{"spec.md", "json", func(text []byte) error { _, err := registry.Decode("example", text); return err }},
	} {
		page, err := os.ReadFile("../../docs/" + c.page)
		blocks := strings.Split(string(page), "```"+c.language+"\n")[1:]
		if len(blocks) == 0 {
			t.Errorf("%s has no %s example: %v", c.page, c.language, err)
		}
		for _, block := range blocks {
			example, _, _ := strings.Cut(block, "```")
			if err := c.read([]byte(example)); err != nil {
				t.Errorf("%s: %v", c.page, err)
			}
		}
	}
}

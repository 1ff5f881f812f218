package main

import (
	"os"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

func TestTheSchemasAndTheDocsMatchTheGoTypes(t *testing.T) {
	t.Chdir("../..")
	files, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range files {
		if got, _ := os.ReadFile(path); string(got) != string(want) {
			t.Errorf("%s is out of date; run: go generate ./api/schema\n%s", path, udiff.Unified(path, "generated", string(got), string(want)))
		}
	}
}

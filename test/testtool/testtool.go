// Package testtool finds the real programs that tests run against.
package testtool

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// pinned are the programs that `make test` takes only from its own folder, never from a person's PATH.
var pinned = []string{"claude", "codex", "gemini"}

// Need returns the path of the program name on PATH. If it is missing the test is
// skipped, except in CI, where a skip would pass for a result.
func Need(t testing.TB, name string) string {
	t.Helper()
	program := name
	if slices.Contains(pinned, name) {
		program = filepath.Join(os.Getenv("THE_LOOP_TOOLS"), name)
	}
	path, err := exec.LookPath(program)
	if err == nil {
		return path
	}
	stop := t.Skipf
	if os.Getenv("CI") == "true" {
		stop = t.Fatalf
	}
	stop("this test needs %s; `make test` installs it or says how to: %v", name, err)
	return ""
}

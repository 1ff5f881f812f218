// Package testtool finds the real programs that tests run against.
package testtool

import (
	"os"
	"os/exec"
	"testing"
)

// Need returns the path of the program name on PATH. If it is missing the test is
// skipped, except in CI, where a skip would pass for a result.
func Need(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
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

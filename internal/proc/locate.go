package proc

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Locate finds a program that is to run in dir with path as its PATH. A relative entry of PATH is
// skipped: it would let a checkout supply the agent.
func Locate(program, path, dir string) (string, error) {
	if filepath.IsAbs(program) {
		return exec.LookPath(program)
	}
	if strings.ContainsRune(program, os.PathSeparator) {
		return exec.LookPath(filepath.Join(dir, program))
	}
	for _, entry := range filepath.SplitList(path) {
		if found, err := exec.LookPath(filepath.Join(entry, program)); err == nil && filepath.IsAbs(entry) {
			return found, nil
		}
	}
	return "", fmt.Errorf("%q is not on the-loop's PATH", program)
}

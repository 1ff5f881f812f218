// Package deps checks what the-loop needs from the host, its programs and the webhook secret, and
// says how to get what is missing. It never installs anything.
package deps

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"the-loop/config"
	"the-loop/internal/tmux"
)

// Tool is a program that must be on PATH.
type Tool struct {
	Name string
	// Purpose completes "it ...".
	Purpose     string
	versionFlag string
	oldest      string
	// elsewhere is a source for systems whose own package is absent or too old.
	elsewhere string
}

// Needed returns the tools that a configuration needs.
func Needed(cfg *config.Config) []Tool {
	tools := []Tool{
		{"tmux", "hosts every agent", "-V", tmux.Oldest.String(), "https://github.com/tmux/tmux/wiki/Installing"},
		{"git", "makes a worktree for each work item", "--version", "2.17", "https://git-scm.com/downloads"},
	}
	if cfg.Web.Enabled {
		// 1.7.4 is the first that is read-only unless told otherwise, and so has --writable.
		tools = append(tools, Tool{"ttyd", "serves the web terminal, which web.enabled asks for", "--version", "1.7.4", "https://github.com/tsl0922/ttyd/releases"})
	}
	return tools
}

// Check returns nil if every needed tool is there, and otherwise says how to install each that is not.
func Check(ctx context.Context, cfg *config.Config) error {
	var problems []error
	for _, tool := range Needed(cfg) {
		if _, err := tool.Version(ctx); err != nil {
			problems = append(problems, fmt.Errorf("%w\n  %s", err, strings.Join(tool.Install(runtime.GOOS), "\n  ")))
		}
	}
	return errors.Join(problems...)
}

// Version returns the installed version, or why it will not do.
func (t Tool) Version(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, t.Name, t.versionFlag)
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("%s is not on PATH, and it %s; install version %s or newer", t.Name, t.Purpose, t.oldest)
	}
	if err != nil {
		return "", fmt.Errorf("%s %s failed (%w) and said %q; install it again", t.Name, t.versionFlag, err, strings.TrimSpace(string(out)))
	}
	m := regexp.MustCompile(`(\d+(?:\.\d+)+)[a-z]?`).FindStringSubmatch(string(out))
	if m == nil {
		return "", fmt.Errorf("%s gave its version as %q; install release %s or newer", t.Name, strings.TrimSpace(string(out)), t.oldest)
	}
	if slices.Compare(numbers(m[1]), numbers(t.oldest)) < 0 {
		return "", fmt.Errorf("%s %s is too old; install version %s or newer", t.Name, m[0], t.oldest)
	}
	return m[0], nil
}

func numbers(version string) (parts []int) {
	for part := range strings.SplitSeq(version, ".") {
		n, _ := strconv.Atoi(part)
		parts = append(parts, n)
	}
	return parts
}

// Install returns the ways to get the tool on an operating system, one on each line.
func (t Tool) Install(goos string) []string {
	linux := []string{
		"Debian, Ubuntu:  sudo apt install " + t.Name,
		"Fedora:          sudo dnf install " + t.Name,
		"Arch:            sudo pacman -S " + t.Name,
	}
	mac := []string{"macOS:           brew install " + t.Name}
	anywhere := []string{
		"conda:           conda install -c conda-forge " + t.Name,
		"otherwise:       " + t.elsewhere,
	}
	if goos == "darwin" {
		return slices.Concat(mac, anywhere)
	}
	return slices.Concat(linux, mac, anywhere)
}

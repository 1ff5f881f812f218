// Package service runs the daemon under systemd: it writes the user unit, reports readiness and
// feeds the watchdog.
package service

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/renameio/v2"

	"the-loop/config/systemd"
	"the-loop/internal/home"
)

// Name is the unit's name.
const Name = "the-loop.service"

const environmentTemplate = `# The service's environment, which its agents inherit. One KEY=value on a line, with no "export".
# After a change: systemctl --user restart the-loop
#GH_TOKEN=
#ANTHROPIC_API_KEY=
#OPENAI_API_KEY=
#GEMINI_API_KEY=
#SSH_AUTH_SOCK=
`

// Unit is what differs from one person's unit to the next.
type Unit struct {
	// Program is the absolute path of the binary.
	Program string
	Home    home.Dir
	// Path is the PATH on which the daemon and its agents find programs.
	Path string
}

// EnvironmentFile is the file that holds the service's keys.
func (u Unit) EnvironmentFile() string { return u.Home.Path("environment") }

// Install writes the unit into a folder, and creates the environment file if it is missing.
// It replaces only a unit that it wrote for the same home.
func (u Unit) Install(dir string) (path string, err error) {
	text, err := u.render()
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, Name)
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	header, _, _ := strings.Cut(text, "\n")
	if lines := strings.Split(string(old), "\n"); err == nil && (lines[0] != header || !slices.Contains(lines, u.homeLine())) {
		return "", fmt.Errorf("%s was not written by the-loop for %s, so it is left alone; move it away and try again", path, u.Home)
	}
	if err := errors.Join(os.MkdirAll(dir, 0o755), u.createEnvironmentFile()); err != nil {
		return "", err
	}
	return path, renameio.WriteFile(path, []byte(text), 0o644)
}

func (u Unit) createEnvironmentFile() error {
	if _, err := os.Lstat(u.EnvironmentFile()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return renameio.WriteFile(u.EnvironmentFile(), []byte(environmentTemplate), 0o600)
}

func (u Unit) homeLine() string { return "Environment=" + quote(home.EnvHome+"="+string(u.Home)) }

func (u Unit) render() (string, error) {
	for _, value := range []string{u.Program, string(u.Home), u.Path} {
		if !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
			return "", fmt.Errorf("a unit file cannot hold %q, which has a control character or is not UTF-8", value)
		}
	}
	if strings.ContainsAny(u.Program, `"'\`) {
		return "", fmt.Errorf("systemd does not run a program whose path has a quote or a backslash; move %s", u.Program)
	}
	// A relative entry would let a checkout supply the programs that the daemon runs.
	path := slices.DeleteFunc(filepath.SplitList(u.Path), func(dir string) bool { return !filepath.IsAbs(dir) })
	// EnvironmentFile takes no quotes, and is a glob pattern.
	literal := strings.NewReplacer(`%`, `%%`, `\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `{`, `\{`)
	ours := map[string]string{
		"ExecStart=":                  "ExecStart=" + quote(u.Program) + " run",
		"Environment=" + home.EnvHome: u.homeLine(),
		"Environment=PATH=":           "Environment=" + quote("PATH="+strings.Join(path, ":")),
		"EnvironmentFile=":            "EnvironmentFile=-" + literal.Replace(u.EnvironmentFile()),
	}
	lines := strings.Split(systemd.Unit, "\n")
	for prefix, line := range ours {
		lines[slices.IndexFunc(lines, func(l string) bool { return strings.HasPrefix(l, prefix) })] = line
	}
	return strings.Join(lines, "\n"), nil
}

// quote makes one word. A dollar sign stays: systemd expands it only in a command's arguments.
func quote(word string) string {
	return `"` + strings.NewReplacer(`%`, `%%`, `\`, `\\`, `"`, `\"`).Replace(word) + `"`
}

package tmux

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"the-loop/api/schema"
	"the-loop/internal/home"
)

// harmless are the options that change only how keys are read and how things look to a person.
var harmless = []string{
	"prefix", "prefix2", "mouse", "mode-keys", "repeat-time", "word-separators", "wrap-search", "synchronize-panes",
	"set-clipboard", "copy-command", "set-titles", "set-titles-string", "display-time", "display-panes-time",
	"status", "status-*", "window-status-*", "visual-*", "pane-border-lines", "*-style", "*-colour",
}

// maxConf keeps the work on a tmux.conf well inside the timeout of one call.
const maxConf = 128 << 10

// userConf is what may be used of the home's tmux.conf. tmux never reads the file itself: each
// statement is checked and quoted afresh, so no slip in reading it can let another command through.
type userConf struct {
	path string
	// allowed are ready to run.
	allowed []statement
	skipped []string
}

// SkippedBindings says which lines of a home's tmux.conf are not used, and why, as far as is known without a server.
func SkippedBindings(dir home.Dir) []string { return readUserConf(dir).skipped }

func readUserConf(dir home.Dir) *userConf {
	conf := &userConf{path: dir.Path("tmux.conf")}
	info, err := os.Stat(conf.path)
	if errors.Is(err, fs.ErrNotExist) {
		return conf
	}
	var data []byte
	if err == nil && (!info.Mode().IsRegular() || info.Size() > maxConf) {
		err = fmt.Errorf("it is not a file of at most %d KB", maxConf>>10)
	} else if err == nil {
		data, err = os.ReadFile(conf.path)
	}
	if err != nil {
		conf.skipped = []string{fmt.Sprintf("%s is skipped: %v", conf.path, err)}
		return conf
	}
	statements, err := parseConf(string(schema.Text(data)))
	if last := len(statements) - 1; err != nil {
		defer conf.skip(statements[last], err.Error()+", so the rest of the file is skipped too")
		statements = statements[:last]
	}
	conf.sort(statements)
	return conf
}

func (u *userConf) skip(s statement, why string) {
	u.skipped = append(u.skipped, fmt.Sprintf("%s:%d is skipped: %s", u.path, s.line, why))
}

func (u *userConf) sort(statements []statement) {
	conditions, set := 0, map[string]bool{}
	for _, s := range statements {
		switch command := s.words[0]; {
		case command == "%if" || conditions > 0:
			if conditions == 0 {
				u.skip(s, "nothing from %if to %endif is used")
			}
			conditions += map[string]int{"%if": 1, "%endif": -1}[command]
		case isCommand(command, "bind-key", 4), isCommand(command, "unbind-key", 3):
			if danger := dangerIn(s.words[1:]); danger != "" {
				u.skip(s, fmt.Sprintf("its key would run %.60q, which could change what the-loop relies on", danger))
			} else {
				u.allowed = append(u.allowed, s)
			}
		case setsOption(command):
			u.option(s, set)
		default:
			u.skip(s, fmt.Sprintf("only bind-key, unbind-key and set-option are used, not %.60q", command))
		}
	}
}

// option takes a harmless option, always globally, since there is no current session.
func (u *userConf) option(s statement, set map[string]bool) {
	flags, rest := splitFlags(s.words[1:])
	if len(rest) < 1 || !isHarmless(rest[0]) {
		u.skip(s, fmt.Sprintf("%.60q is not an option for keys or looks", strings.Join(rest[:min(len(rest), 1)], "")))
		return
	}
	// Without this, each new daemon would append to the value, or toggle it, once more.
	if !set[rest[0]] && (strings.Contains(flags, "a") || len(rest) == 1) {
		u.allowed = append(u.allowed, statement{s.line, []string{"set-option", "-gqu", rest[0]}})
	}
	set[rest[0]] = true
	flags = strings.NewReplacer("s", "", "w", "", "p", "", "o", "").Replace(flags)
	u.allowed = append(u.allowed, statement{s.line, append([]string{"set-option", "-g" + flags, "--"}, rest...)})
}

func splitFlags(words []string) (flags string, rest []string) {
	for len(words) > 0 && strings.HasPrefix(words[0], "-") {
		flags, words = flags+strings.TrimLeft(words[0], "-"), words[1:]
	}
	return flags, words
}

func isHarmless(option string) bool {
	return slices.ContainsFunc(harmless, func(pattern string) bool {
		matched, _ := path.Match(pattern, option)
		return matched && option[0] != '@'
	})
}

// isCommand allows for the abbreviations that tmux takes.
func isCommand(word, command string, shortest int) bool {
	return len(word) >= shortest && strings.HasPrefix(command, word)
}

func setsOption(word string) bool {
	return word == "set" || word == "setw" || isCommand(word, "set-option", 5) || isCommand(word, "set-window-option", 5)
}

// dangerIn finds, at any depth of quoting, a command by which a key would do what the file itself may not.
// The usual one reloads ~/.tmux.conf.
func dangerIn(words []string) string {
	fields := strings.FieldsFunc(strings.Join(words, " "), func(r rune) bool { return strings.ContainsRune(" \t\n;{}\"'\\", r) })
	for i, field := range fields {
		if isCommand(field, "source-file", 2) || isCommand(field, "set-hook", 5) || isCommand(field, "set-environment", 5) || field == "setenv" {
			return field
		}
		if !setsOption(field) {
			continue
		}
		if _, rest := splitFlags(fields[i+1:]); len(rest) > 0 && !isHarmless(rest[0]) {
			return field + " " + rest[0]
		}
	}
	return ""
}

// applyBindings gives a running server the home's tmux.conf. Nothing in that can fail the caller.
func (c *Client) applyBindings() {
	conf := readUserConf(c.home)
	if len(conf.allowed) > 0 {
		c.runUserConf(conf)
	}
	for _, note := range conf.skipped {
		if c.Warn != nil {
			c.Warn(note)
		}
	}
}

func (c *Client) runUserConf(conf *userConf) {
	var script strings.Builder
	for i, s := range conf.allowed {
		words := make([]string, len(s.words))
		for j, word := range s.words {
			words[j] = quote(word)
		}
		// As text, a statement is parsed when its turn comes, so a bad one fails alone.
		script.WriteString("if-shell -F 1 " + quote(strings.Join(words, " ")+" ; "+say(strconv.Itoa(i))) + "\n")
	}
	r := c.newRunner(1).run(script.String()+say(done)+"\n", nil)
	if !strings.HasSuffix(r.out, done+"\n") {
		if err := r.cause(); !errors.Is(err, errNoServer) {
			conf.skipped = append(conf.skipped, fmt.Sprintf("%s is skipped: %v", conf.path, err))
		}
		return
	}
	ran := strings.Fields(r.out)
	for i, s := range conf.allowed {
		if ran[0] == strconv.Itoa(i) {
			ran = ran[1:]
			continue
		}
		var complaint string
		complaint, r.complaints, _ = strings.Cut(r.complaints, "\n")
		conf.skip(s, fmt.Sprintf("tmux said %q", complaint))
	}
}

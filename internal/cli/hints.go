package cli

import (
	"regexp"
	"strings"

	"the-loop/internal/console"
	"the-loop/internal/store"
)

// program is what to type for a further command on the same home.
func (a *app) program() string {
	if a.homeFlag != "" {
		if dir, err := a.home(); err == nil {
			return console.Command("the-loop", "--home", string(dir))
		}
	}
	return "the-loop"
}

// forThisHome makes the commands in an error, a warning or a remedy safe to paste. The packages that
// word them write a plain "the-loop", since only this one knows how the home was chosen, and a plain
// "the-loop run", which becomes the command that last ran the home's daemon.
// It is not for screens, prompts or other people's text, which are shown as they are.
func (a *app) forThisHome(message string) string {
	dir, err := a.home()
	if err != nil || !strings.Contains(message, "the-loop ") {
		return message
	}
	var names []string
	for _, cmd := range a.root.Commands() {
		if !cmd.Hidden {
			names = append(names, cmd.Name())
		}
	}
	program := a.program()
	hint := regexp.MustCompile("(^|[ `])the-loop (" + strings.Join(names, "|") + `)\b`)
	return hint.ReplaceAllStringFunc(message, func(found string) string {
		before, command, _ := strings.Cut(found, "the-loop ")
		if store.Mode(command) == store.ModeRun {
			command = string(store.LastMode(dir))
		}
		return before + program + " " + command
	})
}

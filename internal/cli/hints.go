package cli

import (
	"regexp"
	"strings"

	"the-loop/internal/console"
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
// word them write a plain "the-loop", since only this one knows how the home was chosen.
// It is not for screens, prompts or other people's text, which are shown as they are.
func (a *app) forThisHome(message string) string {
	if a.homeFlag == "" {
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
	return hint.ReplaceAllStringFunc(message, func(found string) string { return strings.Replace(found, "the-loop", program, 1) })
}

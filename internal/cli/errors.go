package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"the-loop/internal/console"
)

// The exit codes.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

// errReported ends a command with exit code 1 and no message, because its output has said it all.
var errReported = errors.New("failed")

// usageError is wrong usage that a command finds itself. What cobra finds needs no mark.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// report prints a command's error and returns its exit code.
func (a *app) report(cmd *cobra.Command, err error) int {
	label := console.Red.Of("error:")
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, errReported):
	case !a.started || errors.As(err, new(usageError)):
		// The first line may name the command that was misused, which is no hint.
		problem, _, _ := strings.Cut(err.Error(), "\n")
		hints := a.forThisHome(strings.TrimPrefix(err.Error(), problem))
		a.errOut.Printf("%s %s%s\n  usage and examples:  %s --help\n", label, problem, hints, cmd.CommandPath())
		return exitUsage
	case errors.Is(err, context.Canceled):
		a.errOut.Printf("%s interrupted\n", label)
	default:
		a.errOut.Printf("%s %s\n", label, a.forThisHome(err.Error()))
	}
	return exitFailed
}

// warnf prints a warning on standard error.
func (a *app) warnf(format string, args ...any) {
	a.errOut.Printf("%s %s\n", console.Yellow.Of("warning:"), a.forThisHome(fmt.Sprintf(format, args...)))
}

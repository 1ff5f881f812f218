// Command the-loop keeps a coding agent in tmux for each GitHub work item. This package only wires the parts together.
package main

import (
	"context"
	"os"
	"runtime/debug"
	"strings"

	"the-loop/internal/cli"
)

// version is set by the linker, or else is what `go install` worked out from git.
var version = "dev"

func main() {
	if version == "dev" {
		if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
			version = info.Main.Version
		}
	}
	os.Exit(cli.Main(context.Background(), os.Args[1:], cli.Wiring{Version: version, Daemon: runDaemon, Settle: settle}))
}

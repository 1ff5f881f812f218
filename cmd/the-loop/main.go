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
	// A command is over in a moment, and would spend much of that collecting garbage. The daemon sets its own pace.
	setGCPercent(400)
	os.Exit(cli.Main(context.Background(), os.Args[1:], cli.Wiring{Version: version, Daemon: runDaemon, Settle: settle}))
}

func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

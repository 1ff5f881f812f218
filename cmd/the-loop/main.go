// Command the-loop keeps a coding agent in tmux for each GitHub work item. This package only wires the parts together.
package main

import (
	"context"
	"os"

	"the-loop/internal/cli"
)

// version is set by the linker.
var version = "dev"

func main() {
	os.Exit(cli.Main(context.Background(), os.Args[1:], cli.Wiring{Version: version, Daemon: runDaemon, Settle: settle}))
}

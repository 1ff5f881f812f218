package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"
)

func (a *app) versionCommand() *cobra.Command {
	return noArgs(&cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  the-loop version",
		RunE: func(*cobra.Command, []string) error {
			a.out.Printf("%s", a.versionLine())
			return nil
		},
	})
}

func (a *app) versionLine() string {
	return fmt.Sprintf("the-loop %s (%s, %s/%s)\n", a.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

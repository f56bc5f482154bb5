package cli

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/version"
)

func (a *app) versionCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print Placard's version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if asJSON {
				return a.out.json(map[string]string{"version": version.String(), "go": runtime.Version(), "platform": platform})
			}
			a.out.line("placard %s (%s, %s)", version.String(), runtime.Version(), platform)
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print it as JSON")
	return cmd
}

package cli

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/install"
	"github.com/placard/placard/internal/version"
)

func (a *app) version() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "version", Short: "Say which build this is", Args: cobra.NoArgs,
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

// completeChoices offers the values of the flags that have only a few, on every command below root.
func completeChoices(root *cobra.Command) {
	for name, choices := range map[string][]string{
		"require": {"verified", "identity", "none"}, "client": install.Clients, "transport": {catalog.TransportHTTP, catalog.TransportSSE},
		"format": {"text", "json", "github"}, "log-format": {"text", "json"}, "log-level": {"debug", "info", "warn", "error"},
	} {
		if root.Flags().Lookup(name) != nil {
			_ = root.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // it has none yet
		}
	}
	for _, cmd := range root.Commands() {
		completeChoices(cmd)
	}
}

package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/scaffold"
)

func (a *app) init() *cobra.Command {
	var s source
	cmd := &cobra.Command{
		Use:     "init DOMAIN",
		Short:   "Start a site: a placard.yaml and a signing key",
		Long:    "Write a short placard.yaml and make a signing key. Neither is ever overwritten.",
		Example: "  placard init example.com",
		Args:    one("example.com"),
		RunE: func(_ *cobra.Command, args []string) error {
			domain, err := config.Domain(args[0])
			if err != nil {
				return err
			}
			result, err := scaffold.Create(string(s), domain, scaffold.Template(domain))
			for _, path := range result.Written {
				a.out.line("wrote %s", path)
			}
			for _, kept := range result.Kept {
				a.log.line("kept %s", kept)
			}
			switch {
			case err != nil:
				return err
			case len(result.Written) == 0:
				return fmt.Errorf("this site is already set up, and nothing was changed; edit %s, then run placard build", s)
			case result.HasNewKey:
				a.log.line("Back up the key file: git ignores it, and nothing can sign for these keys without it.")
			}
			a.log.line("Next: describe your services in %s, then run placard build -o public", s)
			return nil
		},
	}
	s.addTo(cmd)
	return cmd
}

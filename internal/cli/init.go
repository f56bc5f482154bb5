package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/publisher/scaffold"
	"github.com/placard/placard/internal/publisher/scaffold/importer"
)

type initFlags struct {
	config  configFlag
	imports importFlags
}

func (a *app) initCommand() *cobra.Command {
	var f initFlags
	cmd := &cobra.Command{
		Use:   "init DOMAIN [-- COMMAND...]",
		Short: "Start a site: a placard.yaml and a signing key",
		Long: "Write a short placard.yaml and make a signing key. Neither is ever overwritten.\n" +
			"placard.yaml can be filled from what you already run or publish.\n" +
			"A COMMAND is run, with no shell, and read as an MCP server on its standard input and output.",
		Example: "  placard init example.com\n" +
			"  placard init example.com --mcp http://localhost:3000/mcp --skills skills\n" +
			"  placard init example.com --from server.json\n" +
			"  placard init example.com -- npx -y @example/server@1.2.0",
		Args: func(cmd *cobra.Command, args []string) error {
			own, err := f.imports.takeCommand(cmd, args)
			if err != nil {
				return err
			}
			return oneArgument("example.com")(cmd, own)
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.runInit(cmd.Context(), &f, args[0]) },
	}
	f.config.addTo(cmd)
	f.imports.addTo(cmd)
	return cmd
}

func (a *app) runInit(ctx context.Context, f *initFlags, typedDomain string) error {
	domain, err := config.ParseDomain(typedDomain)
	if err != nil {
		return err
	}
	content, files, err := a.draftConfig(ctx, f, domain)
	if err != nil {
		return withExitStatus(err)
	}

	// Some files may have been written even if there is an error, and the user is told of those.
	result, err := scaffold.Create(ctx, f.config.path, domain, content, files)
	for _, path := range result.Written {
		a.out.line("wrote %s", path)
	}
	for _, kept := range result.Kept {
		a.log.line("kept %s", kept)
	}
	if err != nil {
		return err
	}
	if len(result.Written) == 0 {
		return fmt.Errorf("this site is already set up, and nothing was changed; edit %s, then run placard build", f.config.path)
	}
	if result.HasNewKey {
		a.log.line("Back up the key file: git ignores it, and nothing can sign for these keys without it.")
	}
	if len(f.imports.catalogs) > 0 && !importer.HasDefinitions(files) {
		a.log.line("No tools were saved, so none will be signed. For an MCP server, placard sync reads and saves them.")
	}
	a.log.line("Next: check the descriptions in %s, then run placard build -o public", f.config.path)
	return nil
}

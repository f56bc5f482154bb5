package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/publisher/scaffold"
	"github.com/placard/placard/internal/publisher/scaffold/importer"
)

// importFlags name what placard init fills a new placard.yaml from.
type importFlags struct {
	fetch       fetchFlags
	credentials credentialFlags

	servers, agents, skillFolders, catalogs []string
	// command starts a local server. commandStart is its place among the arguments if "--mcp --" came before it.
	command      []string
	commandStart *int
}

// addServer takes the value of --mcp. After "--mcp --", the other arguments are a command, whose flags are its own.
func (f *importFlags) addServer(cmd *cobra.Command, value string) error {
	if value != "--" {
		f.servers = append(f.servers, value)
		return nil
	}
	f.commandStart = new(cmd.Flags().NArg())
	cmd.Flags().SetInterspersed(false)
	return nil
}

// takeCommand keeps the arguments after "--" as the command, and returns the others.
func (f *importFlags) takeCommand(cmd *cobra.Command, args []string) ([]string, error) {
	start := cmd.ArgsLenAtDash()
	if f.commandStart != nil {
		start = *f.commandStart
	}
	switch {
	case start < 0 || (start == 0 && len(args) == 1 && f.commandStart == nil):
		return args, nil // In "init -- example.com", the dashes only end the flags.
	case start == 0 || (start == len(args) && f.commandStart != nil):
		return nil, errors.New(
			"give a domain, then --, then a command, as in: placard init example.com -- npx -y @example/server@1.2.0",
		)
	}
	f.command = args[start:]
	return args[:start], nil
}

func (f *importFlags) addTo(cmd *cobra.Command) {
	f.fetch.addTo(cmd)
	f.credentials.addTo(cmd)
	f.credentials.oauth.addTo(cmd)
	flags := cmd.Flags()
	flags.Func("mcp", "describe the MCP server that runs at `URL`", func(value string) error { return f.addServer(cmd, value) })
	flags.StringArrayVar(&f.agents, "a2a", nil, "copy the agent card at `URL`")
	flags.StringArrayVar(&f.skillFolders, "skills", nil, "list each skill in `DIR`")
	flags.StringArrayVar(
		&f.catalogs,
		"from",
		nil,
		"take the entries of a `CATALOG`: a domain, a URL or a file; or take a server.json",
	)
}

// isEmpty reports whether there is nothing to import.
func (f *importFlags) isEmpty() bool {
	return len(f.servers)+len(f.agents)+len(f.skillFolders)+len(f.catalogs)+len(f.command) == 0
}

// draftConfig returns the content of a new placard.yaml, and the files that it refers to.
func (a *app) draftConfig(ctx context.Context, f *initFlags, domain string) (content []byte, files map[string][]byte, err error) {
	if f.imports.isEmpty() {
		return scaffold.Template(domain), nil, nil
	}
	if _, err := os.Stat(f.config.path); err == nil {
		return nil, nil, fmt.Errorf(
			"%s is never overwritten; import into another file with -c, and copy what you want", f.config.path)
	}
	options, err := f.imports.fetch.discoverOptions()
	if err != nil {
		return nil, nil, err
	}
	draft := &importer.Importer{Domain: domain, Folder: f.config.folder(), Find: options}
	if err := a.importInto(ctx, draft, &f.imports); err != nil {
		return nil, nil, err
	}
	a.warn(draft.Notes...)
	return draft.ConfigYAML(), draft.Files, nil
}

// importInto adds everything that the flags name to a draft. It stops at the first error.
func (a *app) importInto(ctx context.Context, draft *importer.Importer, f *importFlags) error {
	credentials, err := a.readCredentials(&f.credentials, nil)
	if err != nil {
		return err
	}
	if (credentials.Token != "" || credentials.ClientSecret != "") && len(f.servers) > 1 {
		return errors.New("one key is not shown to several servers; import them one at a time")
	}
	for _, target := range f.catalogs {
		if err := draft.AddCatalog(ctx, target); err != nil {
			return err
		}
	}
	for _, address := range f.servers {
		if err := draft.AddMCPServer(ctx, address, dial.Credentials(credentials)); err != nil {
			return err
		}
	}
	if len(f.command) > 0 {
		command := importer.Command{Words: f.command, Env: credentials.Vars}
		for _, pair := range f.credentials.varEnvs {
			name, _, _ := strings.Cut(pair, "=")
			command.SecretNames = append(command.SecretNames, name)
		}
		if err := draft.AddCommand(ctx, command); err != nil {
			return err
		}
	}
	for _, address := range f.agents {
		if err := draft.AddAgentCards(ctx, address); err != nil {
			return err
		}
	}
	for _, folder := range f.skillFolders {
		if err := draft.AddSkills(folder); err != nil {
			return err
		}
	}
	return nil
}

package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/publisher/scaffold/importer"
)

type syncFlags struct {
	config      configFlag
	fetch       fetchFlags
	credentials credentialFlags
	trust       trustFlags
	// name, address and command may each be empty.
	name, address string
	command       []string
	onlyChecks    bool
}

func (a *app) syncCommand() *cobra.Command {
	var f syncFlags
	cmd := &cobra.Command{
		Use:   "sync [NAME] [-- COMMAND...]",
		Short: "Import the tools of your MCP servers again, or add a server",
		Long: "Read each MCP server of placard.yaml again, show what has changed, and save its tools, prompts\n" +
			"and instructions for placard build to sign. Your edits and comments are kept.\n" +
			"With --mcp or a COMMAND, update the resource that describes that server, or else add one.",
		Example: "  placard sync\n" +
			"  placard sync --check\n" +
			"  placard sync --mcp http://localhost:3000/mcp\n" +
			"  placard sync tides -- npx -y @example/tides@1.3.0",
		Args: func(cmd *cobra.Command, args []string) error { return f.takeArguments(cmd.ArgsLenAtDash(), args) },
		RunE: func(cmd *cobra.Command, _ []string) error { return withExitStatus(a.runSync(cmd.Context(), &f)) },
	}
	f.config.addTo(cmd)
	f.fetch.addTo(cmd)
	f.credentials.addTo(cmd)
	f.credentials.oauth.addTo(cmd)
	flags := cmd.Flags()
	flags.Func("mcp", "import the MCP server that runs at `URL`", func(address string) error {
		if f.address != "" || address == "--" {
			return errors.New("give one URL, or else a command after -- with no --mcp")
		}
		f.address = address
		return nil
	})
	flags.BoolVar(&f.onlyChecks, "check", false, "write nothing, and exit 1 if anything would change")
	flags.BoolVar(&f.trust.allowsCommand, "allow-command", false,
		"agree to a command or a package that placard.yaml names with no question, and remember that")
	return cmd
}

// takeArguments keeps the name and the command. dash is the place of "--" among the arguments, or -1.
func (f *syncFlags) takeArguments(dash int, args []string) error {
	if dash >= 0 {
		args, f.command = args[:dash], args[dash:]
	}
	if len(args) > 1 || (f.address != "" && len(f.command) > 0) {
		return errors.New("this takes at most one NAME, and either --mcp URL or a command after --")
	}
	f.name = strings.Join(args, "")
	return nil
}

func (a *app) runSync(ctx context.Context, f *syncFlags) error {
	if err := f.config.checkIsFile(); err != nil {
		return err
	}
	options, err := f.fetch.discoverOptions()
	if err != nil {
		return err
	}
	sync, err := importer.OpenSync(f.config.path, options)
	if err != nil {
		return err
	}
	err = a.readServers(ctx, f, sync)
	a.warn(sync.Notes()...)
	if err != nil {
		return err
	}
	for _, result := range sync.Results {
		a.printSyncResult(result)
	}
	if !slices.ContainsFunc(sync.Results, (*importer.SyncResult).HasDrifted) {
		return nil
	}
	if f.onlyChecks {
		return exitErrorf(exitFailed, "what is saved is out of date; run this without --check, and then placard build")
	}
	written, err := sync.Save(ctx)
	for _, path := range written {
		a.out.line("wrote %s", path)
	}
	if err == nil {
		a.log.line("Next: read the changes, since placard build signs them in your name.")
	}
	return err
}

// readServers reads the server that the user typed, or else those of placard.yaml. It stops at the first error.
func (a *app) readServers(ctx context.Context, f *syncFlags, sync *importer.Sync) error {
	readCredentials := func(remotes []catalog.Remote) (dial.Credentials, error) {
		credentials, err := a.readCredentials(&f.credentials, remotes)
		return dial.Credentials(credentials), err
	}
	credentials, err := readCredentials(nil)
	switch {
	case err != nil:
		return err
	case f.address != "":
		return sync.AddURL(ctx, f.name, f.address, credentials)
	case len(f.command) > 0:
		return sync.AddCommand(
			ctx,
			f.name,
			importer.Command{Words: f.command, Env: credentials.Vars, SecretNames: credentials.SecretVars},
		)
	}
	servers, err := sync.Select(f.name)
	if err != nil {
		return err
	}
	if f.name == "" && len(servers) > 1 && (f.credentials.namesSecret() || credentials.ClientSecret != "") {
		return errors.New("one key is not shown to several servers; name one, as in: placard sync " + servers[0].Name)
	}
	access := importer.Access{
		Credentials: readCredentials,
		AllowCommand: func(line string, cautions []string) error {
			return a.requireSyncConsent(ctx, f, connect.Command{Line: line, Cautions: cautions})
		},
		TrustedFolders: trustedFolders(),
	}
	for _, server := range servers {
		if err := sync.Refresh(ctx, server, access); err != nil {
			return err
		}
	}
	return nil
}

// requireSyncConsent asks for consent to a command of placard.yaml. It holds for the current folder alone: what
// "node server.js" runs depends on that, and a cloned placard.yaml can claim any identifier.
func (a *app) requireSyncConsent(ctx context.Context, f *syncFlags, command connect.Command) error {
	folder, err := os.Getwd()
	if err != nil {
		return err
	}
	varEnvs, err := f.credentials.secretVariables()
	if err != nil {
		return err
	}
	command.Identifier = "file:" + folder
	return a.requireConsent(ctx, &f.trust, command, varEnvs)
}

func (a *app) printSyncResult(result *importer.SyncResult) {
	switch counts := describeDefinitions(result.Definitions); {
	case result.IsFirst:
		a.out.labelled(yellow, "new", "  %s: %s to be signed", result.Name, counts)
	case !result.HasDrifted():
		a.out.labelled(green, "same", "  %s: %s up to date", result.Name, counts)
	}
	for _, change := range result.Changes {
		before, after := string(change.Before.JSON), string(change.After.JSON)
		a.out.labelled(yellow, "changed", "  %s: %s", result.Name, describeChange(change.Key, before, after))
		if after != "" {
			a.printDiff(definition.Diff(before, after))
		}
	}
	for _, edit := range result.Edits {
		a.out.labelled(yellow, "changed", "  %s: %s", result.Name, showInvisible(edit))
	}
}

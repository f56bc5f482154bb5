package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/format/serverjson"
)

// targetHelp is part of the help of every command that takes a target.
const targetHelp = `TARGET is one of these:
- a domain, such as example.com, or an identifier, such as urn:air:example.com:tides
- mcp:NAME or mcp:NAME@VERSION, for a server in the MCP Registry
- the URL of a site, a page, a catalog, a card or (except for discover) a live MCP server
- a local file, such as a server.json
- a built folder or a loopback URL, to preview a site before it is deployed`

// targetFlags are the flags of every command that reads a target.
type targetFlags struct {
	fetch      fetchFlags
	siteToken  siteTokenFlags
	settings   settingsFlag
	registries []string
	entry      string
	asJSON     bool
	isVerbose  bool
}

func (f *targetFlags) addTo(cmd *cobra.Command) {
	f.fetch.addTo(cmd)
	f.siteToken.addTo(cmd)
	f.settings.addTo(cmd)
	cmd.Flags().StringArrayVar(&f.registries, "registry", nil,
		"look up mcp:NAME in the MCP registry at this `URL` (default those in your settings, or else the official one)")
	cmd.Flags().StringVar(&f.entry, "entry", "", "use only the entry with this `ID`, or with this name in its identifier")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print the report as JSON")
}

// addVerboseFlag adds --verbose, for a command that prints evidence.
func (f *targetFlags) addVerboseFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.isVerbose, "verbose", false, "show the keys, forms and digests of the signatures too")
}

// detail returns how much to show of an entry: the command's usual level, or everything with --verbose.
func (f *targetFlags) detail(usual detailLevel) detailLevel {
	if f.isVerbose {
		return withSignatures
	}
	return usual
}

// discoverOptions checks the flags, and returns the options that they describe.
// target is the one that the user typed, if any.
func (f *targetFlags) discoverOptions(target string) (discover.Options, error) {
	options, err := f.fetch.discoverOptions()
	if err != nil {
		return options, err
	}
	options.Entry = f.entry
	options.Credential, err = f.siteToken.read(target)
	if err != nil {
		return options, err
	}
	// A mistake in the settings stops only a target that a registry could list. Any other needs them just for a registry's token.
	options.MCPRegistries, err = f.mcpRegistries()
	if mayBeInRegistry(target) {
		return options, err
	}
	return options, nil
}

// mayBeInRegistry reports whether a target, which is empty if the user typed none, could name a server in an MCP registry.
func mayBeInRegistry(target string) bool {
	_, _, isIdentifier := serverjson.SplitIdentifier(target)
	return target == "" || isIdentifier || strings.HasPrefix(strings.TrimSpace(target), serverjson.TargetPrefix)
}

// mcpRegistries returns the registries that --registry names, or else those of the user's settings.
func (f *targetFlags) mcpRegistries() ([]discover.MCPRegistry, error) {
	settings, err := f.settings.read()
	if err != nil {
		return nil, err
	}
	configured := settings.MCPRegistries()
	if f.registries == nil {
		return configured, nil
	}
	var named []discover.MCPRegistry
	for _, typed := range f.registries {
		address, err := config.RegistryURL(typed)
		if err != nil {
			return nil, fmt.Errorf("--registry: %w", err)
		}
		registry := discover.MCPRegistry{URL: address}
		if i := slices.IndexFunc(configured, func(r discover.MCPRegistry) bool { return r.URL == address }); i >= 0 {
			registry = configured[i] // It may have a token.
		}
		named = append(named, registry)
	}
	return named, nil
}

func (a *app) discoverCommand() *cobra.Command {
	var f targetFlags
	cmd := &cobra.Command{
		Use:   "discover TARGET",
		Short: "List what a site publishes for agents",
		Long: "List the servers, agents and skills that a site publishes, one to a line, each with its status.\n" +
			"placard verify explains the statuses.\n\n" +
			targetHelp,
		Example: "  placard discover example.com\n" +
			"  placard discover example.com --json",
		Args: oneArgument("example.com"),
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := a.discoverAndPrint(cmd.Context(), &f, args[0], discover.Find, summaryOnly)
			if err != nil {
				return err
			}
			return checkHasEntries(report, f.entry)
		},
	}
	f.addTo(cmd)
	return cmd
}

// A findFunc is discover.Find or connect.Find.
type findFunc = func(ctx context.Context, target string, options discover.Options) (*discover.Report, error)

// discoverAndPrint reads and verifies a target, prints the report, and returns it.
func (a *app) discoverAndPrint(
	ctx context.Context, f *targetFlags, target string, find findFunc, detail detailLevel,
) (*discover.Report, error) {
	options, err := f.discoverOptions(target)
	if err != nil {
		return nil, err
	}
	options.ReadCards = true
	stopProgress := a.showProgress(&options)
	report, err := find(ctx, target, options)
	stopProgress()
	if errors.Is(err, context.Canceled) {
		return nil, exitErrorf(exitNotFound, "interrupted")
	}
	if err != nil {
		return nil, err
	}
	if f.asJSON {
		return report, a.printJSONReport(*report)
	}
	a.printReport(report, options, detail)
	return report, nil
}

// checkHasEntries returns nil if the target offers a usable entry, and otherwise an error that says why it does not.
// entryFilter is the value of --entry.
func checkHasEntries(report *discover.Report, entryFilter string) error {
	isCatalog := func(d discover.Document) bool { return d.Kind == catalog.KindCatalog }
	isCatalogWithEntries := func(d discover.Document) bool { return isCatalog(d) && d.EntryCount > 0 }
	if !slices.ContainsFunc(report.Documents, isCatalogWithEntries) {
		for _, attempt := range report.Tried {
			// A card that was refused matters only if nothing else was found.
			if attempt.Refused && (!attempt.IsCard || len(report.Entries) == 0) {
				return exitErrorf(exitFailed, "%s was refused (%s)", escape(attempt.URL, ""), attempt.Code)
			}
		}
		if slices.ContainsFunc(report.Documents, isCatalog) {
			return exitErrorf(exitFailed, "the catalog has no usable entry")
		}
	}
	switch {
	case len(report.Entries) > 0:
		return nil
	case len(report.Documents) == 0:
		return exitErrorf(exitNotFound, "no catalog or card was found at %s", report.Target)
	case entryFilter != "":
		return exitErrorf(exitNotFound, "no entry's identifier ends in %q; leave out --entry to list them", entryFilter)
	}
	return exitErrorf(exitNotFound, "its publisher lists no entry for %s; name the domain to list them", report.Target)
}

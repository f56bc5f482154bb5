package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/publisher/check"
)

// checkFormats are the values of --format.
var checkFormats = []string{"text", "json", "github"}

type checkFlags struct {
	targetFlags
	credentials credentialFlags
	readers     []string
	format      string
	live        bool
}

func (a *app) checkCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check TARGET",
		Short: "Tell whether clients and registries can use your site",
		Long:  "Tell whether each kind of reader can use a site, and how to fix what it cannot.\n\n" + targetHelp,
		Example: "  placard check example.com --live\n" +
			"  placard check public/ --reader ard,mcp --format github",
		Args: oneArgument("example.com"),
		RunE: func(cmd *cobra.Command, args []string) error { return a.runCheck(cmd.Context(), &f, args[0]) },
	}
	f.addTo(cmd)
	f.credentials.addTo(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&f.readers, "reader", nil, "the `READERS` that decide the exit status: "+joinReaders(check.Readers))
	flags.StringVar(&f.format, "format", "text", "text, json, or github for a pull request's annotations")
	flags.BoolVar(&f.live, "live", false, "compare the claims with the running MCP server")
	return cmd
}

func (a *app) runCheck(ctx context.Context, f *checkFlags, target string) error {
	options, err := a.checkOptions(f, target)
	if err != nil {
		return err
	}
	stopProgress := a.showProgress(&options.Find)
	report, err := check.Site(ctx, target, options)
	stopProgress()
	if err != nil {
		return withExitStatus(err)
	}
	if f.asJSON || f.format == "json" {
		if err := a.out.json(report); err != nil {
			return err
		}
	} else {
		a.printCheckReport(report, options.Find, f.format)
	}

	failing := report.Failing()
	switch {
	case report.Unanswered != nil:
		return exitErrorf(exitNotFound, "no catalog or card could be read at %s, so nothing was checked: %s",
			target, clip(report.Unanswered.Message, maxMessageLength))
	case !report.Found:
		return exitErrorf(exitNotFound, "no catalog or card was found at %s", target)
	case f.entry != "" && report.Entries == 0:
		return exitErrorf(exitNotFound, "no entry's identifier ends in %q; placard discover lists them", f.entry)
	case len(failing) > 0:
		return exitErrorf(exitFailed, "it does not pass for: %s", joinReaders(failing))
	}
	return nil
}

// checkOptions validates the flags, and returns the options that they describe.
func (a *app) checkOptions(f *checkFlags, target string) (check.Options, error) {
	find, err := f.discoverOptions(target)
	if !mayBeInRegistry(target) {
		find.MCPRegistries = nil // A site is checked as strangers see it, and so without a registry's token.
	}
	if err != nil {
		return check.Options{}, err
	}
	options := check.Options{Find: find}
	for _, name := range f.readers {
		reader := check.Reader(strings.ToLower(strings.TrimSpace(name)))
		if reader.Title() == "" {
			return options, fmt.Errorf("--reader takes %s, not %q", joinReaders(check.Readers), name)
		}
		options.Readers = append(options.Readers, reader)
	}
	if !slices.Contains(checkFormats, f.format) {
		return options, fmt.Errorf("--format is text, json or github, not %q", f.format)
	}
	if !f.live {
		return options, nil
	}
	options.Live = func(remotes []catalog.Remote) (connect.Credentials, error) {
		return a.readCredentials(&f.credentials, remotes)
	}
	// The lock file keeps a secret from going to an endpoint that has changed since the user trusted it.
	if f.credentials.namesSecret() {
		options.Lock, err = lockfile.DefaultPath()
	}
	return options, err
}

func joinReaders(readers []check.Reader) string {
	names := make([]string, len(readers))
	for i, reader := range readers {
		names[i] = string(reader)
	}
	return strings.Join(names, ", ")
}

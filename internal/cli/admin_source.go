package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/registry/crawl"
)

func (ad *admin) sourceCommand() *cobra.Command {
	var tokenEnv string
	var areMirrors bool
	add := &cobra.Command{
		Use:   "add SOURCE...",
		Short: "Add domains, catalog URLs or MCP registries, or have them crawled again now",
		Args:  cobra.MinimumNArgs(1),
		RunE: ad.withStore(createIfMissing, func(ctx context.Context, db *store.Store, args []string) error {
			if err := config.CheckEnvName(tokenEnv); err != nil {
				return fmt.Errorf("--token-env %w", err)
			}
			return ad.addSources(ctx, db, tokenEnv, areMirrors, args)
		}),
	}
	add.Flags().StringVar(&tokenEnv, "token-env", "",
		"send the source's origin the token in the server's environment variable of this `NAME`")
	add.Flags().
		BoolVar(&areMirrors, "mcp-registry", false, "each source is an MCP registry to mirror, such as "+mcpregistry.Official)
	importFile := &cobra.Command{
		Use:   "import FILE",
		Short: "Add the sources in a file, one a line; - is standard input",
		Args:  oneArgument("sources.txt"),
		RunE:  ad.withStore(createIfMissing, ad.importSources),
	}
	list := &cobra.Command{
		Use:   "list",
		Short: "List the sources, with their last crawls",
		Args:  cobra.NoArgs,
		RunE:  ad.withStore(mustExist, ad.listSources),
	}
	requests := &cobra.Command{
		Use:   "requests",
		Short: "List the domains that visitors have asked for; add or remove each",
		Args:  cobra.NoArgs,
		RunE:  ad.withStore(mustExist, ad.listSourceRequests),
	}
	remove := &cobra.Command{
		Use:   "remove SOURCE",
		Short: "Remove a source and its entries",
		Args:  oneArgument("example.com"),
		RunE:  ad.withStore(mustExist, ad.removeSource),
	}
	return commandGroup("source", "Manage the sites that the registry crawls", add, importFile, list, requests, remove)
}

func (ad *admin) addSources(ctx context.Context, db *store.Store, tokenEnv string, areMirrors bool, names []string) error {
	add := crawl.Sources{Store: db}.Add
	if areMirrors {
		add = crawl.Sources{Store: db}.AddMirrors
	}
	added, err := add(ctx, account.CommandLine, tokenEnv, names...)
	if err != nil {
		return err
	}
	known := len(names) - added
	summary := plural(added, "source", "sources")
	if known > 0 {
		summary += fmt.Sprintf(", and had %d already", known)
	}
	return ad.printResult(map[string]int{"added": added, "known": known},
		"Added %s. A running server crawls at once; otherwise run placard admin crawl.", summary)
}

func (ad *admin) importSources(ctx context.Context, db *store.Store, args []string) error {
	file := args[0]
	data, err := readFileOrStdin(file)
	if err != nil {
		return err
	}
	names, err := parseSourceList(file, data)
	if err != nil {
		return err
	}
	return ad.addSources(ctx, db, "", false, names)
}

func (ad *admin) listSources(ctx context.Context, db *store.Store, _ []string) error {
	sources, err := crawl.Sources{Store: db}.List(ctx, account.CommandLine, "", math.MaxInt32, false)
	if err != nil {
		return err
	}
	return printList(ad, sources, ad.printSource)
}

func (ad *admin) listSourceRequests(ctx context.Context, db *store.Store, _ []string) error {
	requests, err := crawl.Sources{Store: db}.Requests(ctx, account.CommandLine)
	if err != nil {
		return err
	}
	return printList(ad, requests, func(r *store.ListingRequest) {
		ad.out.line("%s  %s", r.AskedAt.Format(time.RFC3339), r.Name)
	})
}

func (ad *admin) removeSource(ctx context.Context, db *store.Store, args []string) error {
	name := args[0]
	sources := crawl.Sources{Store: db}
	if err := sources.Remove(ctx, account.CommandLine, name); err != nil {
		return err
	}
	return ad.printResult(map[string]string{"removed": name}, "%s is removed, with its entries.", name)
}

// printSource prints a source with the outcome of its last crawl.
func (ad *admin) printSource(source *store.Source) {
	name := source.Name
	if source.IsMirror {
		name += " (MCP registry)"
	}
	if source.CrawledAt.IsZero() {
		ad.out.labelled(dim, "new    ", "  %s", name)
		return
	}
	label, labelColour := crawlLabel(source)
	ad.out.labelled(labelColour, fmt.Sprintf("%-7s", label), "  %s  %s  %s  %s",
		name, plural(source.Entries, "entry", "entries"), source.CrawledAt.UTC().Format(time.RFC3339), source.Problem)
}

// crawlLabel returns a word for how a source's last crawl went.
func crawlLabel(source *store.Source) (string, colour) {
	switch {
	case source.Failures > 0:
		return "failing", red
	case source.Problem != "":
		return "partial", yellow
	}
	return "ok", green
}

// readFileOrStdin reads a file, or standard input if the name is "-".
func readFileOrStdin(file string) ([]byte, error) {
	if file == "-" {
		return io.ReadAll(os.Stdin)
	}
	return os.ReadFile(file) //nolint:gosec // The user named the file.
}

// parseSourceList returns the sources in a file that has one on each line. Its error names the bad lines, up to a limit.
// It ignores comments, and the quotes and separators that a list copied from a spreadsheet or a program may have.
func parseSourceList(file string, data []byte) ([]string, error) {
	const maxErrors = 20
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(ijson.ToUTF8(data)))
	var names []string
	var errs []error
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		line = strings.Trim(strings.TrimSpace(line), `"',;`)
		if line == "" {
			continue
		}
		name, err := config.SourceName(line)
		if err == nil {
			names = append(names, name)
		} else if len(errs) < maxErrors {
			errs = append(errs, fmt.Errorf("%s:%d: %w", file, i+1, err))
		}
	}
	if len(errs) > 0 {
		errs = append(errs, errors.New("nothing was added; give one domain or catalog URL a line"))
		return nil, errors.Join(errs...)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s names no source; give one domain or catalog URL a line", file)
	}
	return names, nil
}

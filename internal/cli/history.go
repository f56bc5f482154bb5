package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/keywarning"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch/ardclient"
	"github.com/placard/placard/internal/fetch/reach"
	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/limit"
)

type historyFlags struct {
	fetch      fetchFlags
	settings   settingsFlag
	registries []string
	tokenEnv   string
	kind       string
	limit      int
	asJSON     bool
}

// A historyReport is what placard history prints with --json.
type historyReport struct {
	Target  string           `json:"target"`
	Changes []registryChange `json:"changes"`
	// Problems says why each registry that could not be asked could not.
	Problems []string `json:"problems"`
}

type registryChange struct {
	ard.Change `json:",inline"`
	Registry   string `json:"registry"`
}

func (a *app) historyCommand() *cobra.Command {
	var f historyFlags
	cmd := &cobra.Command{
		Use:   "history TARGET",
		Short: "Show how an entry, or a publisher's entries, have changed in a registry",
		Long: "Show how an entry has changed, the latest change first. TARGET is an identifier, or a\n" +
			"publisher's domain. It asks the registries in your settings, or those that you name. What they\n" +
			"say is only their word.",
		Example: "  placard history example.com --registry https://registry.example.com\n" +
			"  placard history urn:air:example.com:tides --kind keys-replaced",
		Args: oneArgument("example.com"),
		RunE: func(cmd *cobra.Command, args []string) error { return a.runHistory(cmd.Context(), &f, args[0]) },
	}
	f.fetch.addTo(cmd)
	f.settings.addTo(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(
		&f.registries,
		"registry",
		nil,
		"ask the Placard registry at this `URL` (default those in your settings)",
	)
	flags.StringVar(&f.tokenEnv, "token-env", "", "send that registry the key in the environment variable `NAME`")
	flags.StringVar(&f.kind, "kind", "", "show only changes of this `KIND`: "+strings.Join(ard.ChangeKinds, ", "))
	flags.IntVar(&f.limit, "limit", limit.PageSize, "show at most `N` changes")
	flags.BoolVar(&f.asJSON, "json", false, "print the changes as JSON")
	return cmd
}

// query checks the flags, and returns the query for a target.
func (f *historyFlags) query(target string) (ard.ChangeQuery, error) {
	query := ard.ChangeQuery{Kind: f.kind}
	target = strings.TrimSpace(target)
	switch {
	case f.kind != "" && !slices.Contains(ard.ChangeKinds, f.kind):
		return query, fmt.Errorf("--kind is one of %s", strings.Join(ard.ChangeKinds, ", "))
	case f.limit < 1:
		return query, errors.New("--limit must be 1 or more")
	case f.tokenEnv != "" && len(f.registries) != 1:
		return query, errors.New("--token-env is for one --registry; for several, give each a tokenEnv in your settings")
	case config.CheckEnvName(f.tokenEnv) != nil:
		return query, fmt.Errorf("--token-env %w", config.CheckEnvName(f.tokenEnv))
	}
	u, err := config.ParseTypedURL(target, "example.com")
	switch {
	case err == nil && strings.Trim(u.Path, "/") == "":
		query.Publisher = hostname.FromURL(u)
	case strings.Contains(target, ":"):
		query.Identifier = target
	default:
		return query, fmt.Errorf("%.100q is neither a domain nor an identifier, such as urn:air:example.com:tides", target)
	}
	return query, nil
}

func (a *app) runHistory(ctx context.Context, f *historyFlags, target string) error {
	query, err := f.query(target)
	if err != nil {
		return err
	}
	find, err := f.fetch.discoverOptions()
	if err != nil {
		return err
	}
	registries, err := f.settings.chooseRegistries(f.registries)
	if err != nil {
		return err
	}
	if len(registries) == 0 {
		return errors.New(
			"a history is kept by a Placard registry; name one with --registry, or under registries in your settings",
		)
	}
	report := historyReport{Target: target, Changes: []registryChange{}, Problems: []string{}}
	for _, registry := range registries {
		registry.TokenEnv = cmp.Or(f.tokenEnv, registry.TokenEnv)
		changes, err := readHistory(ctx, registry, query, f.limit, find)
		if err != nil {
			report.Problems = append(report.Problems, fmt.Sprintf("%s: %v", registry.URL, err))
		}
		report.Changes = append(report.Changes, changes...)
	}
	slices.SortStableFunc(report.Changes, func(x, y registryChange) int { return y.At.Compare(x.At) })
	report.Changes = report.Changes[:min(len(report.Changes), f.limit)]
	a.warn(report.Problems...)
	if err := a.printHistory(&report, f.asJSON); err != nil {
		return err
	}
	switch {
	case len(report.Changes) > 0:
		return nil
	case len(report.Problems) == len(registries):
		return exitErrorf(exitNotFound, "no registry could be asked")
	}
	return exitErrorf(exitNotFound, "no such change is shown for %.200s; a registry shows the history of an entry "+
		"that waits for approval, or is blocked, only to its operators", target)
}

// readHistory returns a registry's latest changes, until it has enough. With an error, it returns those that it has read.
func readHistory(
	ctx context.Context, registry *config.Target, query ard.ChangeQuery, enough int, find discover.Options,
) (changes []registryChange, err error) {
	client, err := ardclient.New(registry, reach.Config(find))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	// The timeout covers all the pages, since a registry could give empty ones without end.
	ctx, cancel := context.WithTimeout(ctx, find.Timeout)
	defer cancel()
	for pageToken := ""; len(changes) < enough; {
		page, err := client.Changes(ctx, query, pageToken)
		if err != nil {
			return changes, err
		}
		for _, change := range page.Changes {
			changes = append(changes, registryChange{Change: change, Registry: registry.URL})
		}
		if pageToken = page.PageToken; pageToken == "" {
			break
		}
	}
	return changes, nil
}

func (a *app) printHistory(report *historyReport, asJSON bool) error {
	if asJSON {
		return a.out.json(report)
	}
	const maxSummaryLength = 400
	for _, change := range report.Changes {
		c := noColour
		if change.Kind == ard.ChangeKeysReplaced {
			c = yellow
		}
		a.out.labelled(
			c,
			change.At.UTC().Format(time.RFC3339),
			"  %-13s  %s  %s",
			clip(string(change.Kind), len(ard.ChangeKeysReplaced)),
			clip(change.Identifier, maxAddressLength),
			clip(change.Summary(), maxSummaryLength),
		)
		if !change.ServedByPublisher {
			a.out.line("  as listed by %s", clip(change.ListedBy, maxAddressLength))
		}
	}
	return nil
}

// chooseRegistries returns the registries that were typed, or else those in the settings.
func (f *settingsFlag) chooseRegistries(typed []string) ([]*config.Target, error) {
	settings, err := f.read()
	if err != nil {
		return nil, err
	}
	registries, err := settings.Choose(typed)
	if err != nil {
		return nil, fmt.Errorf("--registry: %w", err)
	}
	return registries, nil
}

// warnOfReplacedKeys prints what the user's registries know of the keys of a service that is used for the first time.
func (a *app) warnOfReplacedKeys(ctx context.Context, f *targetFlags, service *connect.Service, find discover.Options) {
	registries, _ := f.settings.chooseRegistries(f.registries) // A mistake in them was reported when the target was looked up.
	a.warn(keywarning.For(ctx, service, registries, find)...)
}

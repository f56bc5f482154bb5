package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/search"
	"github.com/placard/placard/trust"
)

type searchFlags struct {
	fetch      fetchFlags
	siteToken  siteTokenFlags
	settings   settingsFlag
	model      modelFlag
	registries []string
	tokenEnv   string
	sites      []string
	filters    []string
	verify     bool
	tools      bool
	limit      int
	asJSON     bool
	update     bool

	// hasOwnRegistries is no flag. It reports that the settings name registries.
	hasOwnRegistries bool
}

func (a *app) searchCommand() *cobra.Command {
	var f searchFlags
	cmd := &cobra.Command{
		Use:   "search TEXT",
		Short: "Find services for a task, in the official MCP Registry or elsewhere",
		Long: "Find services for a task. It searches the registries in your settings, or those that you name.\n" +
			"With none, it searches a local copy of the official MCP Registry, which it downloads once and\n" +
			"refreshes hourly. A registry's verdict is only its claim, until --verify checks it.",
		Example: "  placard search 'query a postgres database'\n" +
			"  placard search --update\n" +
			"  placard search 'when is high tide' --registry https://registry.example.com --verify\n" +
			"  placard search 'plan a month of posts' --site example.com --site example.org",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 && !f.update {
				return errors.New("say what is needed, in plain words; for example: placard search 'query a postgres database'")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.runSearch(cmd.Context(), &f, strings.Join(args, " "))
		},
	}
	f.fetch.addTo(cmd)
	f.siteToken.addTo(cmd)
	f.settings.addTo(cmd)
	f.model.addTo(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.registries, "registry", nil,
		"search the ARD or MCP registry at this `URL`: its origin, its API or its search route")
	flags.BoolVar(
		&f.update,
		"update",
		false,
		"refresh the copy of each MCP registry, and prepare all of it for ranking by meaning; TEXT is optional",
	)
	flags.StringVar(&f.tokenEnv, "token-env", "", "send that registry the key in the environment variable `NAME`")
	flags.StringArrayVar(&f.sites, "site", nil, "match against the entries of this `DOMAIN`, or of any other target")
	flags.StringArrayVar(&f.filters, "filter", nil,
		"keep only entries with `PATH=VALUE`, such as type=application/mcp-server-card+json")
	flags.BoolVar(&f.tools, "tools", false, "find single tools of MCP servers, and not whole services")
	flags.BoolVar(&f.verify, "verify", false, "check each result with its publisher")
	flags.IntVar(&f.limit, "limit", 10, "show at most `N` results")
	flags.BoolVar(&f.asJSON, "json", false, "print the results as JSON")
	return cmd
}

func (a *app) runSearch(ctx context.Context, f *searchFlags, text string) error {
	request, err := f.newRequest(text)
	if err != nil {
		return err
	}
	if err := a.addModelAndMirrors(ctx, f, &request); err != nil {
		return err
	}
	// Nearly all that is read of a mirror stays in use, so collecting garbage while the heap is small only costs time.
	defer addBallast()()
	if f.update && text == "" {
		return a.runUpdate(ctx, f, request)
	}
	if f.update {
		report, err := a.updateMirrors(ctx, request)
		if err != nil {
			return err
		}
		a.printProblems(report.Problems, report.Warnings)
	}
	if f.tools {
		return a.searchTools(ctx, f, request)
	}
	report, err := search.Find(ctx, request)
	if err != nil {
		return searchError(err, request)
	}
	a.printSearchNotices(request, report.Problems, report.Warnings)
	if f.asJSON {
		if err := a.out.json(report); err != nil {
			return err
		}
	} else {
		a.printSearchResults(f, report.Results)
	}
	a.printMirrorNotices(f, report.Mirrors)
	a.explainMirrorFilters(request, report)

	return searchOutcome(request, report.Problems, len(report.Results), slices.ContainsFunc(report.Results, failedVerification))
}

// addModelAndMirrors gives a request what it needs to rank entries here. An ARD registry ranks with its own
// model, so for registries the model is loaded only once one of them turns out to need a mirror.
func (a *app) addModelAndMirrors(ctx context.Context, f *searchFlags, request *search.Request) (err error) {
	progress := &mirrorProgress{log: a.log}
	loadModel := sync.OnceValues(func() (*search.Model, error) {
		progress.mu.Lock() // Both print.
		defer progress.mu.Unlock()
		return searchModels.load(ctx, a, f.model.value, request.Find)
	})
	if request.Sites != nil {
		if request.Model, err = loadModel(); err != nil {
			return err
		}
	}
	if request.Registries != nil {
		request.Mirrors, err = newMirrors(progress, request.Registries)
	}
	if request.Mirrors != nil {
		request.Mirrors.LoadModel = func(context.Context) (*search.Model, error) { return loadModel() }
	}
	return err
}

func (a *app) printProblems(problems []search.Problem, warnings []string) {
	for _, problem := range problems {
		a.warn(problem.Source + ": " + problem.Message)
	}
	a.warn(warnings...)
}

func (a *app) printSearchNotices(request search.Request, problems []search.Problem, warnings []string) {
	a.printProblems(problems, warnings)
	if len(request.Find.Map) > 0 {
		printMappedNotice(a.log)
	}
}

func searchedNothing(request search.Request, problems []search.Problem) bool {
	return len(problems) == len(request.Registries)+len(request.Sites)
}

// searchOutcome returns the error that ends a search, or nil if it found something and nothing failed.
func searchOutcome(request search.Request, problems []search.Problem, results int, anyFailed bool) error {
	switch {
	case searchedNothing(request, problems):
		return exitErrorf(exitNotFound, "nothing could be searched")
	case results == 0:
		return exitErrorf(exitNotFound, "nothing serves that request; try other words")
	case request.Verify && anyFailed:
		return exitErrorf(exitFailed, "a result has failed, or its publisher does not confirm it")
	}
	return nil
}

// failedVerification reports whether a result was checked, and either failed or is not listed by its publisher.
func failedVerification(result *search.Result) bool {
	v := result.Verification
	return v != nil && (v.Status == trust.Failed || v.Code == search.CodeNotListed)
}

// newRequest checks the flags, and returns the search that they describe, as yet with no model.
func (f *searchFlags) newRequest(text string) (search.Request, error) {
	if err := f.validate(); err != nil {
		return search.Request{}, err
	}
	filter, err := parseFilters(f.filters)
	if err != nil {
		return search.Request{}, err
	}
	find, err := f.fetch.discoverOptions()
	if err != nil {
		return search.Request{}, err
	}
	onlySite := ""
	if len(f.sites) == 1 {
		onlySite = f.sites[0]
	}
	if find.Credential, err = f.siteToken.read(onlySite); err != nil {
		return search.Request{}, err
	}
	registries, err := f.chooseRegistries()
	if err != nil {
		return search.Request{}, err
	}
	for _, registry := range registries {
		// With its token, --verify can read a registry's private resources. The search itself reports one that is not set.
		token, _ := config.TokenFromEnv(registry.TokenEnv)
		find.MCPRegistries = append(find.MCPRegistries, discover.MCPRegistry{URL: registry.URL, Token: token})
	}
	return search.Request{
		Text:       text,
		Filter:     filter,
		Limit:      f.limit,
		Registries: registries,
		Sites:      f.sites,
		Verify:     f.verify,
		Find:       find,
	}, nil
}

func (f *searchFlags) validate() error {
	if f.limit < 1 || f.limit > limit.PageSize {
		return fmt.Errorf("--limit is from 1 to %d", limit.PageSize)
	}
	if f.tokenEnv == "" {
		return nil
	}
	if len(f.registries) != 1 {
		return errors.New(
			"--token-env is for one --registry; for several, run for each: " +
				"placard settings add registries URL --token-env VARIABLE",
		)
	}
	_, err := secretFromEnvironment("--token-env", f.tokenEnv)
	return err
}

// parseFilters reads the values of --filter into an ARD filter, which has a list of values for each path.
func parseFilters(pairs []string) (map[string]any, error) {
	filter := map[string]any{}
	for _, pair := range pairs {
		path, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("--filter takes PATH=VALUE, such as publisher=example.com, not %q", pair)
		}
		values, _ := filter[path].([]any)
		filter[path] = append(values, value)
	}
	return filter, nil
}

// chooseRegistries returns the registries that --registry names. With neither that nor --site, it returns those in the settings.
func (f *searchFlags) chooseRegistries() ([]search.Registry, error) {
	if f.registries == nil && f.sites != nil {
		return nil, nil
	}
	settings, err := f.settings.read()
	if err != nil {
		return nil, err
	}
	f.hasOwnRegistries = len(settings.Registries) > 0
	if f.registries == nil {
		return settings.SearchRegistries(), nil
	}
	chosen, err := settings.Choose(f.registries)
	if err != nil {
		return nil, fmt.Errorf("--registry: %w", err)
	}
	var registries []search.Registry
	for _, registry := range chosen {
		registries = append(registries, search.Registry{URL: registry.URL, TokenEnv: cmp.Or(f.tokenEnv, registry.TokenEnv)})
	}
	return registries, nil
}

func (a *app) printSearchResults(f *searchFlags, results []*search.Result) {
	anyUnchecked, anyVouchedFor := false, false
	for _, result := range results {
		a.printSearchResult(result)
		if command := f.installCommandFor(result); command != "" {
			a.out.line("    %s", command)
			anyVouchedFor = true
		}
		if result.Verification == nil {
			anyUnchecked = true
		}
	}
	if anyUnchecked {
		a.log.line(registrysWordNotice)
	}
	if anyVouchedFor {
		a.log.line("An MCP registry's servers are unsigned: the registry vouches for each, and its publisher does not.")
	}
}

const registrysWordNotice = "That is a registry's word. Add --verify to check with each publisher; " +
	"placard connect IDENTIFIER always does."

const maxResultDescriptionLength = 160

func oneLine(text string, maxRunes int) string { return clip(collapseSpace(text), maxRunes) }

func (a *app) printSearchResult(result *search.Result) {
	var checked trust.Status
	if result.Verification != nil {
		checked = result.Verification.Status
	}
	entry := result.Entry

	label, labelColour := statusLabel(checked, result.Claimed)
	kind := catalog.KindOf(entry.Type)
	a.out.labelled(labelColour, label, "  %s  %s  %s  (score %d)",
		oneLine(entry.Identifier, maxAddressLength), kind, oneLine(entry.DisplayName, maxTitleLength), result.Score)
	if description := oneLine(entry.Description, maxResultDescriptionLength); description != "" {
		a.out.line("    %s", description)
	}
	if result.Deprecation != nil {
		a.out.labelled(yellow, "    deprecated", ": %s",
			cmp.Or(oneLine(result.Deprecation.Message, maxResultDescriptionLength), "its registry gives no reason"))
	}
	if len(result.MatchedTools) > 0 {
		a.out.line("    tools: %s", oneLine(strings.Join(result.MatchedTools, ", "), maxResultDescriptionLength))
	}
	// Many registries list what its publisher's catalog does not, and then only this address leads to it.
	isKnownToPublisher := result.Verification != nil && result.Verification.ServedByPublisher
	if entry.URL != "" && !isKnownToPublisher {
		a.out.line("    %s", oneLine(entry.URL, limit.Identifier))
	}
	if v := result.Verification; v != nil {
		if v.Status != trust.Verified && v.Status != trust.Unsigned {
			a.out.line("    why: %s", clip(v.Reason, maxDetailLength))
		}
		if !v.ServedByPublisher && v.Code != search.CodeNotListed && v.Owner == "" {
			a.out.line("    listed by %s, which is not its publisher", result.Source)
		}
	}
	if result.Differs != nil {
		a.out.line("    this is the publisher's entry; the copy that was found has another %s",
			strings.Join(result.Differs, ", "))
	}
}

// statusLabel returns the label that starts a result's line. A status that a registry only claims must not look checked.
func statusLabel(checked trust.Status, claimed search.ClaimedStatus) (string, colour) {
	switch {
	case checked != "":
		return string(checked), statusColours[checked]
	case claimed != "":
		return "claimed " + string(claimed), dim
	}
	return "unchecked", dim
}

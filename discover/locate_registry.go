package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/trust"
)

// An MCPRegistry is a registry that speaks the MCP Registry's API.
type MCPRegistry struct {
	// URL is its base, such as https://registry.example.com. It may be on this machine.
	URL string
	// Token, if set, is sent to it as a bearer token. Unless [Options.Credential] is set, it is also sent for
	// the documents of a target on exactly the same origin, which is where a registry has its private resources.
	Token string
}

// A registryTarget is a server that is asked for by its name in an MCP registry.
type registryTarget struct {
	name, version string
	// registries are asked in order, until one lists the server.
	registries []MCPRegistry
}

// parseRegistryTarget returns the target for mcp:NAME[@VERSION], or for an identifier that
// can only be a registry's. It returns neither a target nor an error for any other text.
func parseRegistryTarget(text string, options Options) (*registryTarget, error) {
	text = strings.TrimSpace(text)
	if rest, ok := strings.CutPrefix(text, serverjson.TargetPrefix); ok {
		name, version, hasVersion := strings.Cut(strings.TrimSpace(rest), "@")
		if !serverjson.IsName(name) || (hasVersion && version == "") {
			return nil, fmt.Errorf("%.250q is not a server's whole name, as in mcp:com.example/tides or "+
				"mcp:com.example/tides@1.2.0; placard search shows the names", text)
		}
		t := &registryTarget{name: name, version: cmp.Or(version, serverjson.Latest), registries: options.MCPRegistries}
		if len(t.registries) == 0 {
			t.registries = []MCPRegistry{{URL: mcpregistry.Official}}
		}
		return t, nil
	}
	// Any other host may publish a catalog, and its own signed entry comes first.
	host, _, _ := serverjson.SplitIdentifier(text)
	if host == hostname.FromRawURL(mcpregistry.Official) || catalog.Publisher(text) == "" {
		return registryTargetOf(text, options), nil
	}
	return nil, nil
}

// registryTargetOf returns the server that an identifier would name if its host were a registry, or nil.
func registryTargetOf(identifier string, options Options) *registryTarget {
	_, name, ok := serverjson.SplitIdentifier(identifier)
	if !ok {
		return nil
	}
	t := &registryTarget{name: name, version: serverjson.Latest}
	for _, registry := range options.MCPRegistries {
		if urn.Equal(serverjson.Identifier(hostname.FromRawURL(registry.URL), name), identifier) {
			t.registries = append(t.registries, registry)
		}
	}
	publisher := catalog.Publisher(identifier)
	isReverseDomain := serverjson.Domain(name) != ""
	if t.registries == nil && publisher != "" && isReverseDomain && !hostname.IsLoopback(publisher) {
		t.registries = []MCPRegistry{{URL: "https://" + publisher}}
	}
	if t.registries == nil {
		return nil
	}
	return t
}

// orInRegistry returns the result of a query about an identifier. If its host's catalogs lack the
// identifier, and the host is an MCP registry that lists it, it returns the registry's record instead.
func orInRegistry(ctx context.Context, query Query, fromSite Result, options Options) Result {
	isRefused := func(a Attempt) bool { return a.Refused }
	if fromSite.Err != nil || len(fromSite.Report.Entries) > 0 || slices.ContainsFunc(fromSite.Report.Tried, isRefused) {
		return fromSite
	}
	t := registryTargetOf(strings.TrimSpace(query.Target), options)
	if t == nil {
		return fromSite
	}
	report, err := t.find(ctx, query, options)
	if err != nil {
		return fromSite
	}
	if len(report.Entries) > 0 {
		return Result{Report: report}
	}
	// A registry that is down is the cause to name. A host that has no such record, or wants a key, may be no registry at all.
	for _, attempt := range report.Tried {
		if attempt.Code != catalog.CodeNotFound && attempt.Code != catalog.CodeNeedsAuth {
			fromSite.Report.Tried = append(fromSite.Report.Tried, attempt)
		}
	}
	return fromSite
}

// find asks the registries for the server.
func (t *registryTarget) find(ctx context.Context, query Query, options Options) (*Report, error) {
	// A record's endpoints get no leave to be on this machine from the registry's being there.
	client, err := fetch.New(options.fetchConfig())
	if err != nil {
		return nil, err
	}
	report := &Report{Target: query.Target, Mapped: len(options.Map) > 0, client: client}
	for _, registry := range t.registries {
		api, closeAPI, err := openRegistry(registry, options)
		if err != nil {
			return nil, err
		}
		record, err := api.Get(ctx, t.name, t.version)
		closeAPI()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		address := api.RecordURL(t.name, t.version)
		if err == nil {
			report.addRecord(api, address, record, query.Entry)
			break
		}
		cause := findingOf(err)
		report.Tried = append(report.Tried, Attempt{URL: address, Via: ViaMCPRegistry, Code: cause.Code, Message: cause.Message})
		// Only a registry that has no such server passes the question on. If one that is down
		// did, anybody could stand in for a private server by taking its name in a public registry.
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return report, nil
}

// openRegistry returns the client of a registry, and the function that closes it.
func openRegistry(registry MCPRegistry, options Options) (*mcpregistry.Client, func(), error) {
	base, err := url.Parse(registry.URL)
	if err != nil || !isWebURL(base) {
		return nil, nil, fmt.Errorf("the registry %.200q is not a URL such as https://registry.example.com", registry.URL)
	}
	settings := options.fetchConfig().ForRegistry(base)
	settings.Pool = nil
	if registry.Token != "" {
		settings.Credential = &fetch.Credential{Origin: base.Scheme + "://" + base.Host, Token: registry.Token}
	}
	client, err := fetch.New(settings)
	if err != nil {
		return nil, nil, err
	}
	return mcpregistry.New(registry.URL, client), client.Close, nil
}

// registryCredential returns the token of the registry that is on a URL's origin, or nil.
func registryCredential(registries []MCPRegistry, u *url.URL) *fetch.Credential {
	origin := u.Scheme + "://" + u.Host
	for _, registry := range registries {
		if registry.Token != "" && strings.HasPrefix(registry.URL+"/", origin+"/") {
			return &fetch.Credential{Origin: origin, Token: registry.Token}
		}
	}
	return nil
}

// addRecord adds the entry that a registry's record becomes, unless the record is withdrawn or selector names another.
func (r *Report) addRecord(api *mcpregistry.Client, address string, record *serverjson.Record, selector string) {
	entry, card, problem := readRecord(api.Host, record)
	if problem != nil {
		r.Tried = append(r.Tried,
			Attempt{URL: address, Via: ViaMCPRegistry, Code: problem.Code, Message: problem.Message, Refused: true})
		return
	}
	r.Documents = append(r.Documents, Document{URL: address, Via: ViaMCPRegistry, Kind: catalog.KindMCP})
	if len(urn.Select([]string{urn.Canonical(entry.Identifier)}, selector)) == 0 {
		return
	}
	if record.Status != serverjson.Active {
		r.Findings = append(r.Findings, catalog.Finding{
			Severity: catalog.Warning, Code: catalog.CodeDeprecated, Document: address,
			Message: fmt.Sprintf("the registry marks this version as %.40s%s", record.Status, quoteStatusMessage(record)),
			Hint:    "look for a later version, or for another server",
		})
	}
	found := Entry{
		Identifier: entry.Identifier,
		Owner:      serverjson.Owner(api.Host, record.Name),
		Registry:   api.Base,
		Document:   address,
		Card:       card,
		Entry:      entry,
	}
	found.Status, found.Code = trust.Unsigned, trust.CodeUnsigned
	found.Reason = fmt.Sprintf("no signature comes with it; only the registry at %s vouches that it comes from %s",
		api.Host, serverjson.Namespace(record.Name))
	r.Entries = append(r.Entries, found)
}

// readRecord returns a record's entry and card, or why the record may not be used.
func readRecord(host string, record *serverjson.Record) (*catalog.Entry, *catalog.Card, *catalog.Finding) {
	if record.Status == serverjson.Deleted {
		const message = "the registry has deleted this version, as it does with spam and malware"
		return nil, nil, &catalog.Finding{Code: catalog.CodeWithdrawn, Message: message + quoteStatusMessage(record)}
	}
	// A registry's word cannot raise a status, but its warning counts.
	verdict := record.JSON.Object().Get("_meta").Object().Get(serverjson.VerificationMeta).Object()
	if verdict.Text("status") == string(trust.Failed) {
		const message = "the registry found that its publisher's signature fails"
		return nil, nil, &catalog.Finding{Code: catalog.CodeWithdrawn, Message: message}
	}
	entry := new(catalog.Entry)
	if err := entry.UnmarshalJSON(record.Entry(host)); err != nil {
		finding := findingOf(err)
		return nil, nil, &finding
	}
	card, err := entry.InlineCard()
	if err != nil {
		finding := findingOf(err)
		return nil, nil, &finding
	}
	return entry, card, nil
}

func quoteStatusMessage(record *serverjson.Record) string {
	if record.StatusMessage == "" {
		return ""
	}
	return fmt.Sprintf(": %.300q", record.StatusMessage)
}

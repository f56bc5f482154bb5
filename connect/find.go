package connect

import (
	"context"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/trust"
)

// Find is [discover.Find] for a target that may also be the URL of a live MCP server.
//
// Such a server is judged by the entry on its site that lists it. If there is none, Find opens a session
// with no credentials to learn whether the URL speaks MCP, and reports it as unsigned.
func Find(ctx context.Context, target string, options discover.Options) (*discover.Report, error) {
	report, err := discover.Find(ctx, target, options)
	if err != nil {
		return nil, err
	}
	return orLiveServer(ctx, report, options)
}

// checkLiveServer runs the caller's check of an entry on a target that [orLiveServer] would try as an endpoint.
func checkLiveServer(ctx context.Context, report *discover.Report, checks Checks) error {
	address := strings.TrimSpace(report.Target)
	endpoint, err := url.Parse(address)
	if checks.Entry == nil || len(report.Entries) > 0 || err != nil || !mayBeEndpoint(endpoint, report) {
		return nil //nolint:nilerr // The target is no URL.
	}
	const asksForCredentials = false
	entry, err := liveEntry(address, asksForCredentials)
	if err != nil {
		return err
	}
	return checks.Entry(ctx, entry)
}

// orLiveServer returns a report, or else one on the live server at its target.
func orLiveServer(ctx context.Context, report *discover.Report, options discover.Options) (*discover.Report, error) {
	address := strings.TrimSpace(report.Target)
	endpoint, err := url.Parse(address)
	if len(report.Entries) > 0 || err != nil || !mayBeEndpoint(endpoint, report) {
		return report, nil //nolint:nilerr // The target is no URL.
	}
	if listed := findListingOf(ctx, report.Target, options); listed != nil {
		return listed, nil
	}
	if options.Entry != "" && options.Entry != address {
		return report, nil
	}
	client := clientOf(report)
	probeErr := probe(ctx, client, address, options)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	// A private site asks for credentials too. At its root, only MCP's own way to sign in tells the two apart.
	asksForCredentials := errors.Is(probeErr, ErrNeedsSignIn) ||
		(errors.Is(probeErr, ErrNeedsKey) && strings.Trim(endpoint.Path, "/") != "" && options.Credential == nil)
	if probeErr != nil && !asksForCredentials {
		return report, nil
	}
	entry, err := liveEntry(address, asksForCredentials)
	if err != nil {
		return nil, err
	}
	// It claims no domain, so it is no preview of one, and what was not found on the way is of no interest.
	live := *report
	live.Preview, live.Findings, live.Tried = "", nil, nil
	live.Documents = []discover.Document{{URL: address, Via: discover.ViaTarget, Kind: catalog.KindMCP}}
	live.Entries = []discover.Entry{entry}
	return &live, nil
}

// mayBeEndpoint reports whether a target at which no entry was found could be a live server.
func mayBeEndpoint(u *url.URL, report *discover.Report) bool {
	isWeb := (u.Scheme == "https" || u.Scheme == "http") && u.Host != ""
	// A catalog that was refused must not pass for a site that has none.
	hasRefusedCatalog := slices.ContainsFunc(report.Tried, func(a discover.Attempt) bool {
		return a.Refused && a.Via != discover.ViaTarget
	})
	return isWeb && path.Ext(u.Path) != ".json" && !hasRefusedCatalog
}

// findListingOf returns a report on the entries of the endpoint's own site, or of the card beside it, that lead to it.
// It returns nil if there are none. Naming a signed server by its URL must not shed a verdict, least of all a failed one.
func findListingOf(ctx context.Context, target string, options discover.Options) *discover.Report {
	endpoint, err := url.Parse(strings.TrimSpace(target))
	if err != nil || endpoint.Host == "" {
		return nil
	}
	options.ReadCards, options.Progress = true, nil
	if options.Entry == endpoint.String() {
		options.Entry = "" // The server was once found with no entry, and one may list it now.
	}
	site := &url.URL{Scheme: endpoint.Scheme, Host: endpoint.Host}
	for _, place := range []*url.URL{site, site.JoinPath(endpoint.EscapedPath(), "server-card")} {
		report, err := discover.Find(ctx, place.String(), options)
		if err != nil {
			continue
		}
		report.Entries = slices.DeleteFunc(report.Entries, func(e discover.Entry) bool {
			return !leadsTo(clientOf(report), e, endpoint)
		})
		if len(report.Entries) > 0 {
			report.Target = target
			return report
		}
	}
	return nil
}

// leadsTo reports whether an entry is an MCP server at an endpoint.
func leadsTo(client *fetch.Client, entry discover.Entry, endpoint *url.URL) bool {
	addresses := []string{strings.TrimSuffix(entry.URL, "/server-card")}
	if entry.Card != nil {
		addresses = nil
		for _, listed := range entry.Card.Endpoints {
			addresses = append(addresses, resolveReference(entry.URL, listed.URL))
		}
	}
	spell := func(u *url.URL) string { return strings.TrimSuffix(client.Canonical(u).String(), "/") }
	return catalog.KindOf(entry.Entry.Type) == catalog.KindMCP && slices.ContainsFunc(addresses, func(address string) bool {
		u, err := url.Parse(address)
		return err == nil && spell(u) == spell(endpoint)
	})
}

// probe opens a session with no credentials, and closes it.
func probe(ctx context.Context, client *fetch.Client, address string, options discover.Options) error {
	dialer, err := dial.NewDialer(client, catalog.Remote{URL: address}, dial.Credentials{}, options.Timeout)
	if err != nil {
		return err
	}
	session, err := dialer.MCP(ctx)
	if err == nil {
		_ = session.Close() // It has shown that it speaks MCP.
	}
	return err
}

// liveEntry returns the entry for a server that no catalog or card describes. Its URL is its identifier.
func liveEntry(address string, asksForCredentials bool) (discover.Entry, error) {
	members := ijson.Object{}.WithText("identifier", address).WithText("type", catalog.TypeServerCard).WithText("url", address)
	entry := discover.Entry{Identifier: address, Document: address, URL: address, Entry: new(catalog.Entry)}
	entry.Status, entry.Code = trust.Unsigned, trust.CodeUnsigned
	entry.Reason = "it is a live server with no card, so nothing vouches for it but its address"
	if asksForCredentials {
		entry.Reason = "it has no card, so nothing vouches for it but its address; " +
			"it asked for credentials before it showed that it speaks MCP"
	}
	return entry, entry.Entry.UnmarshalJSON(members.Value())
}

// clientOf returns the guarded client that a report was made with.
func clientOf(report *discover.Report) *fetch.Client {
	return report.Client().Transport.(*fetch.Client)
}

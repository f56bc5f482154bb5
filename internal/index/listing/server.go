package listing

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/trust"
)

// serverJSONOf returns a crawled entry as a server.json, or nil if it is no MCP server for which some domain answers.
// It is kept for an entry that has failed too, so that the same server's unsigned record cannot take its place.
func serverJSONOf(e *discover.Entry, entry ijson.Object) jsontext.Value {
	card := e.Card
	if card == nil {
		card = cardOfEndpoint(e, entry)
	}
	if card == nil || card.Kind != catalog.KindMCP || (e.DigestUnchecked && e.Status != trust.Failed) {
		return nil
	}
	domain := answerableDomain(e)
	if domain == "" {
		return nil
	}
	server := jsontext.Value(serverjson.Conversion{
		Card: card, Bound: e.ServerJSON, CardURL: cmp.Or(e.URL, e.Document), Domain: domain,
		Name:  cmp.Or(urn.Name(e.Identifier), strings.Join(urn.OwnName(e.Identifier), "-")),
		Title: entry.Text("displayName"), Description: entry.Text("description"), Version: entry.Text("version"),
	}.ServerJSON())
	if len(server) > limit.Listing/2 {
		return nil
	}
	return server
}

// cardOfEndpoint returns a card for an entry whose url is the live endpoint, or nil. A crawl opens no session, so it goes by
// the entry: that is an MCP server's, has no digest, and has a url that gave no card and does not look like a card's.
func cardOfEndpoint(e *discover.Entry, entry ijson.Object) *catalog.Card {
	address, err := url.Parse(entry.Text("url"))
	if err != nil || catalog.KindOf(entry.Text("type")) != catalog.KindMCP {
		return nil
	}
	isHashed := entry.Get("digest") != nil || e.DigestUnchecked || slices.Contains(e.Covers, trust.PartArtifact)
	last := strings.ToLower(path.Base(address.Path))
	if isHashed || hostname.IsWellKnown(address) || strings.HasSuffix(last, ".json") || strings.HasSuffix(last, "card") {
		return nil
	}
	transport := catalog.TransportHTTP
	if last == "sse" {
		transport = catalog.TransportSSE
	}
	remote := ijson.Object{}.WithText("type", transport).WithText("url", entry.Text("url"))
	card, _ := catalog.ParseCard(ijson.Object{}.With("remotes", ijson.Array([]ijson.Value{remote.Value()})).Value())
	return card
}

// answerableDomain returns the domain that signed an entry's card or, failing that, the publisher's host that serves the entry.
// It returns "" for a stranger's unsigned copy.
func answerableDomain(e *discover.Entry) string {
	publisher := urn.Publisher(e.Identifier)
	switch {
	case e.Status == trust.Verified && slices.Contains(e.Covers, trust.PartArtifact):
		return cmp.Or(publisher, e.Signer)
	case !e.ServedByPublisher:
		return ""
	case hostname.AreWWWPair(e.ServedBy, publisher):
		return publisher
	}
	// A subdomain may be a tenant's, so it does not speak for its parent's namespace.
	return cmp.Or(e.ServedBy, publisher)
}

// Server returns the listing's server.json, mirrored or converted, or nil if it has none. entry is the listing's members.
func (l *Listing) Server(entry ijson.Object) ijson.Value {
	if l.Verification.IsMirrored() {
		return entry.Get("data")
	}
	return ijson.Value(l.ServerJSON)
}

package check

import (
	"context"
	"slices"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/trust"
)

// checkEntry checks an entry's signatures, its URL and its artifact.
func (c *checker) checkEntry(ctx context.Context, entry discover.Entry) {
	if entry.Owner != "" {
		c.scopeOf(entry.Document, MCP).at("/server").checkServerJSON(entry.Card.JSON())
		return
	}
	s := c.scopeOf(entry.Document, c.readersOfEntry(entry)...).at(entry.Entry.Pointer)
	s.checkTrustStatus(entry)
	if isUnlistedCard(entry) {
		// checkDocument has checked the rest of the card.
		s.checkSignatureSuitsEachSDK(entry, entry.Card.JSON())
		c.checkBoundFiles(ctx, entry, entry.Card.JSON())
		return
	}
	isSafeToFetch := s.checkAddress(entry.Entry.URL)
	if !isSafeToFetch {
		return
	}

	content := ijson.Value(entry.Entry.Data)
	contentScope := s.at(s.pointer + "/data")
	if content == nil && !c.isFile {
		content = s.checkLinkedArtifact(ctx, entry)
		contentScope = c.scopeOf(entry.URL, s.readers...)
	}
	if kind := catalog.KindOf(entry.Entry.Type); isCardKind(kind) && content != nil {
		contentScope.forReaders(readerOfCard(kind)).checkCard(kind, content)
		contentScope.checkSignatureSuitsEachSDK(entry, content)
		c.checkBoundFiles(ctx, entry, content)
	}
}

// isUnlistedCard reports whether the entry stands for a card that no catalog lists. Discovery gives such
// an entry the card's own address as its identifier.
func isUnlistedCard(entry discover.Entry) bool { return entry.Identifier == entry.Document }

func isCardKind(kind catalog.Kind) bool { return kind == catalog.KindMCP || kind == catalog.KindA2A }

// readersOfEntry returns the readers of the catalogs that list an entry and, if it is a card, the card's reader.
func (c *checker) readersOfEntry(entry discover.Entry) []Reader {
	var readers []Reader
	switch {
	case isUnlistedCard(entry):
		// No reader of catalogs sees it.
	case c.isWholeSite():
		readers = catalogReaders // Each of the site's catalogs has a copy of the entry.
	default:
		readers = c.readersOfCatalog(entry.Document)
	}
	if kind := catalog.KindOf(entry.Entry.Type); isCardKind(kind) {
		return slices.Concat(readers, []Reader{readerOfCard(kind)})
	}
	return readers
}

// checkTrustStatus reports why an entry is not verified, if it is not.
func (s scope) checkTrustStatus(entry discover.Entry) {
	// A good signature of one form must not hide that the keys for another form cannot be fetched.
	lacksKeys := func(signature trust.Evidence) bool {
		return signature.Role == trust.RolePublisher && signature.Code == trust.CodeKeysUnreachable
	}
	if i := slices.IndexFunc(entry.Signatures, lacksKeys); i >= 0 && entry.Status.AtLeast(trust.Identity) {
		entry.Status = trust.Unverifiable
		entry.Shortfall = entry.Signatures[i].Shortfall
	}

	isUnreachable := entry.Code == trust.CodeKeysUnreachable || entry.Code == trust.CodeArtifactUnreachable
	switch {
	case entry.Status == trust.Verified:
		// There is nothing to report.
	case entry.Status == trust.Unsigned:
		// With no pointer, all of a document's unsigned entries share one finding.
		s.at("").report(catalog.Info, entry.Code, "it has entries that the publisher has not signed", entry.Hint)
	case entry.Status == trust.Failed, isUnreachable && !s.isFile:
		s.report(catalog.Error, entry.Code, entry.Reason, entry.Hint)
	default:
		s.report(catalog.Warning, entry.Code, entry.Reason, entry.Hint)
	}
}

package listing

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/format/binding"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/offer"
	"github.com/placard/placard/trust"
)

// A CardSummary is what an entry's card commits its publisher to. Unlike [Listing.Remote] and [Listing.Tools], it is complete.
type CardSummary struct {
	offer.Offer `json:",inline"`
	// Definitions is a hash of the tools, prompts and instructions. It is empty if there are none, or they could not be fetched.
	Definitions string `json:"definitions,omitzero"`
	// DefinitionsFile is the digest by which the card binds them, if it does.
	DefinitionsFile string `json:"definitionsFile,omitzero"`
}

// summarizeCard returns the summary of an entry that has a card.
func summarizeCard(e *discover.Entry) *CardSummary {
	bound, _ := binding.Find(e.Card.JSON(), binding.Definitions)
	summary := &CardSummary{
		Offer:           offer.Of(cmp.Or(e.URL, e.Document), e.Card, e.ServerJSON),
		DefinitionsFile: Shorten(bound.Digest),
	}
	var hashes []string
	if e.Definitions != nil {
		for _, d := range definition.All(e.Definitions) {
			hashes = append(hashes, string(d.Kind)+d.Hash)
		}
	} else {
		for _, tool := range listedTools(e) {
			hashes = append(hashes, offer.HashJSON(tool))
		}
	}
	if hashes != nil {
		slices.Sort(hashes)
		summary.Definitions = offer.Hash(hashes...)
	}
	return summary
}

// size estimates the bytes of a summary beyond those of an ordinary one. The summary may be nil.
func (s *CardSummary) size() (size int) {
	const bytesPerItem, typicalSize = 45, 400
	if s == nil {
		return 0
	}
	for _, item := range slices.Concat(s.Endpoints, s.Packages) {
		size += len(item.Name) + bytesPerItem
	}
	return max(0, size-typicalSize)
}

// Summary returns the summary of the entry's card, or nil if it has none or that was not read. entry is the listing's members.
func (l *Listing) Summary(entry ijson.Object) *CardSummary {
	if l.Verification.IsMirrored() {
		return &CardSummary{Offer: offer.OfServerJSON(entry.Get("data"))}
	}
	return l.Card
}

// ServerCard returns an MCP server's server.json as a card, or nil if it has none that can be read.
func (l *Listing) ServerCard() *catalog.Card {
	card, err := (&catalog.Entry{Data: []byte(l.Server(l.Members()))}).InlineCard()
	if err != nil {
		return nil
	}
	return card
}

// Settings returns the members of an MCP server's server.json that say how it is reached or run, or nil if it has none.
func (l *Listing) Settings() jsontext.Value {
	server := l.Server(l.Members()).Object()
	var settings ijson.Object
	for _, name := range []string{"remotes", "packages"} {
		if value := server.Get(name); value != nil {
			settings = settings.With(name, value)
		}
	}
	if settings == nil {
		return nil
	}
	return jsontext.Value(settings.Value())
}

// isOutage reports whether a code says that something could not be fetched, and so says nothing against the publisher.
func isOutage(code string) bool {
	return code == trust.CodeKeysUnreachable || code == trust.CodeArtifactUnreachable || code == trust.CodeInterrupted
}

// hadOutage reports whether an entry might have a better status if all that its signatures need had been within reach.
func hadOutage(e *discover.Entry) bool {
	if e.Status == trust.Verified || e.Status == trust.Failed {
		return false
	}
	return e.DigestUnchecked || slices.ContainsFunc(e.Signatures, func(s trust.Evidence) bool {
		return s.Role == trust.RolePublisher && isOutage(s.Code)
	})
}

// IsLoweredByOutage reports whether the status may be lower than it should be, because keys or an artifact were out of reach.
func (l *Listing) IsLoweredByOutage() bool {
	return l.Verification.Status != trust.Failed && (l.HadOutage || isOutage(l.Verification.Code))
}

// OnlyPackages returns a copy of a listing that has a card, without its endpoints.
func (l *Listing) OnlyPackages() *Listing {
	kept, card := *l, *l.Card
	card.Endpoints = nil
	kept.Card, kept.Remote, kept.Probe, kept.Verification.Live = &card, nil, nil, nil
	if l.ServerJSON != nil {
		kept.ServerJSON = asStored(ijson.Value(l.ServerJSON).Object().Without("remotes").Value())
	}
	return &kept
}

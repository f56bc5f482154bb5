package approval

import (
	"maps"
	"slices"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/offer"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/trust"
)

// Terms are all that an approval rests on, for one version of an entry. Their JSON is stored, and shown to operators.
type Terms struct {
	Version string       `json:"version,omitzero"`
	Kind    catalog.Kind `json:"kind,omitzero"`
	// URL and Digest are the entry's own. They stand for its card while that cannot be read, and for any other artifact.
	URL    string `json:"url,omitzero"`
	Digest string `json:"digest,omitzero"`
	// Card is nil if the entry has none, or it could not be read.
	Card *listing.CardSummary `json:"card,omitzero"`
	// Tools and LiveTools hold a hash of each tool that the registry keeps, by its name: the card's, and the server's own.
	Tools     map[string]string `json:"tools,omitempty"`
	LiveTools map[string]string `json:"liveTools,omitempty"`
	// LiveDigest is [listing.Probe.Digest].
	LiveDigest string `json:"liveDigest,omitzero"`
	// ProbeURL and ProbeTransport say which endpoint probes use, whether or not one has been made.
	ProbeURL       string `json:"probeUrl,omitzero"`
	ProbeTransport string `json:"probeTransport,omitzero"`

	Status trust.Status `json:"status"`
	// Keys holds the thumbprints of the keys that signed, and KeyOwner is [listing.Listing.KeyOwner].
	Keys     []string `json:"keys,omitempty"`
	KeyOwner string   `json:"keyOwner,omitzero"`

	isLoweredByOutage bool
	// isLiveAsSigned reports that the server last listed just the tools that its publisher signed.
	isLiveAsSigned bool
}

// TermsOf returns a listing's terms.
func TermsOf(l *listing.Listing) *Terms {
	entry := l.Members()
	t := &Terms{
		Version:           entry.Text("version"),
		Kind:              catalog.KindOf(entry.Text("type")),
		URL:               entry.Text("url"),
		Digest:            offer.DigestOf(entry),
		Card:              l.Summary(entry),
		Tools:             hashesOf(l.Tools),
		Status:            l.Verification.Status,
		KeyOwner:          l.KeyOwner(),
		isLoweredByOutage: l.IsLoweredByOutage(),
	}
	for _, signature := range l.Verification.Signatures {
		t.Keys = append(t.Keys, signature.Thumbprint)
	}
	slices.Sort(t.Keys)
	t.Keys = slices.Compact(t.Keys)
	if l.Probe != nil {
		t.LiveDigest, t.LiveTools = l.Probe.Digest, hashesOf(l.Probe.Tools)
	}
	if target := l.ProbedAt(); target != nil {
		t.ProbeURL, t.ProbeTransport = target.URL, target.Transport
	}
	live := l.Verification.Live
	t.isLiveAsSigned = live != nil && live.DiffersFromSigned == nil && t.Tools != nil && maps.Equal(t.Tools, t.LiveTools)
	return t
}

func hashesOf(tools []listing.Tool) map[string]string {
	if len(tools) == 0 {
		return nil
	}
	hashes := make(map[string]string, len(tools))
	for _, tool := range tools {
		hashes[tool.Name] = tool.Fingerprint()
	}
	return hashes
}

// Offer returns the endpoints and packages. The url of an entry that has no card is taken for its endpoint.
func (t *Terms) Offer() offer.Offer {
	switch {
	case t.Card != nil:
		return t.Card.Offer
	case t.URL != "":
		return offer.Offer{Endpoints: []offer.Item{{Name: t.URL}}}
	}
	return offer.Offer{}
}

// KnowsLessThan reports whether these terms lack something of earlier ones that cover them, as they do in an outage.
func (t *Terms) KnowsLessThan(earlier *Terms) bool {
	return t.isLoweredByOutage || len(t.Offer().Packages) < len(earlier.Offer().Packages) ||
		(t.Card == nil && earlier.Card != nil) || (t.LiveDigest == "" && earlier.LiveDigest != "")
}

// IsOutdatedBy reports whether a remote server's terms no longer hold, because
// a later version has other tools at the same endpoint, where only one version can be running.
func (t *Terms) IsOutdatedBy(later *Terms) bool {
	if t.Card == nil || later.Card == nil || t.Card.Packages != nil {
		return false
	}
	isShared := func(endpoint offer.Item) bool { return hasName(later.Card.Endpoints, endpoint.Name) }
	return slices.ContainsFunc(t.Card.Endpoints, isShared) && later.toolChanges(t) != nil
}

func hasName(items []offer.Item, name string) bool {
	return slices.ContainsFunc(items, func(item offer.Item) bool { return item.Name == name })
}

// IsTrustedAs reports whether the signer is the same as in approved terms, and the status no lower, outages apart.
func (t *Terms) IsTrustedAs(approved *Terms) bool { return t.trustChanges(approved) == nil }

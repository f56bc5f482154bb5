package listing

import (
	"slices"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/trust"
)

// LastKnown holds the parts of an entry that the history follows, for as long as they cannot be read. An outage
// is then no change, and what differs after it is still noticed. It is stored, and never shown.
type LastKnown struct {
	SigningKeys []string `json:"signingKeys,omitempty"`
	Endpoints   []string `json:"endpoints,omitempty"`
	// Tools have only their names and hashes.
	Tools []Tool `json:"tools,omitempty"`
}

// IsZero reports whether there is nothing to store.
func (k LastKnown) IsZero() bool { return len(k.SigningKeys)+len(k.Endpoints)+len(k.Tools) == 0 }

// keepLastKnown takes from the listing that l follows the parts that l lacks.
func (l *Listing) keepLastKnown(old *Listing) {
	// A stale listing is a copy of the stored one, so it has no word of its own on why it lacks tools.
	lacksTools := l.areToolsUnread || (l.Verification.Stale && l.Tools == nil)
	l.LastKnown = LastKnown{}
	if len(l.Verification.Signatures) == 0 {
		l.LastKnown.SigningKeys = old.SigningKeys()
	}
	if !l.hasEndpoints() {
		l.LastKnown.Endpoints = old.Endpoints()
	}
	if lacksTools {
		for _, tool := range old.PublishedTools() {
			l.LastKnown.Tools = append(l.LastKnown.Tools, Tool{Name: tool.Name, Hash: tool.Fingerprint(), Signed: tool.Signed})
		}
	}
}

// SigningKeys returns the sorted thumbprints of the publisher's keys that sign the entry, or that last did.
func (l *Listing) SigningKeys() []string {
	if len(l.Verification.Signatures) == 0 {
		return l.LastKnown.SigningKeys
	}
	var thumbprints []string
	for _, signature := range l.Verification.Signatures {
		thumbprints = append(thumbprints, signature.Thumbprint)
	}
	slices.Sort(thumbprints)
	return slices.Compact(thumbprints)
}

// PublishedTools returns the tools that the publisher's documents list, or last listed.
func (l *Listing) PublishedTools() []Tool {
	if l.LastKnown.Tools != nil {
		return l.LastKnown.Tools
	}
	return l.Tools
}

// Endpoints returns where the entry is reached, or last was: a server's URLs and packages, an agent's URL, or another entry's
// own.
func (l *Listing) Endpoints() []string {
	if !l.hasEndpoints() {
		return l.LastKnown.Endpoints
	}
	entry := l.Members()
	if server := l.Server(entry); server != nil {
		return serverjson.Offers(server)
	}
	if l.Remote != nil {
		return []string{l.Remote.URL}
	}
	return []string{entry.Text("url")}
}

// hasEndpoints reports whether the listing itself says where the entry is reached. What a failed entry says is only a claim.
func (l *Listing) hasEndpoints() bool {
	if l.Verification.Status == trust.Failed {
		return false
	}
	entry := l.Members()
	if server := l.Server(entry).Object(); server != nil {
		return server.Get("remotes") != nil || server.Get("packages") != nil
	}
	switch catalog.KindOf(entry.Text("type")) {
	case catalog.KindMCP:
		return false
	case catalog.KindA2A:
		return l.Remote != nil
	}
	return entry.Text("url") != ""
}

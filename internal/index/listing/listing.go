// Package listing defines what a registry keeps of an entry: a copy that can stand outside its catalog, and the verdict on it.
package listing

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/index/rank"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/trust"
)

// A Listing is one feed's copy of one version of an entry. A feed is a source, a profile, or the registry's own site.
// [Listing.Encode] and [Decode] convert it to and from its stored form.
type Listing struct {
	// Entry is the entry's JSON object, as the registry shows it.
	Entry jsontext.Value
	// Verification has a CheckedAt only if the listing is stale. Otherwise the time of the feed's last check applies.
	Verification Verification
	// Skills holds the descriptions of the skills and tools in the entry's card, so that they can be searched.
	Skills []string
	// Tools holds what is known of an MCP server's tools.
	Tools []Tool
	// Remote is the first endpoint in the entry's card. It is nil unless the card can be relied on to name one.
	Remote *catalog.Remote
	// ServerJSON is a crawled MCP server as a server.json with no "$schema". It says nothing of a server that has failed
	// verification, beyond what that claims to be. Read it through [Listing.Server].
	ServerJSON jsontext.Value
	// Probe is nil unless the entry has an endpoint that can be probed.
	Probe     *Probe
	LastKnown LastKnown
	// Mirror is nil unless the listing comes from an MCP registry.
	Mirror *Mirror
	// Card is nil unless a crawl read the entry's card, and it matched. Read it through [Listing.Summary].
	Card *CardSummary
	// KeyChain is read through [Listing.KeyOwner].
	KeyChain KeyChain
	// HadOutage is read through [Listing.IsLoweredByOutage].
	HadOutage bool
	// IsPrivate is set for one of the site's own resources that its public catalogs leave out.
	IsPrivate bool
	// CreatedAt is when the registry first saw this version of the entry, and ChangedAt is when it last saw it change.
	CreatedAt time.Time
	ChangedAt time.Time
	// ListedAt is when the feed first listed any version of the identifier. It is finer than a second and follows
	// the catalog's order, so that it can break a tie. Read it through [Listing.FirstListed].
	ListedAt time.Time

	// ListedKeys holds the thumbprints of the keys that the signer lists. It is not stored.
	ListedKeys []string
	// areToolsUnread reports that the card, or the file of tools that it binds, could not be used. It is not stored.
	areToolsUnread bool
	// position is the entry's index among those that were found with it. It is not stored.
	position int
}

// FirstListed returns ListedAt, or CreatedAt for a listing that was stored without it.
func (l *Listing) FirstListed() time.Time { return cmp.Or(l.ListedAt, l.CreatedAt) }

// IsDamaged reports whether the listing is a placeholder for a stored row that could not be decoded.
func (l *Listing) IsDamaged() bool { return l.Entry == nil }

// Members parses the entry and returns its members.
func (l *Listing) Members() ijson.Object { return ijson.Value(l.Entry).Object() }

// Text returns the parts of the listing that a search matches.
func (l *Listing) Text() rank.Text { return l.TextOf(l.Members()) }

// TextOf is [Listing.Text] for a caller that has already parsed the entry.
func (l *Listing) TextOf(entry ijson.Object) rank.Text {
	identifier := entry.Text("identifier")
	publisher := catalog.Publisher(identifier)
	// The top-level domain is left out, since it is the same for half the web.
	publisherLabel := publisher[:max(0, strings.LastIndexByte(publisher, '.'))]
	if l.Verification.IsMirrored() {
		publisherLabel = namespaceLabel(l.Verification.Owner)
	}
	lastSegment := identifier[strings.LastIndexAny(identifier, ":/")+1:]
	return rank.Text{
		Name:        entry.Text("displayName"),
		Description: entry.Text("description"),
		Keywords:    slices.Concat(entry.Get("capabilities").Texts(), entry.Get("tags").Texts(), l.Skills),
		Queries:     entry.Get("representativeQueries").Texts(),
		Labels:      []string{publisherLabel, lastSegment},
	}
}

// Verification is the registry's own verdict on an entry. It is both stored and shown to callers.
type Verification struct {
	Status            trust.Status `json:"status"`
	Covers            []trust.Part `json:"covers"`
	Signer            string       `json:"signer"`
	ServedByPublisher bool         `json:"servedByPublisher"`
	ServedBy          string       `json:"servedBy,omitzero" jsonschema:"The host that serves this copy."`
	CheckedAt         time.Time    `json:"checkedAt,omitzero"`
	ExpiresAt         time.Time    `json:"expiresAt,omitzero"`
	Stale             bool         `json:"stale,omitzero" jsonschema:"The source could not be read since checkedAt."`
	Code              string       `json:"code,omitzero"`
	Reason            string       `json:"reason,omitzero"`
	ListedBy          string       `json:"listedBy,omitzero" jsonschema:"The source that was crawled."`
	Document          string       `json:"document,omitzero"`
	Filled            []string     `json:"filled,omitempty" jsonschema:"Members that the registry supplied, which the entry as signed does not have."`
	Signatures        []Signature  `json:"signatures,omitempty"`
	Owner             string       `json:"owner,omitzero" jsonschema:"For a server from an MCP registry, that registry's host and the server's namespace. The registry alone vouches for it."`
	Deprecated        bool         `json:"deprecated,omitzero" jsonschema:"That registry marks the server as deprecated."`
	Live              *Live        `json:"live,omitzero" jsonschema:"What the last probe found, if the registry probes."`
}

// A Signature identifies the key behind one of the publisher's valid signatures.
type Signature struct {
	Form       trust.Form `json:"form"`
	KeyURL     string     `json:"keyUrl"`
	Thumbprint string     `json:"thumbprint"`
}

// Withdraw replaces a verdict that no longer holds, and clears everything that its signatures proved.
func (v *Verification) Withdraw(status trust.Status, code, reason string) {
	v.Status = status
	v.Code = code
	v.Reason = reason
	v.Covers = []trust.Part{}
	v.Signer = ""
	v.Signatures = nil
	v.ExpiresAt = time.Time{}
}

// HasExpired reports whether a signature has expired, allowing for clock skew as a verifier does. A zero time never expires.
func HasExpired(expiresAt, now time.Time) bool {
	return !expiresAt.IsZero() && !now.Before(expiresAt.Add(limit.ClockSkew))
}

package listing

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/trust"
)

// A Mirror holds what an MCP registry says of a server.json, which is itself the "data" of the entry. It is stored.
type Mirror struct {
	// Envelope is the registry's record without its "server".
	Envelope  jsontext.Value `json:"envelope"`
	IsLatest  bool           `json:"isLatest,omitzero"`
	IsDeleted bool           `json:"isDeleted,omitzero"`
}

func (m *Mirror) equals(other *Mirror) bool {
	return other != nil && bytes.Equal(m.Envelope, other.Envelope)
}

// FromRecord returns the listing of a record of the MCP registry on a host. source is the registry's address.
// The registry vouches for it and the publisher has signed nothing, so it is unsigned, and has no [Listing.Remote] to rely on.
func FromRecord(record *serverjson.Record, registryHost, source string) *Listing {
	l := &Listing{
		Entry: asStored(record.Entry(registryHost)),
		Verification: Verification{
			Status:     trust.Unsigned,
			Covers:     []trust.Part{},
			ServedBy:   registryHost,
			ListedBy:   source,
			Owner:      serverjson.Owner(registryHost, record.Name),
			Deprecated: record.Status == serverjson.Deprecated,
		},
		Mirror: &Mirror{Envelope: envelopeOf(record), IsLatest: record.IsLatest, IsDeleted: record.IsDeleted()},
		// Of two servers with the same words, the one that was published first is the original.
		ListedAt: record.PublishedAt.UTC(),
	}
	if l.ListedAt.Year() < 2000 || l.ListedAt.Year() > 2200 {
		l.ListedAt = time.Time{} // It is no real date, and may not fit in what stores or sorts it.
	}
	return l
}

// envelopeOf returns a record without its server.json, and without another Placard's verdict, which is never passed on.
func envelopeOf(record *serverjson.Record) jsontext.Value {
	members := record.JSON.Object().Without("server")
	meta := members.Get("_meta").Object().Without(serverjson.VerificationMeta)
	return asStored(members.With("_meta", meta.Value()).Value())
}

// Record returns the record that [FromRecord] was given, or nil if the listing is not mirrored.
func (l *Listing) Record() *serverjson.Record {
	if l.Mirror == nil {
		return nil
	}
	members := append(ijson.Object{}.With("server", l.Members().Get("data")), ijson.Value(l.Mirror.Envelope).Object()...)
	record, _ := serverjson.ReadRecord(members.Value()) // It is nil if the stored row is damaged.
	return record
}

// Publisher returns who published an entry: the domain in its identifier or, for a mirrored server, its owner.
func (l *Listing) Publisher(identifier string) string {
	return cmp.Or(l.Verification.Owner, urn.Publisher(identifier))
}

// IsMirrored reports whether the listing comes from an MCP registry. If so, the host in its identifier is not its publisher.
func (v *Verification) IsMirrored() bool { return v.Owner != "" }

// namespaceLabel returns the words in a mirrored server's namespace that tell it from others.
func namespaceLabel(owner string) string {
	_, namespace, _ := strings.Cut(owner, ":")
	// Most namespaces are those of GitHub accounts, which does not make their servers about GitHub.
	if account, isGitHub := strings.CutPrefix(namespace, "io.github."); isGitHub {
		return account
	}
	return namespace[strings.IndexByte(namespace, '.')+1:]
}

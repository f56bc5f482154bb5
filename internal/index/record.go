package index

import (
	"cmp"
	"strings"
	"sync/atomic"
	"time"
	"unique"

	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/precedence"
	"github.com/placard/placard/trust"
)

// A Record is a listing in memory. It holds the whole listing in compressed form, so that a search needs no database.
// Its other fields are what filtering, sorting and ranking need, so that they decode nothing.
type Record struct {
	// Identifier is spelt as it is in the entry.
	Identifier string
	// Key is a hash that identifies the record. It is the same on every replica.
	Key uint64
	// unversionedKey is like Key, but is shared by all the publisher's versions of an entry.
	unversionedKey uint64

	version precedence.Version
	// sortName is the start of the display name, in lowercase.
	sortName   string
	feed       *Feed
	domains    unique.Handle[domains]
	attributes unique.Handle[attributes]
	// terms holds a hash of each path and value in the entry. layout says which of them belong to which path.
	terms      []uint64
	layout     termLayout
	compressed []byte
	// listedAt is in Unix nanoseconds.
	listedAt    int64
	wordingHash uint64
	// These times are in Unix seconds, or are 0. staleSince is the last successful check of a listing that is stored as stale.
	expiresAt, staleSince, createdAt, updatedAt int64
	standing                                    precedence.Standing
	// server is nil unless the listing has a server.json.
	server    *Server
	isPrivate bool
	// nested holds the canonical identifiers in an inline catalog.
	nested []string
	// standsFor is set for a kept copy, and is the waiting record in whose place it was last shown. It is as fresh as that.
	standsFor atomic.Pointer[Record]

	// The remaining fields are guarded by the index's lock.

	// isShown is false if another copy of the entry takes precedence.
	isShown bool
	// isApproved and isBlocked follow the operator's decisions.
	isApproved, isBlocked bool
	slot                  int32
	// toolSlots holds the slot of each of the listing's tools. Like slot, it never changes once it is set.
	toolSlots []int32
	// nextInGroup links all the records of one identifier.
	nextInGroup *Record
	// newerVersion is the next later version of the entry that is shown, or nil.
	newerVersion *Record
}

// domains are the domain names behind a record. They are interned, since the records of a site share them.
type domains struct {
	publisher, signer, server string
	owner                     unique.Handle[string]
}

// attributes are interned values that records share across sites.
// There are few distinct sets of them, so a scan finds them in the processor's cache.
type attributes struct {
	mediaType string
	// covers holds the parts of the entry that are signed, separated by spaces.
	covers string
	status trust.Status
	// live is empty if the entry has not been probed.
	live listing.LiveState
}

// newRecord builds the record of a listing. entry is the listing's members, and startHost is the host at which discovery began.
func newRecord(addition *Addition, entry ijson.Object, startHost string) *Record {
	l := addition.Listing
	verification := &l.Verification
	candidate := l.PrecedenceCopy(entry, addition.Feed.Name, startHost)
	r := &Record{
		Identifier: candidate.Identifier,
		version:    candidate.Version,
		sortName:   toSortName(entry.Text("displayName")),
		feed:       addition.Feed,
		domains: unique.Make(domains{
			publisher: l.Publisher(candidate.Identifier),
			signer:    verification.Signer,
			server:    verification.ServedBy,
			owner:     unique.Make(l.Owner(candidate.Identifier, startHost)),
		}),
		attributes: unique.Make(attributes{
			mediaType: canonicalType(entry.Text("type")),
			covers:    strings.Join(coveredParts(verification), " "),
			status:    verification.Status,
			live:      verification.LiveState(),
		}),
		compressed:  compress(addition.Body),
		listedAt:    candidate.ListedAt,
		wordingHash: listing.WordingHash(entry),
		expiresAt:   toUnix(verification.ExpiresAt),
		staleSince:  toUnix(verification.CheckedAt),
		createdAt:   toUnix(l.CreatedAt),
		updatedAt:   cmp.Or(candidate.Version.UpdatedAt, toUnix(l.ChangedAt)),
		standing:    candidate.Standing,
		server:      newServer(addition, entry),
		isPrivate:   l.IsPrivate,
		nested:      nestedIdentifiers(entry),
	}
	r.terms, r.layout = hashTerms(entry, r.domains.Value().publisher)

	if !r.IsServedByPublisher() {
		// Other hosts' copies are shown separately if they differ at all, so they are keyed by their content.
		r.Key = candidate.Content
		r.unversionedKey = candidate.Content
		if r.isMirrored() {
			r.unversionedKey = listing.Hash(r.canonicalIdentifier(), r.Owner())
		}
		return r
	}
	identifier := urn.Canonical(r.Identifier)
	r.Key = listing.Hash(identifier, r.version.Text)
	r.unversionedKey = listing.Hash(identifier)
	if r.feed.isLocal() {
		r.standing = precedence.Local
	}
	return r
}

// precedenceCopy is [listing.Listing.PrecedenceCopy] without decoding the listing.
func (r *Record) precedenceCopy() precedence.Copy {
	attributes := r.attributes.Value()
	return precedence.Copy{
		Identifier:   r.Identifier,
		Version:      r.version,
		Standing:     r.standing,
		Status:       attributes.status,
		CoveredParts: len(strings.Fields(attributes.covers)),
		IsStale:      r.staleSince != 0,
		Source:       r.feed.Name,
		Server:       r.domains.Value().server,
		Content:      r.Key,
		ListedAt:     r.listedAt,
	}
}

func (r *Record) canonicalIdentifier() string { return urn.Canonical(r.Identifier) }

// Feed returns the feed that lists the record.
func (r *Record) Feed() *Feed { return r.feed }

// IsPrivate reports whether only some callers may see the record.
func (r *Record) IsPrivate() bool { return r.isPrivate }

// Name returns the record's [listing.Name].
func (r *Record) Name() string { return listing.Name(r.Identifier, r.version.Text) }

// Owner returns the registrable domain that serves the entry, or a mirrored server's registry and namespace.
func (r *Record) Owner() string { return r.domains.Value().owner.Value() }

// IsServedByPublisher reports whether the entry is served by the domain in its identifier.
func (r *Record) IsServedByPublisher() bool { return r.standing > precedence.Foreign }

// ResultKey returns the key by which a paged search remembers that it has shown the record. Unless the filter asks for
// every version, all versions share it, so that one that is published between two pages does not show the entry twice.
func (r *Record) ResultKey(f *Filter) uint64 {
	if f.EveryVersion {
		return r.Key
	}
	return r.unversionedKey
}

// Listing decodes the listing as it was stored. [View.CurrentListing] also brings its verdict up to date.
func (r *Record) Listing() *listing.Listing {
	l, _ := listing.Decode(decompress(r.compressed)) // The same bytes were decoded before the record was made.
	return l
}

// entry returns only the entry's members, which is faster than [Record.Listing].
func (r *Record) entry() ijson.Object {
	return ijson.Value(decompress(r.compressed)).Object().Get("entry").Object()
}

// toSortName returns the form of a display name that is sorted and filtered by.
func toSortName(name string) string {
	const maxBytes = 200
	name = strings.ToLower(name[:min(len(name), maxBytes)])
	// The cut may have split a character. The copy keeps the record from holding on to the whole name.
	return strings.Clone(strings.ToValidUTF8(name, ""))
}

// toUnix returns t in Unix seconds, or 0 for the zero time.
func toUnix(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.Unix()
}

// fromUnix reverses [toUnix].
func fromUnix(seconds int64) time.Time {
	if seconds == 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}

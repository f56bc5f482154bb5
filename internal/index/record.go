package index

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unique"

	"github.com/klauspost/compress/s2"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/ijson"
	"github.com/placard/placard/internal/listing"
	"github.com/placard/placard/trust"
)

// A feed is the records of one source, one profile, or the site.
type feed struct {
	name      string
	isProfile bool
	checkedAt atomic.Int64
	// records belong to the lane that follows the feed.
	records []*Record
}

func (f *feed) isLocal() bool { return f.isProfile || f.name == listing.SiteFeed }

// A Record is a listing in memory. It holds all of it, so that a search needs no database.
type Record struct {
	Identifier string
	// Key is the same on every replica, and tells it from other records, short of a collision.
	Key uint64
	// line is Key less the version.
	line uint64

	version, title string
	feed           *feed
	facts          unique.Handle[facts]
	// terms has a sorted hash of each path and value.
	terms []uint64
	body  []byte
	// These are Unix seconds, or 0.
	expiresAt, staleSince, createdAt, updatedAt int64
	standing                                    standing

	// The rest is guarded by the index's lock.
	isShown bool
	slot    int32
	// next is another record of the identifier, and newer the next later version that is shown with it.
	next, newer *Record
}

// facts are what many records share.
type facts struct {
	mediaType, publisher, signer, covers string
	status                               trust.Status
}

// A standing says how near to its publisher a listing is.
type standing int8

const (
	foreign standing = iota
	// linked is the publisher's own listing, reached from another's catalog, or served by a subdomain.
	linked
	direct
	local
)

func unix(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.Unix()
}

func timeOf(seconds int64) time.Time {
	if seconds == 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}

// dictionary holds what most listings say. It is never stored, so it can change.
var dictionary = s2.MakeDict([]byte(`{"entry":{"identifier":"urn:air:","displayName":"","type":"application/a2a-agent-card+json",`+
	`"type":"application/mcp-server-card+json","version":"1.0.0","description":"","tags":[""],"capabilities":[""],"representativeQueries":[""],`+
	`"url":"https://.com/.well-known/agent-card.json/mcp/server-card.json","digest":"sha256:","trustManifest":{"identity":"did:web:","identityType":"did",`+
	`"subject":{"identifier":"urn:air:"},"issuedAt":"20Z","signature":"eyJhbGciOiJFUzI1NiIsImtpZCI6ImRpZDp3ZWI6"}},"trustManifests":[{"profile":"did-web-v1",`+
	`"verification":{"status":"unsigned","covers":[],"signer":"","servedByPublisher":true,"code":"unsigned","reason":"the publisher signed nothing about it",`+
	`"verification":{"status":"verified","covers":["identifier","type","version","url","artifact","entry"],"signer":"","servedByPublisher":true,"listedBy":"",`+
	`"document":"https://.com/.well-known/ai-catalog.json/.well-known/ard.json","signatures":[{"form":"S3","keyUrl":"https://.com/.well-known/did.json","thumbprint":""},`+
	`{"form":"C4","keyUrl":"https://.com/.well-known/jwks.json","thumbprint":""}]},"remote":{"Transport":"streamable-http","URL":"https://"},"createdAt":"20:00Z","changedAt":"20:00Z"}`), nil)

func newRecord(f *feed, l *listing.Listing, entry ijson.Object, body []byte) *Record {
	v := l.Verification
	r := &Record{
		Identifier: entry.Text("identifier"), version: entry.Text("version"), title: sortable(entry.Text("displayName")), feed: f,
		expiresAt: unix(v.ExpiresAt), staleSince: unix(v.CheckedAt), createdAt: unix(l.CreatedAt), updatedAt: unix(l.ChangedAt),
		body: slices.Clone(dictionary.Encode(nil, body)), //nolint:staticcheck // its successor takes no dictionary
	}
	r.Key, r.line = KeyOf(r.Identifier, r.version), KeyOf(r.Identifier)
	if updated, err := time.Parse(time.RFC3339, entry.Text("updatedAt")); err == nil {
		r.updatedAt = updated.Unix()
	}
	publisher, source := catalog.Publisher(r.Identifier), hostname.OfURL("https://"+strings.TrimPrefix(f.name, "https://"))
	switch {
	case v.ServedByPublisher && f.isLocal():
		r.standing = local
	case v.ServedByPublisher && (source == publisher || hostname.AreTwins(source, publisher)):
		r.standing = direct
	case v.ServedByPublisher:
		r.standing = linked
	default:
		r.Key = KeyOf(string(l.Entry)) // others' copies that differ are shown apart
		r.line = r.Key
	}
	covers := make([]string, len(v.Covers))
	for i, part := range v.Covers {
		covers[i] = string(part)
	}
	r.facts = unique.Make(facts{canonicalType(entry.Text("type")), publisher, v.Signer, strings.Join(covers, " "), v.Status})
	terms := make([]uint64, 0, 64)
	eachTerm(entry, func(path, value string) { terms = append(terms, termOf(path, value)) })
	slices.Sort(terms)
	r.terms = slices.Clone(slices.Compact(terms))
	return r
}

func sortable(name string) string {
	return strings.Clone(strings.ToValidUTF8(strings.ToLower(name[:min(len(name), 200)]), ""))
}

// The seed is secret, so nobody can make two terms collide.
var seed = maphash.MakeSeed()

func termOf(path, value string) uint64 { return maphash.Comparable(seed, [2]string{path, value}) }

// Listing returns what is stored. [View.Open] has the verdict as it stands now.
func (r *Record) Listing() *listing.Listing {
	body, _ := dictionary.Decode(nil, r.body) // newRecord made it from what it had decoded
	l, _ := listing.Decode(body)
	return l
}

// entry is quicker than [Record.Listing], and has only the entry.
func (r *Record) entry() ijson.Object {
	body, _ := dictionary.Decode(nil, r.body)
	return ijson.Value(body).Object().Get("entry").Object()
}

// KeyUnder returns what a search with a filter shows only once, even if a new version comes between its pages.
func (r *Record) KeyUnder(f *Filter) uint64 {
	if f.EveryVersion {
		return r.Key
	}
	return r.line
}

// IsPublishers reports that the domain in the identifier serves it.
func (r *Record) IsPublishers() bool { return r.standing > foreign }

// compare orders records the same way on every replica.
func compare(a, b *Record) int {
	return cmp.Or(cmp.Compare(min(b.standing, linked), min(a.standing, linked)), cmp.Compare(a.Identifier, b.Identifier), cmp.Compare(a.Key, b.Key))
}

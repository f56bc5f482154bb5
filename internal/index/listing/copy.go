package listing

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"

	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/precedence"
)

// PrecedenceCopy returns what package precedence needs to choose between this listing and other copies of its entry.
// entry is the listing's members, feed is the name of its feed, and startHost is the host at which discovery began.
func (l *Listing) PrecedenceCopy(entry ijson.Object, feed, startHost string) precedence.Copy {
	v := &l.Verification
	identifier := entry.Text("identifier")
	c := precedence.Copy{
		Identifier:   identifier,
		Version:      precedence.VersionOf(entry),
		Standing:     precedence.StandingOf(identifier, v.ServedByPublisher, v.ServedBy, startHost),
		Status:       v.Status,
		CoveredParts: len(v.Covers),
		IsStale:      v.Stale,
		Source:       feed,
		Server:       v.ServedBy,
	}
	if listedAt := l.FirstListed(); !listedAt.IsZero() {
		c.ListedAt = listedAt.UnixNano()
	}
	if c.Standing == precedence.Foreign {
		c.Content = Hash(string(l.Entry))
	}
	return c
}

// Owner returns the registrable domain that serves the entry. A stranger can make up an identifier, but not this.
// If no host is known to serve the entry, the owner is that of startHost, at which discovery began.
// The owner of a mirrored server is its registry and its namespace together.
func (l *Listing) Owner(identifier, startHost string) string {
	if l.Verification.IsMirrored() {
		return l.Verification.Owner
	}
	server := l.Verification.ServedBy
	if server == "" && l.Verification.ServedByPublisher {
		// The listing was stored without its server, which in this case is the publisher.
		server = urn.Publisher(identifier)
	}
	return hostname.Registrable(cmp.Or(server, startHost))
}

// WordingHash returns a hash of an entry's name and description, by which another owner's copy of it can be recognised.
// It returns 0 for an entry with no description.
func WordingHash(entry ijson.Object) uint64 {
	description := entry.Text("description")
	if description == "" {
		return 0
	}
	return Hash(entry.Text("displayName"), description)
}

// Hash returns a hash of a sequence of strings that is the same on every replica.
func Hash(parts ...string) uint64 {
	data := make([]byte, 0, 128)
	for _, part := range parts {
		data = binary.AppendUvarint(data, uint64(len(part)))
		data = append(data, part...)
	}
	sum := sha256.Sum256(data)
	return binary.BigEndian.Uint64(sum[:])
}

package listing

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/trust"
)

// FromRecord returns the listing of a record of the MCP registry on a host. source is the registry's address.
// The registry vouches for it and the publisher has signed nothing, so it is unsigned, and has no [Listing.Remote] to rely on.
func FromRecord(record *serverjson.Record, registryHost, source string) *Listing {
	l := &Listing{
		Entry: jsontext.Value(record.Entry(registryHost)),
		Verification: Verification{
			Status:     trust.Unsigned,
			Covers:     []trust.Part{},
			ServedBy:   registryHost,
			ListedBy:   source,
			Owner:      serverjson.Owner(registryHost, record.Name),
			Deprecated: record.Status == serverjson.Deprecated,
		},
		// Of two servers with the same words, the one that was published first is the original.
		ListedAt: record.PublishedAt.UTC(),
	}
	_ = l.Entry.Compact() // The JSON was checked when it was read.
	return l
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

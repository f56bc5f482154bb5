package listing

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/precedence"
)

// SiteFeed is the name of the feed that holds the site's own entries. No source can have this name.
const SiteFeed = "(site)"

// KeptFeed is the name of the feed that holds a copy of each approved package, in case its publisher's site drops that version.
const KeptFeed = "(approved)"

// A Set holds one feed's listings, keyed by [Name].
type Set map[string]*Listing

// Name returns the key under which one version of an entry is stored in a feed.
func Name(identifier, version string) string {
	const hashBytes = 18
	sum := sha256.Sum256(fmt.Append(nil, len(identifier), " ", identifier, version))
	return base64.RawURLEncoding.EncodeToString(sum[:hashBytes])
}

// NewSet returns the listings of the entries that are within the limits.
// If an identifier has too many versions, the latest are kept.
//
// Every entry of a site can name the same large card or long URL, which would then be copied into every listing.
// So the bytes that listings add to their entries are counted. Past one limit cards are ignored, and past twice that, entries.
func NewSet(entries []discover.Entry, source string) Set {
	// An ordinary listing adds about this many bytes to its entry, and those are not counted.
	const typicalOverhead = 500

	set := Set{}
	isSurplus := surplusVersions(entries)
	addedBytes := 0
	var tools ToolBudget
	for i, e := range entries {
		if addedBytes > 2*limit.BytesFromCards {
			break
		}
		if addedBytes > limit.BytesFromCards {
			e.Card = nil
		}
		if len(e.Identifier) > limit.Identifier || len(e.Entry.Version) > limit.Identifier || isSurplus[i] {
			continue
		}
		l := FromEntryWithin(e, source, &tools)
		if len(l.Entry) > limit.Listing {
			continue
		}
		l.position = i
		set[Name(e.Identifier, e.Entry.Version)] = l
		addedBytes += max(0, l.size()-len(e.Entry.JSON())-typicalOverhead)
	}
	return set
}

// surplusVersions returns the indexes of the entries that are past the limit on versions of one identifier.
func surplusVersions(entries []discover.Entry) map[int]bool {
	byIdentifier := map[string][]int{}
	for i, e := range entries {
		identifier := urn.Canonical(e.Identifier)
		byIdentifier[identifier] = append(byIdentifier[identifier], i)
	}
	surplus := map[int]bool{}
	for _, indexes := range byIdentifier {
		if len(indexes) <= limit.Versions {
			continue
		}
		precedence.SortLatestFirst(indexes, func(i int) precedence.Version {
			return precedence.VersionOf(ijson.Value(entries[i].Entry.JSON()).Object())
		})
		for _, i := range indexes[limit.Versions:] {
			surplus[i] = true
		}
	}
	return surplus
}

// size estimates the bytes of the listing whose length a stranger controls.
func (l *Listing) size() int {
	size := len(l.Entry) + len(l.Verification.Reason) + len(l.Verification.Document) + len(strings.Join(l.Skills, ""))
	for _, signature := range l.Verification.Signatures {
		size += len(signature.KeyURL)
	}
	if l.Remote != nil {
		size += remoteSize(*l.Remote)
	}
	// An ordinary server.json is not counted, or a large site of ordinary servers would reach the limit.
	const typicalServerJSON = 600
	return size + l.Card.size() + max(0, len(l.ServerJSON)-typicalServerJSON)
}

package listing

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/semver"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/store"
)

// SiteFeed holds the site's own entries. No source can have such a name.
const SiteFeed = "(site)"

// A Set is a feed's listings, by [Name].
type Set map[string]*Listing

// Name tells a listing from the others in its feed.
func Name(identifier, version string) string {
	sum := sha256.Sum256(fmt.Append(nil, len(identifier), " ", identifier, version))
	return base64.RawURLEncoding.EncodeToString(sum[:18])
}

// CompareVersions puts a later version after an earlier one. It is 0 if neither is a semantic version.
func CompareVersions(a, b string) int {
	return semver.Compare("v"+strings.TrimPrefix(a, "v"), "v"+strings.TrimPrefix(b, "v"))
}

// SetOf lists the entries that are within the limits.
func SetOf(entries []discover.Entry, source string) Set {
	entries = slices.Clone(entries)
	slices.SortStableFunc(entries, func(a, b discover.Entry) int {
		if order := cmp.Compare(a.Identifier, b.Identifier); order != 0 {
			return order
		}
		return CompareVersions(b.Entry.Version, a.Entry.Version)
	})
	// One card or one long URL can be named by every entry, so what listings add to their entries is counted.
	const usual = 500
	set, added := Set{}, 0
	for i, e := range entries {
		if added > 2*limit.Filled {
			break
		} else if added > limit.Filled {
			e.Card = nil
		}
		if len(e.Identifier) > limit.Identifier || len(e.Entry.Version) > limit.Identifier || i >= limit.Versions && entries[i-limit.Versions].Identifier == e.Identifier {
			continue
		}
		if l := Of(e, source); len(l.Entry) <= limit.Listing {
			set[Name(e.Identifier, e.Entry.Version)] = l
			added += max(0, l.size()-len(e.Entry.JSON())-usual)
		}
	}
	return set
}

// size is about that of the texts that strangers chose.
func (l *Listing) size() int {
	size := len(l.Entry) + len(l.Verification.Reason) + len(l.Verification.Document) + len(strings.Join(l.Skills, ""))
	for _, s := range l.Verification.Signatures {
		size += len(s.KeyURL)
	}
	if l.Remote != nil {
		size += sizeOf(*l.Remote)
	}
	return size
}

// Decode reads what [Listing.Encode] wrote.
func Decode(body []byte) (*Listing, error) {
	l := new(Listing)
	if err := json.Unmarshal(body, l); err != nil {
		return nil, fmt.Errorf("a stored listing is damaged: %w", err)
	}
	return l, nil
}

// Encode gives equal listings equal bytes.
func (l *Listing) Encode() []byte {
	body, _ := json.Marshal(l, json.OmitZeroStructFields(true)) // its texts are valid, and its times in range
	return body
}

// Read returns a feed's listings.
func Read(ctx context.Context, r store.Reader, feed string) (Set, error) {
	rows, err := r.Listings(ctx, feed)
	set := Set{}
	for _, row := range rows {
		if set[row.Name], err = Decode(row.Body); err != nil {
			break
		}
	}
	return set, err
}

// A Change turns one set into another.
type Change struct {
	Written []*store.Listing
	Gone    []string
	entries int
}

// Diff dates the listings in after.
func Diff(before, after Set, now time.Time) Change {
	c, now := Change{entries: len(after)}, now.UTC().Truncate(time.Second)
	for _, name := range slices.Sorted(maps.Keys(after)) {
		l, old := after[name], before[name]
		if l.CreatedAt, l.ChangedAt = now, now; old != nil {
			if l.CreatedAt = old.CreatedAt; bytes.Equal(l.Entry, old.Entry) {
				l.ChangedAt = old.ChangedAt
			}
		}
		if body := l.Encode(); old == nil || !bytes.Equal(body, old.Encode()) {
			c.Written = append(c.Written, &store.Listing{Name: name, Body: body})
		}
	}
	for name := range before {
		if after[name] == nil {
			c.Gone = append(c.Gone, name)
		}
	}
	return c
}

// Write stores a change to a feed that nothing else is writing.
func (c Change) Write(ctx context.Context, tx store.Tx, feed store.Feed) error {
	feed.Entries = c.entries
	return tx.PutFeed(ctx, &feed, c.Written, c.Gone)
}

// Replace makes a set a feed's listings, as of the feed's CheckedAt.
func Replace(ctx context.Context, tx store.Tx, feed store.Feed, set Set) error {
	if err := tx.LockFeed(ctx, feed.Name, feed.Lane); err != nil {
		return err
	}
	before, err := Read(ctx, tx.Reader, feed.Name)
	if err != nil {
		return err
	}
	return Diff(before, set, feed.CheckedAt).Write(ctx, tx, feed)
}

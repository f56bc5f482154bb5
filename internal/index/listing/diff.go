package listing

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/placard/placard/internal/format/urn"
)

// A Change holds the writes that turn one stored set into another.
type Change struct {
	// Written holds the listings that are new or have changed.
	Written []Row
	// Removed holds the names of the listings to delete.
	Removed []string
	// Entries is the number of listings in the new set.
	Entries int
}

// A Row is a listing as it is stored: its [Name], and the result of [Listing.Encode].
type Row struct {
	Name string
	Body []byte
}

// Diff returns the change from before to after. It also sets the times of the listings in after.
func Diff(before, after Set, now time.Time) Change {
	change := Change{Entries: len(after)}
	now = now.UTC()
	thisSecond := now.Truncate(time.Second)
	// This parses every old entry, so it is computed only if some listing is new.
	firstListed := sync.OnceValue(before.firstListedByIdentifier)

	for _, name := range slices.Sorted(maps.Keys(after)) {
		l, old := after[name], before[name]
		isNew := old == nil || old.IsDamaged()
		if isNew {
			l.CreatedAt = thisSecond
			l.ChangedAt = thisSecond
			// A new version inherits the time of the earlier ones. Otherwise a stranger's copy of one would rank before it.
			l.ListedAt = cmp.Or(firstListed()[l.canonicalIdentifier()], now.Add(time.Duration(l.position)))
		} else {
			l.CreatedAt = old.CreatedAt
			l.ChangedAt = old.ChangedAt
			l.ListedAt = old.ListedAt
			if !bytes.Equal(l.Entry, old.Entry) || (l.Mirror != nil && !l.Mirror.equals(old.Mirror)) {
				l.ChangedAt = thisSecond
			}
		}
		body := l.Encode()
		if isNew || !bytes.Equal(body, old.Encode()) {
			change.Written = append(change.Written, Row{Name: name, Body: body})
		}
	}
	for name := range before {
		if after[name] == nil {
			change.Removed = append(change.Removed, name)
		}
	}
	return change
}

// firstListedByIdentifier returns when any version of each canonical identifier was first listed.
func (s Set) firstListedByIdentifier() map[string]time.Time {
	times := map[string]time.Time{}
	for _, l := range s {
		identifier := l.canonicalIdentifier()
		if earliest, seen := times[identifier]; !seen || l.FirstListed().Before(earliest) {
			times[identifier] = l.FirstListed()
		}
	}
	return times
}

func (l *Listing) canonicalIdentifier() string { return urn.Canonical(l.Members().Text("identifier")) }

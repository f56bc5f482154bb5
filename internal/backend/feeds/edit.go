package feeds

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/placard/placard/internal/backend/history"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/index/listing"
)

// An Edit is a change to one feed, with all that follows from it: the records for the history, and the endpoints to probe.
type Edit struct {
	// Feed is written as it is, so its Entries must be the number after the change.
	Feed store.Feed
	// At is the time of the change.
	At time.Time

	written       []*store.ListingRow
	removed       []string
	history       history.Draft
	probes        []*store.Probe
	removedProbes []int64
	// outdatedProbes are those whose servers may have been deployed again.
	outdatedProbes []int64
}

// IsEmpty reports whether the edit changes no listing.
func (e *Edit) IsEmpty() bool { return len(e.written)+len(e.removed) == 0 }

// Replace adds the change from stored listings to those that have just been read, and returns it.
// The sets may be part of the feed, but must have every version of each of their entries.
func (e *Edit) Replace(before, after listing.Set) listing.Change {
	groups := listing.GroupVersions(before, after)
	for _, group := range groups {
		group.CarryOver()
		for _, version := range group.After {
			e.history.NoteKeys(version.Listing)
		}
	}
	change, changed := e.compare(before, after, groups)
	// A profile's endpoints are this server's own.
	if e.Feed.Group != store.ProfileFeeds {
		for _, group := range changed {
			e.updateProbes(group)
		}
	}
	return change
}

// Amend adds the change that a probe makes to some stored listings.
func (e *Edit) Amend(before, after listing.Set) {
	e.compare(before, after, listing.GroupVersions(before, after))
}

// compare adds the rows and the records for a change. It returns the change, and the groups that it touches.
func (e *Edit) compare(before, after listing.Set, groups []*listing.Versions) (listing.Change, []*listing.Versions) {
	change := listing.Diff(before, after, e.At)
	isChanged := map[string]bool{}
	for _, row := range change.Written {
		e.written = append(e.written, &store.ListingRow{Name: row.Name, Body: row.Body})
		isChanged[row.Name] = true
	}
	for _, name := range change.Removed {
		e.removed = append(e.removed, name)
		isChanged[name] = true
	}
	hasChanged := func(v listing.Version) bool { return isChanged[v.Name] }
	var changed []*listing.Versions
	for _, group := range groups {
		if slices.ContainsFunc(group.After, hasChanged) || slices.ContainsFunc(group.Before, hasChanged) {
			e.history.Compare(group)
			changed = append(changed, group)
		}
	}
	return change, changed
}

// updateProbes gives an entry one probe for each endpoint that its versions have.
func (e *Edit) updateProbes(group *listing.Versions) {
	byID := map[int64]*store.Probe{}
	for _, version := range group.After {
		if version.Probe == nil {
			continue
		}
		id := version.Probe.ID(e.Feed.Name, version.Identifier)
		if byID[id] == nil {
			address, _ := url.Parse(version.Probe.URL) // It was parsed when it was chosen.
			host := hostname.FromURL(address)
			byID[id] = &store.Probe{
				ID: id, Feed: e.Feed.Name, Host: host, Domain: hostname.Registrable(host),
				Transport: version.Probe.Transport, URL: version.Probe.URL,
			}
			e.probes = append(e.probes, byID[id])
		}
		byID[id].Listings = append(byID[id].Listings, version.Name)
		// Until the next probe, the tools that the last one found would seem to differ from the signed ones.
		old := listing.Named(group.Before, version.Name)
		if version.Verification.Live != nil &&
			(old == nil || listing.DifferingTools(old.PublishedTools(), version.PublishedTools()) != nil) {
			e.outdatedProbes = append(e.outdatedProbes, id)
		}
	}
	for _, version := range group.Before {
		if version.Probe == nil {
			continue
		}
		if id := version.Probe.ID(e.Feed.Name, version.Identifier); byID[id] == nil {
			e.removedProbes = append(e.removedProbes, id)
		}
	}
}

// Write stores the edit. The caller must have locked the feed, and its listings must still be those that were compared.
func (e *Edit) Write(ctx context.Context, tx store.Tx) error {
	if err := tx.PutFeed(ctx, &e.Feed, e.written, e.removed); err != nil {
		return err
	}
	if e.IsEmpty() && e.history.IsEmpty() {
		return nil
	}
	if err := tx.LockHistory(ctx); err != nil {
		return err
	}
	if err := e.history.Write(ctx, tx, e.Feed, e.At); err != nil {
		return err
	}
	if err := tx.ProbeAgain(ctx, e.outdatedProbes); err != nil {
		return err
	}
	return tx.PutProbes(ctx, e.probes, e.removedProbes)
}

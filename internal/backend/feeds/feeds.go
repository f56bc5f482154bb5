// Package feeds reads and writes listings in the store. A feed is the listings of one source, one profile, or the site.
package feeds

import (
	"cmp"
	"context"
	"time"

	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/index/listing"
)

// Read returns a feed's listings. A row that is damaged gives a listing with no entry,
// so that the next change to the feed replaces or removes it.
func Read(ctx context.Context, r store.Reader, feed string) (listing.Set, error) {
	rows, err := r.Listings(ctx, feed)
	if err != nil {
		return nil, err
	}
	set := make(listing.Set, len(rows))
	for _, row := range rows {
		decoded, err := listing.Decode(row.Body)
		if err != nil {
			decoded = new(listing.Listing)
		}
		set[row.Name] = decoded
		row.Body = nil // This lets a large feed's rows be freed while the rest are decoded.
	}
	return set, nil
}

// Replace locks a feed, and replaces its listings with set. The changes are dated feed.CheckedAt, or now if that is zero.
func Replace(ctx context.Context, tx store.Tx, feed store.Feed, set listing.Set) error {
	if err := tx.LockFeed(ctx, feed.Name, feed.Group); err != nil {
		return err
	}
	before, err := Read(ctx, tx.Reader, feed.Name)
	if err != nil {
		return err
	}
	feed.Entries = len(set)
	edit := Edit{Feed: feed, At: cmp.Or(feed.CheckedAt, time.Now())}
	edit.Replace(before, set)
	return edit.Write(ctx, tx)
}

package store

import (
	"context"
	"fmt"
	"slices"
)

// A MirroredVersion ties a listing to the server of which it is a version.
type MirroredVersion struct {
	Server, Listing string
	// Body is the listing's. It is set only by [Reader.MirroredVersions].
	Body []byte
}

// MirroredVersions returns the listings that a mirror holds of some servers.
func (r Reader) MirroredVersions(ctx context.Context, source string, servers []string) ([]*MirroredVersion, error) {
	columns := func(v *MirroredVersion) []any { return []any{&v.Server, &v.Listing, &v.Body} }
	var all []*MirroredVersion
	for batch := range slices.Chunk(servers, batchSize) {
		args := []any{source}
		for _, server := range batch {
			args = append(args, server)
		}
		// The names start at $2.
		placeholders := commaList(len(batch), func(i int) string { return fmt.Sprint("$", i+2) })
		// It is no join, because PostgreSQL would plan one while the tables are empty, and then scan them for every page.
		query := `SELECT server, listing, (SELECT body FROM listings WHERE feed = $1 AND name = listing)
			FROM mirrored_versions WHERE source = $1 AND server IN (` + placeholders + `)`
		found, err := queryRows(ctx, r, columns, query, args...)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// PutMirroredVersions records which listings a mirror has gained, and which it has lost.
func (t Tx) PutMirroredVersions(ctx context.Context, source string, added, removed []*MirroredVersion) error {
	for _, v := range removed {
		const query = `DELETE FROM mirrored_versions WHERE source = $1 AND server = $2 AND listing = $3`
		if err := t.exec(ctx, query, source, v.Server, v.Listing); err != nil {
			return err
		}
	}
	for batch := range slices.Chunk(added, batchSize) {
		args := []any{source}
		for _, v := range batch {
			args = append(args, v.Server, v.Listing)
		}
		// Every row shares $1. The pairs start at $2.
		rows := commaList(len(batch), func(i int) string { return fmt.Sprintf("($1, $%d, $%d)", 2*i+2, 2*i+3) })
		if err := t.exec(ctx, `INSERT INTO mirrored_versions VALUES `+rows+` ON CONFLICT DO NOTHING`, args...); err != nil {
			return err
		}
	}
	return nil
}

// A FeedSize says how much a feed holds.
type FeedSize struct{ Listings, Bytes int }

// FeedSize measures a feed.
func (r Reader) FeedSize(ctx context.Context, feed string) (*FeedSize, error) {
	columns := func(s *FeedSize) []any { return []any{&s.Listings, &s.Bytes} }
	return queryRow(ctx, r, columns, `SELECT COUNT(*), COALESCE(SUM(LENGTH(body)), 0) FROM listings WHERE feed = $1`, feed)
}

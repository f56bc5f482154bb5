package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// A FeedGroup is a group of feeds whose changes are numbered by one counter. Profiles are a group of
// their own, so that a search can catch up on them without waiting for the changes from a crawl.
// A feed's group is stored in the column named lane.
type FeedGroup string

// The groups of feeds. Each value is also the name of the group's counter.
const (
	// CrawledFeeds holds the feeds of the sources, and that of the site itself.
	CrawledFeeds FeedGroup = "crawled"
	// ProfileFeeds holds the feeds of the hosted profiles.
	ProfileFeeds FeedGroup = "profiles"
)

// A Feed is the listings of one source, one profile, or the site itself.
type Feed struct {
	Name  string
	Group FeedGroup
	// Seq is the value that the group's counter had when the feed was last checked.
	Seq int64
	// Revision is the Seq at which the feed's listings last changed.
	Revision  int64
	Entries   int
	CheckedAt time.Time
}

// A ListingRow is one entry of a feed, as it is stored.
type ListingRow struct {
	Feed string
	Name string
	// Body is JSON that package listing reads.
	Body []byte
}

// A Position identifies the latest change to a group of feeds.
type Position struct {
	// Restores counts the restores from a backup. Values of Seq from before a restore cannot be compared with later ones.
	Restores int64
	// Seq is the value of the group's counter.
	Seq int64
}

// Position returns the position of the last change to a group of feeds.
func (r Reader) Position(ctx context.Context, group FeedGroup) (*Position, error) {
	return r.position(ctx, string(group))
}

func (r Reader) position(ctx context.Context, counter string) (*Position, error) {
	const query = `SELECT COALESCE((SELECT value FROM counters WHERE name = $1), 0),
		COALESCE((SELECT value FROM counters WHERE name = $2), 0)`
	columns := func(p *Position) []any { return []any{&p.Restores, &p.Seq} }
	return queryRow(ctx, r, columns, query, restoresCounter, counter)
}

// Feeds returns up to maxRows of a group's feeds whose Seq is greater than after, in order of Seq.
func (r Reader) Feeds(ctx context.Context, group FeedGroup, after int64, maxRows int) ([]*Feed, error) {
	const query = `SELECT name, seq, revision, entries, checked_at FROM feeds WHERE lane = $1 AND seq > $2 ORDER BY seq LIMIT $3`
	columns := func(f *Feed) []any { return []any{&f.Name, &f.Seq, &f.Revision, &f.Entries, scanTime(&f.CheckedAt)} }
	return queryRows(ctx, r, columns, query, string(group), after, maxRows)
}

func listingColumns(l *ListingRow) []any { return []any{&l.Feed, &l.Name, &l.Body} }

// ChangedListings returns all the listings of each feed whose Seq is from firstSeq to lastSeq, and whose listings
// have changed since knownSeq. A listing that has not itself changed since then is returned without its body.
func (r Reader) ChangedListings(ctx context.Context, group FeedGroup, firstSeq, lastSeq, knownSeq int64) ([]*ListingRow, error) {
	const query = `SELECT l.feed, l.name, CASE WHEN l.seq > $4 THEN l.body END FROM feeds f JOIN listings l ON l.feed = f.name
		WHERE f.lane = $1 AND f.seq >= $2 AND f.seq <= $3 AND f.revision > $4`
	return queryRows(ctx, r, listingColumns, query, string(group), firstSeq, lastSeq, knownSeq)
}

// Listings returns all of a feed's listings.
func (r Reader) Listings(ctx context.Context, feed string) ([]*ListingRow, error) {
	return queryRows(ctx, r, listingColumns, `SELECT feed, name, body FROM listings WHERE feed = $1`, feed)
}

// LockFeed locks a feed, which it creates if need be.
func (t Tx) LockFeed(ctx context.Context, name string, group FeedGroup) error {
	const query = `INSERT INTO feeds VALUES ($1, $2, 0, 0, 0, 0) ON CONFLICT (name) DO UPDATE SET lane = $2`
	return t.exec(ctx, query, name, string(group))
}

// Feed returns the feed with a name, or nil.
func (r Reader) Feed(ctx context.Context, name string) (*Feed, error) {
	columns := func(f *Feed) []any {
		return []any{&f.Name, &f.Group, &f.Seq, &f.Revision, &f.Entries, scanTime(&f.CheckedAt)}
	}
	return queryRow(ctx, r, columns, `SELECT name, lane, seq, revision, entries, checked_at FROM feeds WHERE name = $1`, name)
}

// PutFeed records that a feed was checked. It adds or replaces the listings in changed, and deletes those named in removed.
func (t Tx) PutFeed(ctx context.Context, f *Feed, changed []*ListingRow, removed []string) error {
	if err := t.deleteListings(ctx, f.Name, removed); err != nil {
		return err
	}
	seq, err := t.Increment(ctx, string(f.Group))
	if err != nil {
		return err
	}
	if err := t.putListings(ctx, f.Name, seq, changed); err != nil {
		return err
	}
	query := `INSERT INTO feeds VALUES ($1, $2, $3, $3, $4, $5)
		ON CONFLICT (name) DO UPDATE SET seq = $3, entries = $4, checked_at = $5`
	if len(changed)+len(removed) > 0 {
		query += `, revision = $3`
	}
	return t.exec(ctx, query, f.Name, string(f.Group), seq, f.Entries, unixOrZero(f.CheckedAt))
}

func (t Tx) deleteListings(ctx context.Context, feed string, names []string) error {
	for batch := range slices.Chunk(names, batchSize) {
		args := []any{feed}
		for _, name := range batch {
			args = append(args, name)
		}
		// The names start at $2.
		placeholders := commaList(len(batch), func(i int) string { return fmt.Sprint("$", i+2) })
		if err := t.exec(ctx, `DELETE FROM listings WHERE feed = $1 AND name IN (`+placeholders+`)`, args...); err != nil {
			return err
		}
	}
	return nil
}

func (t Tx) putListings(ctx context.Context, feed string, seq int64, listings []*ListingRow) error {
	for batch := range slices.Chunk(listings, batchSize) {
		args := []any{feed, seq}
		for _, listing := range batch {
			args = append(args, listing.Name, listing.Body)
		}
		// Every row shares $1 and $2. The pairs of a name and a body start at $3.
		rows := commaList(len(batch), func(i int) string { return fmt.Sprintf("($1, $%d, $2, $%d)", 2*i+3, 2*i+4) })
		query := `INSERT INTO listings VALUES ` + rows + ` ON CONFLICT (feed, name) DO UPDATE SET seq = $2, body = excluded.body`
		if err := t.exec(ctx, query, args...); err != nil {
			return err
		}
	}
	return nil
}

// FeedRevisions returns the Revision of each of a group's feeds, by name.
func (r Reader) FeedRevisions(ctx context.Context, group FeedGroup) (map[string]int64, error) {
	columns := func(f *Feed) []any { return []any{&f.Name, &f.Revision} }
	feeds, err := queryRows(ctx, r, columns, `SELECT name, revision FROM feeds WHERE lane = $1`, string(group))
	revisions := make(map[string]int64, len(feeds))
	for _, feed := range feeds {
		revisions[feed.Name] = feed.Revision
	}
	return revisions, err
}

// DatabaseID returns a random number that tells this database from others. It makes one the first time.
func (s *Store) DatabaseID(ctx context.Context) (int64, error) {
	const query = `SELECT value FROM counters WHERE name = 'database'`
	id, err := queryValue[int64](ctx, s.Reader, query)
	if err != nil || id != 0 {
		return id, err
	}
	err = s.Write(ctx, func(tx Tx) error {
		const insert = `INSERT INTO counters VALUES ('database', $1) ON CONFLICT (name) DO NOTHING`
		if err := tx.exec(ctx, insert, rand.Int64()|1); err != nil { //nolint:gosec // It is no secret.
			return err
		}
		id, err = queryValue[int64](ctx, tx.Reader, query)
		return err
	})
	return id, err
}

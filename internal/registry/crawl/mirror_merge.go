package crawl

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/placard/placard/internal/backend/feeds"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/limit"
)

// mergeRecords returns the change that a page's records make to the mirror's listings. It reads only the servers on that page.
func (m *mirrorJob) mergeRecords(ctx context.Context, tx store.Tx, records []*serverjson.Record) (*feeds.Edit, error) {
	edit := &feeds.Edit{Feed: m.feed, At: m.startedAt}
	sent := map[string][]*serverjson.Record{}
	for _, record := range records {
		sent[record.Name] = append(sent[record.Name], record)
	}
	servers := slices.Sorted(maps.Keys(sent))
	held, err := m.readHeld(ctx, tx, servers)
	if err != nil {
		return nil, err
	}
	var added, removed []*store.MirroredVersion
	for _, server := range servers {
		before := held[server]
		after := m.mergeServer(before, sent[server])
		diff := edit.Replace(before, after)
		for _, row := range diff.Written {
			if before[row.Name] == nil {
				added = append(added, &store.MirroredVersion{Server: server, Listing: row.Name})
				m.size.Listings++
			} else {
				m.size.Bytes -= len(before[row.Name].Encode())
			}
			m.size.Bytes += len(row.Body)
			m.count(before[row.Name], after[row.Name])
		}
		for _, name := range diff.Removed {
			removed = append(removed, &store.MirroredVersion{Server: server, Listing: name})
			m.count(before[name], nil)
		}
		edit.Feed.Entries += countEntries(after) - countEntries(before)
	}
	return edit, tx.PutMirroredVersions(ctx, m.source.Name, added, removed)
}

// readHeld returns the listings of each of some servers. A row that is damaged gives a listing with no entry.
func (m *mirrorJob) readHeld(ctx context.Context, tx store.Tx, servers []string) (held map[string]listing.Set, err error) {
	if m.size == nil && len(servers) > 0 {
		if m.size, err = tx.FeedSize(ctx, m.source.Name); err != nil {
			return nil, err
		}
	}
	rows, err := tx.MirroredVersions(ctx, m.source.Name, servers)
	held = map[string]listing.Set{}
	for _, row := range rows {
		decoded, err := listing.Decode(row.Body)
		if err != nil {
			decoded = new(listing.Listing)
		}
		if held[row.Server] == nil {
			held[row.Server] = listing.Set{}
		}
		held[row.Server][row.Listing] = decoded
	}
	return held, err
}

// mergeServer returns one server's listings, after its registry has sent some of its records.
func (m *mirrorJob) mergeServer(before listing.Set, sent []*serverjson.Record) listing.Set {
	nameOf := func(r *serverjson.Record) string {
		return listing.Name(serverjson.Identifier(m.host, r.Name), r.Version)
	}
	if m.size.Listings >= limit.MirrorRecords || m.size.Bytes >= limit.MirrorBytes {
		// A full mirror still follows the deletion of what it holds.
		sent = slices.DeleteFunc(sent, func(r *serverjson.Record) bool {
			if r.IsDeleted() && before[nameOf(r)] != nil {
				return false
			}
			m.skip(
				fmt.Errorf("the mirror holds its limit of %d records or %s", limit.MirrorRecords, limit.MiB(limit.MirrorBytes)),
			)
			return true
		})
	}
	var held []*serverjson.Record
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if record := before[name].Record(); record != nil {
			held = append(held, record)
		}
	}
	merged := serverjson.Merge(held, sent)
	after := listing.Set{}
	for _, record := range merged[:min(len(merged), limit.MirrorVersions)] {
		after[nameOf(record)] = listing.FromRecord(record, m.host, m.source.Name)
	}
	return after
}

// count adds the change of one listing to the outcome. Either side may be nil.
func (m *mirrorJob) count(before, after *listing.Listing) {
	switch {
	case isEntry(after):
		m.written++
	case isEntry(before):
		m.removed++
	}
}

// isEntry reports whether a listing counts as an entry. A deleted record is kept only so that its deletion can be passed on.
func isEntry(l *listing.Listing) bool { return l != nil && (l.Mirror == nil || !l.Mirror.IsDeleted) }

func countEntries(set listing.Set) (count int) {
	for _, l := range set {
		if isEntry(l) {
			count++
		}
	}
	return count
}

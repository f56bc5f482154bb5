package watch

import (
	"cmp"
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/placard/placard/internal/backend/feeds"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/limit"
)

const (
	// The wait for an endpoint that stays down doubles, up to maxDoublings times.
	maxDoublings = 3
	// maxRetryAfter caps the wait that a server can ask for.
	maxRetryAfter = 24 * time.Hour
)

// save writes what probes found to their listings, and then ends their leases. If the process
// dies in between, the probes are made again and find nothing new, so no change is recorded twice.
func (s *scheduler) save(ctx context.Context, results []*result) error {
	byFeed := map[string][]*result{}
	for _, r := range results {
		if r.state != "" {
			byFeed[r.Feed] = append(byFeed[r.Feed], r)
		}
	}
	for feed, ofFeed := range byFeed {
		if err := s.saveToFeed(ctx, feed, ofFeed); err != nil {
			return err
		}
	}
	probes := make([]*store.Probe, len(results))
	for i, r := range results {
		s.reschedule(r)
		probes[i] = r.Probe
	}
	return s.store.Write(ctx, func(tx store.Tx) error { return tx.ReleaseProbes(ctx, probes, s.lease) })
}

func (s *scheduler) saveToFeed(ctx context.Context, name string, results []*result) error {
	if err := s.keepToolsWithinLimit(ctx, name, results); err != nil {
		return err
	}
	// Most passes find nothing new, and then lock and write nothing.
	edit, err := s.editOf(ctx, s.store.Reader, results)
	if err != nil || edit.IsEmpty() {
		return err
	}
	return s.store.Write(ctx, func(tx store.Tx) error {
		if err := tx.LockFeed(ctx, name, store.CrawledFeeds); err != nil {
			return err
		}
		edit, err := s.editOf(ctx, tx.Reader, results)
		if err != nil || edit.IsEmpty() {
			return err
		}
		feed, err := tx.Feed(ctx, name)
		if err != nil {
			return err
		}
		edit.Feed = *feed
		return edit.Write(ctx, tx)
	})
}

// keepToolsWithinLimit keeps only the digest of the tools that a feed has no room for in the index.
// Tools that take no more than they did always stay.
func (s *scheduler) keepToolsWithinLimit(ctx context.Context, feed string, results []*result) error {
	room := sync.OnceValues(func() (int, error) { return s.roomForTools(ctx, feed) })
	added := 0
	for _, r := range results {
		if r.found == nil {
			continue
		}
		if growth := r.found.ToolBytes() - r.ToolBytes; growth > 0 {
			free, err := room()
			if err != nil {
				return err
			}
			if added+growth > free {
				r.found = r.found.WithoutTools()
			} else {
				added += growth
			}
		}
		r.ToolBytes = r.found.ToolBytes()
	}
	return nil
}

func (s *scheduler) roomForTools(ctx context.Context, feed string) (int, error) {
	source, err := s.store.Source(ctx, feed)
	if err != nil {
		return 0, err
	}
	used, err := s.store.ProbedToolBytes(ctx, feed)
	if source != nil && source.IsMirror {
		return limit.MirrorToolBytes - used, err
	}
	return limit.BytesFromTools - used, err
}

// editOf returns the change that some results make to the listings of one feed.
func (s *scheduler) editOf(ctx context.Context, reader store.Reader, results []*result) (*feeds.Edit, error) {
	edit := &feeds.Edit{At: s.now()}
	for _, r := range results {
		rows, err := reader.ProbedListings(ctx, r.Probe, s.lease)
		if err != nil {
			return nil, err
		}
		before, after := listing.Set{}, listing.Set{}
		for _, row := range rows {
			// A damaged row is written again by the next crawl.
			if old, err := listing.Decode(row.Body); err == nil && old.Probe != nil {
				before[row.Name], after[row.Name] = old, r.appliedTo(*old)
			}
		}
		edit.Amend(before, after)
	}
	return edit, nil
}

// appliedTo returns a listing with what the probe found. One that found no tools keeps the last that were known.
func (r *result) appliedTo(l listing.Listing) *listing.Listing {
	probe := cmp.Or(r.found, l.Probe)
	live := listing.Live{State: r.state, CheckedAt: r.at.UTC().Truncate(time.Second)}
	if l.Verification.LiveState() == r.state && l.Probe.Digest == probe.Digest {
		live.CheckedAt = l.Verification.Live.CheckedAt
	}
	l.SetProbed(probe, live)
	return &l
}

// reschedule records the check in the probe's row, and sets when it is next due.
func (s *scheduler) reschedule(r *result) {
	if r.state != "" {
		r.CheckedAt = r.at
	}
	switch r.state {
	case listing.LiveDown:
		r.Failures++
	case listing.LiveUp, listing.LiveNeedsAuth, listing.LiveNotMCP:
		r.Failures = 0
	}
	delay := time.Duration(s.Crawler.Settings.Probe) << min(max(r.Failures-1, 0), maxDoublings)
	// Shorten the delay by up to a tenth at random, so that probes that were added together do not stay due together.
	delay -= rand.N(delay/10 + 1) //nolint:gosec // it only spreads the load
	r.DueAt = s.now().Add(max(delay, min(r.retryAfter, maxRetryAfter), time.Second))
}

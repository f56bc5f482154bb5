package history

import (
	"context"
	"slices"
	"sort"
	"time"

	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/limit"
)

// Bounds say how much of the history is kept.
type Bounds struct {
	Age time.Duration
	// PerEntry and PerOwner count each kind of change from each source by itself, so
	// that a server which keeps going down cannot push out the record of its keys.
	PerEntry, PerOwner int
	Total              int
}

// DefaultBounds are those of every registry.
var DefaultBounds = Bounds{
	Age: limit.ChangeAge, PerEntry: limit.ChangesPerEntry, PerOwner: limit.ChangesPerOwner, Total: limit.Changes,
}

// Prune deletes the records that are past the bounds. Only Age and Total can take
// one that a webhook has yet to be given, and the store then counts it as dropped.
func (b Bounds) Prune(ctx context.Context, db *store.Store, now time.Time) error {
	for _, find := range []func() ([]int64, error){
		func() ([]int64, error) { return db.ChangesOlderThan(ctx, now.Add(-b.Age)) },
		func() ([]int64, error) { return db.SurplusChanges(ctx, b.PerEntry, b.PerOwner) },
		func() ([]int64, error) { return b.pastTotal(ctx, db.Reader) },
	} {
		seqs, err := find()
		if err != nil {
			return err
		}
		const perTransaction = 2000
		for batch := range slices.Chunk(seqs, perTransaction) {
			if err := db.Write(ctx, func(tx store.Tx) error { return tx.DeleteChanges(ctx, batch) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// pastTotal finds the largest share of the total that every feed can have, and returns the oldest
// records of the feeds that have more. So a large source loses records before a small one loses any.
func (b Bounds) pastTotal(ctx context.Context, r store.Reader) (seqs []int64, err error) {
	counts, err := r.CountChanges(ctx)
	if err != nil {
		return nil, err
	}
	share := sort.Search(b.Total, func(share int) bool {
		total := 0
		for _, feed := range counts {
			total += min(feed.Count, share+1)
		}
		return total > b.Total
	})
	for _, feed := range counts {
		if feed.Count <= share {
			break
		}
		oldest, err := r.OldestChanges(ctx, feed.Feed, feed.Count-share)
		if err != nil {
			return nil, err
		}
		seqs = append(seqs, oldest...)
	}
	return seqs, nil
}

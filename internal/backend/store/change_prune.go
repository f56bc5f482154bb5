package store

import (
	"context"
	"slices"
	"time"
)

// ChangesOlderThan returns the Seq of each change that was made before a time.
func (r Reader) ChangesOlderThan(ctx context.Context, t time.Time) ([]int64, error) {
	return queryColumn[int64](ctx, r, `SELECT seq FROM changes WHERE at < $1`, t.Unix())
}

// SurplusChanges returns the Seq of each change that is not among the latest perEntry of its kind for its entry, or the latest
// perOwner for its owner. Each feed counts by itself. It leaves out those that some webhook has yet to be given.
func (r Reader) SurplusChanges(ctx context.Context, perEntry, perOwner int) ([]int64, error) {
	const query = `SELECT seq FROM (
			SELECT seq, of_entry,
				ROW_NUMBER() OVER (PARTITION BY feed, owner_key, kind, of_entry > $1 ORDER BY seq DESC) AS of_owner
			FROM (SELECT seq, feed, owner_key, kind,
				ROW_NUMBER() OVER (PARTITION BY feed, entry_key, kind ORDER BY seq DESC) AS of_entry FROM changes) AS by_entry
		) AS ranked
		WHERE (of_entry > $1 OR of_owner > $2) AND seq <= COALESCE((SELECT MIN(sent) FROM webhooks), seq)
		AND seq NOT IN (SELECT seq FROM webhook_retries)`
	return queryColumn[int64](ctx, r, query, perEntry, perOwner)
}

// A ChangeCount is the number of changes that one feed has in the history.
type ChangeCount struct {
	Feed  string
	Count int
}

// CountChanges counts each feed's changes, the feed with the most first.
func (r Reader) CountChanges(ctx context.Context) ([]*ChangeCount, error) {
	columns := func(c *ChangeCount) []any { return []any{&c.Feed, &c.Count} }
	return queryRows(ctx, r, columns, `SELECT feed, COUNT(*) FROM changes GROUP BY feed ORDER BY COUNT(*) DESC, feed`)
}

// OldestChanges returns the Seq of a feed's first changes.
func (r Reader) OldestChanges(ctx context.Context, feed string, count int) ([]int64, error) {
	return queryColumn[int64](ctx, r, `SELECT seq FROM changes WHERE feed = $1 ORDER BY seq LIMIT $2`, feed, count)
}

// DeleteChanges prunes the history. It adds to each webhook's Dropped the changes that it had yet to be given.
func (t Tx) DeleteChanges(ctx context.Context, seqs []int64) error {
	// The lock keeps two replicas from counting the same change.
	if err := t.LockWebhooks(ctx); err != nil {
		return err
	}
	for batch := range slices.Chunk(seqs, batchSize) {
		list := rowPlaceholders(1, len(batch))
		for _, query := range []string{
			`UPDATE webhooks SET dropped = dropped + (SELECT COUNT(*) FROM changes c WHERE c.seq IN ` + list + ` AND
				(c.seq > webhooks.sent OR
					EXISTS (SELECT 1 FROM webhook_retries r WHERE r.webhook = webhooks.id AND r.seq = c.seq)))`,
			`DELETE FROM webhook_retries WHERE seq IN ` + list,
			`DELETE FROM changes WHERE seq IN ` + list,
		} {
			if err := t.exec(ctx, query, asArguments(batch)...); err != nil {
				return err
			}
		}
	}
	return nil
}

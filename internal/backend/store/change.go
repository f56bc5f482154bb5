package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// changesCounter numbers the history. Its row is also the lock on the history, the signers' keys and the probes.
const changesCounter = "changes"

// A ChangeRow is one record of the history, as it is stored.
type ChangeRow struct {
	Seq  int64
	At   time.Time
	Feed string
	Kind string
	// The keys are hashes of the canonical identifier, the publisher and the owner.
	EntryKey, PublisherKey, OwnerKey int64
	// Body is JSON that package history reads.
	Body []byte
}

const selectChange = `SELECT seq, feed, kind, body FROM changes `

func changeColumns(c *ChangeRow) []any { return []any{&c.Seq, &c.Feed, &c.Kind, &c.Body} }

// LockHistory takes the lock that lets one transaction at a time write the history, the signers' keys or the probes.
func (t Tx) LockHistory(ctx context.Context) error {
	_, err := t.add(ctx, changesCounter, 0)
	return err
}

// LastChange returns the Seq of the latest change, or 0. Every change up to it has been committed.
func (r Reader) LastChange(ctx context.Context) (int64, error) {
	return queryValue[int64](ctx, r, `SELECT value FROM counters WHERE name = $1`, changesCounter)
}

// AppendChanges adds rows to the history, in order.
func (t Tx) AppendChanges(ctx context.Context, rows []*ChangeRow) error {
	if len(rows) == 0 {
		return nil
	}
	last, err := t.add(ctx, changesCounter, len(rows))
	if err != nil {
		return err
	}
	seq := last - int64(len(rows))
	for batch := range slices.Chunk(rows, batchSize) {
		var args []any
		for _, c := range batch {
			seq++
			args = append(args, seq, c.At.Unix(), c.Feed, c.Kind, c.EntryKey, c.PublisherKey, c.OwnerKey, c.Body)
		}
		if err := t.exec(
			ctx,
			`INSERT INTO changes VALUES `+rowPlaceholders(len(batch), len(args)/len(batch)),
			args...); err != nil {
			return err
		}
	}
	return nil
}

// A ChangeFilter picks out part of the history. A zero field picks everything.
type ChangeFilter struct {
	EntryKey, PublisherKey int64
	Kind                   string
	// Before is a Seq.
	Before int64
}

// Changes returns up to maxRows of the changes that match a filter, the latest first.
func (r Reader) Changes(ctx context.Context, f ChangeFilter, maxRows int) ([]*ChangeRow, error) {
	conditions, args := []string{"TRUE"}, []any{maxRows}
	require := func(isSet bool, comparison string, value any) {
		if isSet {
			args = append(args, value)
			conditions = append(conditions, fmt.Sprint(comparison, " $", len(args)))
		}
	}
	require(f.EntryKey != 0, "entry_key =", f.EntryKey)
	require(f.PublisherKey != 0, "publisher_key =", f.PublisherKey)
	require(f.Kind != "", "kind =", f.Kind)
	require(f.Before != 0, "seq <", f.Before)
	query := selectChange + `WHERE ` + strings.Join(conditions, " AND ") + ` ORDER BY seq DESC LIMIT $1`
	return queryRows(ctx, r, changeColumns, query, args...)
}

// ChangesAfter returns up to maxRows of the changes that follow a Seq, in order.
func (r Reader) ChangesAfter(ctx context.Context, after int64, maxRows int) ([]*ChangeRow, error) {
	return queryRows(ctx, r, changeColumns, selectChange+`WHERE seq > $1 ORDER BY seq LIMIT $2`, after, maxRows)
}

// SignerKeys returns what package history has stored of a signer's keys, or nil.
func (r Reader) SignerKeys(ctx context.Context, signer string) ([]byte, error) {
	return queryValue[[]byte](ctx, r, `SELECT body FROM signer_keys WHERE signer = $1`, signer)
}

// PutSignerKeys replaces what is stored of a signer's keys. The caller must have called [Tx.LockHistory].
func (t Tx) PutSignerKeys(ctx context.Context, signer, feed string, body []byte) error {
	return t.exec(
		ctx,
		`INSERT INTO signer_keys VALUES ($1, $2, $3) ON CONFLICT (signer) DO UPDATE SET body = $3`,
		signer,
		feed,
		body,
	)
}

// DeleteSignerKeys forgets the signers that a feed was the first to list.
func (t Tx) DeleteSignerKeys(ctx context.Context, feed string) error {
	if err := t.LockHistory(ctx); err != nil {
		return err
	}
	return t.exec(ctx, `DELETE FROM signer_keys WHERE feed = $1`, feed)
}

package store

import (
	"context"
	"database/sql"

	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/limit"
)

// A Reader has the queries that change nothing.
type Reader struct {
	store *Store
	// tx is nil outside a transaction.
	tx *sql.Tx
	// mayWrite is set inside a [Tx], where a query with RETURNING can be a write.
	mayWrite bool
}

// A Tx is a transaction that may write. To rule out deadlock, it locks rows in this
// order: account, profile, counter, page, site, source, feed, the counter of a group of feeds, the history.
type Tx struct{ Reader }

// unavailable wraps a database's error, so that a caller gets 503 and only the log gets the cause. Nil stays nil.
func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return api.Unavailable("the database", err)
}

// Write runs change in a transaction, and commits all that it does or none of it.
func (s *Store) Write(ctx context.Context, change func(Tx) error) error {
	writers, err := s.writerPool(ctx)
	if err != nil {
		return unavailable(err)
	}
	err = s.transact(ctx, writers, nil, func(r Reader) error {
		r.mayWrite = true
		return change(Tx{Reader: r})
	})
	if err != nil {
		return err
	}
	return s.callAfterWrite()
}

func (s *Store) callAfterWrite() error {
	if s.AfterWrite == nil {
		return nil
	}
	return unavailable(s.AfterWrite())
}

var snapshotOptions = &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}

// View runs read on a snapshot of the database, which later commits do not change.
func (s *Store) View(ctx context.Context, read func(Reader) error) error {
	return s.transact(ctx, s.pools.Load().readers, snapshotOptions, read)
}

// transact runs do in a transaction, and commits if it succeeds.
func (s *Store) transact(ctx context.Context, db *sql.DB, options *sql.TxOptions, do func(Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit.Transaction)
	defer cancel()
	tx, end, err := s.begin(ctx, db, options)
	if err != nil {
		return unavailable(err)
	}
	defer end()
	if err := do(Reader{store: s, tx: tx}); err != nil {
		return err
	}
	return unavailable(tx.Commit())
}

// begin starts a transaction. The caller must call end, which rolls back whatever was not committed.
func (s *Store) begin(ctx context.Context, db *sql.DB, options *sql.TxOptions) (tx *sql.Tx, end func(), err error) {
	if !s.isSQLite() {
		return beginOnPostgres(ctx, db, options)
	}
	tx, err = db.BeginTx(ctx, options)
	return tx, func() { _ = tx.Rollback() }, err
}

// CheckWritable returns an error if a write would be refused before it began. It writes nothing.
func (s *Store) CheckWritable(ctx context.Context) error {
	if s.isSQLite() {
		return s.pools.Load().readOnlyCause
	}
	return s.transact(ctx, s.pools.Load().writers, nil, func(Reader) error { return nil })
}

// forUpdate returns the clause that locks a query's rows until the transaction ends.
// SQLite needs none, because it has only one writer.
func (t Tx) forUpdate() string {
	if t.store.isSQLite() {
		return ""
	}
	return " FOR NO KEY UPDATE"
}

// Increment adds one to a counter and returns its value, which starts at 1. The counter
// stays locked until the transaction ends, so its values are committed in order.
func (t Tx) Increment(ctx context.Context, counter string) (int64, error) {
	return t.add(ctx, counter, 1)
}

// add is [Tx.Increment] by any amount.
func (t Tx) add(ctx context.Context, counter string, amount int) (int64, error) {
	const query = `INSERT INTO counters VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET value = counters.value + $2 RETURNING value`
	return queryValue[int64](ctx, t.Reader, query, counter, amount)
}

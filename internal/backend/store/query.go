package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/placard/placard/internal/limit"
)

// statementContext limits the time of one statement. On SQLite it sets no limit and ignores
// cancellation, because watching a context would take longer than the statement does.
func (s *Store) statementContext(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.isSQLite() {
		return context.WithoutCancel(ctx), func() {}
	}
	return context.WithTimeout(ctx, limit.Statement)
}

// exec runs a statement that returns no rows.
func (t Tx) exec(ctx context.Context, query string, args ...any) error {
	ctx, cancel := t.store.statementContext(ctx)
	defer cancel()
	if _, err := t.tx.ExecContext(ctx, query, args...); err != nil {
		return unavailable(err)
	}
	return t.store.callAfterWrite()
}

// startQuery runs a query in the reader's transaction or, outside one on SQLite, as a prepared statement.
func (r Reader) startQuery(ctx context.Context, query string, args []any) (*sql.Rows, error) {
	if r.tx != nil {
		return r.tx.QueryContext(ctx, query, args...)
	}
	if !r.store.isSQLite() {
		return r.store.pools.Load().readers.QueryContext(ctx, query, args...)
	}
	statement, err := r.store.pools.Load().prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}

// prepare returns the prepared statement for a query, and prepares it on first use.
func (p *pools) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if cached, ok := p.prepared.Load(query); ok {
		return cached.(*sql.Stmt), nil
	}
	statement, err := p.readers.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	cached, lostRace := p.prepared.LoadOrStore(query, statement)
	if lostRace {
		_ = statement.Close()
	}
	return cached.(*sql.Stmt), nil
}

// queryRows returns all of a query's rows. columns returns the fields of a T that the columns are scanned into.
func queryRows[T any](ctx context.Context, r Reader, columns func(*T) []any, query string, args ...any) ([]*T, error) {
	ctx, cancel := r.store.statementContext(ctx)
	defer cancel()
	rows, err := r.startQuery(ctx, query, args)
	if err != nil {
		return nil, unavailable(err)
	}
	defer func() { _ = rows.Close() }()
	items := []*T{}
	for rows.Next() {
		item := new(T)
		if err := rows.Scan(columns(item)...); err != nil {
			return nil, unavailable(err)
		}
		items = append(items, item)
	}
	if err := rows.Err(); err != nil {
		return items, unavailable(err)
	}
	if r.mayWrite {
		return items, r.store.callAfterWrite()
	}
	return items, nil
}

// queryRow returns a query's first row, or nil if it has none.
func queryRow[T any](ctx context.Context, r Reader, columns func(*T) []any, query string, args ...any) (*T, error) {
	items, err := queryRows(ctx, r, columns, query, args...)
	if err != nil || len(items) == 0 {
		return nil, err
	}
	return items[0], nil
}

// queryColumn returns the values of a query that has one column.
func queryColumn[T any](ctx context.Context, r Reader, query string, args ...any) ([]T, error) {
	items, err := queryRows(ctx, r, func(value *T) []any { return []any{value} }, query, args...)
	values := make([]T, len(items))
	for i, item := range items {
		values[i] = *item
	}
	return values, err
}

// queryValue returns a query's single value, or the zero value if it has no row.
func queryValue[T any](ctx context.Context, r Reader, query string, args ...any) (T, error) {
	values, err := queryColumn[T](ctx, r, query, args...)
	if len(values) == 0 {
		var zero T
		return zero, err
	}
	return values[0], err
}

// batchSize is how many rows one statement writes.
const batchSize = 64

// commaList joins item(0) to item(count-1) with commas. It builds lists of placeholders.
func commaList(count int, item func(i int) string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ", ")
}

// scanTime returns a destination that scans a column of Unix seconds into t. For 0 and NULL it leaves t as it is.
func scanTime(t *time.Time) sql.Scanner { return timeScanner{into: t} }

type timeScanner struct{ into *time.Time }

func (s timeScanner) Scan(column any) error {
	if seconds, _ := column.(int64); seconds != 0 {
		*s.into = time.Unix(seconds, 0).UTC()
	}
	return nil
}

// unixOrNull returns t in Unix seconds, or NULL for the zero time.
func unixOrNull(t time.Time) sql.NullInt64 {
	if t.IsZero() {
		return sql.NullInt64{}
	}
	return sql.NullInt64{Int64: t.Unix(), Valid: true}
}

// unixOrZero returns t in Unix seconds, or 0 for the zero time.
func unixOrZero(t time.Time) int64 { return unixOrNull(t).Int64 }

// notNull returns a copy of data that is never nil, since a driver would store nil as NULL.
func notNull(data []byte) []byte { return append([]byte{}, data...) }

// rowPlaceholders returns "($1, $2), ($3, $4)" for two rows of two columns.
func rowPlaceholders(rows, columns int) string {
	return commaList(rows, func(row int) string {
		return "(" + commaList(columns, func(i int) string { return fmt.Sprint("$", row*columns+i+1) }) + ")"
	})
}

func asArguments[T any](values []T) []any {
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = value
	}
	return args
}

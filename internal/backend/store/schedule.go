package store

import (
	"context"
	"fmt"
	"time"
)

// CountDue counts the sources that are due by a time, apart from those whose Retry-After has not passed by then.
func (r Reader) CountDue(ctx context.Context, by time.Time) (int, error) {
	return queryValue[int](ctx, r, `SELECT COUNT(*) FROM sources WHERE due_at <= $1 AND not_before <= $1`, by.Unix())
}

// DueSources returns up to maxRows of the sources that [Reader.CountDue] counts, the longest overdue first. It leaves
// out the hosts on which a crawler holds a lease at now, and the hosts at or below the domains in skipDomains.
func (r Reader) DueSources(ctx context.Context, by, now time.Time, skipDomains []string, maxRows int) ([]*Source, error) {
	query := selectSource + `WHERE due_at <= $1 AND not_before <= $1`
	args := []any{by.Unix(), now.Unix(), maxRows}
	if len(skipDomains) > 0 {
		// The patterns start at $4. They need no escaping, because a host name has none of LIKE's wildcards.
		patterns := commaList(len(skipDomains), func(i int) string { return fmt.Sprintf("(CAST($%d AS TEXT))", i+4) })
		query += ` AND NOT EXISTS (SELECT 1 FROM (VALUES ` + patterns + `) AS skipped WHERE '.' || s.host LIKE skipped.column1)`
		for _, domain := range skipDomains {
			args = append(args, "%."+domain)
		}
	}
	query += ` AND NOT EXISTS (SELECT 1 FROM sources o WHERE o.host = s.host AND o.lease IS NOT NULL AND o.leased_until > $2)
		ORDER BY due_at, s.name LIMIT $3`
	return queryRows(ctx, r, sourceColumns, query, args...)
}

// MakeAllSourcesDue makes every source due.
func (t Tx) MakeAllSourcesDue(ctx context.Context, now time.Time) error {
	return t.exec(ctx, `UPDATE sources SET due_at = $1 WHERE due_at > $1`, now.Unix())
}

// Lease gives a source to the crawler that s.Lease identifies, until a time. It also moves the due time back
// by a second, so that [Tx.ReleaseLease] can tell when the source has been made due again, even within the same second.
func (t Tx) Lease(ctx context.Context, s *Source, until time.Time) (err error) {
	const query = `UPDATE sources SET lease = $2, leased_until = $3, due_at = due_at - 1 WHERE name = $1 RETURNING due_at`
	s.dueWhenLeased, err = queryValue[int64](ctx, t.Reader, query, s.Name, s.Lease, until.Unix())
	return err
}

// RenewLease extends a lease. It does nothing to one that has been released, or taken over by another crawler.
func (t Tx) RenewLease(ctx context.Context, s *Source, until time.Time) error {
	return t.exec(ctx, `UPDATE sources SET leased_until = $3 WHERE name = $1 AND lease = $2`, s.Name, s.Lease, until.Unix())
}

// HoldsLease reports whether a source's lease is still s.Lease. If so, it stays so until the transaction ends.
func (t Tx) HoldsLease(ctx context.Context, s *Source) (bool, error) {
	return queryValue[bool](
		ctx,
		t.Reader,
		`SELECT TRUE FROM sources WHERE name = $1 AND lease = $2`+t.forUpdate(),
		s.Name,
		s.Lease,
	)
}

// ReleaseLease ends a lease, and records the outcome of the crawl. It reports false if the source has been removed
// or another crawler has taken it over, and the caller must then write nothing more for it.
// A source that was made due during the crawl stays due, since the site may have changed after it was read.
func (t Tx) ReleaseLease(ctx context.Context, s *Source) (bool, error) {
	const query = `UPDATE sources SET lease = NULL, due_at = CASE WHEN due_at = $8 THEN $3 ELSE due_at END,
		not_before = $4, crawled_at = $5, failures = $6, problem = $7 WHERE name = $1 AND lease = $2 RETURNING TRUE`
	return queryValue[bool](ctx, t.Reader, query,
		s.Name, s.Lease, s.DueAt.Unix(), unixOrZero(s.NotBefore), unixOrZero(s.CrawledAt), s.Failures, s.Problem, s.dueWhenLeased)
}

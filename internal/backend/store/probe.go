package store

import (
	"context"
	"slices"
	"strings"
	"time"
)

// probesCounter numbers the transactions that record checks.
const probesCounter = "probes"

// A Probe is one endpoint of one entry, and its place in the schedule. Call [Tx.LockHistory] before writing one.
type Probe struct {
	ID   int64
	Feed string
	// Domain is the registrable domain of Host.
	Host, Domain   string
	Transport, URL string
	// Listings names the versions of the entry that have this endpoint.
	Listings []string
	DueAt    time.Time
	// Failures counts the times in a row that the endpoint was down.
	Failures int
	// ToolBytes is about what its tools take in the index.
	ToolBytes int
	CheckedAt time.Time
	// Seq is the number of the transaction that recorded its last check.
	Seq int64

	// dueWhenLeased is the due_at that [Tx.LeaseProbes] left in the row.
	dueWhenLeased int64
}

// PutProbes adds probes, which are due at once, or replaces the Listings of those that exist. It deletes those in removed.
func (t Tx) PutProbes(ctx context.Context, probes []*Probe, removed []int64) error {
	for batch := range slices.Chunk(removed, batchSize) {
		if err := t.exec(
			ctx,
			`DELETE FROM probes WHERE id IN `+rowPlaceholders(1, len(batch)),
			asArguments(batch)...); err != nil {
			return err
		}
	}
	for batch := range slices.Chunk(probes, batchSize/4) {
		var args []any
		for _, p := range batch {
			args = append(args, p.ID, p.Feed, p.Host, p.Domain, p.Transport, p.URL, strings.Join(p.Listings, " "),
				0, nil, 0, 0, 0, 0, 0)
		}
		query := `INSERT INTO probes VALUES ` + rowPlaceholders(len(batch), len(args)/len(batch)) +
			` ON CONFLICT (id) DO UPDATE SET listings = excluded.listings`
		if err := t.exec(ctx, query, args...); err != nil {
			return err
		}
	}
	return nil
}

// ProbeAgain makes some probes due at once.
func (t Tx) ProbeAgain(ctx context.Context, ids []int64) error {
	for batch := range slices.Chunk(ids, batchSize) {
		query := `UPDATE probes SET due_at = 0 WHERE id IN ` + rowPlaceholders(1, len(batch))
		if err := t.exec(ctx, query, asArguments(batch)...); err != nil {
			return err
		}
	}
	return nil
}

// MakeProbesDue makes a feed's probes due, or every probe if feed is empty.
func (t Tx) MakeProbesDue(ctx context.Context, feed string, now time.Time) error {
	if err := t.LockHistory(ctx); err != nil {
		return err
	}
	// A leased one gets a new due time in any case, by which [Tx.ReleaseProbes] knows to leave it due.
	const query = `UPDATE probes SET due_at = $1 WHERE (due_at > $1 OR lease IS NOT NULL)`
	if feed == "" {
		return t.exec(ctx, query, now.Unix())
	}
	return t.exec(ctx, query+` AND feed = $2`, now.Unix(), feed)
}

// CountDueProbes counts the probes that are due by a time.
func (r Reader) CountDueProbes(ctx context.Context, by time.Time) (int, error) {
	return queryValue[int](ctx, r, `SELECT COUNT(*) FROM probes WHERE due_at <= $1`, by.Unix())
}

// DueProbeHosts returns the Host and Domain of up to maxRows probes that are due by a time, the longest overdue first.
// It leaves out the hosts on which a lease is held at now, and those of the domains in skipDomains.
func (r Reader) DueProbeHosts(ctx context.Context, by, now time.Time, skipDomains []string, maxRows int) ([]*Probe, error) {
	// The domains are one argument, so that the query has one text. None of them has a space, or a wildcard of LIKE.
	const query = `SELECT host, domain FROM probes p WHERE due_at <= $1 AND CAST($3 AS TEXT) NOT LIKE '% ' || domain || ' %'
		AND host NOT IN (SELECT host FROM probes WHERE lease IS NOT NULL AND leased_until > $2) ORDER BY due_at LIMIT $4`
	columns := func(p *Probe) []any { return []any{&p.Host, &p.Domain} }
	return queryRows(ctx, r, columns, query, by.Unix(), now.Unix(), " "+strings.Join(skipDomains, " ")+" ", maxRows)
}

// LeaseProbes leases up to maxRows of a host's probes that are due by a time. It moves their due time as [Tx.Lease] does.
func (t Tx) LeaseProbes(ctx context.Context, host, lease string, by, until time.Time, maxRows int) ([]*Probe, error) {
	const query = `UPDATE probes SET lease = $2, leased_until = $4, due_at = due_at - 1
		WHERE id IN (SELECT id FROM probes WHERE host = $1 AND due_at <= $3 ORDER BY due_at LIMIT $5)
		RETURNING id, feed, host, domain, transport, url, due_at, failures, tool_bytes, checked_at`
	columns := func(p *Probe) []any {
		return []any{
			&p.ID, &p.Feed, &p.Host, &p.Domain, &p.Transport, &p.URL,
			&p.dueWhenLeased, &p.Failures, &p.ToolBytes, scanTime(&p.CheckedAt),
		}
	}
	return queryRows(ctx, t.Reader, columns, query, host, lease, by.Unix(), until.Unix(), maxRows)
}

// RenewProbeLeases moves the end of a lease, on all the probes that still have it.
func (t Tx) RenewProbeLeases(ctx context.Context, lease string, until time.Time) error {
	return t.exec(ctx, `UPDATE probes SET leased_until = $2 WHERE lease IS NOT NULL AND lease = $1`, lease, until.Unix())
}

// ProbedListings returns the listings of a probe. It returns none if the probe is gone, or no longer has the lease.
func (r Reader) ProbedListings(ctx context.Context, p *Probe, lease string) ([]*ListingRow, error) {
	names, err := queryValue[string](ctx, r, `SELECT listings FROM probes WHERE id = $1 AND lease = $2`, p.ID, lease)
	if err != nil {
		return nil, err
	}
	var rows []*ListingRow
	for name := range strings.FieldsSeq(names) {
		row, err := queryRow(
			ctx,
			r,
			listingColumns,
			`SELECT feed, name, body FROM listings WHERE feed = $1 AND name = $2`,
			p.Feed,
			name,
		)
		if err != nil {
			return nil, err
		}
		if row != nil {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// ProbedToolBytes returns the sum of ToolBytes over a feed's probes.
func (r Reader) ProbedToolBytes(ctx context.Context, feed string) (int, error) {
	return queryValue[int](ctx, r, `SELECT CAST(COALESCE(SUM(tool_bytes), 0) AS BIGINT) FROM probes WHERE feed = $1`, feed)
}

// ReleaseProbes ends a lease on some probes, and records their outcomes. One that was made due meanwhile stays due.
func (t Tx) ReleaseProbes(ctx context.Context, probes []*Probe, lease string) error {
	if err := t.LockHistory(ctx); err != nil {
		return err
	}
	seq, err := t.Increment(ctx, probesCounter)
	if err != nil {
		return err
	}
	const query = `UPDATE probes SET lease = NULL, due_at = CASE WHEN due_at = $3 THEN $4 ELSE due_at END,
		failures = $5, tool_bytes = $6, checked_at = $7, seq = $8 WHERE id = $1 AND lease = $2`
	for _, p := range probes {
		err := t.exec(
			ctx,
			query,
			p.ID,
			lease,
			p.dueWhenLeased,
			p.DueAt.Unix(),
			p.Failures,
			p.ToolBytes,
			unixOrZero(p.CheckedAt),
			seq,
		)
		if err != nil {
			return err
		}
	}
	return nil
}

// ProbePosition returns the position of the last transaction that recorded checks.
func (r Reader) ProbePosition(ctx context.Context) (*Position, error) {
	return r.position(ctx, probesCounter)
}

// ProbesCheckedAfter returns the ID and CheckedAt of each probe whose Seq is greater than after.
func (r Reader) ProbesCheckedAfter(ctx context.Context, after int64) ([]*Probe, error) {
	columns := func(p *Probe) []any { return []any{&p.ID, scanTime(&p.CheckedAt)} }
	return queryRows(ctx, r, columns, `SELECT id, checked_at FROM probes WHERE seq > $1`, after)
}

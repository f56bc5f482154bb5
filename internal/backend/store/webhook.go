package store

import (
	"context"
	"time"
)

// A Webhook says how much of the history one receiver has been given.
type Webhook struct {
	URL string
	// Sent is a Seq. Every change up to it has been delivered, or has a [Retry].
	Sent int64
	// Failures counts the attempts that have failed in a row. None is made before DueAt.
	Failures int
	DueAt    time.Time
	// Dropped counts the changes that were pruned before they were delivered, and Reported those that the receiver knows of.
	Dropped, Reported int64
	// Lease identifies the claim of the replica that is sending.
	Lease       string
	LeasedUntil time.Time
}

const selectWebhook = `SELECT id, sent, failures, due_at, dropped, reported, lease, leased_until FROM webhooks `

func webhookColumns(w *Webhook) []any {
	return []any{&w.URL, &w.Sent, &w.Failures, scanTime(&w.DueAt), &w.Dropped, &w.Reported, &w.Lease, scanTime(&w.LeasedUntil)}
}

// Webhook returns the webhook with a URL, or nil.
func (r Reader) Webhook(ctx context.Context, url string) (*Webhook, error) {
	return queryRow(ctx, r, webhookColumns, selectWebhook+`WHERE id = $1`, url)
}

// LockWebhooks takes the lock that lets one transaction at a time write webhooks or their retries.
func (t Tx) LockWebhooks(ctx context.Context) error {
	_, err := t.add(ctx, "webhooks", 0)
	return err
}

// KeepWebhook records that a webhook is in use. One that is new begins after the latest change.
func (t Tx) KeepWebhook(ctx context.Context, url string, now time.Time) error {
	last, err := t.LastChange(ctx)
	if err != nil {
		return err
	}
	const query = `INSERT INTO webhooks VALUES ($1, $2, 0, 0, '', 0, 0, 0, $3) ON CONFLICT (id) DO UPDATE SET seen_at = $3`
	return t.exec(ctx, query, url, last, now.Unix())
}

// DeleteWebhooks deletes the webhooks that have not been kept since a time, and returns their URLs.
func (t Tx) DeleteWebhooks(ctx context.Context, notSince time.Time) ([]string, error) {
	return queryColumn[string](ctx, t.Reader, `DELETE FROM webhooks WHERE seen_at < $1 RETURNING id`, notSince.Unix())
}

// PutWebhook writes all of a webhook's fields but Dropped.
func (t Tx) PutWebhook(ctx context.Context, w *Webhook) error {
	const query = `UPDATE webhooks SET sent = $2, failures = $3, due_at = $4, reported = $5, lease = $6, leased_until = $7
		WHERE id = $1`
	return t.exec(ctx, query, w.URL, w.Sent, w.Failures, unixOrZero(w.DueAt), w.Reported, w.Lease, unixOrZero(w.LeasedUntil))
}

// A Retry is a change that is to be sent to a webhook. Attempts counts the times that this has failed.
type Retry struct {
	ChangeRow
	Attempts int
}

// DueRetries returns up to maxRows of a webhook's retries that are due, in the order of the history.
func (r Reader) DueRetries(ctx context.Context, url string, now time.Time, maxRows int) ([]*Retry, error) {
	const query = `SELECT c.seq, feed, kind, body, attempts FROM webhook_retries r JOIN changes c ON c.seq = r.seq
		WHERE webhook = $1 AND due_at <= $2 ORDER BY r.seq LIMIT $3`
	columns := func(r *Retry) []any { return append(changeColumns(&r.ChangeRow), &r.Attempts) }
	return queryRows(ctx, r, columns, query, url, now.Unix(), maxRows)
}

// PutRetry has a change sent to a webhook again. It does nothing if the change has been pruned.
func (t Tx) PutRetry(ctx context.Context, url string, retry *Retry, dueAt time.Time) error {
	const query = `INSERT INTO webhook_retries SELECT $1, seq, $3, $4 FROM changes WHERE seq = $2
		ON CONFLICT (webhook, seq) DO UPDATE SET attempts = excluded.attempts, due_at = excluded.due_at`
	return t.exec(ctx, query, url, retry.Seq, retry.Attempts, dueAt.Unix())
}

// DeleteRetry records that a change has been delivered at last.
func (t Tx) DeleteRetry(ctx context.Context, url string, seq int64) error {
	return t.exec(ctx, `DELETE FROM webhook_retries WHERE webhook = $1 AND seq = $2`, url, seq)
}

// CountUndelivered returns how many changes a webhook has yet to be given.
func (r Reader) CountUndelivered(ctx context.Context, w *Webhook) (int, error) {
	const query = `SELECT (SELECT COUNT(*) FROM changes WHERE seq > $2) +
		(SELECT COUNT(*) FROM webhook_retries WHERE webhook = $1)`
	return queryValue[int](ctx, r, query, w.URL, w.Sent)
}

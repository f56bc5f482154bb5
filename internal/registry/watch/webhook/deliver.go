package webhook

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"time"

	"github.com/placard/placard/internal/backend/history"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/limit"
)

const (
	// A round begins no request after roundTime, so that it ends within its lease, and a crash repeats little.
	roundTime       = time.Second
	changesPerRound = 100
	leaseDuration   = 2 * limit.WebhookTimeout

	// After a failure the receiver is left alone for a second, and twice as long after each further one. The change stays
	// first in line until that wait is at its longest. Then it waits by itself, so that one which is always refused holds up no
	// other.
	maxReceiverDelay = time.Minute
	maxChangeDelay   = time.Hour
)

// A round is what one replica sends to a receiver under one lease.
type round struct {
	*store.Webhook
	// pending holds the retries that are due, and then the changes that are new.
	pending []*store.Retry
	// delivered holds the retries that have succeeded, and failed the change at which the round stopped.
	delivered []int64
	failed    *store.Retry
}

// Deliver sends all that is due, until the receiver fails. An error comes from the store or from ctx.
func (s *Sender) Deliver(ctx context.Context) error {
	for {
		// Reading first spares an idle database a write at every poll.
		if r, err := s.readRound(ctx, s.Store.Reader); err != nil || r == nil {
			return cmp.Or(err, s.keepIfMissing(ctx))
		}
		r, err := s.lease(ctx)
		if err != nil || r == nil {
			return err
		}
		s.send(ctx, r)
		// What was delivered is recorded even while stopping, and the lease ends, so that another replica can go on at once.
		if err := s.release(context.WithoutCancel(ctx), r); err != nil || r.Failures > 0 || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
	}
}

// keepIfMissing gives the receiver a place again, after the database was restored from a backup that had none for it.
func (s *Sender) keepIfMissing(ctx context.Context) error {
	if row, err := s.Store.Webhook(ctx, s.URL); err != nil || row != nil {
		return err
	}
	return Keep(ctx, s.Store, []*config.Webhook{s.Webhook}, s.Now())
}

// readRound returns what is to be sent now, or nil if there is nothing, or it is not this replica's turn.
func (s *Sender) readRound(ctx context.Context, reader store.Reader) (*round, error) {
	now := s.Now()
	row, err := reader.Webhook(ctx, s.URL)
	if err != nil || row == nil {
		return nil, err
	}
	if row.Dropped > max(row.Reported, s.loggedDropped) {
		s.Log.Error("the history was pruned of changes that a webhook had not been given",
			"webhook", s.Origin(), "changes", row.Dropped-row.Reported)
		s.loggedDropped = row.Dropped
	}
	if row.DueAt.After(now) || row.LeasedUntil.After(now) {
		return nil, nil
	}
	r := &round{Webhook: row}
	if r.pending, err = reader.DueRetries(ctx, s.URL, now, changesPerRound); err != nil {
		return nil, err
	}
	changes, err := reader.ChangesAfter(ctx, row.Sent, changesPerRound)
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		r.pending = append(r.pending, &store.Retry{ChangeRow: *change})
	}
	if len(r.pending) == 0 && row.Dropped == row.Reported {
		return nil, nil
	}
	return r, nil
}

func (s *Sender) lease(ctx context.Context) (r *round, err error) {
	err = s.Store.Write(ctx, func(tx store.Tx) error {
		if err := tx.LockWebhooks(ctx); err != nil {
			return err
		}
		if r, err = s.readRound(ctx, tx.Reader); err != nil || r == nil {
			return err
		}
		r.Lease, r.LeasedUntil = rand.Text(), s.Now().Add(leaseDuration)
		return tx.PutWebhook(ctx, r.Webhook)
	})
	return r, err
}

// send sends a round's messages in order, and stops at the first that fails.
func (s *Sender) send(ctx context.Context, r *round) {
	deadline := time.Now().Add(roundTime)
	for _, change := range r.pending {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return
		}
		r.Sent = max(r.Sent, change.Seq)
		record, err := history.Decode(&change.ChangeRow)
		if err != nil {
			s.Log.Error("a change cannot be given to a webhook", "webhook", s.Origin(), "error", err)
		}
		isWanted := err == nil && (len(s.Kinds) == 0 || slices.Contains(s.Kinds, change.Kind))
		if isWanted && !s.try(ctx, r, messageOf(&record.Change)) {
			r.failed = change
			return
		}
		if change.Attempts > 0 {
			r.delivered = append(r.delivered, change.Seq)
		}
	}
	if r.Dropped > r.Reported && time.Now().Before(deadline) && s.try(ctx, r, s.gapMessage(r)) {
		r.Reported = r.Dropped
	}
}

// gapMessage tells a receiver how many changes were pruned before it was given them.
func (s *Sender) gapMessage(r *round) message {
	return message{
		id:        fmt.Sprintf("gap_%x", listing.Hash(s.URL, fmt.Sprint(r.Reported, r.Dropped))),
		Type:      "history.gap",
		Timestamp: s.Now().UTC().Truncate(time.Second),
		Data:      map[string]int64{"dropped": r.Dropped - r.Reported},
	}
}

// try sends one message, and reports whether the receiver took it. If not, it sets when the receiver is next tried.
func (s *Sender) try(ctx context.Context, r *round, m message) bool {
	retryAfter, err := s.post(ctx, m)
	if err == nil {
		if r.Failures > 0 {
			s.Log.Info("a webhook works again", "webhook", s.Origin())
		}
		r.Failures = 0
		return true
	}
	if r.Failures == 0 && ctx.Err() == nil {
		s.Log.Warn("a webhook failed, and will be tried again", "webhook", s.Origin(), "error", err)
	}
	r.Failures++
	delay := backOff(r.Failures, maxReceiverDelay)
	delay += mathrand.N(delay/10 + 1) //nolint:gosec // it only spreads the load
	r.DueAt = s.Now().Add(max(delay, min(retryAfter, maxChangeDelay)))
	return false
}

func backOff(failures int, longest time.Duration) time.Duration {
	const maxDoublings = 20 // More could overflow.
	return min(time.Second<<min(failures-1, maxDoublings), longest)
}

// release records a round, and ends its lease. If another replica has taken the lease over, that one sends it all again.
func (s *Sender) release(ctx context.Context, r *round) error {
	return s.Store.Write(ctx, func(tx store.Tx) error {
		if err := tx.LockWebhooks(ctx); err != nil {
			return err
		}
		current, err := tx.Webhook(ctx, s.URL)
		if err != nil || current == nil || current.Lease != r.Lease {
			return err
		}
		for _, seq := range r.delivered {
			if err := tx.DeleteRetry(ctx, s.URL, seq); err != nil {
				return err
			}
		}
		if r.failed != nil {
			r.failed.Attempts++
			dueAt := s.Now()
			if delay := backOff(r.failed.Attempts, maxChangeDelay); delay > maxReceiverDelay {
				dueAt = dueAt.Add(delay)
			}
			if err := tx.PutRetry(ctx, s.URL, r.failed, dueAt); err != nil {
				return err
			}
		}
		r.Lease, r.LeasedUntil = "", time.Time{}
		return tx.PutWebhook(ctx, r.Webhook)
	})
}

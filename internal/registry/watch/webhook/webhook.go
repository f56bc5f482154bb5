// Package webhook sends a registry's history to its operator's receivers, in the Standard Webhooks format.
//
// The history is the queue. A receiver's place in it moves only after it has answered, so whichever
// replica holds its lease next sends again what may have been lost. That makes delivery at least once.
package webhook

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/hostname"
)

// forgetAfter is how long a webhook keeps its place once no server has it in placard.yaml.
// It is not forgotten at once, since replicas differ while a change is rolled out.
const forgetAfter = 24 * time.Hour

// Config holds what senders share.
type Config struct {
	Store *store.Store
	// Fetch says how to reach receivers.
	Fetch fetch.Config
	Log   *slog.Logger
	Now   func() time.Time
}

// A Sender delivers to one receiver. Only one goroutine at a time may call [Sender.Deliver].
type Sender struct {
	Config
	*config.Webhook
	client  *fetch.Client
	secrets [][]byte
	// loggedDropped is the count of dropped changes that the operator has been told of.
	loggedDropped int64
}

// NewSender returns the sender for a webhook. It fails if the secret is missing or malformed.
func NewSender(c Config, webhook *config.Webhook) (*Sender, error) {
	secrets, err := readSecrets(webhook.SecretEnv)
	if err != nil {
		return nil, fmt.Errorf("the webhook at %s has no usable secret: %w", originOf(webhook.URL), err)
	}
	u, err := url.Parse(webhook.URL)
	if err != nil {
		return nil, err
	}
	// The operator chose the receiver, so it may be on this machine or a private network.
	settings := c.Fetch.ForRegistry(u)
	settings.TrustedHost = hostname.FromURL(u)
	client, err := fetch.New(settings)
	return &Sender{Config: c, Webhook: webhook, client: client, secrets: secrets}, err
}

// Origin names the receiver in a log, which leaves out a path that may be secret.
func (s *Sender) Origin() string { return originOf(s.URL) }

func originOf(address string) string {
	u, _ := url.Parse(address) // It was checked when placard.yaml was read.
	return u.Scheme + "://" + u.Host
}

// Keep records that some webhooks are in use. One that is new is given every change from now on.
func Keep(ctx context.Context, db *store.Store, webhooks []*config.Webhook, now time.Time) error {
	if len(webhooks) == 0 {
		return nil
	}
	return db.Write(ctx, func(tx store.Tx) error {
		if err := tx.LockWebhooks(ctx); err != nil {
			return err
		}
		for _, webhook := range webhooks {
			if err := tx.KeepWebhook(ctx, webhook.URL, now); err != nil {
				return err
			}
		}
		return nil
	})
}

// ForgetUnused deletes the webhooks that are no longer kept, so that the history is not held back for them.
func (c Config) ForgetUnused(ctx context.Context) error {
	var forgotten []string
	err := c.Store.Write(ctx, func(tx store.Tx) (err error) {
		if err := tx.LockWebhooks(ctx); err != nil {
			return err
		}
		forgotten, err = tx.DeleteWebhooks(ctx, c.Now().Add(-forgetAfter))
		return err
	})
	if err != nil {
		return err
	}
	for _, address := range forgotten {
		c.Log.Warn("a webhook that is no longer in placard.yaml is forgotten, with whatever it had yet to be given",
			"webhook", originOf(address))
	}
	return nil
}

// A Backlog counts the changes that receivers have not been given.
type Backlog struct{ Undelivered, Dropped int }

// Backlog returns the receiver's backlog.
func (s *Sender) Backlog(ctx context.Context) (Backlog, error) {
	row, err := s.Store.Webhook(ctx, s.URL)
	if err != nil || row == nil {
		return Backlog{}, err
	}
	undelivered, err := s.Store.CountUndelivered(ctx, row)
	return Backlog{Undelivered: undelivered, Dropped: int(row.Dropped)}, err
}

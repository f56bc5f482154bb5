package server

import (
	"context"
	"sync"
	"time"

	"github.com/placard/placard/internal/backend/history"
	"github.com/placard/placard/internal/fetch/reach"
	"github.com/placard/placard/internal/registry/watch"
	"github.com/placard/placard/internal/registry/watch/webhook"
)

const (
	webhookPollInterval = 500 * time.Millisecond
	// The history is first pruned soon after a start, so that a server which is often restarted prunes too.
	firstHistoryPrune    = time.Minute
	historyPruneInterval = time.Hour
)

func (s *Server) webhookConfig() webhook.Config {
	return webhook.Config{Store: s.config.Store, Fetch: reach.Config(s.config.Find), Log: s.config.Log, Now: s.config.Now}
}

// openWebhooks makes a sender for each webhook in placard.yaml.
func (s *Server) openWebhooks() error {
	for _, settings := range s.config.Project.Config.Registry.Webhooks {
		sender, err := webhook.NewSender(s.webhookConfig(), settings)
		if err != nil {
			return err
		}
		s.webhooks = append(s.webhooks, sender)
	}
	return nil
}

func (s *Server) keepWebhooks(ctx context.Context) error {
	if s.Registry == nil {
		return nil
	}
	return webhook.Keep(ctx, s.config.Store, s.config.Project.Config.Registry.Webhooks, s.config.Now())
}

// startWatching starts the probes, the webhooks and the pruning of the history. Profiles have a history even with no registry.
func (s *Server) startWatching(ctx context.Context, background *sync.WaitGroup) {
	if s.Registry == nil && s.Profiles == nil {
		return
	}
	background.Go(func() { s.repeat(ctx, "pruning the history", firstHistoryPrune, s.historyPruner()) })
	if s.Registry != nil && s.crawler.Settings.Probe > 0 {
		background.Go(func() { s.repeat(ctx, "probing", registryPollInterval, s.runProber) })
	}
	for _, sender := range s.webhooks {
		background.Go(func() { s.repeat(ctx, "delivering to "+sender.Origin(), webhookPollInterval, sender.Deliver) })
	}
}

func (s *Server) runProber(ctx context.Context) error {
	prober := watch.Prober{Crawler: s.crawler, IsBusy: s.Registry.IsInUse}
	return prober.Run(ctx, func(outcome string) { s.metrics.probes.WithLabelValues(outcome).Inc() })
}

// historyPruner returns a task that prunes the history, unless it has lately done so.
func (s *Server) historyPruner() func(context.Context) error {
	var prunedAt time.Time
	return func(ctx context.Context) error {
		if time.Since(prunedAt) < historyPruneInterval {
			return nil
		}
		if err := s.keepWebhooks(ctx); err != nil {
			return err
		}
		if err := s.webhookConfig().ForgetUnused(ctx); err != nil {
			return err
		}
		if err := history.DefaultBounds.Prune(ctx, s.config.Store, s.config.Now()); err != nil {
			return err
		}
		prunedAt = time.Now()
		return nil
	}
}

func (s *Server) webhookTotals() (total webhook.Backlog) {
	for _, sender := range s.webhooks {
		backlog, _ := sender.Backlog(context.Background()) // A failure shows in placard_database_up.
		total.Undelivered += backlog.Undelivered
		total.Dropped += backlog.Dropped
	}
	return total
}

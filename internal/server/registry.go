package server

import (
	"cmp"
	"context"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch/reach"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/publisher/build"
	"github.com/placard/placard/internal/registry"
	"github.com/placard/placard/internal/registry/crawl"
	"github.com/placard/placard/internal/registry/vectors"
	"github.com/placard/placard/internal/server/restapi"
)

// registryPollInterval is the pause between two runs of each of the registry's background tasks.
const registryPollInterval = 200 * time.Millisecond

// registryEntry returns the entry that advertises the registry's API in the site's catalogs.
func registryEntry(cfg *config.Site, base string) *build.Item {
	return build.LinkedItem(config.Resource{
		Identifier:  "urn:air:" + cfg.Domain + ":" + config.RegistryName,
		Title:       cfg.Name + " registry",
		Type:        catalog.TypeRegistry,
		URL:         base + restapi.Prefix,
		Description: "An ARD registry of MCP servers, A2A agents and skills.",
		Expires:     cfg.Expires,
		Queries:     []string{"search an ARD registry", "discover MCP servers and A2A agents"},
	}, nil)
}

// openRegistry creates the registry, with the index that was last saved or an empty one, and its crawler.
func (s *Server) openRegistry(ctx context.Context) (err error) {
	cfg := s.config.Project.Config
	follower := registry.NewFollower(s.config.Store, s.newIndex(), cfg.Profiles != nil)
	follower.OnDamage = s.reportDamagedListing
	s.restoreIndex(ctx, follower)
	s.Registry, err = registry.New(registry.Config{
		URL:              s.Site.Base + restapi.Prefix,
		Follower:         follower,
		Vectors:          vectors.NewKeeper(follower.Index, s.config.Store),
		IsPublic:         cfg.Registry.Access != config.AccessKeys,
		AreServersPublic: cmp.Or(cfg.Registry.MCPRegistryAccess, cfg.Registry.Access) != config.AccessKeys,
		Upstreams:        cfg.Registry.Upstreams,
		Fetch:            reach.Config(s.config.Find),
	})
	if err != nil {
		return err
	}
	if cfg.Registry.Access == config.AccessKeys && cfg.Registry.MCPRegistryAccess == "" {
		s.Warnings = append(s.Warnings, `"access: keys" covers /v0.1/servers too, and VS Code and Copilot send no credentials, `+
			`so they will be refused. To open that API alone, add "mcpRegistryAccess: public" under "registry"`)
	}
	if cfg.Registry.Approval == config.ApprovalRequired && len(cfg.Registry.Upstreams) > 0 {
		s.Warnings = append(s.Warnings, `with "approval: required" the upstreams are not asked, since nobody here has seen `+
			`their entries; add the sites or MCP registries that you want under "sources"`)
	}
	s.crawler, err = crawl.New(crawl.Config{
		Store:    s.config.Store,
		Settings: cfg.Registry,
		Find:     s.config.Find,
		IsBusy:   s.Registry.IsBusy,
		Now:      s.config.Now,
	})
	if err != nil {
		return err
	}
	return s.openWebhooks()
}

func (s *Server) newIndex() *index.Index {
	cfg := s.config.Project.Config
	settings := index.Config{
		Domain:           cfg.Domain,
		Model:            s.config.Model,
		Now:              s.config.Now,
		At:               s.config.Find.At,
		RequiresApproval: cfg.Registry.Approval == config.ApprovalRequired,
		// A source is stale when it has missed two crawls, and an hour more has passed.
		StaleAfter: 2*time.Duration(cfg.Registry.Every) + time.Hour,
		KeepStale:  time.Duration(cfg.Registry.KeepStale),
	}
	if cfg.Profiles != nil {
		settings.IsProfileName = config.IsReservedForProfiles
	}
	return index.New(settings)
}

// reportDamagedListing logs a stored listing that cannot be read, and has its source crawled in full, which writes it again.
func (s *Server) reportDamagedListing(ctx context.Context, feed string, cause error) {
	s.config.Log.Error("a damaged listing is left out, until its source is crawled or its profile is edited",
		"feed", feed, "error", cause)
	err := s.config.Store.Write(ctx, func(tx store.Tx) error { return tx.ForceFullCrawl(ctx, feed, s.config.Now()) })
	if err != nil {
		s.config.Log.Warn("the source of a damaged listing was not made due", "feed", feed, "error", err)
	}
}

// updateIndex applies the changes in the store to this replica's index.
func (s *Server) updateIndex(ctx context.Context) error {
	const workers = 1
	return s.Registry.Follower.Follow(ctx, workers)
}

// runCrawler crawls sources as they fall due.
func (s *Server) runCrawler(ctx context.Context) error { return s.crawler.Run(ctx, s.recordCrawl) }

// recordCrawl counts a finished crawl, and logs it if it failed or changed something.
func (s *Server) recordCrawl(outcome crawl.Outcome) {
	label := "read"
	if outcome.IsUnchanged {
		label = "unchanged"
	}
	switch {
	case outcome.Failures > 0:
		label = "failed"
		s.config.Log.Warn("a source was not read whole",
			"source", outcome.Name, "problem", outcome.Problem, "next", outcome.DueAt.UTC().Truncate(time.Second))
	case outcome.Written+outcome.Removed > 0:
		s.config.Log.Info("a source has changed",
			"source", outcome.Name, "entries", outcome.Entries, "written", outcome.Written, "removed", outcome.Removed)
	}
	s.metrics.crawls.WithLabelValues(label).Inc()
}

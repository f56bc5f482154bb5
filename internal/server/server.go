// Package server wires Placard's roles into one HTTP server.
package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/backend/sitestate"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/index/encoder"
	"github.com/placard/placard/internal/profile"
	"github.com/placard/placard/internal/publisher/build"
	"github.com/placard/placard/internal/registry"
	"github.com/placard/placard/internal/registry/crawl"
	"github.com/placard/placard/internal/registry/watch/webhook"
	"github.com/placard/placard/internal/server/gate"
)

// Config holds what a server needs.
type Config struct {
	Project  *build.Project
	Listener net.Listener
	// Metrics, if set, is a second listener that serves /metrics. Only the operator should be able to reach it.
	Metrics net.Listener
	// CertFile and KeyFile turn TLS on.
	CertFile, KeyFile string
	// MaxInFlight is the maximum number of requests that are answered at once. Zero means the default.
	MaxInFlight int
	Store       *store.Store
	// DataFolder is the folder in which a server on SQLite that was given no signing key keeps the one that it makes.
	// A registry also keeps a cache of its index there.
	DataFolder string
	// Find says how to reach other sites.
	Find discover.Options
	// Model ranks search results by meaning. If it is nil, they are ranked by their words alone.
	Model   *encoder.Model
	Proxies gate.Proxies
	Log     *slog.Logger
	// Now is the clock by which documents are signed and verified, and an issuer's keys grow old. Nil means [time.Now].
	Now func() time.Time
}

// A Server serves one site, with its profiles and its registry if it has them.
type Server struct {
	// URL reaches the listener from this machine.
	URL  string
	Site *sitestate.Site
	// Profiles and Registry are nil unless placard.yaml turns them on.
	Profiles *profile.Service
	Registry *registry.Registry
	// Warnings holds what the operator should be told about the start.
	Warnings []string

	config      Config
	crawler     *crawl.Crawler
	webhooks    []*webhook.Sender
	metrics     *metrics
	certificate atomic.Pointer[tls.Certificate]
	isStopping  atomic.Bool
	// resignedCount counts the profiles and pages that have been signed again since none was last due.
	resignedCount int
	// startedReadOnly is set from a start at which the database could not be written, until the writes have been made up for.
	startedReadOnly bool

	startedAt time.Time
	lastSave  saveState

	// syncMu lets one goroutine at a time run syncRegistry, and guards lastSync.
	syncMu   sync.Mutex
	lastSync syncState
}

// New returns a server that is ready for [Server.Serve]. It signs whatever needs signing, and fills the search index.
func New(ctx context.Context, c Config) (*Server, error) {
	if c.Now == nil {
		c.Now = time.Now
	}
	s := &Server{URL: localURL(c.Listener.Addr(), c.CertFile != ""), config: c, startedAt: time.Now()}
	s.metrics = newMetrics(s)
	if err := s.loadCertificate(); err != nil {
		return nil, err
	}
	cfg := c.Project.Config
	base := "https://" + cfg.Domain
	if strings.HasSuffix(cfg.Domain, ".localhost") {
		base = s.URL
	}
	s.Site = &sitestate.Site{Config: sitestate.Config{Base: base, Store: c.Store, ExtraEntries: s.extraEntries, Now: c.Now}}
	if cfg.Profiles != nil {
		s.Profiles = profile.NewService(profile.NewPlatform(cfg, base), s.Site)
		s.Profiles.OnDamage = func(id string, err error) {
			c.Log.Error("a damaged profile was not signed again; restore it from a backup", "profile", id, "error", err)
		}
	}
	return s, s.start(ctx)
}

// extraEntries returns the files and entries that the registry and the profiles add to the site.
func (s *Server) extraEntries(ctx context.Context, r store.Reader, cfg *config.Site) ([]build.File, []*build.Item, error) {
	var items []*build.Item
	if cfg.Registry != nil {
		items = append(items, registryEntry(cfg, s.Site.Base))
	}
	if s.Profiles == nil {
		return nil, items, nil
	}
	files, profileItems, err := s.Profiles.SiteEntries(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	return files, append(items, profileItems...), nil
}

// localURL returns the URL at which this machine reaches a listener's address.
func localURL(addr net.Addr, hasTLS bool) string {
	scheme := "http"
	if hasTLS {
		scheme = "https"
	}
	if parsed, err := netip.ParseAddrPort(addr.String()); err == nil && parsed.Addr().IsUnspecified() {
		return fmt.Sprintf("%s://127.0.0.1:%d", scheme, parsed.Port())
	}
	return scheme + "://" + addr.String()
}

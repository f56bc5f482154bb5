package server

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/backend/feeds"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/publisher/build"
	"github.com/placard/placard/internal/registry/crawl"
)

// A syncState identifies the site as syncRegistry last stored it. While it stays the same, there is nothing to store.
type syncState struct {
	// draft changes at a reload.
	draft *build.Draft
	// renewAt changes when signatures are renewed.
	renewAt int64
	// restores changes when the database is restored from a backup.
	restores int64
}

// syncRegistry stores what the registry takes from placard.yaml: the sources to crawl, and the site's own entries.
func (s *Server) syncRegistry(ctx context.Context) error {
	if s.Registry == nil {
		return nil
	}
	s.syncMu.Lock()
	defer s.syncMu.Unlock()
	position, err := s.config.Store.Position(ctx, store.CrawledFeeds)
	if err != nil {
		return err
	}
	state := syncState{draft: s.Site.Draft(), renewAt: s.Site.RenewAt().Unix(), restores: position.Restores}
	if state == s.lastSync {
		return nil
	}

	cfg := s.Site.CurrentConfig()
	sources := crawl.Sources{Store: s.config.Store}
	if err := sources.Configure(ctx, cfg.Registry.Sources); err != nil {
		return err
	}
	listings, err := s.ownListings(ctx, cfg.Domain)
	if err != nil {
		return err
	}
	feed := store.Feed{Name: listing.SiteFeed, Group: store.CrawledFeeds, CheckedAt: s.config.Now()}
	err = s.config.Store.Write(ctx, func(tx store.Tx) error {
		return feeds.Replace(ctx, tx, feed, listings)
	})
	if err != nil {
		return err
	}
	s.lastSync = state
	return nil
}

// ownListings returns the listings of the site's own entries. Any that its public catalogs lack is private.
func (s *Server) ownListings(ctx context.Context, domain string) (listing.Set, error) {
	public, private := s.Site.Transports()
	entries, err := s.discoverOwnEntries(ctx, domain, public)
	listings := listing.NewSet(entries, domain)
	if err != nil || private == nil {
		return listings, err
	}
	entries, err = s.discoverOwnEntries(ctx, domain, private)
	for name, l := range listing.NewSet(entries, domain) {
		if listings[name] == nil {
			l.IsPrivate = true
			listings[name] = l
		}
	}
	return listings, err
}

// discoverOwnEntries finds and verifies the site's own entries as any reader would, but reads the documents from memory.
func (s *Server) discoverOwnEntries(ctx context.Context, domain string, site http.RoundTripper) ([]discover.Entry, error) {
	// Every host is mapped so that DNS is not asked. The site itself answers each request, as the transport.
	options := discover.Options{ReadCards: true, ListKeys: true, At: s.config.Now(), Map: map[string]string{"*": s.URL}}
	target := domain
	if s.Site.Base == s.URL {
		// A site under .localhost is built for the server's own address, so it is read as a preview of its domain.
		target = s.URL
		options.AllowLocalTargets = true
	}
	options.WrapTransport = func(http.RoundTripper) http.RoundTripper { return site }
	report, err := discover.Find(ctx, target, options)
	if err != nil {
		return nil, err
	}
	if len(report.Documents) == 0 {
		return nil, errors.New("the site's own catalogs could not be read")
	}
	// The links to pages of profiles are left out, because they come and go, and each profile stores its own listings.
	entries := slices.DeleteFunc(report.Entries, func(entry discover.Entry) bool {
		return s.Registry.Follower.Index.IsProfileIdentifier(entry.Identifier)
	})
	// Discovery names a preview's documents by the domain. Store the addresses at which they are really served.
	for i, entry := range entries {
		entries[i].Document = strings.Replace(entry.Document, "https://"+domain, s.Site.Base, 1)
	}
	return entries, nil
}

// Package server wires Placard's roles into one HTTP server.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/crawl"
	"github.com/placard/placard/internal/embedding"
	"github.com/placard/placard/internal/gate"
	"github.com/placard/placard/internal/livesite"
	"github.com/placard/placard/internal/profile"
	"github.com/placard/placard/internal/registry"
	"github.com/placard/placard/internal/site"
	"github.com/placard/placard/internal/store"
)

// Config is what a server needs.
type Config struct {
	Project  *site.Project
	Listener net.Listener
	Store    *store.Store
	// Data is the folder in which a lone node that has no key keeps the one it makes.
	Data string
	// Find says how to reach other sites.
	Find discover.Options
	// Model is nil to rank by words alone.
	Model   *embedding.Model
	Proxies gate.Proxies
	Log     *slog.Logger
	// Now is the clock that documents are signed by. Nil means [time.Now].
	Now func() time.Time
}

// A Server is ready to serve.
type Server struct {
	// URL reaches the listener from this machine.
	URL  string
	Site *livesite.Site
	// Profiles and Registry are nil unless the source turns them on.
	Profiles *profile.Host
	Registry *registry.Registry
	Warnings []string

	config Config
	// resigned counts the profiles and pages of a re-signing that is under way.
	resigned int
	crawler  *crawl.Crawler
	// listed is the draft whose entries are in the registry.
	listed *site.Draft
}

// New signs what needs it.
func New(ctx context.Context, config Config) (_ *Server, err error) {
	if config.Now == nil {
		config.Now = time.Now
	}
	s := &Server{URL: localURL(config.Listener.Addr()), config: config}
	project := *config.Project
	if err := s.findKey(&project); err != nil {
		return nil, err
	}
	live := livesite.Config{Project: &project, Base: "https://" + project.Source.Domain, Store: config.Store, Now: config.Now}
	if strings.HasSuffix(project.Source.Domain, ".localhost") {
		live.Base = s.URL
	}
	var platform *profile.Platform
	if project.Source.Profiles != nil {
		platform = profile.NewPlatform(project.Source, live.Base)
	}
	live.More = func(ctx context.Context, r store.Reader) (files []site.File, items []*site.Item, err error) {
		if platform != nil {
			files, items, err = platform.SiteEntries(ctx, r)
		}
		if project.Source.Registry != nil {
			items = slices.Insert(items, 0, registryEntry(project.Source, live.Base))
		}
		return files, items, err
	}
	if s.Site, err = livesite.Open(ctx, live); err != nil {
		return nil, err
	}
	s.Warnings = append(s.Warnings, s.Site.Draft().Warnings...)
	if platform != nil {
		s.Profiles = profile.NewHost(platform, s.Site)
		// A small platform is wholly signed again before its first answer. A large one catches up as it serves.
		err = s.resign(ctx, 3*time.Second)
	}
	if err == nil && project.Source.Registry != nil {
		err = s.openRegistry(ctx)
	}
	return s, err
}

func localURL(addr net.Addr) string {
	if parsed, err := netip.ParseAddrPort(addr.String()); err == nil && parsed.Addr().IsUnspecified() {
		return fmt.Sprintf("http://127.0.0.1:%d", parsed.Port())
	}
	return "http://" + addr.String()
}

// Serve answers requests until ctx ends, then lets those in progress finish.
func (s *Server) Serve(ctx context.Context) error {
	var chores sync.WaitGroup
	defer chores.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	handler, err := s.routes(ctx)
	if err != nil {
		return err
	}
	chores.Go(func() { s.repeat(ctx, "keeping the signatures current", time.Second, s.keepSigned) })
	if s.Registry != nil {
		s.runRegistry(ctx, &chores)
	}
	server := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: 5 * time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10,
	}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(s.config.Listener) }()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

// repeat runs a chore until ctx ends. It logs when the chore starts to fail, and when it works again.
func (s *Server) repeat(ctx context.Context, name string, pause time.Duration, chore func(context.Context) error) {
	var last error
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		err := chore(ctx)
		if err != nil && last == nil && ctx.Err() == nil {
			s.config.Log.Error(name+" failed, and will be tried again", "error", err)
		} else if err == nil && last != nil {
			s.config.Log.Info(name + " works again")
		}
		last = err
	}
}

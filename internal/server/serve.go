package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/server/gate"
)

// Serve answers requests and runs the background tasks until ctx ends. It then lets the requests in progress finish.
func (s *Server) Serve(ctx context.Context) error {
	if s.Registry != nil {
		defer s.saveIndex(context.WithoutCancel(ctx)) // It runs last, when nothing else uses the index.
	}
	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	routes, err := s.routes(ctx)
	if err != nil {
		return err
	}
	background.Go(func() { s.repeat(ctx, "keeping the signatures current", time.Second, s.maintainSignatures) })
	if s.Registry != nil {
		background.Go(func() { s.repeat(ctx, "following the database", registryPollInterval, s.updateIndex) })
		background.Go(func() { s.repeat(ctx, "crawling", registryPollInterval, s.runCrawler) })
		background.Go(func() { s.repeat(ctx, "saving the index", quietBeforeSave, s.saveIndexWhenQuiet) })
	}
	s.startWatching(ctx, &background)
	if s.Registry != nil && s.Registry.Vectors != nil {
		background.Go(func() { s.repeat(ctx, "ranking by meaning", registryPollInterval, s.Registry.Vectors.Fill) })
		background.Go(func() { s.repeat(ctx, "deleting unused vectors", pruneInterval, s.Registry.Vectors.Prune) })
	}

	shedder := &gate.Shedder{
		MaxInFlight: int64(cmp.Or(s.config.MaxInFlight, limit.InFlight)),
		Proxies:     s.config.Proxies,
		Log:         s.config.Log,
	}
	public := s.newHTTPServer(s.metrics.instrument(shedder.Handler(routes)))
	stopped := make(chan error, 2) // Each of the two servers sends once, and must not block.
	go func() { stopped <- s.servePublic(public) }()
	if s.config.Metrics != nil {
		private := s.newHTTPServer(s.metrics.handler())
		defer func() { _ = private.Close() }()
		go func() { stopped <- private.Serve(s.config.Metrics) }()
	}
	select {
	case err := <-stopped:
		return errors.Join(err, public.Close())
	case <-ctx.Done():
		return s.shutDown(ctx, public)
	}
}

// newHTTPServer returns a server for a handler. It answers health checks itself, so that they are never shed or counted.
func (s *Server) newHTTPServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:           s.withHealthChecks(handler),
		ErrorLog:          slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
		MaxHeaderBytes:    64 << 10,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      2 * time.Minute,
		IdleTimeout:       2 * time.Minute,
	}
}

// servePublic serves on the main listener, with TLS if there is a certificate.
func (s *Server) servePublic(public *http.Server) error {
	listener := netutil.LimitListener(s.config.Listener, limit.Connections)
	if s.config.CertFile == "" {
		return public.Serve(listener)
	}
	public.TLSConfig = &tls.Config{
		MinVersion: tls.VersionTLS12,
		// The certificate is looked up for each connection, so that a reload can replace it.
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate.Load(), nil },
	}
	return public.ServeTLS(listener, "", "")
}

// shutDown waits for the requests in progress, and cuts off those that are left after [limit.Shutdown].
func (s *Server) shutDown(ctx context.Context, public *http.Server) error {
	s.isStopping.Store(true)
	s.config.Log.Info("stopping, once the requests in progress are answered")
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit.Shutdown)
	defer cancel()
	err := public.Shutdown(grace)
	if errors.Is(err, context.DeadlineExceeded) {
		return public.Close()
	}
	return err
}

// repeat runs a task again and again, with a pause before each run, until ctx ends.
// It logs only when the task starts to fail, and when it works again.
func (s *Server) repeat(ctx context.Context, name string, pause time.Duration, task func(context.Context) error) {
	wasFailing := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		err := task(ctx)
		switch {
		case err != nil && !wasFailing && ctx.Err() == nil:
			s.config.Log.Error(name+" failed, and will be tried again", "error", err)
		case err == nil && wasFailing:
			s.config.Log.Info(name + " works again")
		}
		wasFailing = err != nil
	}
}

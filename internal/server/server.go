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
	"strings"
	"time"

	"github.com/placard/placard/publish"
)

// Config is what a server needs.
type Config struct {
	Project  *publish.Project
	Listener net.Listener
	// Data is the folder for what the server must remember.
	Data string
	Log  *slog.Logger
}

// A Server is ready to serve.
type Server struct {
	// URL reaches the listener from this machine.
	URL  string
	Site *publish.Site

	config  Config
	handler http.Handler
}

// New builds the site.
func New(config Config) (*Server, error) {
	s := &Server{URL: localURL(config.Listener.Addr()), config: config}
	project := *config.Project
	if strings.HasSuffix(project.Domain(), ".localhost") {
		project.BaseURL = s.URL
	}
	var err error
	if s.Site, err = buildRemembering(&project, config.Data); err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.index)
	s.handler, err = project.Handler(mux)
	return s, err
}

func localURL(addr net.Addr) string {
	if parsed, err := netip.ParseAddrPort(addr.String()); err == nil && parsed.Addr().IsUnspecified() {
		return fmt.Sprintf("http://127.0.0.1:%d", parsed.Port())
	}
	return "http://" + addr.String()
}

func (s *Server) index(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = fmt.Fprintf(w, "%s lists its services for AI agents at:\n\n/.well-known/ard.json\n/.well-known/ai-catalog.json\n", s.config.Project.Domain())
}

// Serve answers requests until ctx ends, then lets those in progress finish.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{
		Handler: s.handler, ErrorLog: slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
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

package server

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/placard/placard/internal/account"
	"github.com/placard/placard/internal/agent"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/gate"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/mcphost"
	"github.com/placard/placard/internal/rest"
	"github.com/placard/placard/internal/web"
)

func (s *Server) routes(ctx context.Context) (http.Handler, error) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.index)
	h := s.Profiles
	if h == nil {
		return s.Site.Handler(mux), nil
	}
	g := &gate.Gate{
		Accounts: account.Accounts{Store: s.config.Store}, Realm: h.Domain, Proxies: s.config.Proxies,
		Limiter: gate.NewLimiter(int(*h.Config.RateLimit)), Log: s.config.Log,
	}
	var err error
	if g.Issuer, err = s.issuer(); err != nil {
		return nil, err
	}
	api := rest.New(h.Base, g)
	api.AddAccounts(g)
	api.AddProfiles(g, h)
	mux.Handle("/api/", api)
	s.addDocuments(mux, g)
	mux.Handle("GET /a/{id}", web.Profile(g, h))
	mux.Handle("GET /a/{id}/{$}", web.Profile(g, h))
	mux.Handle("POST /a/{id}/a2a", agent.Handler(g, h))
	g.Announce(mux, h.Base, "", rest.Prefix)
	if !*h.Config.ServeMCP {
		return s.Site.Handler(mux), nil
	}
	endpoint := mcphost.New(ctx, g, h)
	for _, path := range mcphost.Paths {
		mux.Handle(path, endpoint)
	}
	g.Announce(mux, strings.TrimSuffix(h.MCP, "/mcp"), mcphost.Paths...)
	return s.onlyMCPOnItsHost(s.Site.Handler(mux)), nil
}

// onlyMCPOnItsHost keeps the site's catalogs and keys off the second host, in whose name they are not signed.
func (s *Server) onlyMCPOnItsHost(next http.Handler) http.Handler {
	second := hostname.OfURL(s.Profiles.MCP)
	if second == hostname.OfURL(s.Profiles.Base) {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isMCP := strings.HasPrefix(strings.TrimPrefix(r.URL.Path, gate.PathMetadata)+"/", "/mcp/")
		if !isMCP && strings.EqualFold(strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), "."), second) {
			http.NotFound(w, r)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// issuer returns nil if there is none.
func (s *Server) issuer() (_ *account.Issuer, err error) {
	h := s.Profiles
	oidc := h.Config.OIDC
	if oidc == nil {
		return nil, nil
	}
	issuer := &account.Issuer{URL: oidc.Issuer, Scope: oidc.Scope, Audiences: []string{oidc.Audience, h.Base, h.Base + "/", h.Base + rest.Prefix}}
	if *h.Config.ServeMCP {
		issuer.MCP = h.MCP
	}
	config := s.config.Fetch
	// Only a source for a domain that ends in .localhost can name such an issuer.
	if u, err := url.Parse(oidc.Issuer); err == nil && hostname.IsLoopback(hostname.Of(u)) {
		config.Preview, config.PreviewDomain = &url.URL{Scheme: u.Scheme, Host: u.Host}, "issuer.localhost"
	}
	issuer.Client, err = fetch.New(config)
	return issuer, err
}

func (s *Server) index(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = fmt.Fprintf(w, "%s lists its services for AI agents at:\n\n/.well-known/ard.json\n/.well-known/ai-catalog.json\n", s.config.Project.Source.Domain)
}

package server

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/time/rate"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/fetch/reach"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/registry/crawl"
	"github.com/placard/placard/internal/registry/review"
	"github.com/placard/placard/internal/server/a2aapi"
	"github.com/placard/placard/internal/server/atomfeed"
	"github.com/placard/placard/internal/server/gate"
	"github.com/placard/placard/internal/server/mcpapi"
	"github.com/placard/placard/internal/server/restapi"
	"github.com/placard/placard/internal/server/serversapi"
	"github.com/placard/placard/internal/server/web"
)

// routes returns the handler for all that the main listener serves. Legacy MCP streams end when ctx does.
func (s *Server) routes(ctx context.Context) (http.Handler, error) {
	return s.addRoutes(ctx, http.NewServeMux())
}

// addRoutes is [Server.routes] with a given mux.
func (s *Server) addRoutes(ctx context.Context, mux *http.ServeMux) (http.Handler, error) {
	gates, err := s.newGates()
	if err != nil {
		return nil, err
	}
	pages := &web.Pages{
		Site:     s.Site,
		Profiles: s.Profiles,
		Registry: s.Registry,
		Gates:    gates,
		Find:     s.config.Find,
		Log:      s.config.Log,
	}
	pages.AddTo(mux)
	handler := s.siteHandler(pages.OrNotFound(mux), gates.Registry)
	if s.Profiles == nil && s.Registry == nil {
		return handler, nil
	}

	s.addRESTRoutes(mux, gates)
	if s.Profiles != nil {
		s.addSignedDocumentRoutes(mux, gates.Profiles)
		mux.Handle("POST /a/{id}/a2a", a2aapi.Handler(gates.Profiles, s.Profiles))
		if !*s.Profiles.Config.ServeMCP {
			return handler, nil
		}
	}
	s.addMCPRoutes(ctx, mux, gates)
	return s.restrictMCPHost(handler), nil
}

// newGates returns a gate for each role that the server has.
func (s *Server) newGates() (gate.Set, error) {
	issuer, err := s.newIssuer()
	if err != nil {
		return gate.Set{}, err
	}
	cfg := s.config.Project.Config
	newGate := func(perSecond *config.Count) *gate.Gate {
		return &gate.Gate{
			Accounts: account.Accounts{Store: s.config.Store},
			Issuer:   issuer,
			Realm:    cfg.Domain,
			Proxies:  s.config.Proxies,
			Limiter:  gate.NewLimiter(int(*perSecond)),
			Log:      s.config.Log,
		}
	}
	var gates gate.Set
	if s.Registry != nil {
		gates.Registry = newGate(cfg.Registry.RateLimit)
	}
	if s.Profiles != nil {
		gates.Profiles = newGate(s.Profiles.Config.RateLimit)
	}
	return gates, nil
}

func (s *Server) addRESTRoutes(mux *http.ServeMux, gates gate.Set) {
	rest := restapi.New(s.Site.Base, s.config.Log)
	if s.Registry != nil {
		rest.AddRegistry(gates.Registry, s.Registry)
		rest.AddSources(gates.Registry, crawl.Sources{Store: s.config.Store})
		mux.Handle("GET "+atomfeed.Path, &atomfeed.Feed{Registry: s.Registry, Gate: gates.Registry, Base: s.Site.Base})
		rest.AddReviews(gates.Registry, review.Desk{Store: s.config.Store, Follower: s.Registry.Follower})
		mux.Handle(serversapi.Prefix, &serversapi.API{Registry: s.Registry, Gate: gates.Registry, Base: s.Site.Base})
	}
	if s.Profiles != nil {
		rest.AddProfiles(gates.Profiles, s.Profiles)
	}
	rest.AddAccounts(gates.Shared())
	mux.Handle("/api/", rest)
	gates.Shared().AddMetadataRoutes(mux, s.Site.Base, "", restapi.Prefix)
}

func (s *Server) addMCPRoutes(ctx context.Context, mux *http.ServeMux, gates gate.Set) {
	settings := mcpapi.Config{
		Gate:     gates.Shared(),
		Profiles: s.Profiles,
		Registry: s.Registry,
		Domain:   s.config.Project.Config.Domain,
		Base:     s.Site.Base,
		Origin:   s.mcpOrigin(),
	}
	if s.Profiles != nil && s.Registry != nil {
		settings.SearchLimiter = gates.Registry.Limiter
	}
	endpoint := mcpapi.New(ctx, settings)
	for _, pattern := range endpoint.Patterns() {
		mux.Handle(pattern, endpoint)
	}
	gates.Shared().AddMetadataRoutes(mux, settings.Origin, endpoint.Patterns()...)
}

// mcpOrigin returns the origin of the built-in MCP endpoint. A platform may give the endpoint a host of its own.
func (s *Server) mcpOrigin() string {
	if s.Profiles == nil {
		return s.Site.Base
	}
	return strings.TrimSuffix(s.Profiles.MCP, "/mcp")
}

// restrictMCPHost serves nothing but MCP on the endpoint's own host, if it has one. That
// keeps the site's catalogs and keys off a host in whose name they are not signed.
func (s *Server) restrictMCPHost(next http.Handler) http.Handler {
	mcpHost := hostname.FromRawURL(s.mcpOrigin())
	if mcpHost == hostname.FromRawURL(s.Site.Base) {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isMCPPath(r.URL.Path) && isRequestForHost(r, mcpHost) {
			http.NotFound(w, r)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// isMCPPath reports whether a path is /mcp, is below it, or is that of the OAuth metadata for such a path.
func isMCPPath(path string) bool {
	path = strings.TrimPrefix(path, gate.PathMetadata)
	return path == "/mcp" || strings.HasPrefix(path, "/mcp/")
}

// isRequestForHost reports whether a request's Host header names a host, whatever its port, case or trailing dot.
func isRequestForHost(r *http.Request, host string) bool {
	requested := url.URL{Host: r.Host}
	return strings.EqualFold(strings.TrimSuffix(requested.Hostname(), "."), host)
}

// These keep strangers from filling the log with refused tokens.
const (
	refusalsLoggedPerSecond = 5
	refusalsLoggedAtOnce    = 100
)

// newIssuer returns the OIDC provider that placard.yaml names, or nil if it names none.
func (s *Server) newIssuer() (*account.Issuer, error) {
	oidc := s.config.Project.Config.OIDC()
	if oidc == nil {
		return nil, nil
	}
	fetchConfig := reach.Config(s.config.Find)
	// The operator chose the issuer, so it may be on a private network. No other client is given this setting.
	fetchConfig.TrustedHost = hostname.FromRawURL(oidc.Issuer)
	// An issuer with no TLS is reached as a local preview is. It is on this
	// machine, and only a placard.yaml whose domain ends in .localhost can name it.
	if u, err := url.Parse(oidc.Issuer); err == nil && u.Scheme == "http" {
		fetchConfig.Preview = &url.URL{Scheme: u.Scheme, Host: u.Host}
		fetchConfig.PreviewDomain = "issuer.localhost"
	}
	client, err := fetch.New(fetchConfig)
	if err != nil {
		return nil, err
	}
	base := s.Site.Base
	issuer := &account.Issuer{
		URL:       oidc.Issuer,
		Scope:     oidc.Scope,
		Resources: []string{base, base + "/", base + restapi.Prefix},
		Audience:  oidc.Audience,
		Client:    client,
		Log:       s.config.Log,
		LogLimit:  rate.NewLimiter(refusalsLoggedPerSecond, refusalsLoggedAtOnce),
		Now:       s.config.Now,
	}
	if s.Profiles == nil || *s.Profiles.Config.ServeMCP {
		issuer.MCP = s.mcpOrigin() + "/mcp"
	}
	return issuer, nil
}

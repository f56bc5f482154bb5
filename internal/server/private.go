package server

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/server/gate"
	"github.com/placard/placard/internal/server/restapi"
)

// siteHandler serves the site's documents, with the private ones for those whom the registry shows them to.
// registryGate is nil if there is no registry, and then nobody is shown them.
func (s *Server) siteHandler(next http.Handler, registryGate *gate.Gate) http.Handler {
	mayShowPrivate := func(r *http.Request) (bool, error) {
		if registryGate == nil {
			return false, nil
		}
		// A client reads many cards at once, so the rate limit does not keep out a caller whose credential is good.
		caller, err := registryGate.Admit(r)
		return s.Registry.ShowsPrivateTo(caller), err
	}
	refuse := func(w http.ResponseWriter, err error) { registryGate.Refuse(w, err, s.Site.Base, "") }
	return s.Site.Handler(next, mayShowPrivate, refuse)
}

// privacyWarnings tells the operator where placard.yaml hides less, or more, than it may seem to.
func (s *Server) privacyWarnings() []string {
	cfg, draft := s.Site.CurrentConfig(), s.Site.Draft()
	switch {
	case cfg.Registry != nil && cfg.Registry.Access == config.AccessKeys:
		return []string{`"access: keys" closes the registry, but these are still public: ` + strings.Join(s.stillPublic(), "; ")}
	case draft.Private == nil:
		return nil
	case cfg.Registry == nil:
		return []string{`nobody can see the private resources, since only a registry lists them; add "registry: {access: keys}"`}
	case cfg.Profiles != nil:
		return []string{"the registry is open, and its accounts may be strangers', so only operators see the private resources"}
	}
	return []string{"the registry is open, so it shows the private resources only to callers who have a credential"}
}

// stillPublic names what a registry that needs a credential serves without one.
func (s *Server) stillPublic() []string {
	const maxNames = 10
	public := []string{"the site's catalogs and public keys", restapi.Prefix + "/openapi.json", "/healthz and /readyz"}
	var names []string
	for _, item := range s.Site.Draft().Items {
		names = append(names, item.Name)
	}
	if len(names) > maxNames {
		names = append(names[:maxNames], fmt.Sprintf("and %d more", len(names)-maxNames))
	}
	if names != nil {
		public = append(public, `the resources with no "private: true", and their files (`+strings.Join(names, ", ")+")")
	}
	if s.Profiles != nil {
		public = append(public, "public profiles, with their pages and cards")
	}
	if s.Registry.AreServersPublic {
		public = append(public, "every listed MCP server that is not private, at /v0.1/servers")
	}
	return public
}

package restapi

import (
	"cmp"
	"net/url"

	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/registry/crawl"
	"github.com/placard/placard/internal/server/gate"
)

// AddSources adds the operator's routes for the sources that the registry crawls.
func (a *API) AddSources(g *gate.Gate, sources crawl.Sources) {
	h := sourceHandlers{sources: sources}
	addRoute(a, g, route{
		pattern:    "POST /sources",
		id:         "addSource",
		summary:    "Operator: add a source, or have one crawled again now",
		creates:    true,
		okIfExists: true,
	}, h.addSource)
	addRoute(a, g, route{
		pattern: "GET /sources",
		id:      "listSources",
		summary: "Operator: list the sources, with their last crawls",
		query:   pageQuery,
	}, h.listSources)
	addRoute(a, g, route{
		pattern: "GET /sources/{name}",
		id:      "getSource",
		summary: "Operator: read a source; percent-encode a URL",
	}, h.getSource)
	addRoute(a, g, route{
		pattern: "DELETE /sources/{name}",
		id:      "deleteSource",
		summary: "Operator: remove a source and its entries",
	}, h.deleteSource)
}

type sourceHandlers struct{ sources crawl.Sources }

// A newSource is a request to add a source. It cannot name the environment variable that holds
// a token, because whoever could name one could have the server's environment sent anywhere.
type newSource struct {
	Source      string `json:"source,omitzero" jsonschema:"A domain, or the URL of a catalog."`
	MCPRegistry string `json:"mcpRegistry,omitzero" jsonschema:"In place of source, the URL of an MCP registry to mirror."`
}

func (h sourceHandlers) addSource(c *call, input newSource) (*store.Source, error) {
	const noTokenEnv = ""
	add, name := h.sources.Add, input.Source
	if input.MCPRegistry != "" {
		if input.Source != "" {
			return nil, api.Invalid("mcpRegistry", "takes the place of source; give only one of them")
		}
		// An address that cannot be used is left as it is, for AddMirrors to report.
		address, _ := config.MCPRegistryURL(input.MCPRegistry)
		add, name = h.sources.AddMirrors, cmp.Or(address, input.MCPRegistry)
	}
	added, err := add(c.Context(), c.caller, noTokenEnv, name)
	if err != nil {
		return nil, err
	}
	source, err := h.sources.Get(c.Context(), c.caller, name)
	if err != nil {
		return nil, err
	}
	if added > 0 {
		c.setCreatedAt("/sources/" + url.PathEscape(source.Name))
	}
	return source, nil
}

func (h sourceHandlers) listSources(c *call, _ noBody) (*api.Page[*store.Source], error) {
	const onlyWithProblem = false
	keyOf := func(s *store.Source) string { return s.Name }
	return readPage(c, keyOf, func(after string, maxItems int) ([]*store.Source, error) {
		return h.sources.List(c.Context(), c.caller, after, maxItems, onlyWithProblem)
	})
}

func (h sourceHandlers) getSource(c *call, _ noBody) (*store.Source, error) {
	return h.sources.Get(c.Context(), c.caller, c.name())
}

func (h sourceHandlers) deleteSource(c *call, _ noBody) (noBody, error) {
	return noBody{}, h.sources.Remove(c.Context(), c.caller, c.name())
}

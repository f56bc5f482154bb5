package restapi

import (
	"fmt"

	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/format/offer"
	"github.com/placard/placard/internal/registry"
	"github.com/placard/placard/internal/server/gate"
)

// AddRegistry adds the routes that ARD defines for a registry, and Placard's own for tools and status.
func (a *API) AddRegistry(g *gate.Gate, r *registry.Registry) {
	h := registryHandlers{registry: r}
	addRoute(a, g, route{
		pattern:         "POST /search",
		id:              "search",
		summary:         "Find the entries that serve a request",
		allowsAnonymous: r.IsPublic,
		allowsCORS:      true,
	}, h.search)
	addRoute(a, g, route{
		pattern:         "POST /explore",
		id:              "explore",
		summary:         "Count the values in the entries that match",
		allowsAnonymous: r.IsPublic,
		allowsCORS:      true,
	}, h.explore)
	addRoute(a, g, route{
		pattern:         "GET /agents",
		id:              "listEntries",
		summary:         "List entries in a fixed order",
		query:           append([]string{"filter", "orderBy"}, pageQuery...),
		allowsAnonymous: r.IsPublic,
		allowsCORS:      true,
	}, h.listEntries)
	addRoute(a, g, route{
		pattern:         "GET /agents/{identifier...}",
		id:              "getEntry",
		summary:         "Read one entry, even if it has failed",
		query:           []string{"version"},
		allowsAnonymous: r.IsPublic,
		allowsCORS:      true,
	}, h.getEntry)
	addRoute(a, g, route{
		pattern:         "POST /tools/search",
		id:              "searchTools",
		summary:         "Find the single tools that serve a request",
		allowsAnonymous: r.IsPublic,
		allowsCORS:      true,
	}, h.searchTools)
	addRoute(a, g, route{
		pattern:         "GET /changes",
		id:              "listChanges",
		summary:         "List how entries have changed, the latest first",
		query:           append([]string{"identifier", "publisher", "kind"}, pageQuery...),
		allowsAnonymous: r.IsPublic,
		allowsCORS:      true,
	}, h.listChanges)
	addRoute(a, g, route{
		pattern:         "GET /offers",
		id:              "listOffers",
		summary:         "Read the exact endpoints and packages that are listed for an entry",
		query:           []string{"identifier", "endpoint"},
		allowsAnonymous: r.IsPublic,
		allowsCORS:      true,
	}, h.listOffers)
	addRoute(a, g, route{
		pattern:         "GET /status",
		id:              "getStatus",
		summary:         "Read the model, and how far indexing has got",
		allowsAnonymous: r.IsPublic,
		allowsCORS:      true,
	}, h.status)
}

type registryHandlers struct{ registry *registry.Registry }

func (h registryHandlers) search(c *call, request ard.SearchRequest) (*ard.SearchResponse, error) {
	result, err := h.registry.Search(c.Context(), c.caller, request)
	if err != nil {
		return nil, err
	}
	// ARD allows no extra members in the response, so the status of each upstream registry goes in a header.
	for _, peer := range result.Upstreams {
		c.responseHeader.Add("Placard-Upstream", fmt.Sprintf("%q; status=%s", peer.URL, peer.Status))
	}
	if result.IsWordsOnly {
		c.responseHeader.Set(ard.RankingHeader, ard.RankingByWords)
	}
	return &result.SearchResponse, nil
}

func (h registryHandlers) searchTools(c *call, request ard.SearchRequest) (*registry.ToolPage, error) {
	page, err := h.registry.SearchTools(c.Context(), c.caller, request)
	if err == nil && page.Notice != "" {
		c.responseHeader.Set(ard.RankingHeader, ard.RankingByWords)
	}
	return page, err
}

func (h registryHandlers) listOffers(c *call, _ noBody) (*offer.List, error) {
	query := c.URL.Query()
	return h.registry.Offers(c.Context(), c.caller, query.Get("identifier"), query.Get("endpoint"))
}

func (h registryHandlers) status(c *call, _ noBody) (*registry.Status, error) {
	return h.registry.Status(c.Context(), c.caller)
}

func (h registryHandlers) explore(c *call, request ard.ExploreRequest) (*ard.ExploreResponse, error) {
	return h.registry.Explore(c.Context(), c.caller, request)
}

func (h registryHandlers) listEntries(c *call, _ noBody) (*ard.ListResponse, error) {
	page, err := c.pageRequest()
	if err != nil {
		return nil, err
	}
	query := c.URL.Query()
	return h.registry.List(c.Context(), c.caller, query.Get("filter"), query.Get("orderBy"), page)
}

func (h registryHandlers) getEntry(c *call, _ noBody) (ard.Entry, error) {
	return h.registry.Lookup(c.Context(), c.caller, c.PathValue("identifier"), c.URL.Query().Get("version"))
}

func (h registryHandlers) listChanges(c *call, _ noBody) (*ard.ChangePage, error) {
	page, err := c.pageRequest()
	if err != nil {
		return nil, err
	}
	return h.registry.Changes(c.Context(), c.caller, ard.ReadChangeQuery(c.URL.Query()), page)
}

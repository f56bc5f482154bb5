package web

import (
	"time"

	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/registry"
	"github.com/placard/placard/internal/registry/crawl"
)

// sourcesPage is the data for sources.html.
type sourcesPage struct {
	*api.Page[*store.Source]
	// Requests are the domains that visitors have asked to have listed.
	Requests []*store.ListingRequest
	// OnlyWithProblem reports that the page leaves out the sources that have no problem.
	OnlyWithProblem bool
	// Failed counts each source's entries that have failed verification.
	Failed map[string]int
	// RequiresApproval reports that such entries are in the approval queue, and in no search.
	RequiresApproval bool
	// Index says how far the indexing has got.
	Index *registry.BrowsePage
}

// AllFailed counts the entries of all sources that have failed verification.
func (p sourcesPage) AllFailed() (all int) {
	for _, count := range p.Failed {
		all += count
	}
	return all
}

// NextCrawl returns when a source will be read again. A site can put that off with Retry-After.
func (sourcesPage) NextCrawl(source *store.Source) time.Time {
	if source.NotBefore.After(source.DueAt) {
		return source.NotBefore
	}
	return source.DueAt
}

func (p *Pages) sources() crawl.Sources { return crawl.Sources{Store: p.Site.Store} }

// showSources shows an operator the sources that the registry crawls.
func (p *Pages) showSources(x *exchange) error { return p.renderSources(x, nil) }

// renderSources sends the page of sources. problem, which may be nil, says why a change failed.
func (p *Pages) renderSources(x *exchange, problem error) error {
	ctx := x.r.Context()
	query := x.r.URL.Query()
	requests, err := p.sources().Requests(ctx, x.Caller)
	if err != nil {
		return err
	}
	onlyWithProblem := query.Get("show") == "problems"
	keyOf := func(s *store.Source) string { return s.Name }
	list := func(after string, maxItems int) ([]*store.Source, error) {
		return p.sources().List(ctx, x.Caller, after, maxItems, onlyWithProblem)
	}
	page, err := api.ReadPage(api.PageRequest{Token: query.Get("after")}, keyOf, list)
	if err != nil {
		return err
	}
	data := sourcesPage{Page: page, Requests: requests, OnlyWithProblem: onlyWithProblem}
	data.RequiresApproval = p.Site.CurrentConfig().Registry.Approval == config.ApprovalRequired
	if data.Index, err = p.Registry.Browse(ctx, x.Caller, registry.BrowseRequest{PageSize: 1}); err != nil {
		return err
	}
	if data.Failed, err = p.desk().CountFailed(ctx, x.Caller); err != nil {
		return err
	}
	return x.renderForm("sources", data, problem)
}

// changeSources does what the form asks. Each button does only what it says, however old its page is.
func (p *Pages) changeSources(x *exchange) error {
	ctx, sources := x.r.Context(), p.sources()
	if err := x.Caller.RequireOperator(); err != nil {
		return err
	}
	const noTokenEnv = ""
	var err error
	done := "due"
	switch {
	case x.Form.Has("back"):
		return x.redirectDone("")
	case x.Form.Has("remove") && !x.Form.Has("confirmed"):
		return x.ask(confirmation{
			Title:  "Remove " + x.Form.Get("remove") + "?",
			Text:   "It is no longer crawled, and its entries leave this registry at once.",
			Button: "Remove it",
		}, nil)
	case x.Form.Has("remove"):
		done, err = "removed", sources.Remove(ctx, x.Caller, x.Form.Get("remove"))
	case x.Form.Has("decline"):
		done, err = "declined", sources.Decline(ctx, x.Caller, x.Form.Get("decline"))
	case x.Form.Has("crawl"):
		err = sources.CrawlNow(ctx, x.Caller, x.Form.Get("crawl"))
	case x.Form.Has("mcpRegistry"):
		_, err = sources.AddMirrors(ctx, x.Caller, noTokenEnv, x.Form.Get("mcpRegistry"))
	default:
		_, err = sources.Add(ctx, x.Caller, noTokenEnv, x.Form.Get("source"))
	}
	if err != nil {
		return p.renderSources(x, err)
	}
	return x.redirectDone(done)
}

package web

import (
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/registry/crawl"
)

// sourcesPage is the data for sources.html.
type sourcesPage struct {
	*api.Page[*store.Source]
	// Requests are the domains that visitors have asked to have listed.
	Requests []*store.ListingRequest
	// OnlyWithProblem reports that the page leaves out the sources that have no problem.
	OnlyWithProblem bool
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
	return x.renderForm("sources", sourcesPage{Page: page, Requests: requests, OnlyWithProblem: onlyWithProblem}, problem)
}

// changeSources adds or removes the source that the form names.
func (p *Pages) changeSources(x *exchange) error {
	var err error
	const noTokenEnv = ""
	switch {
	case x.Form.Has("remove"):
		err = p.sources().Remove(x.r.Context(), x.Caller, x.Form.Get("remove"))
	case x.Form.Has("mcpRegistry"):
		_, err = p.sources().AddMirrors(x.r.Context(), x.Caller, noTokenEnv, x.Form.Get("mcpRegistry"))
	default:
		_, err = p.sources().Add(x.r.Context(), x.Caller, noTokenEnv, x.Form.Get("source"))
	}
	if err != nil {
		return p.renderSources(x, err)
	}
	return x.redirect(x.r.URL.RequestURI())
}

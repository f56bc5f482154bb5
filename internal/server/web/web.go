// Package web serves the pages that people use. They run no script, and load nothing from other sites.
package web

import (
	"log/slog"
	"net/http"
	"strings"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/backend/sitestate"
	"github.com/placard/placard/internal/httpdoc"
	"github.com/placard/placard/internal/profile"
	"github.com/placard/placard/internal/registry"
	"github.com/placard/placard/internal/server/gate"
)

// Pages serves the pages for the roles that a server has. The templates read Site, Profiles and Registry by name.
type Pages struct {
	Site *sitestate.Site
	// Profiles and Registry may be nil.
	Profiles *profile.Service
	Registry *registry.Registry
	Gates    gate.Set
	// Find says how the check page reaches other sites.
	Find discover.Options
	Log  *slog.Logger

	// Requests to be listed have limits of their own, so that one who has checked a site often can still ask.
	checkLimits, requestLimits *checkLimits
	// longForms is a semaphore, with a slot for each form over the usual limit that may be held at once.
	longForms chan struct{}
}

// AddTo adds the pages' routes to mux.
func (p *Pages) AddTo(mux *http.ServeMux) {
	addStaticFile(mux, "style.css", "text/css; charset=utf-8")
	addStaticFile(mux, "icon.svg", "image/svg+xml")
	add := func(pattern string, g *gate.Gate, handle pageFunc) { mux.Handle(pattern, p.handler(g, handle)) }
	shared := p.Gates.Shared()
	p.longForms = make(chan struct{}, maxLongForms)
	if p.Registry == nil {
		add("GET /{$}", nil, p.showHome)
	} else {
		p.checkLimits, p.requestLimits = newCheckLimits(), newCheckLimits()
		add("GET /{$}", p.Gates.Registry, p.showSearch)
		add("GET /entry", p.Gates.Registry, p.showEntry)
		add("GET /changes", p.Gates.Registry, p.showChanges)
		add("GET /check", p.Gates.Registry, p.showCheckForm)
		add("POST /check", p.Gates.Registry, p.submitCheck)
		add("GET /console/entries", shared, requireSignIn(p.showApprovals))
		add("POST /console/entries", shared, requireSignIn(p.decide))
		add("GET /console/sources", shared, requireSignIn(p.showSources))
		add("POST /console/sources", shared, requireSignIn(p.changeSources))
	}
	if shared != nil {
		add("GET /console", shared, requireSignIn(p.showConsole))
		add("POST /console/sign-in", shared, p.signIn)
		add("POST /console/sign-out", shared, requireSignIn(p.signOut))
	}
	if p.Profiles != nil {
		add("GET /a/{id}", shared, p.showProfile)
		add("GET /a/{id}/{$}", shared, p.showProfile)
		add("GET /a/{id}/documents/{name}", shared, p.showDocument)
		for _, method := range []string{"GET", "POST"} {
			add(method+" /console/new", shared, requireSignIn(p.createProfile))
			add(method+" /console/profiles/{id}", shared, requireSignIn(p.editProfile))
			add(method+" /console/profiles/{id}/document", shared, requireSignIn(p.editDocument))
			add(method+" /console/profiles/{id}/tool-server", shared, requireSignIn(p.editToolServer))
		}
	}
}

// OrNotFound returns a handler that shows a browser a page where mux has no route. Other clients get mux's own answer.
func (p *Pages) OrNotFound(mux *http.ServeMux) http.Handler {
	notFound := p.handler(nil, func(*exchange) error {
		return api.NewError(http.StatusNotFound, "there is no page at this address")
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && isFromBrowser(r) {
			if _, pattern := mux.Handler(r); pattern == "" {
				notFound(w, r)
				return
			}
		}
		mux.ServeHTTP(w, r)
	})
}

func isFromBrowser(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Accept"), "text/html")
}

func addStaticFile(mux *http.ServeMux, name, mediaType string) {
	body, _ := files.ReadFile("static/" + name) // This cannot fail, because the file is embedded.
	mux.Handle("GET /static/"+name, &httpdoc.Document{Type: mediaType, ETag: httpdoc.ETag(body), Body: body})
}

// showHome lists the site's own services. It is the front page of a site that has no registry.
func (p *Pages) showHome(x *exchange) error {
	return x.render(http.StatusOK, "home", p.Site.Draft().Items)
}

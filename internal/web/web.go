// Package web has the pages for people.
package web

import (
	"bytes"
	"embed"
	"errors"
	"html/template"
	"net/http"

	"github.com/placard/placard/internal/account"
	"github.com/placard/placard/internal/gate"
	"github.com/placard/placard/internal/profile"
)

//go:embed templates
var files embed.FS

var pages = template.Must(template.ParseFS(files, "templates/*.html"))

// Profile serves a profile's page, on a route that has the wildcard {id}.
func Profile(g *gate.Gate, h *profile.Host) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		caller, err := g.Visitor(r)
		var face *profile.Face
		if err == nil {
			face, err = h.Face(r.Context(), caller, r.PathValue("id"), func(string) bool { return false })
		}
		var page bytes.Buffer
		if err == nil {
			err = pages.ExecuteTemplate(&page, "profile.html", face)
		}
		if errors.Is(err, account.ErrNobody) {
			err = profile.ErrMissing
		}
		if err != nil {
			g.Refuse(w, err, h.Base, "")
			return
		}
		header := w.Header()
		header.Set("Content-Type", "text/html; charset=utf-8")
		header.Set("Content-Security-Policy", "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		_, _ = page.WriteTo(w)
	}
}

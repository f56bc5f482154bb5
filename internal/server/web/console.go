package web

import (
	"crypto/rand"
	"net/http"

	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/profile"
)

// showConsole shows the console's front page, with one page of the caller's profiles if the site hosts any.
func (p *Pages) showConsole(x *exchange) error {
	if p.Profiles == nil {
		return x.render(http.StatusOK, "console", nil)
	}
	keyOf := func(item *profile.Profile) string { return item.ID }
	list := func(after string, maxItems int) ([]*profile.Profile, error) {
		return p.Profiles.List(x.r.Context(), x.Caller, "", after, maxItems)
	}
	page, err := api.ReadPage(api.PageRequest{Token: x.r.URL.Query().Get("after")}, keyOf, list)
	if err != nil {
		return err
	}
	return x.render(http.StatusOK, "console", page)
}

// createProfile shows the form for a new profile, and creates the profile when the form is posted.
func (p *Pages) createProfile(x *exchange) error {
	if !x.isPost() {
		x.Form.Set("once", rand.Text())
		return x.render(http.StatusOK, "new-profile", nil)
	}
	input := profile.NewProfile{DisplayName: x.Form.Get("displayName"), Description: x.Form.Get("description")}
	created, err := p.Profiles.CreateOnce(x.r.Context(), x.Caller, input, x.Form.Get("once"))
	if err != nil {
		return x.renderForm("new-profile", nil, err)
	}
	return x.redirect("/console/profiles/" + created.ID + "?done=created")
}

package web

import (
	"errors"
	"net/http"
	"slices"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/profile"
)

// publicView returns what everyone sees of the profile that the URL names, with the content of one document.
func (p *Pages) publicView(x *exchange, document string) (*profile.PublicView, error) {
	// An operator's key acts only as its own account here, as it does everywhere but in the REST API and the console.
	caller := x.Caller
	caller.Operator = false
	public, err := p.Profiles.PublicView(
		x.r.Context(),
		caller,
		x.r.PathValue("id"),
		func(name string) bool { return name == document },
	)
	if errors.Is(err, account.ErrNoCredential) {
		// As with the profile's cards, an anonymous caller gets 404, and is not asked to sign in.
		return nil, profile.ErrNotFound
	}
	return public, err
}

// showProfile shows the public page of a profile.
func (p *Pages) showProfile(x *exchange) error {
	public, err := p.publicView(x, "")
	if err != nil {
		return err
	}
	return x.render(http.StatusOK, "profile", public)
}

// documentPage is the data for document.html.
type documentPage struct {
	Profile *profile.Profile
	*profile.Document
}

// showDocument shows one of a profile's public documents as text.
func (p *Pages) showDocument(x *exchange) error {
	name := x.r.PathValue("name")
	public, err := p.publicView(x, name)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(public.Documents, func(d *profile.Document) bool { return d.Name == name })
	if i < 0 {
		return api.NewError(http.StatusNotFound, "the profile has no such document, or it is private")
	}
	return x.render(http.StatusOK, "document", documentPage{Profile: public.Profile, Document: public.Documents[i]})
}

package web

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/profile"
)

// An editForm is the form for a profile, a document or a tool server.
type editForm struct {
	// stored returns the form's values as they are stored now, with their "etag".
	stored func() (url.Values, error)
	// show sends the form's page with the values in the exchange. problem may be nil.
	show func(problem error) error
	// save makes the change that the posted form asks for.
	save func(*profile.Service) error
}

// openForm shows a form with what is stored.
//
// The page's address holds the ETag that it was first opened with, and the form keeps that one. When someone goes back to the
// page, the browser loads it again and puts their old text into it. With a fresh ETag, saving that would undo later edits.
func (x *exchange) openForm(form editForm) (err error) {
	if x.Form, err = form.stored(); err != nil {
		return err
	}
	query, etag := x.r.URL.Query(), strings.Trim(x.Form.Get("etag"), `"`)
	switch opened := query.Get("opened"); {
	case opened == "" || strings.Contains(opened, "*"):
		if isFromBrowser(x.r) {
			kept := url.Values{"name": {query.Get("name")}, "done": {query.Get("done")}}
			return x.redirect(link(x.Path(), kept, "opened", etag))
		}
	case opened != etag:
		x.Form.Set("etag", opened)
		x.Done, x.IsOutdated = "", true
	}
	return form.show(nil)
}

// FreshAddress returns the address that opens the page's form anew.
func (x *exchange) FreshAddress() string {
	return link(x.Path(), url.Values{}, "name", x.r.URL.Query().Get("name"))
}

// condition returns the condition for the form's etag field. It keeps a form from undoing a change that was
// made since the form was shown, and keeps a form that adds something from replacing what has the same name.
func (x *exchange) condition() profile.Condition {
	if etag := x.Form.Get("etag"); etag != "" {
		return profile.Condition{IfMatch: etag}
	}
	return profile.Condition{IfNoneMatch: "*"}
}

// isDelete reports whether the form was sent with its Delete button.
func (x *exchange) isDelete() bool { return x.Form.Get("do") == "delete" }

// saveWithReview makes the change that a posted form asks for, and redirects to the profile's page in the console.
// If the change would publish something that the owner has not seen, it shows the review page instead.
func (x *exchange) saveWithReview(form editForm) error {
	if x.Form.Has("back") {
		return form.show(nil)
	}
	profiles := x.Profiles.WithReview(x.Form.Get("reviewed"))
	err := form.save(profiles)
	if api.HasStatus(err, http.StatusPreconditionFailed) {
		// A form that would undo nothing is no conflict. A double click on Save sends one.
		if err = x.explainConflict(form); err == nil {
			err = form.save(profiles)
		}
	}
	if review, ok := errors.AsType[*profile.Review](err); ok {
		return x.render(http.StatusOK, "review", review)
	}
	if err != nil {
		return form.show(err)
	}
	done := "saved"
	switch action := x.Form.Get("do"); {
	case action == profile.VisibilityPublic || action == profile.VisibilityPrivate:
		done = action
	case strings.ContainsAny(x.Form.Get("url"), "?#@"):
		done = "shortened"
	}
	return x.redirect("/console/profiles/" + x.r.PathValue("id") + "?done=" + done)
}

// explainConflict compares a form whose condition has failed with what is stored, and returns nil if the two agree.
// It gives the form the ETag of what it shows, so that the next save replaces that and nothing later.
func (x *exchange) explainConflict(form editForm) error {
	stored, err := form.stored()
	if api.HasStatus(err, http.StatusNotFound) {
		x.Form.Del("etag")
		return api.NewError(http.StatusConflict, "this was deleted elsewhere after you opened it; save again to bring it back")
	}
	if err != nil {
		return err
	}
	differences := definition.Diff(x.comparable(stored), x.comparable(x.Form))
	if differences != nil && x.Form.Get("etag") == "" {
		return api.Invalid("name", "is taken; choose another")
	}
	x.Form.Set("etag", stored.Get("etag"))
	if differences == nil {
		return nil
	}
	x.Conflict = differences
	return api.NewError(http.StatusConflict, "this was changed elsewhere after you opened it, so your text is not saved yet")
}

// comparable returns all that a form says, as JSON.
func (x *exchange) comparable(form url.Values) string {
	var members ijson.Object
	add := func(label, text string) {
		members = members.WithText(strings.NewReplacer(", ", "-", " ", "-").Replace(label), text)
	}
	for _, typed := range x.textsOf(form) {
		add(typed.Label, typed.Text)
	}
	for _, field := range tickedFields {
		add(x.labelOf(field), form.Get(field))
	}
	return string(members.Value())
}

// A confirmation is the data for confirm.html, which asks before something is destroyed.
type confirmation struct {
	Title, Text, Button string
	// MustType, if set, has to be typed as well.
	MustType string
}

// ask sends a page that posts the form again, with the field "confirmed" or "back". problem may be nil.
func (x *exchange) ask(question confirmation, problem error) error {
	return x.renderForm("confirm", question, problem)
}

// deleteIfConfirmed asks a question, calls remove once that is answered, and then goes to the page at next.
func (x *exchange) deleteIfConfirmed(form editForm, question confirmation, remove func() error, next string) error {
	switch {
	case x.Form.Has("back"):
		return form.show(nil)
	case !x.Form.Has("confirmed"):
		return x.ask(question, nil)
	case strings.TrimSpace(x.Form.Get("confirm")) != question.MustType:
		return x.ask(question, api.Invalid("confirm", "must be %s", question.MustType))
	}
	err := remove()
	if api.HasStatus(err, http.StatusPreconditionFailed) {
		_ = x.explainConflict(form) // It has another message here.
		err = api.NewError(http.StatusConflict, "this was changed elsewhere after you opened it, so it was not deleted")
	}
	if err != nil {
		return form.show(err)
	}
	return x.redirect(next + "?done=deleted")
}

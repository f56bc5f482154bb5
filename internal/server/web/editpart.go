package web

import (
	"net/url"
	"strings"

	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/profile"
)

// A partEditor describes the form for one kind of a profile's named parts: its documents, or its tool servers.
// Each function takes the profile's id and the part's name.
type partEditor struct {
	template string
	// read returns the values that the form starts with for an existing part.
	read func(x *exchange, id, name string) (url.Values, error)
	// put adds or replaces a part with the posted form's values.
	put    func(x *exchange, profiles *profile.Service, id, name string) error
	delete func(x *exchange, profiles *profile.Service, id, name string) error
}

// editDocument shows and handles the form for one of a profile's documents.
func (p *Pages) editDocument(x *exchange) error {
	return p.editPart(x, partEditor{template: "edit-document", read: readDocument, put: putDocument, delete: deleteDocument})
}

// editToolServer shows and handles the form for one of a profile's tool servers.
func (p *Pages) editToolServer(x *exchange) error {
	editor := partEditor{template: "edit-tool-server", read: readToolServer, put: putToolServer, delete: deleteToolServer}
	return p.editPart(x, editor)
}

// IsEditing reports whether the form is for a document or a tool server that exists, and not for a new one.
func (x *exchange) IsEditing() bool { return x.r.URL.Query().Get("name") != "" }

// editPart shows the form for a part or, when the form is posted, saves or deletes the part.
func (p *Pages) editPart(x *exchange, editor partEditor) error {
	current, err := p.ownedProfile(x)
	if err != nil {
		return err
	}
	name := x.r.URL.Query().Get("name")
	if x.isPost() {
		name = strings.TrimSpace(x.Form.Get("name"))
	}
	form := editForm{
		stored: func() (url.Values, error) { return editor.read(x, current.ID, name) },
		show:   func(problem error) error { return x.renderForm(editor.template, current, problem) },
		save:   func(profiles *profile.Service) error { return editor.put(x, profiles, current.ID, name) },
	}
	switch {
	case !x.isPost() && !x.IsEditing():
		return form.show(nil)
	case !x.isPost():
		return x.openForm(form)
	case x.isDelete():
		question := confirmation{Title: "Delete " + name + "?", Text: "This cannot be undone.", Button: "Delete it"}
		remove := func() error { return editor.delete(x, p.Profiles, current.ID, name) }
		return x.deleteIfConfirmed(form, question, remove, "/console/profiles/"+current.ID)
	}
	return x.saveWithReview(form)
}

func readDocument(x *exchange, id, name string) (url.Values, error) {
	document, err := x.Profiles.Document(x.r.Context(), x.Caller, id, name)
	if err != nil {
		return nil, err
	}
	return url.Values{
		"name":    {name},
		"etag":    {document.ETag},
		"content": {*document.Content},
		"public":  {checkboxValue(document.Public)},
	}, nil
}

func putDocument(x *exchange, profiles *profile.Service, id, name string) error {
	input := profile.NewDocument{Content: new(x.Form.Get("content")), Public: x.Form.Get("public") != ""}
	_, _, err := profiles.PutDocument(x.r.Context(), x.Caller, id, name, input, x.condition())
	return err
}

func deleteDocument(x *exchange, profiles *profile.Service, id, name string) error {
	return profiles.DeleteDocument(x.r.Context(), x.Caller, id, name, x.condition())
}

func readToolServer(x *exchange, id, name string) (url.Values, error) {
	server, err := x.Profiles.ToolServer(x.r.Context(), x.Caller, id, name)
	if err != nil {
		return nil, err
	}
	return url.Values{
		"name":        {name},
		"etag":        {server.ETag},
		"displayName": {server.DisplayName},
		"url":         {server.URL},
		"type":        {server.Type},
		"directory":   {server.Directory},
		"keepAddress": {checkboxValue(server.KeepAddress)},
	}, nil
}

func putToolServer(x *exchange, profiles *profile.Service, id, name string) error {
	input := profile.NewToolServer{
		DisplayName: x.Form.Get("displayName"),
		URL:         x.Form.Get("url"),
		Type:        x.Form.Get("type"),
		Directory:   strings.TrimSpace(x.Form.Get("directory")),
		KeepAddress: x.Form.Get("keepAddress") != "",
	}
	// The owner is told once for each address. Saving the same one again accepts that.
	if doubt := input.Doubt(); doubt != "" && x.Form.Get("doubted") != input.URL {
		x.Form.Set("doubted", input.URL)
		return api.Invalid(
			"url",
			"%s. Nothing is saved yet. Save again to accept that, or tick the box if it holds no key",
			doubt,
		)
	}
	_, _, err := profiles.PutToolServer(x.r.Context(), x.Caller, id, name, input, x.condition())
	return err
}

func deleteToolServer(x *exchange, profiles *profile.Service, id, name string) error {
	return profiles.DeleteToolServer(x.r.Context(), x.Caller, id, name, x.condition())
}

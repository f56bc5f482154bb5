package web

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/server/gate"
)

// An exchange is one request for a page, and its response. It is the value that
// every template starts with, so templates read its exported fields and methods by name.
type exchange struct {
	*Pages
	w    http.ResponseWriter
	r    *http.Request
	gate *gate.Gate
	// sessionSecret is the value of the session cookie, if that is valid.
	sessionSecret string
	// holdsLongForm reports that the request has a slot in [Pages.longForms].
	holdsLongForm bool

	Caller account.Caller
	// Form holds what was posted or, when a form is first shown, the values that it starts with.
	Form url.Values
	// Problem is the error that the page shows, if any.
	Problem *api.Error
	// Conflict compares what is stored with what was typed, after someone else has changed the first.
	Conflict []definition.Line
	// IsOutdated reports that what a form edits has changed since its address was first opened.
	IsOutdated bool
	// Done says what has just been done, if anything.
	Done string
	// Data is what the page's handler has for its own template.
	Data any
}

// doneMessages has what a page says after a change, by the value of its parameter "done".
var doneMessages = map[string]string{
	"saved":     "Saved.",
	"shortened": "Saved. The endpoint's user name, query and fragment were left out, since they may hold a key.",
	"created":   "Created. It is private until you publish it.",
	"deleted":   "Deleted.",
	"public":    "Saved and published.",
	"private":   "Saved. It is now private.",
	"due":       "It will be crawled in a moment. Reload this page to see the result.",
	"declined":  "The request is turned down.",
	"removed":   "The source and its entries are removed.",
	"approve":   "Approved.",
	"block":     "Blocked.",
	"unblock":   "The block is lifted.",
}

// A pageFunc answers a request for a page. If it returns an error, it has written nothing, and an error page is shown.
type pageFunc func(*exchange) error

// handler turns a pageFunc into an HTTP handler. If g is nil, the caller is not identified and has no rate limit.
func (p *Pages) handler(g *gate.Gate, handle pageFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		x := &exchange{Pages: p, w: w, r: r, gate: g, Form: url.Values{}}
		if !x.isPost() {
			x.Done = doneMessages[r.URL.Query().Get("done")]
		}
		if g != nil {
			defer x.releaseLongForm()
			if err := x.admit(); err != nil {
				x.renderError(err)
				return
			}
		}
		if err := handle(x); err != nil {
			x.renderError(err)
		}
	}
}

// renderError shows the error page or, if a credential is all that is missing, the sign-in page.
// Both give back what was typed.
func (x *exchange) renderError(err error) {
	if !errors.Is(err, account.ErrNoCredential) {
		_ = x.renderForm("error", nil, err)
		return
	}
	x.keepFormForSignIn()
	_ = x.render(http.StatusUnauthorized, "sign-in", nil)
}

const contentSecurityPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// render sends the page that the named template makes from data. If the template fails, it sends nothing.
func (x *exchange) render(status int, name string, data any) error {
	x.Data = data
	var page bytes.Buffer
	if err := templates()[name].ExecuteTemplate(&page, "frame", x); err != nil {
		return err
	}
	header := x.w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	switch status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		header.Set("Retry-After", "5")
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", fmt.Sprintf("Bearer realm=%q", x.Site.CurrentConfig().Domain))
	}
	x.w.WriteHeader(status)
	_, _ = page.WriteTo(x.w)
	return nil
}

// renderForm sends a page with the values in x.Form. If problem is not nil, the page shows it, and takes its status.
func (x *exchange) renderForm(name string, data any, problem error) error {
	if problem == nil {
		return x.render(http.StatusOK, name, data)
	}
	x.Problem = x.inFormsWords(api.PublicError(x.Log, problem))
	return x.render(x.Problem.Status, name, data)
}

// redirect sends the browser to another page. It returns nil, so that a pageFunc can end with it.
func (x *exchange) redirect(address string) error {
	x.w.Header().Set("Cache-Control", "no-store")
	http.Redirect(x.w, x.r, address, http.StatusSeeOther)
	return nil
}

// redirectDone shows the same page afresh, with one of the [doneMessages].
func (x *exchange) redirectDone(done string) error {
	return x.redirect(link(x.Path(), x.r.URL.Query(), "done", done))
}

// link returns the address of a page with one of its parameters changed. An empty value removes a parameter.
func link(path string, current url.Values, parameter, value string) string {
	changed := maps.Clone(current)
	changed.Set(parameter, value)
	maps.DeleteFunc(changed, func(_ string, values []string) bool { return values[0] == "" })
	return strings.TrimSuffix(path+"?"+changed.Encode(), "?")
}

func (x *exchange) isPost() bool { return x.r.Method == http.MethodPost }

// Path returns the path of the page that was requested.
func (x *exchange) Path() string { return x.r.URL.Path }

// HasProblemIn reports whether the page's problem is about one of the form's fields.
func (x *exchange) HasProblemIn(field string) bool {
	if x.Problem == nil {
		return false
	}
	// A problem in one item of a list is one in the list's field.
	return x.Problem.Field == field || strings.HasPrefix(x.Problem.Field, field+"[")
}

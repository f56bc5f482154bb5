package web

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/server/gate"
)

var errForgedForm = api.NewError(http.StatusForbidden,
	"this form did not come from this site's own page; go back, reload it, and try again")

// admit identifies the caller, counts the request against the caller's rate, and reads the form if one was posted.
func (x *exchange) admit() error {
	refusal := x.identify()
	// A form of the console is read even if it is refused, so that what was typed can be given back.
	if !x.isPost() || (refusal != nil && !strings.HasPrefix(x.Path(), "/console/")) {
		return refusal
	}
	formErr := x.readForm()
	return cmp.Or(refusal, formErr)
}

// identify sets x.Caller from the Authorization header or, if there is none, from
// the session cookie. The cookie is accepted only for pages, and never for REST or MCP.
func (x *exchange) identify() (err error) {
	cookie, _ := x.r.Cookie(x.sessionCookie("").Name)
	if cookie == nil || x.r.Header["Authorization"] != nil {
		x.Caller, err = x.gate.Admit(x.r)
		return err
	}
	caller, lookupErr := x.gate.Accounts.IdentifySession(x.r.Context(), cookie.Value)
	if !caller.IsAnonymous() {
		x.sessionSecret = cookie.Value
	}
	caller.Client = x.gate.ClientName(x.r, caller)
	x.Caller = caller
	if err := x.gate.Limiter.Take(caller.Client); err != nil {
		return err
	}
	// If the database is down, the caller stays anonymous and can still search. Only the console reports the failure.
	if strings.HasPrefix(x.Path(), "/console") {
		return lookupErr
	}
	return nil
}

// readForm reads a posted form into x.Form. It refuses one that another site's page has sent.
func (x *exchange) readForm() error {
	if err := new(http.CrossOriginProtection).Check(x.r); err != nil {
		return errForgedForm
	}
	body, err := x.readBody()
	if err != nil {
		return err
	}
	// A browser sends each line break as CRLF.
	x.Form, err = url.ParseQuery(strings.ReplaceAll(string(body), "%0D%0A", "%0A"))
	if err != nil || !utf8.ValidString(fmt.Sprint(x.Form)) {
		return api.Invalid("body", "is not a form in UTF-8")
	}
	// The token protects a session even in a browser that does not say which site sent the form.
	if x.sessionSecret != "" && subtle.ConstantTimeCompare([]byte(x.Form.Get("csrf")), []byte(x.CSRFToken())) != 1 {
		return errForgedForm
	}
	return nil
}

// maxLongForms bounds the memory that forms over the usual limit take.
const maxLongForms = 2

// readBody reads a form's bytes. An owner who has pasted too much still gets the form back, with the field at fault marked.
func (x *exchange) readBody() ([]byte, error) {
	if x.sessionSecret != "" && x.r.ContentLength > limit.RequestBody {
		select {
		case x.longForms <- struct{}{}:
			x.holdsLongForm = true
			return gate.ReadBodyUpTo(x.w, x.r, limit.FormBody)
		default:
		}
	}
	return gate.ReadBody(x.w, x.r)
}

func (x *exchange) releaseLongForm() {
	if x.holdsLongForm {
		<-x.longForms
	}
}

// CSRFToken returns the token that this session's forms must hold, or "" if there is no session.
// Only the session's own pages show it, and the session's secret cannot be recovered from it.
func (x *exchange) CSRFToken() string {
	if x.sessionSecret == "" {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte("form "+x.sessionSecret)))
}

// sessionCookie returns the cookie that holds a session's secret or, if secret is empty, the one that removes it.
// It is restricted to HTTPS, except over plain HTTP to this machine, where not every browser would keep such a cookie.
func (x *exchange) sessionCookie(secret string) *http.Cookie {
	cookie := &http.Cookie{ //nolint:gosec // Secure is turned off only on this machine
		Name:     "__Host-placard",
		Value:    secret,
		Path:     "/",
		Secure:   true,
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
		MaxAge:   int(limit.SessionLifetime.Seconds()),
	}
	if isLocalPlainHTTP(x.r) {
		cookie.Name = "placard"
		cookie.Secure = false
	}
	if secret == "" {
		cookie.MaxAge = -1
	}
	return cookie
}

// isLocalPlainHTTP reports whether a request was sent to a loopback host directly, with no TLS and through no proxy.
func isLocalPlainHTTP(r *http.Request) bool {
	isProxied := r.Header["X-Forwarded-For"] != nil || r.Header["Forwarded"] != nil
	return r.TLS == nil && !isProxied && hostname.IsLoopback(hostname.FromURL(&url.URL{Host: r.Host}))
}

// requireSignIn shows an anonymous caller the sign-in page, and passes any other to handle.
func requireSignIn(handle pageFunc) pageFunc {
	return func(x *exchange) error {
		if x.Caller.IsAnonymous() {
			return account.ErrNoCredential
		}
		return handle(x)
	}
}

// ownPagePattern matches the addresses to which a sign-in may lead on, so that it cannot be made to lead to another site.
var ownPagePattern = regexp.MustCompile(`^/(entry|changes|check|console(/(new|sources|entries|profiles/[\w/-]+))?)?(\?[!-~]*)?$`)

// signIn starts a session with the posted API key, and ends the one that the browser had.
func (p *Pages) signIn(x *exchange) error {
	secret, err := x.gate.Accounts.SignIn(x.r.Context(), strings.TrimSpace(x.Form.Get("key")))
	if err != nil {
		return x.renderForm("sign-in", nil, err)
	}
	if x.sessionSecret != "" {
		if err := x.gate.Accounts.SignOut(x.r.Context(), x.sessionSecret); err != nil {
			return x.renderForm("sign-in", nil, err)
		}
	}
	http.SetCookie(x.w, x.sessionCookie(secret))
	next := x.Form.Get("next")
	switch {
	case !ownPagePattern.MatchString(next):
		return x.redirect("/console")
	case len(x.KeptForm()) > 0:
		x.sessionSecret = secret
		return x.render(http.StatusOK, "resume", nil)
	}
	return x.redirect(next)
}

func (p *Pages) signOut(x *exchange) error {
	if err := x.gate.Accounts.SignOut(x.r.Context(), x.sessionSecret); err != nil {
		return err
	}
	http.SetCookie(x.w, x.sessionCookie(""))
	return x.redirect("/")
}

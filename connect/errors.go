package connect

import (
	"errors"
	"fmt"
	"strings"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/client/guard"
	"github.com/placard/placard/internal/client/oauth"
	"github.com/placard/placard/trust"
)

// The kinds of error, for [errors.Is]. Any other is a [*Refusal], an [*AmbiguousError], a
// [*VariableError], a [*discover.TargetError], a context's, or about the options or the lock file.
var (
	// ErrNotFound reports that the target has no such service, or no endpoint that can be used.
	ErrNotFound = errors.New("there is nothing to connect to")
	// ErrMayBePrivate comes with [ErrNotFound] when nothing could be read, and the Credential of [Options.Find] may help.
	ErrMayBePrivate = errors.New("it may be private")
	// ErrUnreachable reports that the card or the endpoint gave no usable answer.
	ErrUnreachable = dial.ErrUnreachable
	// ErrUnauthorized reports that the server wants credentials, or refused those that were given.
	ErrUnauthorized = dial.ErrUnauthorized
	// ErrCommandNotAllowed reports that the service is a package, and that [Options.AllowCommand] is not set.
	ErrCommandNotAllowed = errors.New("the package's command has not been allowed")
	// ErrWithheld reports a tool, a prompt or instructions that a guard withholds, since they are new or have changed.
	ErrWithheld = guard.ErrWithheld
	// ErrNotListed reports a call to a name that a guarded server does not list.
	ErrNotListed = guard.ErrNotListed
	// ErrRejected reports that the server understood a request, and refused it.
	ErrRejected = dial.ErrRejected
)

// Causes that you can remedy, for [errors.Is]. The first comes with [ErrUnreachable], and the others with [ErrUnauthorized].
var (
	// ErrTimeout reports that the endpoint took longer than the Timeout of [Options.Find].
	ErrTimeout = dial.ErrTimeout
	// ErrNeedsKey reports that the server wants [Credentials.Token].
	ErrNeedsKey = dial.ErrNeedsKey
	// ErrKeyRefused reports that the key or token is wrong, or belongs in another [Credentials.TokenHeader].
	ErrKeyRefused = dial.ErrKeyRefused
	// ErrNeedsSignIn reports that the server uses OAuth. Give [Credentials.SignIn], or a token.
	ErrNeedsSignIn = dial.ErrNeedsSignIn
	// ErrNeedsClientID reports that a sign-in needs [Credentials.ClientID].
	ErrNeedsClientID = dial.ErrNeedsClientID
	// ErrNeedsClientSecret reports that [Credentials.ClientSecret] is missing, or that it or the ID is wrong.
	ErrNeedsClientSecret = oauth.ErrNeedsClientSecret
	// ErrNeedsIssuer reports that the server's metadata cannot be relied on, so a sign-in needs [Credentials.Issuer].
	ErrNeedsIssuer = oauth.ErrNeedsIssuer
	// ErrNeedsScope reports that a sign-in needs other [Credentials.Scopes].
	ErrNeedsScope = oauth.ErrNeedsScope
	// ErrNoPKCE reports that the issuer does not say that it supports PKCE. See [Credentials.AssumePKCE].
	ErrNoPKCE = oauth.ErrNoPKCE
	// ErrResourceRefused reports that a sign-in needs [Credentials.OmitResource].
	ErrResourceRefused = oauth.ErrResourceRefused
	// ErrTokenRefused reports that the server refused a new token, which may need [Credentials.Audience] or other scopes.
	ErrTokenRefused = oauth.ErrTokenRefused
)

// A VariableError reports that the card needs a value in [Credentials.Vars].
type VariableError struct {
	// Name is that of the variable.
	Name string
}

func (e *VariableError) Error() string { return (*dial.VariableError)(e).Error() }

// An AmbiguousError reports that a target has several services. Choose one with the Entry of [Options.Find].
type AmbiguousError struct {
	Target string
	// Identifiers has those of the first twenty. They come from a document, so escape them before display.
	Identifiers []string
}

// Error lists the identifiers, one to a line.
func (e *AmbiguousError) Error() string {
	var list strings.Builder
	for _, identifier := range e.Identifiers {
		fmt.Fprintf(&list, "\n  %.200q", identifier)
	}
	return e.Target + " has several services:" + list.String()
}

// A Refusal says why an entry may not be used. If neither Require nor Changed is set, no option lets it pass.
type Refusal struct {
	Entry discover.Entry
	// Reasons may quote a document, so escape them before display.
	Reasons []string
	// Require, if set, is the [Options.Require] under which it would pass.
	Require trust.Status
	// Changed reports that it differs from the lock file, and needs [Options.Accept].
	Changed bool
}

// Error names the entry, and gives the reasons.
func (r *Refusal) Error() string {
	return fmt.Sprintf("%.200q is refused: %s", r.Entry.Identifier, strings.Join(r.Reasons, "; "))
}

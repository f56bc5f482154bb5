// Package gate does what comes before a route's own work. It identifies the caller, holds each
// client to its rate, sheds load, and tells a caller without a valid credential how to sign in.
package gate

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/limit"
)

// A Gate authenticates the requests to one group of routes, and limits their rate.
type Gate struct {
	Accounts account.Accounts
	// Issuer is nil if only API keys are accepted.
	Issuer *account.Issuer
	// Realm goes in the WWW-Authenticate header.
	Realm   string
	Proxies Proxies
	Limiter *Limiter
	Log     *slog.Logger
}

// A Set has a gate for each role, since each has its own rate limit. A gate is nil if the server does not have that role.
type Set struct {
	Profiles *Gate
	Registry *Gate
}

// Shared returns the gate for the routes that belong to neither role alone, such as those
// for accounts. That is the profiles' gate if there is one, and otherwise the registry's.
func (s Set) Shared() *Gate {
	if s.Profiles != nil {
		return s.Profiles
	}
	return s.Registry
}

// BearerToken returns a request's bearer token, or "" if it has no Authorization header.
func BearerToken(r *http.Request) (string, error) {
	values := r.Header["Authorization"]
	if values == nil {
		return "", nil
	}
	words := strings.Fields(values[0])
	if len(values) != 1 || len(words) != 2 || !strings.EqualFold(words[0], "Bearer") {
		return "", api.NewError(http.StatusUnauthorized,
			"the Authorization header must be the word Bearer, then a key or a token")
	}
	return words[1], nil
}

// Admit identifies the caller, and counts the request against that caller's rate. An operator
// has no rate limit. A wrong credential is an error: it is never treated as no credential.
func (g *Gate) Admit(r *http.Request) (account.Caller, error) {
	caller, identifyErr := g.identify(r)
	caller.Client = g.ClientName(r, caller)
	// A wrong credential is counted too, against the client's address, so that guessing is slowed down.
	if !caller.Operator {
		if err := g.Limiter.Take(caller.Client); err != nil {
			return caller, err
		}
	}
	return caller, identifyErr
}

// identify returns the caller that a request's bearer token stands for. With an error, the caller is anonymous.
func (g *Gate) identify(r *http.Request) (account.Caller, error) {
	token, err := BearerToken(r)
	if err != nil || token == "" {
		return account.Caller{}, err
	}
	caller, err := g.Accounts.Identify(r.Context(), token, g.Issuer)
	if err != nil {
		return account.Caller{}, err
	}
	return caller, nil
}

// AdmitUnprivileged is [Gate.Admit] for MCP, A2A and the signed documents.
// There an operator's key acts only as its own account, and has a rate limit like any other.
func (g *Gate) AdmitUnprivileged(r *http.Request) (account.Caller, error) {
	caller, err := g.Admit(r)
	if !caller.Operator {
		return caller, err
	}
	caller.Operator = false
	return caller, g.Limiter.Take(caller.Client)
}

// ClientName names whom a request counts against: the caller's account, or else the client's address.
func (g *Gate) ClientName(r *http.Request, caller account.Caller) string {
	if caller.Account != "" {
		return "account " + caller.Account
	}
	return g.Proxies.clientAddress(r).String()
}

// Refuse answers a request with an error, and with a challenge if another credential would help.
// origin and path name the resource that a token must be for.
func (g *Gate) Refuse(w http.ResponseWriter, err error, origin, path string) {
	g.AddChallenge(w.Header(), err, origin, path)
	api.WriteError(w, g.Log, err)
}

// AddChallenge is the part of [Gate.Refuse] that an API with its own form of error needs.
func (g *Gate) AddChallenge(header http.Header, err error, origin, path string) {
	if errors.Is(err, account.ErrScope) || api.HasStatus(err, http.StatusUnauthorized) {
		header.Set("WWW-Authenticate", g.challenge(err, origin, path))
	}
}

// challenge returns the value of the WWW-Authenticate header that goes with an error.
func (g *Gate) challenge(err error, origin, path string) string {
	challenge := fmt.Sprintf("Bearer realm=%q", g.Realm)
	switch {
	case errors.Is(err, account.ErrScope):
		challenge += `, error="insufficient_scope"`
	case !errors.Is(err, account.ErrNoCredential):
		challenge += `, error="invalid_token"`
	}
	if g.Issuer == nil {
		return challenge
	}
	challenge += fmt.Sprintf(", resource_metadata=%q", origin+PathMetadata+path)
	if g.Issuer.Scope != "" {
		challenge += fmt.Sprintf(", scope=%q", g.Issuer.Scope)
	}
	return challenge
}

var errBodyTooLarge = api.NewError(http.StatusRequestEntityTooLarge,
	"the body is larger than the limit of %s", limit.MiB(limit.RequestBody))

// ReadBody reads a request's body. It refuses one that is larger than [limit.RequestBody].
func ReadBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	return ReadBodyUpTo(w, r, limit.RequestBody)
}

// ReadBodyUpTo is [ReadBody] with a higher limit.
func ReadBodyUpTo(w http.ResponseWriter, r *http.Request, maxBytes int64) ([]byte, error) {
	if r.ContentLength > maxBytes {
		return nil, errBodyTooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBytes))
	if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
		return nil, errBodyTooLarge
	}
	if err != nil {
		return nil, api.Invalid("body", "was cut short")
	}
	return body, nil
}

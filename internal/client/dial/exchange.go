package dial

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"sync"
	"time"

	"github.com/placard/placard/internal/client/oauth"
)

// An exchange is one attempt to open a session, call a tool or send a message. It records whether the
// server asked for credentials, and whether it is safe to try again. It travels in the context of its
// requests, so that concurrent calls never see each other's challenges.
type exchange struct {
	mu sync.Mutex
	outcome
	// hasEffects is set while the requests are ones that must not be sent twice.
	hasEffects bool
}

// An outcome is what an exchange has seen.
type outcome struct {
	// challenge is a response that asked for credentials.
	challenge *http.Response
	// mayHaveRun reports that a request with effects may have got past the server's check of credentials.
	mayHaveRun bool
	// hasConnected reports that a request got as far as a connection.
	hasConnected bool
	// timedOut reports that the exchange took longer than timeout.
	timedOut bool
	timeout  time.Duration
}

type exchangeKey struct{}

// exchangeOf returns the exchange that a request belongs to. A request that the caller
// makes through the SDK's own session belongs to none, and gets one that nobody reads.
func exchangeOf(ctx context.Context) *exchange {
	if e, ok := ctx.Value(exchangeKey{}).(*exchange); ok {
		return e
	}
	return new(exchange)
}

func (e *exchange) result() outcome {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.outcome
}

// beginEffects says that the requests that follow may have effects.
func (e *exchange) beginEffects() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.hasEffects = true
	e.outcome = outcome{}
}

// trace returns a context for one of the exchange's requests.
func (e *exchange) trace(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.hasConnected = true
	}})
}

// recordResponse notes the response to a request, which is nil if there was none.
func (e *exchange) recordResponse(request *http.Request, response *http.Response) {
	if request.Method == http.MethodDelete {
		return // It only ends a session.
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case response == nil:
		// The request may have arrived all the same.
	case isChallenge(response):
		e.challenge = &http.Response{StatusCode: response.StatusCode, Header: response.Header, Body: http.NoBody}
		return
	case response.StatusCode == http.StatusTemporaryRedirect, response.StatusCode == http.StatusPermanentRedirect:
		return
	}
	e.mayHaveRun = e.hasEffects
}

// isChallenge reports whether a response asks for credentials, or for a wider scope (RFC 6750 §3.1).
func isChallenge(response *http.Response) bool {
	if response.StatusCode == http.StatusForbidden {
		return oauth.WantsMoreScope(response.Header)
	}
	return response.StatusCode == http.StatusUnauthorized
}

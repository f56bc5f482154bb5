// Package mcpwire stands between the MCP SDK's client and a server. The SDK ends a connection at
// the first thing that it cannot read, and rarely says what that was. This package hands it only
// well-formed messages, keeps each result as the server wrote it, and says why a request failed.
package mcpwire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/placard/placard/internal/client/lenient"
	"github.com/placard/placard/internal/format/ijson"
)

// These are the methods that get special treatment.
const (
	methodDiscover    = "server/discover"
	methodInitialize  = "initialize"
	methodInitialized = "notifications/initialized"
	methodListTools   = "tools/list"
	methodCallTool    = "tools/call"
)

const sessionHeader = "Mcp-Session-Id"

// ErrSessionEnded reports a 404 to a request that named a session.
var ErrSessionEnded = errors.New("the server no longer knows the session, as after a restart or behind " +
	"a load balancer that does not keep a client on one machine; connect again")

// A Transport is the [http.RoundTripper] of one of the SDK's connections, over either of MCP's HTTP transports.
// For a local server, [Transport.Stdio] gives the connection itself.
type Transport struct {
	// HTTP sends the requests.
	HTTP  *http.Client
	Notes *lenient.Notes
	// Lifetime ends with the connection.
	Lifetime context.Context
	// Patience, if set, bounds the wait for an opening message that a server of another kind may never send.
	Patience time.Duration
	// Screen may be nil.
	Screen Screen

	lostPatience, hasSpoken, hasEnded atomic.Bool
	// isLegacy is set once the SDK has opened the stream of the older SSE transport.
	isLegacy atomic.Bool

	mu sync.Mutex
	// waiting holds the calls that have no answer yet, by ID.
	waiting map[string]*call
	// listener is the stream that was opened for a server which answers a POST elsewhere, or nil.
	listener *listener
}

// LostPatience reports whether an opening message took longer than Patience.
func (t *Transport) LostPatience() bool { return t.lostPatience.Load() }

// HasSpoken reports whether the server has answered as only an MCP server would.
func (t *Transport) HasSpoken() bool { return t.hasSpoken.Load() }

// HasEnded reports whether the server has ended the session.
func (t *Transport) HasEnded() bool { return t.hasEnded.Load() }

// errFailsAlone is the SDK's own error for a request that fails without breaking the connection.
var errFailsAlone = &jsonrpc.Error{Code: -32005, Message: "rejected by transport"}

// RoundTrip sends one of the SDK's requests.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.roundTrip(request)
	if err != nil {
		if request.Method != http.MethodDelete { // It only ends a session, which may be after the failure that matters.
			replyOf(request.Context()).set(nil, err)
		}
		return nil, fmt.Errorf("%w: %w", err, errFailsAlone)
	}
	return response, nil
}

func (t *Transport) roundTrip(request *http.Request) (*http.Response, error) {
	switch request.Method {
	case http.MethodGet:
		return t.openLegacyStream(request)
	case http.MethodDelete:
		return t.do(request)
	}
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	message := ijson.Value(body).Object() // The SDK has just encoded it.
	c := newCall(request.Context(), message)
	c.request = request
	if err := t.allow(c); err != nil {
		return nil, err
	}
	switch {
	case c.id == nil || c.method == "":
		return t.notify(c)
	case t.isLegacy.Load():
		return t.sendLegacy(c)
	case c.method == methodDiscover:
		return t.probe(c), nil
	}
	return t.send(c)
}

// do makes one HTTP request. A status that is not a success is a [*lenient.StatusError].
func (t *Transport) do(request *http.Request) (*http.Response, error) {
	response, err := t.HTTP.Do(request) //nolint:gosec // That client reaches only the endpoint's origin, through the guard.
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return nil, wrapper.Err // The wrapper only repeats the URL.
	}
	if err != nil {
		return nil, err
	}
	failure := lenient.CheckStatus(response)
	if failure == nil {
		return response, nil
	}
	// Some servers use a 404 for a method or a tool that they do not have.
	code := lenient.ReadRPCError(failure.JSON.Object().Get("error")).Code
	isAboutMethod := code == lenient.CodeNoSuchMethod || code == jsonrpc.CodeInvalidParams
	isSessionGone := failure.Status == http.StatusNotFound && !isAboutMethod && request.Header.Get(sessionHeader) != ""
	if isSessionGone && request.Method == http.MethodPost {
		t.hasEnded.Store(true)
		return nil, ErrSessionEnded
	}
	return nil, failure
}

// notify sends a message that has no answer.
func (t *Transport) notify(c *call) (*http.Response, error) {
	response, err := t.do(c.newRequest(c.ctx))
	failure, isStatus := errors.AsType[*lenient.StatusError](err)
	switch {
	case err == nil:
		_ = response.Body.Close()
	case isStatus && c.method == methodInitialized && failure.Status != http.StatusUnauthorized:
		t.Notes.Add("it answered %s with %d, which was ignored", c.method, failure.Status)
	default:
		return nil, err
	}
	return accepted(), nil
}

// accepted returns the response that says that a message has been taken.
func accepted() *http.Response {
	return &http.Response{StatusCode: http.StatusAccepted, Header: http.Header{}, Body: http.NoBody}
}

// streamOf returns a response for the SDK whose body is an event stream.
func streamOf(events io.ReadCloser) *http.Response {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: events}
}

// responseOf returns a response for the SDK that holds one message.
func responseOf(message ijson.Value) *http.Response {
	var stream bytes.Buffer
	writeMessage(&stream, message)
	return streamOf(io.NopCloser(&stream))
}

// writeMessage writes a message, which is on one line, as an event. A write fails only if the SDK no longer reads.
func writeMessage(stream io.Writer, message ijson.Value) {
	_, _ = fmt.Fprintf(stream, "data: %s\n\n", message)
}

// withPatience returns a context that ends when the patience does, unless stop is called first.
// stop reports whether it came in time.
func (t *Transport) withPatience(parent context.Context) (ctx context.Context, stop func() bool, cancel context.CancelFunc) {
	ctx, cancel = context.WithCancel(parent)
	if t.Patience == 0 {
		return ctx, func() bool { return true }, cancel
	}
	timer := time.AfterFunc(t.Patience, func() {
		t.lostPatience.Store(true)
		cancel()
	})
	return ctx, timer.Stop, cancel
}

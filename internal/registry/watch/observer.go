package watch

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"syscall"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/fetch/memory"
	"github.com/placard/placard/internal/index/listing"
)

var errChallenged = errors.New("it asks for credentials")

// An observer is the transport of one probe. It notes what the answers
// show of the server, and counts what is read against the memory budget.
type observer struct {
	next http.RoundTripper
	// budget is the context of the visit, which the requests of a session outlive.
	budget context.Context

	mu   sync.Mutex
	held int
	// isChallenged reports an answer that asks for credentials or payment.
	isChallenged bool
	// hasFailed reports that the server gave no whole answer, or said that it cannot give one.
	hasFailed bool
	// isTurnedAway reports that the probe was not allowed to find out.
	isTurnedAway bool
	retryAfter   time.Duration
}

func (o *observer) wrap(next http.RoundTripper) http.RoundTripper {
	o.next = next
	return o
}

func (o *observer) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := o.next.RoundTrip(request)
	if request.Method == http.MethodDelete {
		return response, err // It only ends the session.
	}
	if err != nil {
		o.noteError(request.Context(), err)
		return nil, err
	}
	response.Body = observedBody{ReadCloser: response.Body, observer: o, request: request.Context()}
	status := response.StatusCode
	if status == http.StatusUnauthorized || status == http.StatusPaymentRequired || status == http.StatusForbidden {
		// The answer goes no further, since a client that saw it would look for an issuer and register there.
		o.noteChallenge(response)
		return nil, errChallenged
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.retryAfter = max(o.retryAfter, fetch.RetryAfter(response))
	o.isTurnedAway = o.isTurnedAway || status == http.StatusTooManyRequests
	o.hasFailed = o.hasFailed || fetch.IsDown(&fetch.Error{Status: status})
	return response, nil
}

func (o *observer) noteChallenge(response *http.Response) {
	const startBytes = 16 << 10
	var start bytes.Buffer
	if response.StatusCode == http.StatusForbidden {
		_, _ = io.CopyN(&start, response.Body, startBytes) // Whatever came is enough to judge by.
	}
	_ = response.Body.Close()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.isChallenged = true
	o.isTurnedAway = o.isTurnedAway || fetch.IsBotChallenge(response, start.Bytes())
}

// noteError notes a failed request, unless the client itself gave up on it.
func (o *observer) noteError(request context.Context, err error) {
	if request.Err() != nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, isFetchError := errors.AsType[*fetch.Error](err); isFetchError && stateOfUnanswered(err) == "" {
		o.isTurnedAway = true
	} else {
		o.hasFailed = true
	}
}

// stateOfUnanswered returns the state of a server for which a request failed with err. It is empty if
// the address guard, robots.txt or a limit on requests was in the way, which says nothing about the server.
func stateOfUnanswered(err error) listing.LiveState {
	cause, ok := errors.AsType[*fetch.Error](err)
	if ok && cause.Status != http.StatusTooManyRequests && (fetch.IsDown(err) || cause.Code == catalog.CodeBadCertificate) {
		return listing.LiveDown
	}
	return ""
}

func (o *observer) take(size int) error {
	if err := memory.Take(o.budget, size); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.held += size
	return nil
}

func (o *observer) releaseMemory() {
	o.mu.Lock()
	defer o.mu.Unlock()
	memory.Release(o.budget, o.held)
	o.held = 0
}

type observedBody struct {
	io.ReadCloser
	observer *observer
	request  context.Context
}

func (b observedBody) Read(p []byte) (int, error) {
	// A message is held as it came, as it was repaired, as it was decoded and as it was recorded.
	const copies = 6
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) {
		b.observer.noteError(b.request, err)
	}
	if takeErr := b.observer.take(copies*n + memory.ParseCost(p[:n])); takeErr != nil {
		return 0, takeErr
	}
	return n, err
}

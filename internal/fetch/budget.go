package fetch

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
)

// A Budget bounds all that is fetched on a stranger's behalf, so that one request cannot set off thousands.
type Budget struct {
	requests, bytes atomic.Int64
}

type budgetKey struct{}

// WithBudget returns a context in which every client shares one.
func WithBudget(ctx context.Context, requests, bytes int64) (context.Context, *Budget) {
	b := new(Budget)
	b.requests.Store(requests)
	b.bytes.Store(bytes)
	return context.WithValue(ctx, budgetKey{}, b), b
}

// IsSpent reports that something was refused.
func (b *Budget) IsSpent() bool { return b.requests.Load() < 0 || b.bytes.Load() < 0 }

var errSpent = failure(CodeTooLarge, "the site is larger than can be read here")

// RoundTrip makes one request, and follows no redirect.
func (r *router) RoundTrip(request *http.Request) (*http.Response, error) {
	b, ok := request.Context().Value(budgetKey{}).(*Budget)
	if !ok {
		return r.route(request)
	}
	if b.requests.Add(-1); b.IsSpent() {
		return nil, errSpent
	}
	response, err := r.route(request)
	if err == nil {
		response.Body = spending{response.Body, b}
	}
	return response, err
}

type spending struct {
	io.ReadCloser
	budget *Budget
}

func (s spending) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	if s.budget.bytes.Add(-int64(n)) < 0 {
		return 0, errSpent
	}
	return n, err
}

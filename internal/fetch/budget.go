package fetch

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/placard/placard/catalog"
)

// A Budget bounds all that is fetched on a stranger's behalf, so that one request cannot set off thousands.
type Budget struct {
	// Each of these falls below zero once something has been refused.
	remainingRequests, remainingBytes atomic.Int64
	// ownHost has ownRequests to itself, which are used first.
	ownHost     string
	ownRequests atomic.Int64
}

type budgetKey struct{}

var errBudgetSpent = newError(catalog.CodeTooLarge, "the site is larger than can be read here")

// WithBudget returns a new budget, and a context in which every client's requests are charged to it.
func WithBudget(ctx context.Context, requests, bytes int64) (context.Context, *Budget) {
	b := new(Budget)
	b.remainingRequests.Store(requests)
	b.remainingBytes.Store(bytes)
	return context.WithValue(ctx, budgetKey{}, b), b
}

// AllowMore lets one host be sent more requests than the budget has for all hosts. Call it before the first request.
func (b *Budget) AllowMore(host string, requests int64) {
	b.ownHost = host
	b.ownRequests.Store(requests)
}

// IsSpent reports whether the budget has refused a request or cut a body short.
func (b *Budget) IsSpent() bool { return b.remainingRequests.Load() < 0 || b.remainingBytes.Load() < 0 }

// chargeRequest counts one request, and returns an error if it may not be made.
func (b *Budget) chargeRequest(host string) error {
	if host != b.ownHost || b.ownRequests.Add(-1) < 0 {
		b.remainingRequests.Add(-1)
	}
	if b.IsSpent() {
		return errBudgetSpent
	}
	return nil
}

// A budgetedBody charges the bytes that are read from a response to a budget.
type budgetedBody struct {
	io.ReadCloser
	budget *Budget
}

func (b budgetedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.budget.remainingBytes.Add(-int64(n)) < 0 {
		return 0, errBudgetSpent
	}
	return n, err
}

package mcpwire

import (
	"context"

	"github.com/placard/placard/internal/format/ijson"
)

// A Screen sees each request before the server does, and each result before the SDK does.
// It stands below the SDK, so that no way of using the SDK's session goes round it.
type Screen interface {
	// Allow returns an error for a request that must not be sent.
	Allow(ctx context.Context, method string, params ijson.Value) error
	// Filter returns the result to use in place of the server's.
	Filter(ctx context.Context, method string, result ijson.Value) (ijson.Value, error)
}

// A ScreenError is an error of the [Screen], and so none of the server's.
type ScreenError struct{ error }

func (e ScreenError) Unwrap() error { return e.error }

func (t *Transport) allow(c *call) error {
	if t.Screen == nil {
		return nil
	}
	if err := t.Screen.Allow(c.ctx, c.method, c.params); err != nil {
		return ScreenError{err}
	}
	return nil
}

func (t *Transport) filter(c *call, result ijson.Value) (ijson.Value, error) {
	if c.method == methodListTools && result.Object().Get("ttlMs").IsSet() {
		// The SDK would answer from its cache for this long, and a change to the server's list would go unseen.
		result = result.Object().Without("ttlMs").Value()
	}
	if t.Screen == nil {
		return result, nil
	}
	result, err := t.Screen.Filter(c.ctx, c.method, result)
	if err != nil {
		return nil, ScreenError{err}
	}
	return result, nil
}

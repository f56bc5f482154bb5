package registry

import (
	"context"
	"net/http"
	"time"

	"github.com/placard/placard/internal/fault"
	"github.com/placard/placard/internal/limit"
)

var errOverloaded = fault.New(http.StatusServiceUnavailable, "the registry has more to do than it can; try again shortly")

// inTurn runs work that needs a processor. More at once would only use more memory, and make all of it late.
func (r *Registry) inTurn(ctx context.Context, work func()) error {
	select {
	case r.turns <- struct{}{}:
	case <-time.After(limit.Queue):
		return errOverloaded
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-r.turns }()
	work()
	return nil
}

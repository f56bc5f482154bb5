package crawl

import (
	"context"
	"net/http"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/limit"
)

// RequestListing records a visitor's request to have a site listed. Nothing is crawled until an operator adds it as a source.
func (s Sources) RequestListing(ctx context.Context, input string) error {
	name, err := parseSourceName(input)
	if err != nil {
		return err
	}
	return s.Store.Write(ctx, func(tx store.Tx) error {
		existing, err := tx.Source(ctx, name)
		if err != nil {
			return err
		}
		if existing != nil {
			return nil
		}
		waiting, err := tx.Requests(ctx)
		if err != nil {
			return err
		}
		if len(waiting) >= limit.PendingSiteRequests {
			return api.NewError(http.StatusTooManyRequests,
				"%d sites are waiting, which is the limit; ask again later", limit.PendingSiteRequests)
		}
		return tx.AddRequest(ctx, name)
	})
}

// Requests returns the visitors' requests that no operator has yet accepted or turned down.
func (s Sources) Requests(ctx context.Context, caller account.Caller) ([]*store.ListingRequest, error) {
	if err := caller.RequireOperator(); err != nil {
		return nil, err
	}
	return s.Store.Requests(ctx)
}

// Decline turns down a visitor's request. Unlike [Sources.Remove], it leaves alone a site that has been accepted meanwhile.
func (s Sources) Decline(ctx context.Context, caller account.Caller, input string) error {
	if err := caller.RequireOperator(); err != nil {
		return err
	}
	name, err := parseSourceName(input)
	if err != nil {
		return err
	}
	return s.Store.Write(ctx, func(tx store.Tx) error {
		existed, err := tx.DeleteRequest(ctx, name)
		if err == nil && !existed {
			return api.NewError(
				http.StatusConflict,
				"the request for %s has been dealt with already, so nothing was changed",
				name,
			)
		}
		return err
	})
}

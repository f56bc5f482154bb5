package registry

import (
	"context"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/format/offer"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/index/approval"
	"github.com/placard/placard/internal/limit"
)

// Offers returns the endpoints and packages of each version of an entry, or of each MCP server at an endpoint.
// A client that may use only what is listed compares with these. An entry that has failed offers nothing.
func (r *Registry) Offers(ctx context.Context, caller account.Caller, identifier, endpoint string) (*offer.List, error) {
	view, err := r.viewFor(ctx, caller)
	if err != nil {
		return nil, err
	}
	if (identifier == "") == (endpoint == "") {
		return nil, api.Invalid("identifier", "or else endpoint must be given")
	}
	filter := &index.Filter{EveryVersion: true}
	var records []*index.Record
	if identifier != "" {
		records = view.Lookup(identifier, filter)
	} else {
		filter.RequireEndpoint(endpoint)
		err = r.limiter.run(ctx, caller.Client, costScan, func() error {
			records = view.Matches(nil, filter)
			return nil
		})
	}
	list := &offer.List{Items: []offer.Listed{}}
	for _, record := range records[:min(len(records), limit.MirrorVersions)] {
		terms := approval.TermsOf(view.CurrentListing(record))
		item := offer.Listed{
			Identifier: record.Identifier, Version: terms.Version, URL: terms.URL, Digest: terms.Digest, Offer: terms.Offer(),
		}
		if server := record.Server(); server != nil {
			item.Name = server.Name
		}
		list.Items = append(list.Items, item)
	}
	return list, err
}

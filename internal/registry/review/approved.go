package review

import (
	"context"
	"maps"
	"slices"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/index/listing"
)

// ApprovedServers returns each approved version of each MCP server, the private ones included, in the order of their names.
// The desk must be one that [Open] returned, since another may not require approval.
func (d Desk) ApprovedServers(ctx context.Context, caller account.Caller) ([]*listing.Listing, error) {
	view, err := d.view(ctx, caller)
	if err != nil {
		return nil, err
	}
	byName, _ := view.Servers()
	var listings []*listing.Listing
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		for _, version := range byName[name] {
			if !version.IsDeleted {
				listings = append(listings, view.CurrentListing(version.Record))
			}
		}
	}
	return listings, nil
}

package registry

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/index/rank"
	"github.com/placard/placard/internal/limit"
)

var errNotListed = api.NewError(http.StatusNotFound, "no such entry is listed here")

// A BrowseRequest asks for one numbered page of this registry's own entries.
type BrowseRequest struct {
	Query ard.Query
	// Order applies if the query has no text. Otherwise the best match comes first.
	Order            index.Order
	Offset, PageSize int
	Facets           []index.FacetRequest
}

// A BrowsePage is one numbered page of this registry's own entries, for the web pages.
type BrowsePage struct {
	Items []Item
	// Total is the number of matches on all pages. For a search by text it is at most [limit.Results].
	Total int
	// Facets holds the facets of all the matches, by path.
	Facets map[string]ard.Facet
	// IsWordsOnly reports that the registry has a model, which failed.
	IsWordsOnly bool
	// Pending counts the entries and tools that can so far be found only by their words. If there are any, Indexed counts all.
	Pending, Indexed int
}

// An Item is a listing as the web pages show it.
type Item struct {
	*listing.Listing
	// Copy distinguishes the listing from other versions and copies of its entry, in a link.
	Copy string
	// MatchedTools names a few tools that serve the search, the best first.
	MatchedTools []string
	// IsOvertaken is [index.View.IsOvertaken]. Only [Registry.Copies] sets it.
	IsOvertaken bool
}

func newItem(view *index.View, record *index.Record) Item {
	return Item{Listing: view.CurrentListing(record), Copy: fmt.Sprintf("%016x", record.Key)}
}

// Browse returns a page of the entries that match a query, and counts the facets of all of them.
func (r *Registry) Browse(ctx context.Context, caller account.Caller, request BrowseRequest) (*BrowsePage, error) {
	view, err := r.viewFor(ctx, caller)
	if err != nil {
		return nil, err
	}
	parsed, err := index.ParseQuery(request.Query)
	if err != nil {
		return nil, toAPIError(err)
	}
	need, err := r.readNeed(ctx, caller, parsed.Text)
	if err != nil {
		return nil, err
	}
	page := &BrowsePage{IsWordsOnly: need.isWordsOnly, Pending: view.PendingCount()}
	if page.Pending > 0 {
		entries, tools := view.Counts()
		page.Indexed = max(entries+tools, page.Pending)
	}
	err = r.limiter.run(ctx, caller.Client, costScan, func() (err error) {
		all, onPage := findPage(view, need.query, parsed.Filter, request)
		page.Total = len(all)
		for _, hit := range onPage {
			item := newItem(view, hit.Record)
			item.MatchedTools = item.ToolNames(hit.MatchedTools)
			page.Items = append(page.Items, item)
		}
		page.Facets, err = countBrowseFacets(ctx, view, all, request.Facets)
		return err
	})
	if err != nil {
		return nil, err
	}
	return page, nil
}

// findPage returns all the records that pass a filter and match a query, which may be nil, and those on one page.
func findPage(
	view *index.View, query *rank.Query, filter *index.Filter, request BrowseRequest,
) (all []*index.Record, onPage []index.Hit) {
	end := request.Offset + request.PageSize
	var ordered []index.Hit
	if query == nil {
		all = view.Matches(nil, filter)
		order := request.Order
		order.Field = cmp.Or(order.Field, "displayName")
		for _, record := range view.Sorted(order, filter, nil, end) {
			ordered = append(ordered, index.Hit{Record: record})
		}
	} else {
		ordered, _ = view.Search(index.Search{Query: query, Filter: filter, Limit: limit.Results, PageSize: request.PageSize})
		for _, hit := range ordered {
			all = append(all, hit.Record)
		}
	}
	return all, ordered[min(request.Offset, len(ordered)):min(end, len(ordered))]
}

func countBrowseFacets(
	ctx context.Context, view *index.View, records []*index.Record, requests []index.FacetRequest,
) (map[string]ard.Facet, error) {
	facets, err := view.Facets(ctx, records, requests)
	if err != nil {
		return nil, err
	}
	byPath := map[string]ard.Facet{}
	for i, facet := range facets {
		byPath[requests[i].Path] = facet
	}
	return byPath, nil
}

// Copies returns every visible version and copy of an entry, even those that have failed verification.
// The preferred one is first.
func (r *Registry) Copies(ctx context.Context, caller account.Caller, identifier string) ([]Item, error) {
	view, err := r.viewFor(ctx, caller)
	if err != nil {
		return nil, err
	}
	var items []Item
	for _, record := range view.Lookup(identifier, nil) {
		item := newItem(view, record)
		item.IsOvertaken = view.RequiresApproval && view.IsOvertaken(record)
		items = append(items, item)
	}
	if items == nil {
		return nil, errNotListed
	}
	return items, nil
}

// Lookup returns one version of an entry, even if it has failed verification. An empty version means the latest.
func (r *Registry) Lookup(ctx context.Context, caller account.Caller, identifier, version string) (ard.Entry, error) {
	items, err := r.Copies(ctx, caller, identifier)
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		entry := item.Members()
		if version == "" || entry.Text("version") == version {
			return annotateEntry(entry, &item.Verification, r.URL, noScore), nil
		}
	}
	return nil, errNotListed
}

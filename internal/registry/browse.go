package registry

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/placard/placard/internal/account"
	"github.com/placard/placard/internal/ard"
	"github.com/placard/placard/internal/fault"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/listing"
)

// A Shelf is a numbered page of this registry's own entries, for people.
type Shelf struct {
	Items []Item
	// Total counts the matches. A search stops at [limit.Results].
	Total  int
	Facets map[string]ard.Facet
}

// An Item is a listing, and what tells it from other copies of its entry.
type Item struct {
	*listing.Listing
	Copy string
}

func itemOf(view *index.View, record *index.Record) Item {
	return Item{view.Open(record), fmt.Sprintf("%016x", record.Key)}
}

// Browse gives the best matches or, with no text, all of them by name.
func (r *Registry) Browse(ctx context.Context, caller account.Caller, query ard.Query, skip, most int, facets ...string) (*Shelf, error) {
	view, err := r.view(ctx, caller)
	if err != nil {
		return nil, err
	}
	q, err := index.ParseQuery(query)
	if err != nil {
		return nil, err
	}
	shelf := &Shelf{Facets: map[string]ard.Facet{}}
	refused := r.inTurn(ctx, func() {
		var records []*index.Record
		if q.Text == "" {
			records = view.Matches("", q.Filter)
		} else {
			for _, hit := range view.Search(q.Text, q.Filter, limit.Results, nil) {
				records = append(records, hit.Record)
			}
		}
		for _, path := range facets {
			counts, failure := view.Count(ctx, records, path, path)
			shelf.Facets[path], err = facetOf(counts, 1, 8), cmp.Or(err, failure)
		}
		if shelf.Total = len(records); q.Text == "" {
			records = index.Order{Field: "displayName"}.First(records, nil, skip+most)
		}
		for _, record := range records[min(skip, len(records)):min(skip+most, len(records))] {
			shelf.Items = append(shelf.Items, itemOf(view, record))
		}
	})
	return shelf, cmp.Or(refused, err)
}

// Copies returns what is shown of an identifier, even if it has failed. The first is the one to prefer.
func (r *Registry) Copies(ctx context.Context, caller account.Caller, identifier string) (items []Item, err error) {
	view, err := r.view(ctx, caller)
	if err != nil {
		return nil, err
	}
	for _, record := range view.Lookup(identifier, nil) {
		items = append(items, itemOf(view, record))
	}
	if items == nil {
		return nil, errUnlisted
	}
	// Among strangers' copies, the latest is only whichever claims to be.
	if !items[0].Verification.ServedByPublisher {
		rank := func(a, b Item) int {
			return map[bool]int{false: 1}[a.Verification.Status.AtLeast(b.Verification.Status)]
		}
		slices.SortStableFunc(items, func(a, b Item) int { return rank(a, b) - rank(b, a) })
	}
	return items, nil
}

var errUnlisted = fault.New(http.StatusNotFound, "no such entry is listed here")

// Lookup returns an entry, even one that has failed. With no version, it is the latest.
func (r *Registry) Lookup(ctx context.Context, caller account.Caller, identifier, version string) (ard.Entry, error) {
	items, err := r.Copies(ctx, caller, identifier)
	for _, item := range items {
		if entry := item.Members(); version == "" || entry.Text("version") == version {
			return entryOf(entry, &item.Verification, r.URL, -1), nil
		}
	}
	return nil, cmp.Or[error](err, errUnlisted)
}

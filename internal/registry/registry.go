// Package registry answers ARD's registry API (§5.3) from an index, and from other registries.
package registry

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/placard/placard/internal/account"
	"github.com/placard/placard/internal/ard"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fault"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/ijson"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/listing"
)

// A Registry is safe for concurrent use.
type Registry struct {
	// URL is the base of its API.
	URL   string
	Index *index.Index

	upstreams []*upstream
	turns     chan struct{}
	// askedAt is when it last answered, in Unix nanoseconds.
	askedAt atomic.Int64
}

// New returns a registry. Its error is about the configuration.
func New(url string, x *index.Index, c fetch.Config) (*Registry, error) {
	r := &Registry{URL: url, Index: x, turns: make(chan struct{}, 2*runtime.GOMAXPROCS(0))}
	for _, target := range x.Source.Registry.Upstreams {
		client, err := ard.NewClient(target, c)
		if err != nil {
			return nil, err
		}
		r.upstreams = append(r.upstreams, &upstream{Client: client})
	}
	return r, nil
}

// IsPublic reports that it answers callers who show no credential.
func (r *Registry) IsPublic() bool { return r.Index.Source.Registry.Access != config.AccessKeys }

// IsBusy reports that it has just been asked something.
func (r *Registry) IsBusy() bool {
	return time.Since(time.Unix(0, r.askedAt.Load())) < 200*time.Millisecond
}

// view is the one way in to the index for a caller.
func (r *Registry) view(ctx context.Context, caller account.Caller) (*index.View, error) {
	if caller.IsNobody() && !r.IsPublic() {
		return nil, account.ErrNobody
	}
	r.askedAt.Store(time.Now().UnixNano())
	return r.Index.View(ctx), nil
}

// sizeOf takes a larger size than the limit for the limit.
func sizeOf(field string, size *int, byDefault, most int) (int, error) {
	if size == nil {
		return byDefault, nil
	}
	if *size < 1 {
		return 0, fault.Invalid(field, "must be from 1 to %d", most)
	}
	return min(*size, most), nil
}

// entryOf adds the registry's own members. A score below 0 is none.
func entryOf(members ijson.Object, v *listing.Verification, source string, score int) ard.Entry {
	if score >= 0 {
		members = members.With("score", fmt.Append(nil, score))
	}
	verification, _ := json.Marshal(v) // it was read from JSON
	return ard.Entry(members.WithText("source", source).With("verification", verification).Value())
}

func (r *Registry) show(view *index.View, record *index.Record, score int) ard.Entry {
	l := view.Open(record)
	return entryOf(l.Members(), &l.Verification, r.URL, score)
}

// Explore counts the values in all that a query matches.
func (r *Registry) Explore(ctx context.Context, caller account.Caller, request ard.ExploreRequest) (*ard.ExploreResponse, error) {
	view, err := r.view(ctx, caller)
	if err != nil {
		return nil, err
	}
	q, err := index.ParseQuery(request.Query)
	if err != nil {
		return nil, err
	}
	facets := request.ResultType.Facets
	if facets == nil || len(facets) > limit.Facets {
		return nil, fault.Invalid("resultType.facets", `must list up to %d, such as [{"field": "type"}]`, limit.Facets)
	}
	response := &ard.ExploreResponse{ResultType: "facets"}
	refused := r.inTurn(ctx, func() { response.Facets, err = count(ctx, view, q, facets) })
	return response, cmp.Or(refused, err)
}

func count(ctx context.Context, view *index.View, q *index.Query, facets []ard.FacetRequest) (map[string]ard.Facet, error) {
	records, counted := view.Matches(q.Text, q.Filter), map[string]ard.Facet{}
	for i, f := range facets {
		at := fmt.Sprintf("resultType.facets[%d].", i)
		most, err := sizeOf(at+"limit", f.Limit, 20, limit.Buckets)
		if err != nil {
			return nil, err
		} else if f.Field == "" {
			return nil, fault.Invalid(at+"field", "is missing")
		}
		counts, err := view.Count(ctx, records, at+"field", q.Context.Path(f.Field))
		if err != nil {
			return nil, err
		}
		counted[f.Field] = facetOf(counts, f.MinCount, most)
	}
	return counted, nil
}

func facetOf(counts map[string]int, least, most int) (facet ard.Facet) {
	for value, count := range counts {
		if count >= least {
			facet.Buckets = append(facet.Buckets, ard.Bucket{Value: value, Count: count})
		}
	}
	slices.SortFunc(facet.Buckets, func(a, b ard.Bucket) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Value, b.Value)) })
	most = min(most, len(facet.Buckets))
	for _, bucket := range facet.Buckets[most:] {
		facet.OtherCount += bucket.Count
	}
	facet.Buckets = facet.Buckets[:most]
	return facet
}

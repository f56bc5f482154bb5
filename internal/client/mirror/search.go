package mirror

import (
	"context"
	"errors"

	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/index/encoder"
	"github.com/placard/placard/internal/index/listing"
)

// textsPerSearch is how many vectors a search makes, at the most, unless it asks for more results than that.
const textsPerSearch = 64

// A Hit is a server that matches a search, with a score from 0 to 1.
type Hit struct {
	Listing *listing.Listing
	Score   float32
	// StatusMessage is what the registry says of a deprecated server, if anything.
	StatusMessage string
}

// Results are the best hits of a search.
type Results struct {
	Hits []Hit
	// ModelErr says why the model could not be used, so that the hits are ranked by words alone.
	ModelErr error
}

// Search returns the best servers in the copy as it is. With a nil model it ranks by words alone.
// It never waits for all the vectors: of those that are missing, it makes only the best word matches'.
func (m *Mirror) Search(ctx context.Context, model *encoder.Model, query *index.Query, count int) (*Results, error) {
	x, err := m.indexFor(model)
	if err != nil {
		return nil, err
	}
	results := new(Results)
	view := x.View(false)
	search := index.Search{Query: x.ParseText(query.Text), Filter: query.Filter, Limit: count}
	if model != nil && model.Sentences != nil {
		results.ModelErr = m.embed(ctx, x, search)
	}
	hits, _ := view.Search(search)
	for _, hit := range hits {
		found := Hit{Listing: view.CurrentListing(hit.Record), Score: hit.Score}
		_, name, _ := serverjson.SplitIdentifier(hit.Identifier)
		if record := m.servers.get(name).record(); record != nil && found.Listing.Verification.Deprecated {
			found.StatusMessage = listing.Shorten(record.StatusMessage)
		}
		results.Hits = append(results.Hits, found)
	}
	return results, nil
}

// embed makes the vectors that a search needs most, and last of all its query's. So after an error, that has none.
func (m *Mirror) embed(ctx context.Context, x *loadedIndex, search index.Search) error {
	f, err := m.vectorsFor(ctx, x)
	if err != nil || !search.Query.CanMatch() {
		return err
	}
	if err := f.make(ctx, mostNeeded(x.Index, search)); err != nil && !errors.Is(err, errNotStored) {
		return err
	}
	return search.Query.Embed(ctx, x.Model.Sentences)
}

// mostNeeded returns all the texts that lack a vector if they are few, as after a refresh, and otherwise the best word matches.
func mostNeeded(x *index.Index, search index.Search) []index.Pending {
	count := max(textsPerSearch, 2*search.Limit)
	if x.PendingCount() <= count {
		return x.NextPending(new(index.Cursor), count)
	}
	return x.View(false).PendingMatches(search.Query, search.Filter, count)
}

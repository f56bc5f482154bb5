package registry

import (
	"context"

	"github.com/placard/placard/internal/backend/account"
)

// A Status says how a registry ranks, and how far its indexing has got.
type Status struct {
	Model          string `json:"model" jsonschema:"The embedding model, or none."`
	Entries        int    `json:"entries" jsonschema:"The entries in the index, with every version and copy."`
	Tools          int    `json:"tools" jsonschema:"The tools of those entries."`
	PendingVectors int    `json:"pendingVectors" jsonschema:"The entries and tools that can so far be found only by their words."`
	Notice         string `json:"notice,omitzero" jsonschema:"Set while the model is failing."`
}

// Status returns the state of this replica's index.
func (r *Registry) Status(ctx context.Context, caller account.Caller) (*Status, error) {
	view, err := r.viewFor(ctx, caller)
	if err != nil {
		return nil, err
	}
	status := &Status{Model: "none", PendingVectors: view.PendingCount()}
	status.Entries, status.Tools = view.Counts()
	if view.Model != nil {
		status.Model = view.Model.Name
	}
	if r.Vectors != nil && r.Vectors.Problem() != nil {
		status.Notice = "the embedding model is not answering, so searches are ranked by words alone"
	}
	return status, nil
}

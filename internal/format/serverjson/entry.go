package serverjson

import (
	"cmp"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/ijson"
)

// Entry returns the catalog entry that a record becomes in the registry on a host. Its "data" is the server.json, unchanged.
func (r *Record) Entry(registryHost string) ijson.Value {
	server := r.Server.Object()
	entry := ijson.Object{}.
		WithText("identifier", Identifier(registryHost, r.Name)).
		WithText("displayName", cmp.Or(server.Text("title"), r.Name)).
		WithText("type", catalog.TypeServerCard).
		WithText("version", r.Version).
		WithText("description", server.Text("description"))
	if !r.PublishedAt.IsZero() {
		// A version never changes once it is published. The record's own updatedAt moves with its status.
		entry = entry.WithText("updatedAt", r.PublishedAt.UTC().Format(time.RFC3339))
	}
	return entry.With("data", r.Server).Value()
}

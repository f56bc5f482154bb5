package served

import (
	"time"

	"github.com/go-json-experiment/json"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/index/listing"
)

// officialMeta has the only members that the API allows under [serverjson.OfficialMeta].
type officialMeta struct {
	Status        string    `json:"status"`
	StatusMessage string    `json:"statusMessage,omitzero"`
	PublishedAt   time.Time `json:"publishedAt"`
	UpdatedAt     time.Time `json:"updatedAt"`
	IsLatest      bool      `json:"isLatest"`
}

// verificationMeta is what goes under [serverjson.VerificationMeta].
type verificationMeta struct {
	Identifier           string `json:"identifier"`
	listing.Verification `json:",inline"`
	// ChangedAt is the time that updated_since is compared with.
	ChangedAt time.Time `json:"changedAt"`
}

// Render returns a row as a record of the API.
func (r *Row) Render(view *index.View) ijson.Value {
	if r.Record == nil {
		return r.ownRecord(nil, r.ChangedAt(), "This registry no longer lists it.").Value()
	}
	l := view.CurrentListing(r.Record)
	var record ijson.Object
	switch mirrored := l.Record(); {
	case mirrored != nil:
		record = withDescription(mirrored)
		if r.IsLatest && !mirrored.IsLatest {
			record = flaggedAsLatest(record)
		}
	case r.IsDeleted:
		record = r.ownRecord(nil, l.CreatedAt, "It has failed verification.")
	default:
		record = r.ownRecord(ijson.Value(l.ServerJSON).Object(), l.CreatedAt, "")
	}
	// The verdict was read from JSON.
	verdict, _ := json.Marshal(
		verificationMeta{Identifier: r.Record.Identifier, Verification: l.Verification, ChangedAt: r.ChangedAt()},
	)
	return record.With("_meta", record.Get("_meta").Object().With(serverjson.VerificationMeta, verdict).Value()).Value()
}

// withDescription returns a mirrored record unchanged, unless it has no description. VS Code can refuse a whole page for that.
func withDescription(record *serverjson.Record) ijson.Object {
	server := record.Server.Object()
	if server.Text("description") != "" {
		return record.JSON.Object()
	}
	return record.JSON.Object().With("server", server.WithText("description", record.Name).Value())
}

// flaggedAsLatest is for a mirrored record that is the latest here only, since a later one waits for approval.
func flaggedAsLatest(record ijson.Object) ijson.Object {
	meta := record.Get("_meta").Object()
	official := meta.Get(serverjson.OfficialMeta).Object().With("isLatest", ijson.Value("true"))
	return record.With("_meta", meta.With(serverjson.OfficialMeta, official.Value()).Value())
}

// ownRecord returns a record that this registry makes. With a nil server it only names one, and offers nothing to install.
func (r *Row) ownRecord(server ijson.Object, publishedAt time.Time, message string) ijson.Object {
	meta := officialMeta{Status: serverjson.Active, PublishedAt: publishedAt, UpdatedAt: r.ChangedAt(), IsLatest: r.IsLatest}
	if server == nil {
		server = ijson.Object{}.WithText("name", r.Name).WithText("description", message).WithText("version", r.Version)
		meta.Status, meta.StatusMessage = serverjson.Deleted, message
	}
	server = append(ijson.Object{}.WithText("$schema", catalog.ServerJSONSchema), server...)
	return ijson.Object{}.
		With("server", server.Value()).
		With("_meta", ijson.Object{}.With(serverjson.OfficialMeta, ijson.Marshal(meta)).Value())
}

// PublishedAt returns when a row was published: by its registry's word or, for a crawled one, when this registry first saw it.
func (r *Row) PublishedAt() time.Time {
	if r.Record == nil {
		return r.ChangedAt()
	}
	l := r.Record.Listing()
	if mirrored := l.Record(); mirrored != nil {
		return mirrored.PublishedAt
	}
	return l.CreatedAt
}

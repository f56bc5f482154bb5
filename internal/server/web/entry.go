package web

import (
	"net/http"
	"slices"
	"strings"

	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/profile"
	"github.com/placard/placard/internal/registry"
)

// changesOnEntry is how much of its history an entry's page shows.
const changesOnEntry = 5

// entryPage is the data for entry.html.
type entryPage struct {
	registry.Item
	// Others are the entry's other versions and copies.
	Others []registry.Item
	JSON   string
	Chain  []trustStep
	Parts  []partCoverage
	Usage  usage
	// Mirrored is nil unless the entry comes from an MCP registry.
	Mirrored *serverjson.Record
	// ProfilePage is the path of the profile that the entry describes, if this site hosts it.
	ProfilePage string
	// History is nil if it could not be read.
	History *history
}

// showEntry shows the copy of an entry that the URL names or, failing that, the preferred one.
func (p *Pages) showEntry(x *exchange) error {
	query := x.r.URL.Query()
	copies, err := p.Registry.Copies(x.r.Context(), x.Caller, query.Get("id"))
	if err != nil {
		return err
	}
	shown := max(0, slices.IndexFunc(copies, func(item registry.Item) bool { return item.Copy == query.Get("copy") }))
	item := copies[shown]
	entry := item.Members()
	// A command reads one source, so only that source's versions can take this one's place.
	source := item.Verification.ListedBy
	current := slices.IndexFunc(copies, func(c registry.Item) bool { return c.Verification.ListedBy == source })
	page := &entryPage{
		Item:     item,
		Others:   slices.Concat(copies[:shown], copies[shown+1:]),
		JSON:     indentJSON(item.Entry),
		Chain:    trustChain(entry, item.Verification),
		Parts:    coverageOfParts(entry, item.Verification),
		Usage:    p.usageOf(item, copies[current]),
		Mirrored: item.Record(),
	}
	if path, isOwn := strings.CutPrefix(item.Verification.Document, p.Site.Base+"/a/"); isOwn && p.Profiles != nil {
		page.ProfilePage = "/a/" + strings.TrimSuffix(path, profile.NameCatalog)
	}
	// The entry comes from memory, so it is shown even while the database, which has its history, is down.
	changes := ard.ChangeQuery{Identifier: entry.Text("identifier")}
	page.History, _ = p.readHistory(x, changes, api.PageRequest{Size: new(changesOnEntry)})
	return x.render(http.StatusOK, "entry", page)
}

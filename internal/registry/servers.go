package registry

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/registry/served"
)

// defaultServerPageSize is the official registry's.
const defaultServerPageSize = 30

var errNoSuchServer = api.NewError(http.StatusNotFound, "no such server or version is listed here")

// A ServerQuery selects records of the MCP Registry API. Its JSON form goes in a cursor.
type ServerQuery struct {
	Search string `json:"q,omitzero"`
	// Version is empty for every version, or is [serverjson.Latest] or an exact one.
	Version        string    `json:"v,omitzero"`
	UpdatedSince   time.Time `json:"t,omitzero"`
	IncludeDeleted bool      `json:"d,omitzero"`
}

func (q *ServerQuery) matches(row *served.Row) bool {
	hasVersion := q.Version == "" || q.Version == row.Version
	if q.Version == serverjson.Latest {
		// Someone who follows only the latest versions must learn of a deletion, which may have cost the record its flag.
		hasVersion = row.IsLatest || (row.IsDeleted && !q.UpdatedSince.IsZero())
	}
	return hasVersion && (q.IncludeDeleted || !row.IsDeleted) && row.ChangedAt().After(q.UpdatedSince)
}

// A serverCursor carries its query, because VS Code leaves the search out when it asks for the next page.
type serverCursor struct {
	Query ServerQuery `json:"q"`
	// After is the last key of a list. A search goes by Offset instead, and spreads owners over pages of PageSize.
	After    served.Key `json:"k,omitzero"`
	Offset   int        `json:"o,omitzero"`
	PageSize int        `json:"n"`
}

// serverCursorHash tells these cursors from other page tokens.
const serverCursorHash = 1

// A ServerList is a page of records.
type ServerList struct {
	Servers  []ijson.Value `json:"servers"`
	Metadata struct {
		NextCursor string `json:"nextCursor,omitzero"`
		Count      int    `json:"count"`
	} `json:"metadata"`
}

func newServerList(view *index.View, rows served.Table) *ServerList {
	list := &ServerList{Servers: make([]ijson.Value, len(rows))}
	for i, row := range rows {
		list.Servers[i] = row.Render(view)
	}
	list.Metadata.Count = len(rows)
	return list
}

// serversFor is [Registry.viewFor] for the MCP Registry API, which has its own rule of access.
func (r *Registry) serversFor(ctx context.Context, caller account.Caller, withDeleted bool) (*index.View, served.Table, error) {
	if caller.IsAnonymous() && !r.AreServersPublic {
		return nil, nil, account.ErrNoCredential
	}
	r.Follower.followDecisionsFirst(ctx)
	table, err := r.servers.Table(ctx, withDeleted)
	const showProfiles = false
	view := r.Follower.Index.View(showProfiles)
	view.ShowsPrivate = r.ShowsPrivateTo(caller)
	if err == nil && view.ShowsPrivate && view.HasPrivate() {
		table = r.servers.WithPrivate()
	}
	return view, table, err
}

// ListServers returns a page of the MCP servers, by name or, for a search, best first. A cursor replaces the query.
func (r *Registry) ListServers(
	ctx context.Context, caller account.Caller, query ServerQuery, page api.PageRequest,
) (*ServerList, error) {
	size, err := parseSize("limit", page.Size, defaultServerPageSize, limit.PageSize)
	if err != nil {
		return nil, err
	}
	cursor := serverCursor{Query: query, PageSize: size}
	if page.Token != "" {
		cursor = serverCursor{}
		if decodePageToken(page.Token, serverCursorHash, &cursor) != nil || cursor.Offset < 0 || cursor.PageSize < 1 {
			return nil, api.Invalid("cursor", "is not one that this registry gave; start again without it")
		}
	}
	view, table, err := r.serversFor(ctx, caller, cursor.Query.IncludeDeleted)
	if err != nil {
		return nil, err
	}

	var rows served.Table
	if cursor.Query.Search == "" {
		rows = firstMatches(table.After(cursor.After), &cursor.Query, size+1)
	} else {
		if rows, err = r.searchServers(ctx, caller, view, table, &cursor); err != nil {
			return nil, err
		}
		rows = rows[min(cursor.Offset, len(rows)):]
	}
	list := newServerList(view, rows[:min(size, len(rows))])
	if len(rows) > size {
		cursor.After, cursor.Offset = rows[size-1].Key, cursor.Offset+size
		list.Metadata.NextCursor = encodePageToken(serverCursorHash, cursor)
	}
	return list, nil
}

func firstMatches(table served.Table, query *ServerQuery, count int) (rows served.Table) {
	for _, row := range table {
		if len(rows) == count {
			break
		}
		if query.matches(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

// ServerVersions returns every version of a server, the last to be published first.
func (r *Registry) ServerVersions(
	ctx context.Context,
	caller account.Caller,
	name string,
	withDeleted bool,
) (*ServerList, error) {
	view, table, err := r.serversFor(ctx, caller, withDeleted)
	if err != nil {
		return nil, err
	}
	rows := firstMatches(table.Named(name), &ServerQuery{IncludeDeleted: withDeleted}, len(table))
	if len(rows) == 0 {
		return nil, errNoSuchServer
	}
	publishedAt := map[*served.Row]time.Time{}
	for _, row := range rows {
		publishedAt[row] = row.PublishedAt()
	}
	slices.Reverse(rows) // Of versions that came together, the higher is first.
	slices.SortStableFunc(rows, func(a, b *served.Row) int { return publishedAt[b].Compare(publishedAt[a]) })
	return newServerList(view, rows), nil
}

// ServerVersion returns one version of a server, which may be [serverjson.Latest].
func (r *Registry) ServerVersion(
	ctx context.Context, caller account.Caller, name, version string, withDeleted bool,
) (ijson.Value, error) {
	view, table, err := r.serversFor(ctx, caller, withDeleted)
	if err != nil {
		return nil, err
	}
	rows := firstMatches(table.Named(name), &ServerQuery{Version: version, IncludeDeleted: withDeleted}, 1)
	if len(rows) == 0 {
		return nil, errNoSuchServer
	}
	return rows[0].Render(view), nil
}

package registry

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/index/rank"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/registry/served"
)

// searchServers returns all the rows that a search finds. The ranked results come first. Then come the other servers
// whose names contain the text, since that is all that the API promises, and it finds a word that is half typed.
func (r *Registry) searchServers(
	ctx context.Context, caller account.Caller, view *index.View, table served.Table, cursor *serverCursor,
) (rows served.Table, err error) {
	query := &cursor.Query
	if utf8.RuneCountInString(query.Search) > limit.Query {
		return nil, api.Invalid("search", "has more characters than the limit of %d", limit.Query)
	}
	need, err := r.readNeed(ctx, caller, query.Search)
	if err != nil {
		return nil, err
	}
	err = r.limiter.run(ctx, caller.Client, costScan, func() error {
		names := namesContaining(table, query.Search)
		// Someone who types a name or a namespace wants that, and not what resembles it.
		if isName := len(names) > 0 && strings.ContainsAny(query.Search, "./"); !isName {
			names = append(rankServers(view, table, need.query, cursor), names...)
		}
		isListed := map[string]bool{}
		for _, name := range names {
			if !isListed[name] {
				isListed[name] = true
				rows = append(rows, firstMatches(table.Named(name), query, len(table))...)
			}
		}
		return nil
	})
	return rows, err
}

// namesContaining returns the names that contain a text in any case. One that equals it is first.
func namesContaining(table served.Table, text string) (names []string) {
	text = strings.ToLower(text)
	previous := ""
	for _, row := range table {
		if row.Name == previous {
			continue
		}
		previous = row.Name
		switch name := strings.ToLower(row.Name); {
		case name == text:
			names = slices.Insert(names, 0, row.Name)
		case strings.Contains(name, text):
			names = append(names, row.Name)
		}
	}
	return names
}

// rankServers returns the names of the servers that serve a need, best first.
func rankServers(view *index.View, table served.Table, need *rank.Query, cursor *serverCursor) (names []string) {
	isWanted := make(map[*index.Record]bool, len(table))
	for _, row := range table {
		if row.Record != nil && cursor.Query.matches(row) {
			isWanted[row.Record] = true
		}
	}
	filter := new(index.Filter)
	filter.RequireRecord(func(record *index.Record) bool { return isWanted[record] })
	hits, _ := view.Search(index.Search{Query: need, Filter: filter, Limit: limit.Results, PageSize: cursor.PageSize})
	for _, hit := range hits {
		names = append(names, hit.Server().Name)
	}
	return names
}

package registry

import (
	"context"
	"slices"
	"strings"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/backend/history"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/index/listing"
)

// maxChangeQueries bounds the work for one page, when the caller may see few of the records.
const (
	maxChangeQueries = 10
	changesPerQuery  = 500
)

// Changes returns a page of the history, the latest change first. An operator sees all
// of it, and anyone else what [index.View.ShowsHistoryOf] allows. The API and the feed both come here.
func (r *Registry) Changes(
	ctx context.Context, caller account.Caller, query ard.ChangeQuery, request api.PageRequest,
) (*ard.ChangePage, error) {
	view, err := r.viewFor(ctx, caller)
	if err != nil {
		return nil, err
	}
	size, err := request.PageSize()
	if err != nil {
		return nil, err
	}
	filter, err := changeFilterOf(query)
	if err != nil {
		return nil, err
	}
	requestHash := listing.Hash("changes", query.Identifier, query.Publisher, query.Kind)
	if err := decodePageToken(request.Token, requestHash, &filter.Before); err != nil {
		return nil, err
	}
	page := &ard.ChangePage{Changes: []ard.Change{}}
	// Usually every record is shown, and one more than a page tells whether there is another.
	maxRows := size + 1
	for range maxChangeQueries {
		rows, err := r.Follower.store.Changes(ctx, filter, maxRows)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			record, err := history.Decode(row)
			if err == nil && (caller.Operator || view.ShowsHistoryOf(pastCopyOf(record, row.Feed))) {
				if len(page.Changes) == size {
					page.PageToken = encodePageToken(requestHash, filter.Before)
					return page, nil
				}
				change := record.Change
				if view.RequiresApproval && !caller.Operator {
					change = withOnlyKeys(change)
				}
				page.Changes = append(page.Changes, change)
			}
			filter.Before = row.Seq
		}
		if len(rows) < maxRows {
			return page, nil
		}
		maxRows = changesPerQuery
	}
	page.PageToken = encodePageToken(requestHash, filter.Before)
	return page, nil
}

// withOnlyKeys returns a change without the publisher's words, since nothing says that either state was ever approved.
// The thumbprints stay, for the warning at a first connection.
func withOnlyKeys(change ard.Change) ard.Change {
	change.Version = ""
	change.Before, change.After = ard.EntryState{Keys: change.Before.Keys}, ard.EntryState{Keys: change.After.Keys}
	return change
}

func pastCopyOf(r *history.Record, feed string) index.PastCopy {
	return index.PastCopy{
		Identifier: r.Identifier, Version: r.Version, Feed: feed, Publisher: r.Publisher, Host: config.SourceHost(feed),
		IsProfile: r.IsProfile, IsPrivate: r.IsPrivate, IsServedByPublisher: r.ServedByPublisher,
	}
}

func changeFilterOf(query ard.ChangeQuery) (store.ChangeFilter, error) {
	filter := store.ChangeFilter{Kind: query.Kind}
	if query.Kind != "" && !slices.Contains(ard.ChangeKinds, query.Kind) {
		return filter, api.Invalid("kind", "must be one of %s", strings.Join(ard.ChangeKinds, ", "))
	}
	if query.Identifier != "" {
		filter.EntryKey = history.EntryKey(query.Identifier)
	}
	if query.Publisher != "" {
		filter.PublisherKey = listing.Key(query.Publisher)
	}
	// A domain may be typed in any case. The owner of a mirrored server is no domain.
	if domain, err := hostname.Domain(query.Publisher); err == nil {
		filter.PublisherKey = listing.Key(domain)
	}
	return filter, nil
}

package mcpregistry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/limit"
)

const (
	// overlap is how far a pass reaches back before the last one began. A registry dates a change before it commits it.
	overlap = time.Minute
	// attempts is how many times a page is asked for while the registry is down.
	attempts = 4
	// firstRetryWait doubles with each attempt.
	firstRetryWait = 250 * time.Millisecond
	// maxRetryWait is the longest Retry-After that a pass waits out. A longer one ends it.
	maxRetryWait = 30 * time.Second
)

// A Position says how far a mirror has read a registry. The zero value has read nothing.
// All its times are by the registry's clock. Its JSON form is stored.
type Position struct {
	// Since is the checkpoint: every change up to it has been read. It is zero until the first pass has ended.
	Since time.Time `json:"since,omitzero"`

	// The other fields describe a pass that is under way.

	// Cursor is that of the next page, and Pages and Records count what came before it.
	Cursor  string `json:"cursor,omitzero"`
	Pages   int    `json:"pages,omitzero"`
	Records int    `json:"records,omitzero"`
	// StartedAt is when the first page was served, and Newest is the time of the last change that the pass has seen.
	StartedAt time.Time `json:"startedAt,omitzero"`
	Newest    time.Time `json:"newest,omitzero"`
}

// IsWhole reports whether the registry has been read in full at least once.
func (p Position) IsWhole() bool { return !p.Since.IsZero() }

// A Sync is one pass over a registry: over all of it the first time, and later over what has changed.
type Sync struct {
	// From is the last position that was saved.
	From Position
	// LatestOnly has the first pass read only the latest version of each server. Later passes read
	// every version that changed, since a deleted one may no longer be flagged as the latest.
	LatestOnly bool
	// NoRetry ends the pass at its first failure, for a caller who has an answer to fall back on.
	NoRetry bool
	// Apply is given each page, and the position to save together with its records. A record may come twice,
	// and one server's versions may span pages: see [serverjson.Merge]. An error ends the pass.
	Apply func(page *serverjson.Page, after Position) error
}

// Sync runs a pass, or the rest of one that was cut short.
func (c *Client) Sync(ctx context.Context, sync Sync) error {
	position := sync.From
	seenCursors := map[string]bool{position.Cursor: true}
	for isFirstRequest := true; ; isFirstRequest = false {
		query := Query{Cursor: position.Cursor, UpdatedSince: position.Since, LatestOnly: sync.LatestOnly && !position.IsWhole()}
		page, servedAt, err := c.listWithRetries(ctx, query, sync.NoRetry)
		if isFirstRequest && position.Cursor != "" && isRefused(err) {
			// A registry need not honour a cursor for ever.
			sync.From = Position{Since: position.Since}
			return c.Sync(ctx, sync)
		}
		if err != nil {
			return fmt.Errorf("page %d of the list could not be read: %w", position.Pages+1, err)
		}
		position = position.after(page, servedAt)
		if err := checkProgress(position, seenCursors); err != nil {
			// The page is kept, and the next pass starts afresh, in case the registry has been mended.
			return errors.Join(err, sync.Apply(page, Position{Since: position.Since}))
		}
		if err := sync.Apply(page, position); err != nil || page.Next == "" {
			return err
		}
		seenCursors[position.Cursor] = true
	}
}

// checkProgress returns an error if a pass that has reached a position may never end.
func checkProgress(position Position, seenCursors map[string]bool) error {
	switch {
	case position.Cursor == "":
		return nil
	case seenCursors[position.Cursor]:
		return fmt.Errorf("the list goes round in a circle: page %d leads back to an earlier one", position.Pages)
	case len(position.Cursor) > limit.Cursor:
		return fmt.Errorf("page %d has a cursor that is longer than the limit of %d bytes", position.Pages, limit.Cursor)
	case position.Pages >= limit.MirrorPages || position.Records >= limit.MirrorRecords:
		return fmt.Errorf("the list is longer than the limit of %d pages or %d records", limit.MirrorPages, limit.MirrorRecords)
	}
	return nil
}

// after returns the position that follows a page.
func (p Position) after(page *serverjson.Page, servedAt time.Time) Position {
	p.Cursor = page.Next
	p.Pages++
	p.Records += len(page.Records) + len(page.Skipped)
	p.StartedAt = cmp.Or(p.StartedAt, servedAt)
	for _, record := range page.Records {
		changedAt := record.UpdatedAt
		if !changedAt.After(p.Since) {
			// The registry selects by some other time than the one it shows, so only its clock can be relied on.
			changedAt = p.StartedAt
		}
		if changedAt.After(p.Newest) {
			p.Newest = changedAt
		}
	}
	if page.Next != "" {
		return p
	}
	// Pages run by name, so a page that was read early may have changed since. The checkpoint is therefore never later than the
	// start of the pass. Nor is it later than the newest change, in case the clock that dates records is slower than the
	// server's.
	checkpoint := p.StartedAt.Add(-overlap)
	if newest := cmp.Or(p.Newest, p.Since); !newest.IsZero() && newest.Before(checkpoint) {
		checkpoint = newest
	}
	return Position{Since: checkpoint.UTC()}
}

// listWithRetries returns a page and the registry's time. It asks again, a few times, while the registry is down.
func (c *Client) listWithRetries(ctx context.Context, query Query, noRetry bool) (*serverjson.Page, time.Time, error) {
	for attempt := 1; ; attempt++ {
		page, header, err := c.list(ctx, query)
		if err == nil {
			return page, clockOf(header), nil
		}
		wait := max(firstRetryWait<<(attempt-1), RetryAfter(err))
		if noRetry || attempt == attempts || !fetch.IsDown(err) || wait > maxRetryWait {
			return nil, time.Time{}, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, time.Time{}, err
		}
	}
}

// RetryAfter returns how long the registry that caused an error asked to be left alone, or 0.
func RetryAfter(err error) time.Duration {
	if cause, ok := errors.AsType[*fetch.Error](err); ok {
		return cause.RetryAfter
	}
	return 0
}

// isRefused reports whether the registry found fault with the request itself.
func isRefused(err error) bool {
	cause, ok := errors.AsType[*fetch.Error](err)
	return ok && cause.Status >= http.StatusBadRequest && !fetch.IsDown(err)
}

// clockOf returns the registry's time when it made an answer, which a cache may have held since.
func clockOf(header http.Header) time.Time {
	date, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		date = time.Now().Add(-limit.ClockSkew)
	}
	age, _ := time.ParseDuration(header.Get("Age") + "s") // It is zero if there is no such header.
	return date.Add(-max(age, 0)).UTC()
}

package crawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/fetch/reach"
	"github.com/placard/placard/internal/format/serverjson"
)

var errLeaseLost = errors.New("the source was removed, or another crawler has taken it over")

// A mirrorJob is one pass over an MCP registry. It holds one page at a time, and saves each together with
// its position, so that a failure loses nothing and the next pass goes on from there.
type mirrorJob struct {
	*job
	host string
	// size is what the mirror holds. It is nil until a page has records.
	size             *store.FeedSize
	written, removed int
	// skipped counts the records that could not be kept, and firstSkipped says why the first could not.
	skipped      int
	firstSkipped error
	// storeErr is set if a page could not be saved, which is not the registry's fault.
	storeErr error
}

// mirror reads what has changed in a leased MCP registry, saves the outcome, and ends the lease.
// An error comes from the store or from ctx.
func (c *Crawler) mirror(ctx context.Context, source *store.Source) (Outcome, error) {
	m := &mirrorJob{job: c.newJob(source)}
	from, err := m.savedPosition(ctx)
	if err != nil {
		return Outcome{}, err
	}
	readErr := m.read(ctx, from)
	if errors.Is(m.storeErr, errLeaseLost) {
		return Outcome{Source: m.source, Written: m.written, Removed: m.removed}, nil
	}
	if err := cmp.Or(ctx.Err(), m.storeErr); err != nil {
		return Outcome{}, err
	}
	m.recordResult(readErr)
	m.scheduleNextCrawl()
	isUnchanged := readErr == nil && from.IsWhole() && m.written+m.removed == 0
	return Outcome{Source: m.source, Written: m.written, Removed: m.removed, IsUnchanged: isUnchanged}, m.save(ctx)
}

func (m *mirrorJob) savedPosition(ctx context.Context) (position mcpregistry.Position, err error) {
	stored, err := m.crawler.Store.LastCrawl(ctx, m.source.Name)
	if err != nil {
		return position, err
	}
	if json.Unmarshal(stored, &position) != nil && m.source.Entries > 0 {
		// Everything is read again. Asking for it as changes brings the deletions too.
		position = mcpregistry.Position{Since: time.Unix(0, 0).UTC()}
	}
	return position, nil
}

// read runs the pass. It obeys no robots.txt, since the operator named an API that is made to be mirrored.
func (m *mirrorJob) read(ctx context.Context, from mcpregistry.Position) error {
	client, err := m.newClient()
	if err != nil {
		return err
	}
	defer client.Close()
	registry := mcpregistry.New(m.source.Name, client)
	m.host = registry.Host
	withDeadline, cancel := context.WithTimeout(ctx, m.crawler.Find.SiteTimeout)
	defer cancel()
	err = registry.Sync(
		withDeadline,
		mcpregistry.Sync{From: from, Apply: func(page *serverjson.Page, after mcpregistry.Position) error {
			if !from.IsWhole() {
				m.feed.CheckedAt = m.startedAt // What a first pass has read is shown at once.
			}
			m.storeErr = m.savePage(ctx, page, after)
			return m.storeErr
		}},
	)
	if err != nil && withDeadline.Err() != nil {
		return fmt.Errorf("it was not read within the limit of %v; the next crawl goes on from there", m.crawler.Find.SiteTimeout)
	}
	return err
}

func (m *mirrorJob) newClient() (*fetch.Client, error) {
	address, err := url.Parse(m.source.Name)
	if err != nil {
		return nil, err
	}
	token, err := config.TokenFromEnv(m.source.TokenEnv)
	if err != nil {
		return nil, err
	}
	settings := reach.Config(m.crawler.Find).ForRegistry(address)
	if token != "" {
		settings.Credential = &fetch.Credential{Origin: originOf(address), Token: token}
	}
	return fetch.New(settings)
}

// savePage applies a page to the mirror's listings, and saves the position after it, in one transaction.
func (m *mirrorJob) savePage(ctx context.Context, page *serverjson.Page, after mcpregistry.Position) error {
	for _, err := range page.Skipped {
		m.skip(err)
	}
	position, _ := json.Marshal(after) // Its cursor was read from JSON, and its times from headers and records.
	return m.crawler.Store.Write(ctx, func(tx store.Tx) error {
		holdsLease, err := tx.HoldsLease(ctx, m.source)
		if err != nil {
			return err
		}
		if !holdsLease {
			return errLeaseLost
		}
		if err := tx.PutLastCrawl(ctx, m.source.Name, position); err != nil {
			return err
		}
		if err := tx.LockFeed(ctx, m.feed.Name, m.feed.Group); err != nil {
			return err
		}
		edit, err := m.mergeRecords(ctx, tx, page.Records)
		if err != nil || edit.IsEmpty() {
			return err
		}
		m.source.Entries, m.feed.Entries = edit.Feed.Entries, edit.Feed.Entries
		return edit.Write(ctx, tx)
	})
}

func (m *mirrorJob) skip(cause error) {
	m.skipped++
	m.firstSkipped = cmp.Or(m.firstSkipped, cause)
}

// recordResult sets the source's state after a pass. err is nil if the pass came to its end.
func (m *mirrorJob) recordResult(err error) {
	if err != nil {
		m.source.Failures++
		m.source.Problem = sanitizeProblem(err.Error())
		if wait := min(mcpregistry.RetryAfter(err), maxRetryAfter); wait > 0 {
			// The store keeps whole seconds, so one is added to stay after the time that the registry named.
			m.source.NotBefore = m.crawler.now().Add(wait + time.Second)
		}
		return
	}
	m.source.Failures = 0
	m.source.Problem = ""
	m.feed.CheckedAt = m.startedAt
	if m.skipped > 0 {
		m.source.Problem = sanitizeProblem(
			fmt.Sprintf("%d of its records are not listed; the first: %v", m.skipped, m.firstSkipped),
		)
	}
}

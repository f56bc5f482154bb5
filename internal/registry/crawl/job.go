package crawl

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/placard/placard/internal/backend/feeds"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/fetch/memory"
	"github.com/placard/placard/internal/index/listing"
)

const (
	// After a failure the next crawl is firstRetryDelay away. The delay doubles with each further failure, up to maxRetryDelay.
	firstRetryDelay = time.Minute
	maxRetryDelay   = 24 * time.Hour
	// minCrawlInterval is the shortest time between two crawls of a source.
	minCrawlInterval = time.Second
)

// An Outcome reports what one crawl of a source did.
type Outcome struct {
	// Source is the source's row after the crawl.
	*store.Source
	// Written and Removed count listings.
	Written, Removed int
	// IsUnchanged reports that every response was the same as in the last crawl, so no signature was checked.
	IsUnchanged bool
}

// A job is one crawl of one source.
type job struct {
	crawler   *Crawler
	transport *politeTransport
	startedAt time.Time

	// source and feed are copies of the stored rows. The job updates them, and then saves them.
	source *store.Source
	feed   store.Feed
	// change is nil if the site was unchanged, so that no listing was looked at.
	change *listing.Change
	// edit is what saves the change. It leads from the feed's listings at revision to those in after.
	edit     *feeds.Edit
	revision int64
	after    listing.Set
	// lastCrawlJSON is what the next crawl will revalidate. If it is empty, that crawl reads the site in full.
	// It is saved only together with a change.
	lastCrawlJSON []byte
	// validUntil, unless it is zero, is when time alone will change a listing: a signature expires, or a stale one is dropped.
	validUntil time.Time
}

// A readFunc is the step of a job that obtains the source's entries.
type readFunc func(*job, context.Context) (*readResult, error)

// crawl reads a leased source, saves the outcome, and ends the lease. An error comes from the store or from ctx.
func (c *Crawler) crawl(ctx context.Context, source *store.Source) (Outcome, error) {
	if source.IsMirror {
		return c.mirror(ctx, source)
	}
	outcome, err := c.runJob(ctx, source, (*job).read)
	if errors.Is(err, memory.ErrTooLarge) {
		// The source is saved as one that could not be read, so that its listings go stale and the operator sees why.
		return c.runJob(ctx, source, (*job).reportTooLarge)
	}
	return outcome, err
}

// reportTooLarge replaces [job.read] for a source that needs more memory than the budget allows.
func (j *job) reportTooLarge(context.Context) (*readResult, error) {
	const hint = "raise registry.crawlMemory, or name its nested catalogs as sources"
	return failedRead(fmt.Sprintf("it does not fit in the memory for crawls, %s; %s", j.crawler.Settings.CrawlMemory, hint)), nil
}

// runJob runs the steps of a crawl within the memory budget, which may stop the job to make room and start it again later.
func (c *Crawler) runJob(ctx context.Context, source *store.Source, read readFunc) (Outcome, error) {
	var outcome Outcome
	err := c.memory.Run(ctx, func(budgetCtx context.Context) error {
		j := c.newJob(source)
		result, err := read(j, budgetCtx)
		if err != nil {
			return err
		}
		if result.isUnchanged {
			j.keepListings(result)
		} else if err := j.updateListings(budgetCtx, result); err != nil {
			return err
		}
		j.scheduleNextCrawl()
		outcome = j.outcome()
		// This uses ctx and not budgetCtx, so that a crawl that has come this far is not stopped to make room.
		return j.save(ctx)
	})
	return outcome, err
}

func (c *Crawler) newJob(source *store.Source) *job {
	return &job{
		crawler:   c,
		transport: newPoliteTransport(c, source),
		startedAt: c.now(),
		source:    new(*source),
		feed:      store.Feed{Name: source.Name, Group: store.CrawledFeeds, Entries: source.Entries, CheckedAt: source.CheckedAt},
	}
}

// keepListings records that the site is as it was at the last crawl.
func (j *job) keepListings(result *readResult) {
	j.validUntil = result.lastCrawl.ValidUntil
	j.source.Failures = 0
	j.source.Problem = result.problem
	j.feed.CheckedAt = j.startedAt
}

// updateListings works out the change from the stored listings to those that were read.
func (j *job) updateListings(ctx context.Context, result *readResult) error {
	// The site's documents are no longer held, so the stored listings take their place in the memory budget.
	const bytesPerListing = 3 << 10
	if err := memory.EnsureHeld(ctx, bytesPerListing*j.source.Entries); err != nil {
		return err
	}
	stored, err := j.crawler.Store.Feed(ctx, j.source.Name)
	if err != nil {
		return err
	}
	if stored != nil {
		j.revision = stored.Revision
	}
	before, err := feeds.Read(ctx, j.crawler.Store.Reader, j.source.Name)
	if err != nil {
		return err
	}
	after, isComplete := j.merge(ctx, before, result)
	j.after, j.source.Entries, j.feed.Entries = after, len(after), len(after)
	j.compareWith(before)
	if isComplete {
		j.source.Failures = 0
	} else {
		j.source.Failures++
	}
	if isComplete && result.lastCrawl != nil {
		result.lastCrawl.ValidUntil = j.validUntil
		result.lastCrawl.Problem = j.source.Problem
		j.lastCrawlJSON, _ = json.Marshal(result.lastCrawl) // If this fails, the next crawl reads the site in full.
	}
	return ctx.Err()
}

func (j *job) compareWith(before listing.Set) {
	j.edit = &feeds.Edit{Feed: j.feed, At: j.startedAt}
	j.change = new(j.edit.Replace(before, j.after))
}

// scheduleNextCrawl records when this crawl ended, and sets when the source is next due.
func (j *job) scheduleNextCrawl() {
	delay := time.Duration(j.crawler.Settings.Every)
	if j.source.Failures > 0 {
		const maxDoublings = 20 // More could overflow.
		doublings := min(j.source.Failures-1, maxDoublings)
		delay = min(min(delay, firstRetryDelay)<<doublings, maxRetryDelay)
	}
	// Shorten the delay by up to a tenth at random, so that sources that were added together do not stay due together.
	delay -= rand.N(delay/10 + 1) //nolint:gosec // it only spreads the load

	now := j.crawler.now()
	j.source.CrawledAt = now
	j.source.CheckedAt = j.feed.CheckedAt
	j.source.DueAt = earliest(j.validUntil, now.Add(delay))
	if j.source.DueAt.Sub(now) < minCrawlInterval {
		j.source.DueAt = now.Add(minCrawlInterval)
	}
}

func (j *job) outcome() Outcome {
	if j.change == nil {
		return Outcome{Source: j.source, IsUnchanged: true}
	}
	return Outcome{Source: j.source, Written: len(j.change.Written), Removed: len(j.change.Removed)}
}

// save ends the lease and writes the outcome. If the lease has been lost, it writes nothing.
func (j *job) save(ctx context.Context) error {
	return j.crawler.Store.Write(ctx, func(tx store.Tx) error {
		heldLease, err := tx.ReleaseLease(ctx, j.source)
		if err != nil || !heldLease {
			return err
		}
		if err := tx.LockFeed(ctx, j.feed.Name, j.feed.Group); err != nil {
			return err
		}
		if j.change == nil {
			return tx.PutFeed(ctx, &j.feed, nil, nil)
		}
		if err := tx.PutLastCrawl(ctx, j.source.Name, j.lastCrawlJSON); err != nil {
			return err
		}
		if err := j.compareAgainIfProbed(ctx, tx); err != nil {
			return err
		}
		return j.edit.Write(ctx, tx)
	})
}

// compareAgainIfProbed keeps what a probe has written to the feed since the job read it. The feed must be locked.
func (j *job) compareAgainIfProbed(ctx context.Context, tx store.Tx) error {
	stored, err := tx.Feed(ctx, j.feed.Name)
	if err != nil || stored.Revision == j.revision {
		return err
	}
	before, err := feeds.Read(ctx, tx.Reader, j.feed.Name)
	if err != nil {
		return err
	}
	j.compareWith(before)
	return nil
}

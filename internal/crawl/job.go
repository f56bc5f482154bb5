package crawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/hint"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/listing"
	"github.com/placard/placard/internal/store"
	"github.com/placard/placard/internal/version"
)

// An Outcome is what came of crawling a source.
type Outcome struct {
	// Source is as it is now stored.
	*store.Source
	// Written and Removed count entries.
	Written, Removed int
	// IsUnchanged reports that every answer was as before, so no signature was checked.
	IsUnchanged bool
}

// A job is one crawl of one source.
type job struct {
	*guest
	Outcome
	feed store.Feed
	now  time.Time
	// change is nil if no listing was looked at. memory is what to remember, or nil to keep what is stored.
	change *listing.Change
	memory []byte
	// until is when a listing next needs attention.
	until time.Time
}

// crawl reads a source that is leased, and ends the lease. The error is the store's or ctx's.
func (c *Crawler) crawl(ctx context.Context, source *store.Source) (Outcome, error) {
	j := &job{guest: &guest{Crawler: c, own: source.Host}, Outcome: Outcome{Source: new(*source)}, now: c.now()}
	j.feed = store.Feed{Name: source.Name, Lane: store.Crawled, Entries: source.Entries, CheckedAt: source.CheckedAt}
	if u, err := url.Parse(addressOf(source.Name)); err == nil {
		j.origin = originOf(u)
	}
	if err := j.read(ctx); err != nil {
		return Outcome{}, err
	}
	j.schedule()
	return j.Outcome, c.Store.Write(ctx, func(tx store.Tx) error {
		isOurs, err := tx.Release(ctx, j.Source)
		if err == nil && isOurs && j.memory != nil {
			err = tx.PutVisits(ctx, j.Name, j.memory)
		}
		switch {
		case err != nil || !isOurs:
			return err
		case j.change != nil:
			return j.change.Write(ctx, tx, j.feed)
		}
		return tx.PutFeed(ctx, &j.feed, nil, nil)
	})
}

func (j *job) read(ctx context.Context) error {
	stored, err := j.Store.Visits(ctx, j.Name)
	if err != nil {
		return err
	}
	bounded, cancel := context.WithTimeout(ctx, limit.Crawl)
	defer cancel()
	var report *discover.Report
	var last memory
	_ = json.Unmarshal(stored, &last) // with none, the site is read in full
	next := memory{Judge: fmt.Sprint(version.String(), " ", j.Find.At.Unix()), Records: j.records(bounded)}
	recorder := &recorder{next: j.guest}
	if j.token, err = config.Secret(j.TokenEnv); err == nil {
		if last.Judge == next.Judge && (last.Until.IsZero() || j.now.Before(last.Until)) && slices.Equal(last.Records, next.Records) && j.areTheSame(bounded, last.Visits) {
			j.IsUnchanged, j.until, j.Failures, j.Problem, j.feed.CheckedAt = true, last.Until, 0, last.Problem, j.now
			return nil
		}
		options := j.Find
		options.ReadCards, options.At = true, cmp.Or(options.At, j.now)
		report, err = discover.Find(fetch.Through(bounded, recorder), j.Name, options)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("it was not read within the limit of %v", limit.Crawl)
	}
	before, unread := listing.Read(ctx, j.Store.Reader, j.Name)
	if err := cmp.Or(ctx.Err(), unread); err != nil {
		return err
	}
	after, isWhole := j.merge(ctx, before, report, err)
	change := listing.Diff(before, after, j.now)
	j.change, j.Entries, j.Written, j.Removed, j.memory = &change, len(after), len(change.Written), len(change.Gone), []byte{}
	if j.Failures++; isWhole {
		j.Failures = 0
	}
	// A signature that is not valid yet will become so, though nothing changes.
	if isWhole && !recorder.isPartial && !slices.ContainsFunc(report.Entries, func(e discover.Entry) bool { return e.Code == "not-yet-valid" }) {
		next.Until, next.Visits, next.Problem = j.until, recorder.sorted(), j.Problem
		j.memory, _ = json.Marshal(next) // with none, the site is read in full
	}
	return ctx.Err()
}

// records asks DNS wherever discover does.
func (j *job) records(ctx context.Context) []string {
	if _, isClosed := j.Find.Map["*"]; isClosed || j.Name != j.Host {
		return nil
	}
	records, _ := hint.DNS(ctx, j.Find.DNSServer, j.Host) // no answer is no record
	return slices.Sorted(slices.Values(records))
}

// schedule sets the next crawl. After a failure it is a minute away, and twice as far each time, up to a day.
func (j *job) schedule() {
	wait := time.Duration(j.Settings.Every)
	if j.Failures > 0 {
		wait = min(min(wait, time.Minute)<<min(j.Failures-1, 20), 24*time.Hour)
	}
	wait -= rand.N(wait/10 + 1) //nolint:gosec // it only spreads the load
	j.CrawledAt, j.CheckedAt = j.Crawler.now(), j.feed.CheckedAt
	if j.DueAt = earliest(j.until, j.CrawledAt.Add(wait)); j.DueAt.Sub(j.CrawledAt) < time.Second {
		j.DueAt = j.CrawledAt.Add(time.Second)
	}
}

package crawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/hint"
	"github.com/placard/placard/internal/jws"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/listing"
	"github.com/placard/placard/internal/store"
	"github.com/placard/placard/internal/version"
	"github.com/placard/placard/trust"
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

// merge returns the source's listings. Unless it was read whole, those that were not seen stay, as stale.
func (j *job) merge(ctx context.Context, before listing.Set, report *discover.Report, failure error) (after listing.Set, isWhole bool) {
	after = listing.Set{}
	if failure != nil {
		j.Problem = failure.Error()
	} else {
		after = listing.SetOf(report.Entries, j.Name)
		j.Problem, isWhole = judge(report, before, after)
	}
	// What a host refuses to send must not be taken for a fault in its signatures.
	if until := j.host(j.Host).waitUntil(time.Time{}); until.After(time.Now()) {
		j.NotBefore, isWhole = until.Add(time.Second), false
		j.Problem = tooSoon(until).Error()
		for name := range before {
			if l := after[name]; l != nil && l.Verification.Status != trust.Failed {
				delete(after, name)
			}
		}
	}
	if j.Problem = printable(j.Problem); isWhole || len(after) > 0 {
		j.feed.CheckedAt = j.now
	}
	keys, publishers := map[string]*keyList{}, map[string]bool{}
	for name, old := range before {
		if isWhole || after[name] != nil || j.isAnothers(ctx, old, publishers) {
			continue
		}
		l := *old
		if v := &l.Verification; !v.Stale {
			v.Stale, v.CheckedAt = true, j.CheckedAt
		}
		if gone := l.Verification.CheckedAt.Add(time.Duration(j.Settings.KeepStale)); j.now.Before(gone) && len(after) < limit.Entries {
			j.recheck(ctx, &l.Verification, keys)
			after[name], j.until = &l, earliest(j.until, gone)
		}
	}
	for _, l := range after {
		if at := l.Verification.ExpiresAt; !at.IsZero() && j.Find.At.IsZero() && !l.Verification.Stale {
			j.until = earliest(j.until, at.Add(limit.ClockSkew))
		}
	}
	return after, isWhole
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}

// printable keeps out what a database would refuse.
func printable(text string) string {
	return fmt.Sprintf("%.500s", strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "?"))
}

// judge says what went wrong in a reading, and whether an entry that it lacks can be taken to be gone.
func judge(report *discover.Report, before, after listing.Set) (problem string, isWhole bool) {
	var failure string
	for _, a := range report.Tried {
		isProbe := a.Via == discover.ViaHTMLLink && strings.HasSuffix(a.URL, "/") || strings.HasSuffix(a.URL, robotsPath) || strings.HasPrefix(a.URL, "dns:")
		isAbsent := a.Code == "no-link" || (isProbe || a.Via == discover.ViaWellKnown) && (a.Code == fetch.CodeNotFound || a.Code == "html-page")
		if !isAbsent {
			failure = cmp.Or(failure, a.URL+": "+a.Message)
		}
		if !isAbsent && !isProbe {
			problem = cmp.Or(problem, a.URL+": "+a.Message)
		}
	}
	switch skipped := len(report.Entries) - len(after); {
	case len(report.Documents) == 0:
		return cmp.Or(problem, failure, "no catalog or card was found; placard discover shows what was tried"), false
	case report.Truncated:
		return "it is larger than the limits, and only part was read; name its nested catalogs as sources", false
	case skipped > 0:
		problem = cmp.Or(problem, fmt.Sprintf("%d of its entries are past the limits on size or versions, and are not listed", skipped))
	}
	read := map[string]bool{}
	for _, d := range report.Documents {
		read[listing.Brief(d.URL)] = true
	}
	// A place that always fails must not keep entries that their own catalog has dropped.
	for name, l := range before {
		if after[name] == nil && !read[l.Verification.Document] && failure != "" {
			return cmp.Or(problem, failure), false
		}
	}
	return problem, true
}

type keyList struct {
	*jws.KeySet
	err error
}

func isOutage(err error) bool {
	cause, ok := errors.AsType[*fetch.Error](err)
	return ok && slices.Contains([]string{fetch.CodeTimeout, fetch.CodeUnreachable, fetch.CodeHTTPError}, cause.Code)
}

// isAnothers reports that a listing was only reached from here, and that its publisher is a source itself.
func (j *job) isAnothers(ctx context.Context, l *listing.Listing, known map[string]bool) bool {
	publisher := catalog.Publisher(l.Members().Text("identifier"))
	if _, ok := known[publisher]; !ok && l.Verification.ServedByPublisher && publisher != j.Host {
		source, _ := j.Store.Source(ctx, publisher) // with no answer, the listing stays
		known[publisher] = source != nil
	}
	return known[publisher] && l.Verification.ServedByPublisher
}

// recheck withdraws a stale verdict unless its key is still listed, or its host is briefly down.
func (j *job) recheck(ctx context.Context, v *listing.Verification, lists map[string]*keyList) {
	for _, s := range v.Signatures {
		list := lists[s.KeyURL]
		if list == nil && len(lists) < limit.Keys {
			list, lists[s.KeyURL] = new(keyList), nil
			_, body, err := j.client.Read(fetch.Through(ctx, j.guest), fetch.Request{URL: s.KeyURL, Limit: limit.Card})
			if lists[s.KeyURL], list.err = list, err; err == nil {
				if list.KeySet, list.err = jws.ParseDID(body); list.err != nil {
					list.KeySet, list.err = jws.ParseJWKS(body)
				}
			}
		}
		switch {
		case list == nil || list.err != nil && (!isOutage(list.err) || j.now.Sub(v.CheckedAt) > limit.KeyOutage):
			v.Withdraw(trust.Unverifiable, "keys-unreachable", "the keys at "+s.KeyURL+" are out of reach")
			return
		case list.err == nil && !slices.ContainsFunc(list.Keys, func(k *jws.Key) bool { return k.Thumbprint == s.Thumbprint && k.Asserts }):
			v.Withdraw(trust.Failed, "key-not-listed", "the key that signed it is no longer listed at "+s.KeyURL)
			return
		}
	}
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

package crawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch/links"
	"github.com/placard/placard/internal/fetch/memory"
	"github.com/placard/placard/internal/version"
	"github.com/placard/placard/trust"
)

// rulesRevision must be raised whenever the rules for verdicts or listings change, so that every site is then read in full.
const rulesRevision = 8

// read revalidates the source against its last crawl, and reads it in full if anything differs.
// A source that cannot be read is a problem in the result. An error comes from the store or from ctx.
func (j *job) read(ctx context.Context) (*readResult, error) {
	stored, err := j.crawler.Store.LastCrawl(ctx, j.source.Name)
	if err != nil {
		return nil, err
	}
	// The last crawl is held twice, as JSON and decoded.
	if err := memory.Take(ctx, 2*len(stored)); err != nil {
		return nil, err
	}
	j.transport.token, err = config.TokenFromEnv(j.source.TokenEnv)
	if err != nil {
		return failedRead(err.Error()), nil
	}

	withDeadline, cancel := context.WithTimeout(ctx, j.crawler.Find.SiteTimeout)
	defer cancel()
	var previous lastCrawl
	_ = json.Unmarshal(stored, &previous) // If nothing usable is stored, the site is read in full.
	current := &lastCrawl{Rules: j.rules(), DNSRecords: j.lookUpDNS(withDeadline)}
	if j.isUnchanged(withDeadline, &previous, current) {
		return &readResult{isUnchanged: true, problem: previous.Problem, lastCrawl: &previous}, nil
	}

	report, recorder, err := j.discover(withDeadline)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return failedRead(fmt.Sprintf("it was not read within the limit of %v", j.crawler.Find.SiteTimeout)), nil
	case err != nil:
		return failedRead(err.Error()), nil
	}
	result := newReadResult(report, j.source.Name)
	if canBeRevalidated(report, recorder) {
		current.Exchanges = recorder.sortedExchanges()
		result.lastCrawl = current
	}
	return result, nil
}

// rules names everything on our side that a verdict depends on.
func (j *job) rules() string {
	return fmt.Sprint(version.String(), " ", rulesRevision, " ", j.crawler.Find.At.Unix())
}

// lookUpDNS returns the source's discovery records, sorted. It asks DNS in the same cases as package discover does:
// only for a source that is a bare domain, and not when every host is mapped to a stand-in.
func (j *job) lookUpDNS(ctx context.Context) []string {
	_, mapsEveryHost := j.crawler.Find.Map["*"]
	if mapsEveryHost || j.source.Name != j.source.Host {
		return nil
	}
	records, _ := links.DNS(ctx, j.crawler.Find.DNSServer, j.source.Host) // A failure counts as having no records.
	return slices.Sorted(slices.Values(records))
}

// isUnchanged reports whether everything that the previous crawl's verdicts were made from is still the same.
func (j *job) isUnchanged(ctx context.Context, previous, current *lastCrawl) bool {
	if previous.Rules != current.Rules || !slices.Equal(previous.DNSRecords, current.DNSRecords) {
		return false
	}
	if !previous.ValidUntil.IsZero() && !j.startedAt.Before(previous.ValidUntil) {
		return false
	}
	// Requests that our own deadline cut off could match earlier timeouts, and so prove nothing.
	return j.transport.revalidateAll(ctx, previous.Exchanges) && ctx.Err() == nil
}

// discover reads and verifies all of the source's entries, and records the requests that this takes.
func (j *job) discover(ctx context.Context) (*discover.Report, *recordingTransport, error) {
	options := j.crawler.Find
	options.ReadCards = true
	options.At = cmp.Or(options.At, j.startedAt)
	recorder := &recordingTransport{next: j.transport}
	// The recorder ends in the crawler's own guarded client, which all crawls share.
	options.WrapTransport = func(http.RoundTripper) http.RoundTripper { return recorder }
	report, err := discover.Find(ctx, j.source.Name, options)
	if err == nil {
		listKeys(ctx, j.crawler.client.WithTransport(recorder), report.Entries)
	}
	return report, recorder, err
}

// canBeRevalidated reports whether the next crawl may keep this one's verdicts if it gets the same responses.
func canBeRevalidated(report *discover.Report, recorder *recordingTransport) bool {
	// A signature that is not yet valid will become so, even if nothing on the site changes.
	isNotYetValid := func(e discover.Entry) bool { return e.Code == trust.CodeNotYetValid }
	return !recorder.hasPartialBody && !slices.ContainsFunc(report.Entries, isNotYetValid)
}

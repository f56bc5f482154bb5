package search

import (
	"cmp"
	"context"
	"runtime"
	"time"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/index/listing"
)

// siteResults is what the search of the sites found.
type siteResults struct {
	results []*candidate
	// published has the identifiers that their own publishers list, whether they match the request or not.
	published map[string]bool
	problems  []Problem
	warnings  []string
}

// searchSites ranks the sites' entries as a registry would that had crawled them in this order.
func (s *search) searchSites(ctx context.Context) (*siteResults, error) {
	queries := make([]discover.Query, len(s.Sites))
	for i, site := range s.Sites {
		queries[i] = discover.Query{Target: site, Entry: s.Find.Entry}
	}
	options := s.Find
	options.ReadCards = true

	found := &siteResults{published: map[string]bool{}}
	var additions []index.Addition
	for i, result := range discover.FindAll(ctx, queries, options) {
		if result.Err != nil {
			return nil, result.Err
		}
		if message := problemWith(result.Report); message != "" {
			found.problems = append(found.problems, Problem{Source: s.Sites[i], Message: message})
		}
		additions = appendListings(additions, s.Sites[i], result.Report)
		for _, e := range result.Report.Entries {
			if e.ServedByPublisher {
				found.published[urn.Canonical(e.Identifier)] = true
			}
		}
	}
	if len(additions) == 0 {
		return found, nil
	}
	return found, s.rankListings(ctx, additions, found)
}

// problemWith says why a site could not be searched wholly, or returns "".
func problemWith(report *discover.Report) string {
	switch {
	case len(report.Entries) == 0:
		return "no entry was read; placard discover shows what was tried"
	case report.Truncated:
		return "a limit on size or time left part of it unread; placard discover names the limit"
	}
	return ""
}

// appendListings adds the entries of one site to those of the sites before it.
func appendListings(additions []index.Addition, site string, report *discover.Report) []index.Addition {
	feed := &index.Feed{Name: site, Host: cmp.Or(report.Preview, urn.Publisher(site), config.SourceHost(site), site)}
	feed.SetCheckedAt(checkTime())
	var tools listing.ToolBudget
	for _, e := range report.Entries {
		l := listing.FromEntryWithin(e, site, &tools)
		l.ListedAt = time.Unix(1, int64(len(additions))) // Ties go to the entry that was read first.
		additions = append(additions, index.Addition{Feed: feed, Listing: l, Body: l.Encode()})
	}
	return additions
}

// rankListings puts the best matches in found.
func (s *search) rankListings(ctx context.Context, additions []index.Addition, found *siteResults) error {
	const longerThanAnySearch = 24 * time.Hour
	x := index.New(index.Config{Model: s.Model.unwrap(), Now: time.Now, At: s.Find.At, StaleAfter: longerThanAnySearch})
	if _, err := x.Apply(additions, nil, runtime.GOMAXPROCS(0)); err != nil {
		return err
	}
	query := x.ParseText(s.query.Text)
	if err := x.EmbedNow(ctx, query, s.query.Filter); err != nil {
		found.warnings = append(found.warnings, "the sites' entries are ranked by words alone: "+err.Error())
		query = x.ParseText(s.query.Text)
	}

	view := x.View(false)
	add := func(record *index.Record, score float32) (*candidate, *listing.Listing) {
		l := view.CurrentListing(record)
		c := &candidate{entry: l.Members(), score: ard.Score(score), source: record.Feed().Name, verification: &l.Verification}
		found.results = append(found.results, c)
		return c, l
	}
	request := index.Search{Query: query, Filter: s.query.Filter, Limit: s.Limit}
	if s.findsTools {
		hits, _ := view.SearchTools(request)
		for _, hit := range hits {
			c, l := add(hit.Server, hit.Score)
			c.tool = &l.Tools[hit.Position]
		}
		return nil
	}
	hits, _ := view.Search(request)
	for _, hit := range hits {
		c, l := add(hit.Record, hit.Score)
		c.matchedTools = l.ToolNames(hit.MatchedTools)
	}
	return nil
}

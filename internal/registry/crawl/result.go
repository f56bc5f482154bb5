package crawl

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/index/listing"
)

// A readResult is what a job keeps from reading a source. It holds none of the documents, so that they can be freed.
type readResult struct {
	// isUnchanged reports that the site is as it was. Only problem and lastCrawl are then set, both from the earlier crawl.
	isUnchanged bool
	listings    listing.Set
	// problem is the message for the operator, if there is one.
	problem string
	// firstFailure describes the first request that failed, even one that only looked for links and might have found none.
	firstFailure string
	// documents holds the URLs of the documents that were read. It is nil if so little was read that no entry counts as removed.
	documents map[string]bool
	// lastCrawl is nil unless the next crawl may assume that the same responses give the same listings.
	lastCrawl *lastCrawl
}

// failedRead returns the result for a source of which nothing could be read.
func failedRead(problem string) *readResult {
	return &readResult{listings: listing.Set{}, problem: problem}
}

// newReadResult turns a report into listings, and works out what went wrong, if anything did.
func newReadResult(report *discover.Report, source string) *readResult {
	r := &readResult{listings: listing.NewSet(report.Entries, source)}
	for _, attempt := range report.Tried {
		if foundNothing(attempt) {
			continue
		}
		message := attempt.URL + ": " + attempt.Message
		r.firstFailure = cmp.Or(r.firstFailure, message)
		// Many hosts refuse a path that they do not have, so only an index that is there can be a problem.
		isAbsentIndex := attempt.Via == discover.ViaSkillIndex && !attempt.Refused
		if !isLinkLookup(attempt) && !isAbsentIndex {
			r.problem = cmp.Or(r.problem, message)
		}
	}

	if len(report.Documents) == 0 {
		if mcpregistry.BaseOf(config.SourceURL(source)) == mcpregistry.Official {
			r.problem = "it is an MCP registry; add it as {mcpRegistry: URL}, or with placard admin source add --mcp-registry"
		}
		r.problem = cmp.Or(r.problem, r.firstFailure, "no catalog or card was found; placard discover shows what was tried")
		return r
	}
	if report.Truncated {
		r.problem = "it is larger than the limits, and only part was read; name its nested catalogs as sources"
		return r
	}
	if skipped := len(report.Entries) - len(r.listings); skipped > 0 && r.problem == "" {
		r.problem = fmt.Sprintf("%d of its entries are past the limits on size or versions, and are not listed", skipped)
	}
	r.documents = map[string]bool{}
	for _, document := range report.Documents {
		r.documents[listing.Shorten(document.URL)] = true
	}
	return r
}

// isLinkLookup reports whether an attempt was at the home page, robots.txt or DNS, which can only link to a catalog.
func isLinkLookup(attempt discover.Attempt) bool {
	isHomePage := attempt.Via == discover.ViaHTMLLink && strings.HasSuffix(attempt.URL, "/")
	return isHomePage || strings.HasSuffix(attempt.URL, robotsPath) || strings.HasPrefix(attempt.URL, "dns:")
}

// foundNothing reports whether an attempt showed only that the site does not use an optional location, which is no failure.
func foundNothing(attempt discover.Attempt) bool {
	switch attempt.Code {
	case catalog.CodeNoLink:
		return true
	case catalog.CodeNotFound, catalog.CodeHTMLPage:
		return isLinkLookup(attempt) || attempt.Via == discover.ViaWellKnown
	}
	return false
}

// assess returns the problem to show to the operator, and reports whether the read is complete:
// whether the stored listings that it lacks can be taken to have been removed from the site.
func (r *readResult) assess(stored listing.Set) (problem string, isComplete bool) {
	if r.documents == nil {
		return r.problem, false
	}
	if r.firstFailure == "" {
		return r.problem, true
	}
	// A failure matters only if it could explain a missing listing.
	// Otherwise a URL that always fails would keep entries that their own catalog has dropped.
	for name, old := range stored {
		isMissing := r.listings[name] == nil && !old.IsDamaged()
		if isMissing && !r.documents[old.Verification.Document] {
			return cmp.Or(r.problem, r.firstFailure), false
		}
	}
	return r.problem, true
}

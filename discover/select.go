package discover

import (
	"context"
	"runtime"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/parallel"
)

// report judges the entries that selector names, or all of them.
func (c *crawl) report(ctx context.Context, selector string) *Report {
	report := &Report{Documents: []Document{}, Entries: []Entry{}, Tried: append([]Attempt{}, c.tried...)}
	groups := c.groups(selector)
	// Every verdict waits for the root signature. If the first needs no artifact
	// fetched, it checks that signature while the other cores read their entries.
	ahead := 0
	if len(groups) > 0 && !slices.ContainsFunc(groups[0].copies, func(l listing) bool { return l.entry.Data == nil }) {
		ahead = 1
	}
	parallel.Each(len(groups), runtime.GOMAXPROCS(0), func(i int) {
		if groups[i].prepare(); i < ahead {
			groups[i].judge(ctx)
		}
	})
	each(len(groups)-ahead, func(i int) { groups[ahead+i].judge(ctx) })
	report.Entries = slices.Grow(report.Entries, len(groups))
	for _, g := range groups {
		report.Entries = append(report.Entries, g.entries...)
		for _, f := range g.findings {
			c.keep(f.Document, f)
		}
	}
	for _, d := range c.cards {
		if len(report.Entries) == 0 {
			c.keep(d.URL, d.card.Findings()...)
		}
		if strings.HasSuffix(d.URL, selector) {
			report.Entries = append(report.Entries, c.judgeCard(ctx, d))
		}
	}
	if c.about != nil && len(report.Entries) > 0 {
		report.Entries = []Entry{oneResult(report.Entries)}
	}
	for _, d := range slices.Concat(c.documents, c.cards) {
		if d.catalog != nil && selector == "" && c.about == nil {
			if e, signed := c.verifier.Host(ctx, d.catalog); signed {
				d.HostSignature = &e
			}
		}
		report.Documents = append(report.Documents, d.Document)
	}
	report.Findings, report.Truncated = append([]catalog.Finding{}, c.findings...), c.truncated
	return report
}

func (c *crawl) groups(selector string) []*group {
	var groups []*group
	for _, copies := range groupBy(c.listings, func(l listing) string { return l.entry.Identifier }) {
		if c.about == nil || slices.ContainsFunc(copies, c.isAbout) {
			groups = append(groups, &group{crawl: c, copies: copies})
		}
	}
	if selector == "" {
		return groups
	}
	// A whole identifier must not match the end of a stranger's.
	isWhole := strings.HasPrefix(selector, "urn:") || strings.Contains(selector, "://")
	for _, matches := range []func(string) bool{
		func(identifier string) bool { return identifier == selector },
		func(identifier string) bool { return isWhole && foldDomain(identifier) == foldDomain(selector) },
		func(identifier string) bool { return !isWhole && strings.HasSuffix(identifier, ":"+selector) },
		func(identifier string) bool { return !isWhole && strings.HasSuffix(identifier, selector) },
	} {
		named := slices.DeleteFunc(slices.Clone(groups), func(g *group) bool { return !matches(g.copies[0].entry.Identifier) })
		if len(named) > 0 {
			return named
		}
	}
	return nil
}

// foldDomain lowers the part of an identifier whose case means nothing.
func foldDomain(identifier string) string {
	parts := strings.SplitN(identifier, ":", 4)
	if len(parts) == 4 && parts[0] == "urn" {
		parts[2] = strings.ToLower(parts[2])
	}
	return strings.Join(parts, ":")
}

// groupBy keeps the order in which each key first appears.
func groupBy(listings []listing, key func(listing) string) [][]listing {
	if len(listings) == 1 {
		return [][]listing{listings}
	}
	var groups [][]listing
	index := map[string]int{}
	for _, l := range listings {
		i, ok := index[key(l)]
		if !ok {
			i, index[key(l)] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], l)
	}
	return groups
}

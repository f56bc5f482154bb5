package discover

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/trust"
)

// A group is every copy of one identifier.
type group struct {
	*crawl
	copies    []listing
	artifacts map[artifactKey]fetched

	entries  []Entry
	findings []catalog.Finding
}

type artifactKey struct {
	url  string
	kind catalog.Kind
}

type fetched struct {
	artifact *trust.Artifact
	err      error
}

// How near a document is to an entry's publisher.
const (
	elsewhere = iota
	onSubdomain
	onPublisher
)

func (g *group) nearness(ctx context.Context, d *document, publisher string) int {
	switch {
	case slices.Contains(d.servers, publisher),
		slices.ContainsFunc(d.servers, func(server string) bool { return g.web.areOneHost(ctx, server, publisher) }):
		return onPublisher
	case slices.ContainsFunc(d.servers, func(server string) bool { return hostname.IsSubdomain(server, publisher) }):
		return onSubdomain
	}
	return elsewhere
}

func (g *group) prepare() {
	for i, l := range g.copies {
		g.copies[i].findings = l.entry.Findings()
		if data := l.entry.Data; data != nil && len(data) <= limit.Card && isCard(catalog.KindOf(l.entry.Type)) {
			g.copies[i].inlineCard, _ = l.entry.InlineCard() // readCard says what is wrong
		}
	}
}

// judge gives one verdict for each version in the documents nearest the publisher.
func (g *group) judge(ctx context.Context) {
	publisher, nearest := catalog.Publisher(g.copies[0].entry.Identifier), elsewhere
	for _, l := range g.copies {
		nearest = max(nearest, g.nearness(ctx, l.document, publisher))
	}
	own := slices.DeleteFunc(g.copies, func(l listing) bool {
		if g.nearness(ctx, l.document, publisher) == nearest {
			return false
		}
		g.flag(l, catalog.Info, "foreign-copy", "this copy of %s was set aside, since the publisher lists its own", "link to the publisher's catalog")
		return true
	})
	for _, copies := range groupBy(own, func(l listing) string { return l.entry.Version }) {
		if g.about == nil || slices.ContainsFunc(copies, g.isAbout) {
			g.judgeRelease(ctx, copies, nearest != elsewhere)
		}
	}
	g.copies, g.artifacts = nil, nil
}

func (g *group) judgeRelease(ctx context.Context, copies []listing, areOwn bool) {
	var shown Entry
	var source listing
	var expiries []time.Time
	for i, l := range copies {
		e := g.judgeCopy(ctx, l)
		if !e.ExpiresAt.IsZero() {
			expiries = append(expiries, e.ExpiresAt)
		}
		if i == 0 || replaces(e, shown, areOwn) {
			shown, source = e, l
		}
	}
	// Any of the publisher's own copies that expires fails the entry.
	if shown.ServedByPublisher = areOwn; areOwn && expiries != nil && shown.Status != trust.Failed {
		shown.ExpiresAt = slices.MinFunc(expiries, time.Time.Compare)
	}
	g.describeSigner(ctx, &shown, source.document.servers)
	g.review(copies, source)
	g.findings = append(g.findings, g.readCard(ctx, &shown, source)...)
	if shown.Skipped > 0 {
		g.flag(source, catalog.Warning, "signature-limit", fmt.Sprintf("%%s has more signatures than the limit of %d; the rest were skipped", limit.Signatures), "remove old ones")
	}
	// A good verdict on another url says nothing of the one that was asked about.
	if g.about == nil || g.isAbout(source) || shown.Status == trust.Failed {
		g.entries = append(g.entries, shown)
	}
}

func (c *crawl) describeSigner(ctx context.Context, e *Entry, servers []string) {
	if e.Signer == "" {
		return
	}
	e.ServedBySigner = slices.ContainsFunc(servers, func(server string) bool { return c.web.areOneHost(ctx, server, e.Signer) })
	if c.options.ListKeys {
		e.Keys = c.verifier.Keys(ctx, e.Signer)
	}
}

// replaces reports whether e is to be shown instead of shown. Among the
// publisher's own copies a failure wins. Among strangers' it must not, or
// anyone could spoil a good entry by listing a broken copy.
func replaces(e, shown Entry, areOwn bool) bool {
	switch {
	case e.Status == trust.Failed:
		return shown.Status != trust.Failed && (areOwn || !shown.Status.AtLeast(trust.Identity))
	case shown.Status == trust.Failed:
		return !areOwn && e.Status.AtLeast(trust.Identity)
	}
	return cmp.Or(compareVerdicts(e, shown), len(e.Covers)-len(shown.Covers)) > 0
}

func compareVerdicts(a, b Entry) int {
	switch {
	case a.Status == b.Status:
		return 0
	case a.Status.AtLeast(b.Status):
		return 1
	}
	return -1
}

func (g *group) judgeCopy(ctx context.Context, l listing) Entry {
	e := Entry{Identifier: l.entry.Identifier, Document: l.document.URL, URL: g.urlOf(l), Entry: l.entry}
	e.Verdict = g.verifier.Entry(ctx, trust.Listing{
		Entry: l.entry, Catalogs: l.catalogs, Host: l.document.host(), Servers: l.document.servers,
		FetchArtifact: func(ctx context.Context) (*trust.Artifact, error) {
			return g.artifact(ctx, e.URL, catalog.KindOf(l.entry.Type))
		},
	})
	return e
}

// artifact fetches once for all the copies.
func (g *group) artifact(ctx context.Context, address string, kind catalog.Kind) (*trust.Artifact, error) {
	key := artifactKey{address, kind}
	f, ok := g.artifacts[key]
	if !ok {
		// Copies that name many artifacts must not make us hold them all.
		if len(g.artifacts) == 0 || len(g.artifacts) == limit.Parallel {
			g.artifacts = map[artifactKey]fetched{}
		}
		f.artifact, f.err = g.web.artifact(ctx, address, kind)
		g.artifacts[key] = f
	}
	return f.artifact, f.err
}

// review notes what is wrong with the copies, each thing once.
func (g *group) review(copies []listing, shown listing) {
	first := len(g.findings)
	isNew := func(code string) bool {
		return !slices.ContainsFunc(g.findings[first:], func(f catalog.Finding) bool { return f.Code == code })
	}
	for i, l := range copies {
		address := g.urlOf(l)
		for _, f := range l.findings {
			// A preview's own origin counts as its domain.
			if f.Document = l.document.URL; isNew(f.Code) && (f.Code != "insecure-url" || !strings.HasPrefix(address, "https://")) {
				g.findings = append(g.findings, f)
			}
		}
		if (address != g.urlOf(shown) || l.entry.Type != shown.entry.Type) && isNew("copies-differ") {
			g.flag(l, catalog.Error, "copies-differ", "this copy of %s has another url or type than the one shown", "make the copies agree; placard build writes all from one source")
		}
		if i > 0 && copies[i-1].document == l.document && isNew("duplicate-entry") {
			g.flag(l, catalog.Warning, "duplicate-entry", "%s is listed twice with one version", "remove one, or give each its version")
		}
	}
}

// flag notes something about a copy. format takes its identifier.
func (g *group) flag(l listing, severity catalog.Severity, code, format, hint string) {
	g.findings = append(g.findings, catalog.Finding{
		Severity: severity, Code: code, Document: l.document.URL, Pointer: l.entry.Pointer,
		Message: fmt.Sprintf(format, l.entry.Identifier), Hint: hint,
	})
}

package discover

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/trust"
)

// An originReader holds what the targets on one origin share: a client, the fetched
// documents and keys, and one set of limits.
type originReader struct {
	options  Options
	client   *fetch.Client
	verifier *trust.Verifier
	// firstFetcher serves each target's first pass. retryFetcher serves the pass that follows
	// a digest mismatch, and fetches every document again.
	firstFetcher, retryFetcher *fetcher

	preview preview
	// wantedNames has the last segment of each target's selector, and the own name of one that is a whole identifier.
	wantedNames map[string]bool
	// keyPrefetch waits for the fetch of keys that [Options.ListKeys] starts.
	keyPrefetch sync.WaitGroup
}

// openOrigin returns the reader for targets that have one origin, and gives their URLs the canonical spelling.
func openOrigin(ctx context.Context, targets []*target, options Options) (*originReader, error) {
	first := targets[0]
	r := &originReader{options: options, wantedNames: map[string]bool{}}
	var err error
	if first.isPreview() {
		r.preview, err = identifyPreview(ctx, first, options)
		if err != nil {
			return nil, err
		}
	}
	r.client, err = newClient(first, r.preview.domain, options)
	if err != nil {
		return nil, err
	}
	for _, t := range targets {
		r.addTarget(t)
	}

	timeout := cmp.Or(options.SiteTimeout, limit.SiteTimeout)
	deadline := time.Now().Add(timeout)
	r.firstFetcher = &fetcher{client: r.client, siteTimeout: timeout, deadline: deadline}
	r.retryFetcher = &fetcher{client: r.client, siteTimeout: timeout, deadline: deadline, revalidate: true}
	r.verifier = &trust.Verifier{FetchKeys: r.firstFetcher.fetchKeys, AreOneHost: r.firstFetcher.areOneHost, At: options.At}
	// Start to fetch the keys now, so that they arrive while the catalogs are read.
	if domain, err := hostname.Domain(first.host()); err == nil && options.ListKeys {
		r.keyPrefetch.Go(func() { r.verifier.Keys(ctx, domain) })
	}
	return r, nil
}

// addTarget gives a target's URL the canonical spelling, and notes which entry the target asks for.
func (r *originReader) addTarget(t *target) {
	if t.folder != "" {
		t.url = homePageOf(r.preview.domain)
	} else if t.url != nil {
		t.url = r.client.Canonical(t.url)
	}
	if t.selector != "" {
		r.wantedNames[lastSegment(t.selector)] = true
		if urn.Name(t.selector) != "" {
			for _, segment := range urn.OwnName(t.selector) {
				r.wantedNames[segment] = true
			}
		}
	}
}

// newClient returns the HTTP client for t. If t is a preview, requests for previewDomain go to it.
func newClient(t *target, previewDomain string, options Options) (*fetch.Client, error) {
	settings := options.fetchConfig()
	if settings.Credential == nil && t.url != nil {
		settings.Credential = registryCredential(options.MCPRegistries, t.url)
	}
	settings.Preview = t.loopback
	settings.PreviewDomain = previewDomain
	settings.Map = map[string]string{}
	maps.Copy(settings.Map, options.Map)
	if t.folder != "" {
		settings.Map[previewDomain] = t.folder
	}
	return fetch.New(settings)
}

func (r *originReader) close() {
	r.keyPrefetch.Wait()
	r.client.Close()
}

// find returns the report on one target. After a digest mismatch it makes a second pass,
// since a deploy may have replaced the files between two requests.
func (r *originReader) find(ctx context.Context, t *target) (*Report, error) {
	first := &targetPass{originReader: r, target: t, fetcher: r.firstFetcher}
	report := first.run(ctx)
	if slices.ContainsFunc(report.Entries, mayBeMidDeploy) {
		retry := &targetPass{originReader: r, target: t, fetcher: r.retryFetcher}
		second := retry.run(ctx)
		if recheckedAllMismatches(report, second) {
			report = second
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	report.client = r.client
	report.Target = t.typed
	report.Preview = r.preview.domain
	report.Mapped = len(r.options.Map) > 0
	report.Findings = append(report.Findings, r.preview.findings...)
	return report, nil
}

// mayBeMidDeploy reports whether e failed in a way that a deploy in progress could explain.
func mayBeMidDeploy(e Entry) bool {
	return e.Code == trust.CodeDigestMismatch && (e.URL != "" || len(filesBoundBy(e)) > 0)
}

// recheckedAllMismatches reports whether the second pass read the catalog and the files behind each
// digest mismatch of the first. A host that merely stops answering must not clear a mismatch.
func recheckedAllMismatches(first, second *Report) bool {
	rereadDocuments := map[string]bool{}
	for _, d := range second.Documents {
		rereadDocuments[d.URL] = true
	}
	unhashedEntries := map[string]bool{}
	for _, e := range second.Entries {
		if e.Status != trust.Failed && (!coversArtifact(e) || lacksBoundFile(e)) {
			unhashedEntries[urn.Canonical(e.Identifier)] = true
		}
	}
	for _, e := range first.Entries {
		if mayBeMidDeploy(e) && (!rereadDocuments[e.Document] || unhashedEntries[urn.Canonical(e.Identifier)]) {
			return false
		}
	}
	return true
}

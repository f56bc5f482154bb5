// Package discover finds the catalogs and cards that a site publishes, and
// gives each entry a verdict.
//
// Everything fetched is treated as hostile. By default only public HTTPS
// addresses are reached, and sizes, counts and times are bounded.
package discover

import (
	"cmp"
	"context"
	"crypto/x509"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/trust"
)

// Options adjust [Find]. The zero value is safe for a target from a stranger.
type Options struct {
	// Entry keeps only the entries that it names, by identifier or its ending.
	// No other entry's artifact or keys are fetched.
	Entry string
	// ReadCards fetches each entry's card even where no signature needs it.
	// An entry's url may be a live endpoint, which then gets a GET request,
	// unless the entry has failed.
	ReadCards bool
	// ListKeys fills in [Entry.Keys]. The target's keys are then fetched beside
	// its catalogs, whether or not a signature needs them.
	ListKeys bool
	// At is the time to judge signatures at. Zero means now.
	At time.Time

	// AllowLocalTargets lets the target be a file, a folder or a loopback URL.
	// Set it only for a target that the person running the program typed.
	AllowLocalTargets bool
	// Map sends the requests for a host to a folder or to a base URL. The key
	// "*" is every other host, and turns DNS look-ups off. In a value, {host}
	// stands for the host.
	Map map[string]string
	// AllowNets are private ranges that may be reached.
	AllowNets []netip.Prefix
	// RootCAs replaces the system's trusted roots.
	RootCAs *x509.CertPool
	// DNSServer is the host:port to ask for discovery records. Empty means the system's.
	DNSServer string
	// Timeout bounds each fetch. Zero means 30 seconds.
	Timeout time.Duration
}

// Find reads a target and judges its entries. The target is a domain, a
// urn:air: identifier, or the URL of a site, a page, a catalog or a card.
//
// A site that is absent, broken or badly signed is no error: the report says
// so. The error is about the target's spelling or the options, or is ctx's.
func Find(ctx context.Context, target string, options Options) (*Report, error) {
	t, err := parseTarget(target, options)
	if err != nil {
		return nil, err
	}
	client, err := t.open(ctx, options)
	if err != nil {
		return nil, err
	}
	defer client.Close()

	r := &run{target: t, options: options, web: &web{client: client}}
	r.verifier = &trust.Verifier{FetchKeys: r.web.keys, AreOneHost: r.web.areOneHost, At: options.At}
	if domain, err := hostname.Domain(t.host()); err == nil && options.ListKeys {
		var early sync.WaitGroup
		defer early.Wait()
		early.Go(func() { r.verifier.Keys(ctx, domain) })
	}
	report := r.read(ctx)
	if slices.ContainsFunc(report.Entries, mayBeMidDeploy) {
		r.web = &web{client: client, fresh: true}
		if again := r.read(ctx); settles(again, report) {
			report = again
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	report.client = client
	report.Target, report.Preview, report.Mapped = target, t.preview, len(options.Map) > 0
	report.Findings = append(report.Findings, t.findings...)
	return report, nil
}

func mayBeMidDeploy(e Entry) bool { return e.Code == trust.CodeDigestMismatch && e.URL != "" }

// settles reports whether a second reading has seen all that the first one found
// at fault. A host that merely stops answering must not clear a mismatch.
func settles(again, first *Report) bool {
	reread, unhashed := map[string]bool{}, map[string]bool{}
	for _, d := range again.Documents {
		reread[d.URL] = true
	}
	for _, e := range again.Entries {
		unhashed[e.Identifier] = unhashed[e.Identifier] || e.Status != trust.Failed && !slices.Contains(e.Covers, trust.PartArtifact)
	}
	return !slices.ContainsFunc(first.Entries, func(e Entry) bool { return mayBeMidDeploy(e) && (!reread[e.Document] || unhashed[e.Identifier]) })
}

// A run is the reading of one target.
type run struct {
	target   *target
	options  Options
	web      *web
	verifier *trust.Verifier
}

func (r *run) read(ctx context.Context) *Report {
	var c *crawl
	switch t := r.target; {
	case t.file != "":
		c = r.readFile(ctx, t.file)
	case isHome(t.url):
		c = r.readSite(ctx, t.url)
	default:
		c = r.readURL(ctx, t.url)
	}
	return c.report(ctx, r.selector())
}

func (r *run) selector() string { return cmp.Or(r.target.identifier, r.options.Entry) }

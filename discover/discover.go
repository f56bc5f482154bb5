// Package discover finds the catalogs and cards that a site publishes, and
// gives each entry a verdict.
//
// Everything fetched is treated as hostile. By default only public HTTPS
// addresses are reached, and sizes, counts and times are bounded.
//
// # Stages
//
// A target passes through five stages. pipeline.go calls them in order, and the
// files of each stage start with its name.
//
//  1. Locate: work out where the target's catalogs may be, from well-known paths,
//     the home page, robots.txt and DNS.
//  2. Fetch: read those catalogs and the ones nested in them, collect every copy
//     of every entry, and note which hosts serve each document.
//  3. Verify: group the copies of the wanted entries by identifier, and have
//     package trust give each copy a verdict.
//  4. Merge: make one entry of the copies of each version, and report where they disagree.
//  5. Select: put each identifier's winning version first, and choose the entries of the [Report].
package discover

import (
	"cmp"
	"context"
	"crypto/x509"
	"log/slog"
	"net/http"
	"net/netip"
	"time"

	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/parallel"
)

// [FindAll] works on this many origins at once, and on this many queries about each.
const (
	maxParallelOrigins = 4
	maxParallelQueries = 4
)

// Options adjust [Find]. The zero value is safe for a target from a stranger.
type Options struct {
	// Entry keeps only the entries that it names, by identifier, by segments of its name, or by its ending.
	// No other entry's artifact or keys are fetched. If it names no entry, it may name one of
	// the [catalog.Card.ToolServers] of the target's agent, which is then the report's entry.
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

	// MCPRegistries are asked, in order, for a target of the form mcp:NAME[@VERSION].
	// With none, the official MCP Registry is.
	MCPRegistries []MCPRegistry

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
	// Credential, if set, is sent with the requests for documents on the one origin that it names.
	Credential *Credential
	// DNSServer is the host:port to ask for discovery records. Empty means the system's.
	DNSServer string
	// Timeout bounds each fetch. Zero means 30 seconds.
	Timeout time.Duration
	// SiteTimeout bounds all the fetches for one target. What is unread by then is
	// left out, and the report is truncated. Zero means five minutes.
	SiteTimeout time.Duration

	// Progress, if set, is told how many of the target's identifiers have been judged.
	// It is called with 0 first, and by one goroutine at a time for each target.
	Progress func(done, total int)

	// UserAgent replaces Placard's own in every request. Put a way to contact you in it.
	UserAgent string
	// WrapTransport, if set, lets you trace, limit or cache requests. It is called for each
	// site that is read, and returns the transport to use in place of next.
	//
	// next refuses private addresses and follows Map, so a request that bypasses it is not guarded.
	// Package connect uses the transport too, and its requests carry the user's credentials.
	WrapTransport func(next http.RoundTripper) http.RoundTripper
	// Logger, if set, gets a record at debug level for each document that is requested.
	Logger *slog.Logger

	// pool is set in the options of a [Client].
	pool *fetch.Pool
}

// Find reads a target and judges its entries. The target is a domain, a urn:air: identifier,
// the URL of a site, a page, a catalog, a card or a server.json, or mcp:NAME[@VERSION] for a server in an MCP registry.
//
// A site that is absent, broken or badly signed is no error: the report says
// so. The error is a [*TargetError], is about the options, or is ctx's.
//
// A program that makes many calls should use a [Client], which keeps its connections open.
func Find(ctx context.Context, target string, options Options) (*Report, error) {
	results := FindAll(ctx, []Query{{Target: target, Entry: options.Entry}}, options)
	return results[0].Report, results[0].Err
}

// A TargetError reports a target that is misspelt, or that the options do not allow.
type TargetError struct {
	Target string
	Err    error
}

func (e *TargetError) Error() string { return e.Err.Error() }

// Unwrap returns Err.
func (e *TargetError) Unwrap() error { return e.Err }

// A Query is one request to [FindAll].
type Query struct {
	// Target is a target as [Find] takes it.
	Target string
	// Entry takes the place of [Options.Entry] for this target.
	Entry string
}

// A Result is what [Find] would return for a [Query].
type Result struct {
	Report *Report
	Err    error
}

// FindAll is [Find] for many queries, and returns a result for each. Queries about
// one site share one reading of it, under one set of limits, so the cost does not
// grow with the number of queries times the size of the site.
func FindAll(ctx context.Context, queries []Query, options Options) []Result {
	results := make([]Result, len(queries))
	var batches []*originBatch
	byOrigin := map[string]*originBatch{}
	inRegistry := make([]*registryTarget, len(queries))
	for i, query := range queries {
		var t *target
		var err error
		inRegistry[i], err = parseRegistryTarget(query.Target, options)
		if inRegistry[i] != nil {
			continue
		}
		if err == nil {
			t, err = parseTarget(query.Target, options)
		}
		if err != nil {
			results[i].Err = &TargetError{Target: query.Target, Err: err}
			continue
		}
		t.typed = query.Target
		t.selector = cmp.Or(t.selector, query.Entry)

		origin := t.origin()
		b := byOrigin[origin]
		if b == nil {
			b = new(originBatch)
			byOrigin[origin] = b
			batches = append(batches, b)
		}
		b.targets = append(b.targets, t)
		b.results = append(b.results, &results[i])
	}
	parallel.Each(len(batches), maxParallelOrigins, func(i int) { batches[i].findAll(ctx, options) })
	parallel.Each(len(queries), maxParallelQueries, func(i int) {
		if t := inRegistry[i]; t != nil {
			results[i].Report, results[i].Err = t.find(ctx, queries[i], options)
		} else {
			results[i] = orInRegistry(ctx, queries[i], results[i], options)
		}
	})
	return results
}

// An originBatch is the targets that have one origin, and where to put the result of each.
type originBatch struct {
	targets []*target
	results []*Result
}

// findAll fills in the batch's results.
func (b *originBatch) findAll(ctx context.Context, options Options) {
	reader, err := openOrigin(ctx, b.targets, options)
	if err != nil {
		for _, result := range b.results {
			result.Err = err
		}
		return
	}
	defer reader.close()
	parallel.Each(len(b.targets), maxParallelQueries, func(i int) {
		b.results[i].Report, b.results[i].Err = reader.find(ctx, b.targets[i])
	})
}

package watch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"regexp"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/fetch/memory"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/parallel"
	"github.com/placard/placard/internal/registry/crawl"
)

const (
	// probesPerHost run at once. It is one less than a visit may have requests, since a session over SSE holds one open.
	probesPerHost = 3
	// bytesPerProbe is about what a session takes before it has read anything: its goroutines, connection and buffers.
	bytesPerProbe = 200 << 10
)

// A batch is the leased probes of one host.
type batch struct {
	host    string
	results []*result
}

// A result is a probe, and what it found.
type result struct {
	*store.Probe
	isDone bool
	// state is empty if the probe was skipped.
	state listing.LiveState
	// found has the tools. It is nil unless a server listed them.
	found *listing.Probe
	at    time.Time
	// retryAfter is the wait that the server asked for.
	retryAfter time.Duration
}

func newBatch(host string, probes []*store.Probe) *batch {
	b := &batch{host: host}
	for _, probe := range probes {
		b.results = append(b.results, &result{Probe: probe})
	}
	return b
}

// probeBatch fills in a batch's results. If the budget stops it, it goes on later with those that are not done.
func (p Prober) probeBatch(ctx context.Context, b *batch) {
	// The only errors are that of ctx, and that the answers do not fit in the budget. Those that are left then count as skipped.
	_ = p.Crawler.Visit(ctx, func(ctx context.Context, visit crawl.Visit) error {
		parallel.Each(len(b.results), probesPerHost, func(i int) {
			r := b.results[i]
			if r.isDone || ctx.Err() != nil {
				return
			}
			attempt := result{Probe: r.Probe, isDone: true}
			p.probe(ctx, visit, &attempt)
			if ctx.Err() == nil {
				attempt.at = p.now()
				*r = attempt
			}
		})
		return ctx.Err()
	})
}

// probe makes one probe, and fills in what it found.
func (p Prober) probe(ctx context.Context, visit crawl.Visit, r *result) {
	seen := &observer{budget: ctx}
	defer seen.releaseMemory()
	if seen.take(bytesPerProbe) != nil {
		return
	}
	timeout := min(cmp.Or(p.Crawler.Find.Timeout, limit.LiveProbe), limit.LiveProbe)
	if err := checkAllowed(ctx, visit, r.URL, timeout); err != nil {
		r.state = stateOfUnanswered(err)
		return
	}
	client := visit.Client(seen.wrap)
	var err error
	if r.Transport == listing.TransportCard {
		err = readCard(ctx, client, r.URL, timeout)
	} else {
		r.found, err = listTools(ctx, client, r.Probe, timeout)
	}
	r.state, r.retryAfter = seen.judge(err)
	if r.found != nil {
		_ = memory.Take(ctx, r.found.ToolBytes()) // A failure ends ctx.
	}
}

func checkAllowed(ctx context.Context, visit crawl.Visit, address string, timeout time.Duration) error {
	u, err := url.Parse(address)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return visit.Check(ctx, u)
}

func listTools(ctx context.Context, client *fetch.Client, p *store.Probe, timeout time.Duration) (*listing.Probe, error) {
	dialer, err := dial.NewDialer(client, catalog.Remote{Transport: p.Transport, URL: p.URL}, dial.Credentials{}, timeout)
	if err != nil {
		return nil, err
	}
	definitions, err := dialer.Definitions(ctx)
	if err != nil {
		return nil, err
	}
	return (&listing.Probe{Transport: p.Transport, URL: p.URL}).WithTools(definitions.Tools), nil
}

func readCard(ctx context.Context, client *fetch.Client, address string, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response, err := client.Get(ctx, fetch.Request{URL: address, Accept: "application/json", Limit: limit.Card})
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	card, err := catalog.ParseCard(body)
	if err == nil && card.Kind != catalog.KindA2A {
		return errors.New("it is no agent's card")
	}
	return err
}

// wantsCredentials matches the JSON-RPC errors of servers that ask for a key with no HTTP status to say so.
var wantsCredentials = regexp.MustCompile(`(?i)unauthori[sz]ed|unauthenticated|authentication|api[ _-]?key`)

// judge returns the state that a probe showed, if any. err is how it ended.
func (o *observer) judge(err error) (state listing.LiveState, retryAfter time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case err == nil:
		return listing.LiveUp, 0
	case o.isTurnedAway:
		return "", o.retryAfter
	case o.isChallenged, errors.Is(err, dial.ErrRejected) && wantsCredentials.MatchString(err.Error()):
		return listing.LiveNeedsAuth, 0
	case o.hasFailed, errors.Is(err, dial.ErrTimeout), fetch.IsDown(err):
		return listing.LiveDown, o.retryAfter
	}
	return listing.LiveNotMCP, 0
}

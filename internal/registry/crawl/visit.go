package crawl

import (
	"context"
	"net/http"
	"net/url"

	"github.com/placard/placard/internal/fetch"
)

// A Visit sends requests that are part of no crawl as a crawl would: through the address guard, by
// robots.txt and Retry-After, and within each host's limit on requests, which it shares with the crawls.
type Visit struct{ transport *politeTransport }

// Visit runs some work within the memory budget of the crawls, which may stop it to make room and start it again later.
func (c *Crawler) Visit(ctx context.Context, work func(context.Context, Visit) error) error {
	return c.memory.Run(ctx, func(ctx context.Context) error {
		return work(ctx, Visit{transport: &politeTransport{crawler: c}})
	})
}

// Check reads robots.txt, unless the visit already has. It returns the error that a request for u would be refused with.
func (v Visit) Check(ctx context.Context, u *url.URL) error {
	client := v.transport.crawler.client
	u = client.Canonical(u)
	if err := client.Check(u); err != nil {
		return err
	}
	robots := v.transport.robotsFor(ctx, originOf(u))
	if robots.err == nil && !robots.allows(u.RequestURI()) {
		return errDisallowed
	}
	return robots.err
}

// Client returns a client for the visit. wrap is given its transport, and returns the one to use.
func (v Visit) Client(wrap func(http.RoundTripper) http.RoundTripper) *fetch.Client {
	return v.transport.crawler.client.WithTransport(wrap(v.transport))
}

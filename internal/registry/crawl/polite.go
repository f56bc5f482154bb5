package crawl

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/hostname"
)

// maxAttempts is how many times a request is sent to a host that keeps asking for a short wait.
const maxAttempts = 3

// A politeTransport sends the requests of one crawl. It obeys robots.txt and Retry-After, and limits the requests to each host.
type politeTransport struct {
	crawler *Crawler
	// sourceHost and sourceOrigin are those of the source that is being crawled.
	sourceHost, sourceOrigin string
	// token is the source's bearer token, if it has one. It is sent only to sourceOrigin.
	token string

	// blockedHosts maps a host that this crawl must not ask again to the error that says why.
	blockedHosts sync.Map
	// semaphores maps a host to the semaphore that limits this crawl's requests to it.
	semaphores sync.Map
	// robotsLoaders maps an origin to a func() *robotsFile, which reads the file the first time that it is called.
	robotsLoaders sync.Map
}

func newPoliteTransport(c *Crawler, source *store.Source) *politeTransport {
	t := &politeTransport{crawler: c, sourceHost: source.Host}
	if u, err := url.Parse(config.SourceURL(source.Name)); err == nil {
		t.sourceOrigin = originOf(u)
	}
	return t
}

func originOf(u *url.URL) string { return u.Scheme + "://" + u.Host }

// RoundTrip sends a request, if its origin's robots.txt allows it.
func (t *politeTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.crawler.client.Check(request.URL); err != nil {
		return nil, err
	}
	robots := t.robotsFor(request.Context(), originOf(request.URL))
	if robots.err != nil {
		return nil, robots.err
	}
	if path := request.URL.RequestURI(); path == robotsPath {
		// Discovery reads robots.txt too, for links to catalogs.
		if cached := robots.cachedResponse(); cached != nil {
			return cached, nil
		}
	} else if !robots.allows(path) {
		return nil, errDisallowed
	}
	return t.send(request)
}

// robotsFor returns an origin's robots.txt. It is read once in a crawl, and concurrent requests wait for that.
func (t *politeTransport) robotsFor(ctx context.Context, origin string) *robotsFile {
	load, _ := t.robotsLoaders.LoadOrStore(origin, sync.OnceValue(func() *robotsFile { return t.readRobots(ctx, origin) }))
	return load.(func() *robotsFile)()
}

// send sends a request within its host's limits, and tries again if the host asks for a short wait.
func (t *politeTransport) send(request *http.Request) (*http.Response, error) {
	name := hostname.FromURL(request.URL)
	host := t.crawler.host(name)
	if reason, isBlocked := t.blockedHosts.Load(name); isBlocked {
		return nil, reason.(error)
	}
	crawlRequests, _ := t.semaphores.LoadOrStore(name, make(semaphore, maxRequestsPerHostPerCrawl))
	request = t.withToken(request)

	for attempt := 1; ; attempt++ {
		release, err := host.acquire(request.Context(), crawlRequests.(semaphore))
		if err != nil {
			return nil, err
		}
		response, err := t.crawler.client.RoundTrip(request)
		if err != nil {
			release()
			return nil, err
		}
		response.Body = bodyWithCloseHook{ReadCloser: response.Body, onClose: release}

		wait := min(fetch.RetryAfter(response), maxRetryAfter)
		if wait == 0 {
			return response, nil
		}
		t.recordRetryAfter(name, host, wait)
		// A probe's request has a body, which cannot be sent twice.
		if wait > maxRetryWait || attempt == maxAttempts || request.Method == http.MethodPost {
			return response, nil
		}
		_ = response.Body.Close()
	}
}

// withToken returns the request with the source's token, if it goes to the source's own origin.
func (t *politeTransport) withToken(request *http.Request) *http.Request {
	if t.token == "" || originOf(request.URL) != t.sourceOrigin {
		return request
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+t.token)
	return request
}

// recordRetryAfter notes that a host has asked us to wait. A long wait applies to other crawls only if it came from this
// source's own host. Otherwise any site could stop a host from being crawled, by linking to a URL there that answers 429.
func (t *politeTransport) recordRetryAfter(name string, host *hostState, wait time.Duration) {
	retryAt := time.Now().Add(wait)
	if wait > maxRetryWait && name != t.sourceHost {
		t.blockedHosts.Store(name, rateLimitedError(retryAt))
		return
	}
	host.postpone(retryAt)
}

// A bodyWithCloseHook calls onClose after the body is closed.
type bodyWithCloseHook struct {
	io.ReadCloser
	onClose func()
}

func (b bodyWithCloseHook) Close() error {
	defer b.onClose()
	return b.ReadCloser.Close()
}

package discover

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/trust"
)

const acceptCatalog = catalog.TypeARD + ", " + catalog.TypeCatalog + ", application/json;q=0.9, */*;q=0.1"

var errSiteLimit = &fetch.Error{
	Code:    codeSiteLimit,
	Message: "the site's documents together pass the limit of " + limit.MiB(limit.Site),
	Hint:    "name one catalog or one entry",
}

// web is one run's view of the network. It reads each document once, so the
// bytes that are hashed are the bytes that were parsed.
type web struct {
	client *fetch.Client
	fresh  bool

	answers  sync.Map // URL → func() *answer
	timeouts sync.Map // host → *atomic.Int32
	held     atomic.Int64
}

// An answer is a body, or why there is none.
type answer struct {
	*fetch.Response
	body []byte
	err  error
}

func (w *web) catalog(ctx context.Context, u *url.URL) *answer {
	return w.once(ctx, fetch.Request{URL: u.String(), Accept: acceptCatalog, Limit: limit.Catalog})
}

func (w *web) once(ctx context.Context, request fetch.Request) *answer {
	key := request.URL
	if request.Cut {
		key = "cut " + key // a part must never be hashed for the whole
	}
	read, _ := w.answers.LoadOrStore(key, sync.OnceValue(func() *answer {
		a := w.read(ctx, request)
		if a.err == nil && len(a.Chain) > 1 && !request.Cut {
			direct := &answer{Response: &fetch.Response{Chain: []*url.URL{a.URL()}, Header: a.Header}, body: a.body}
			w.answers.LoadOrStore(a.URL().String(), func() *answer { return direct })
		}
		return a
	}))
	return read.(func() *answer)()
}

// read holds a body in memory, and counts it against the site's limit.
func (w *web) read(ctx context.Context, request fetch.Request) *answer {
	a, held := new(answer), 0
	a.Response, a.err = w.stream(ctx, request, func(response *fetch.Response) (err error) {
		// Room that is promised and never filled counts against the limit too.
		if held = int(response.Size); !w.hold(held) {
			return errSiteLimit
		}
		buffer := bytes.NewBuffer(make([]byte, 0, held+bytes.MinRead))
		if _, err = buffer.ReadFrom(io.LimitReader(response.Body, response.Size)); err == nil {
			var more int64
			more, err = buffer.ReadFrom(counted{response.Body, w})
			held += int(more)
		}
		a.body = buffer.Bytes()
		return err
	})
	if a.err != nil {
		w.held.Add(-int64(held))
		a.body = nil
	}
	return a
}

// hold reports whether the site's limit has room for size more bytes.
func (w *web) hold(size int) bool { return w.held.Add(int64(size)) <= limit.Site }

type counted struct {
	io.Reader
	web *web
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if !c.web.hold(n) {
		return n, errSiteLimit
	}
	return n, err
}

// stream gives up on a host that keeps timing out, or a catalog of many slow
// URLs would hold a reader for days.
func (w *web) stream(ctx context.Context, request fetch.Request, use func(*fetch.Response) error) (*fetch.Response, error) {
	u, _ := url.Parse(request.URL)
	if u == nil {
		return w.client.Get(ctx, request) // it says what is wrong
	}
	stored, _ := w.timeouts.LoadOrStore(u.Host, new(atomic.Int32))
	timeouts := stored.(*atomic.Int32)
	if timeouts.Load() >= limit.Timeouts {
		return &fetch.Response{Chain: []*url.URL{u}}, &fetch.Error{
			Code: fetch.CodeTimeout, Message: fmt.Sprintf("it was not asked for, since %s has timed out %d times", u.Host, limit.Timeouts),
			Hint: "try again later",
		}
	}
	request.Fresh = w.fresh
	response, err := w.client.Get(ctx, request)
	if err == nil {
		err = use(response)
		_ = response.Body.Close()
	}
	if cause, ok := errors.AsType[*fetch.Error](err); ok && cause.Code == fetch.CodeTimeout {
		timeouts.Add(1)
	}
	return response, err
}

// artifact fetches what an entry's url holds.
func (w *web) artifact(ctx context.Context, address string, kind catalog.Kind) (artifact *trust.Artifact, err error) {
	request := fetch.Request{URL: address, Limit: limit.Artifact}
	if isCard(kind) {
		request.Accept, request.Limit = acceptCard(kind), limit.Card
	}
	if read, ok := w.answers.Load(address); ok {
		a := read.(func() *answer)()
		if a.err != nil {
			return nil, a.err
		}
		if int64(len(a.body)) <= request.Limit {
			return trust.ReadArtifact(bytes.NewReader(a.body), hostname.Of(a.URL()))
		}
	}
	_, err = w.stream(ctx, request, func(response *fetch.Response) (err error) {
		artifact, err = trust.ReadArtifact(response.Body, hostname.Of(response.URL()))
		return err
	})
	return artifact, err
}

func isCard(kind catalog.Kind) bool { return kind == catalog.KindMCP || kind == catalog.KindA2A }

func typeOfCard(kind catalog.Kind) string {
	if kind == catalog.KindMCP {
		return catalog.TypeServerCard
	}
	return catalog.TypeAgentCard
}

func acceptCard(kind catalog.Kind) string {
	return typeOfCard(kind) + ", application/json;q=0.9, */*;q=0.1"
}

// keys is [trust.Verifier.FetchKeys].
func (w *web) keys(ctx context.Context, address string) (body []byte, redirects []string, err error) {
	host := hostname.OfURL(address)
	a := w.read(ctx, fetch.Request{URL: address, Limit: limit.Card, Follow: func(next *url.URL) bool {
		return hostname.Of(next) == host || hostname.AreTwins(hostname.Of(next), host)
	}})
	return a.body, texts(a.Chain[1:]), a.err
}

// areOneHost is [trust.Verifier.AreOneHost], for any two hosts.
func (w *web) areOneHost(ctx context.Context, a, b string) bool {
	leadsTo := func(from, to string) bool {
		return slices.ContainsFunc(catalogPaths, func(path string) bool {
			chain := w.catalog(ctx, at(homeOf(from), path)).Chain
			return len(chain) > 1 && slices.ContainsFunc(chain, func(hop *url.URL) bool { return hostname.Of(hop) == to })
		})
	}
	return a == b || hostname.AreTwins(a, b) && (leadsTo(a, b) || leadsTo(b, a))
}

// resolve makes a document's reference absolute, in the spelling that is compared.
func (w *web) resolve(base *url.URL, reference string) (*url.URL, error) {
	u, err := url.Parse(reference)
	if err != nil {
		return nil, &fetch.Error{Code: fetch.CodeRefusedURL, Message: fmt.Sprintf("%.200q is not a URL", reference), Hint: "correct it"}
	}
	if base != nil {
		u = base.ResolveReference(u)
	}
	return w.client.Canonical(u), nil
}

// at returns the URL of an absolute path on base's origin.
func at(base *url.URL, path string) *url.URL { return base.ResolveReference(&url.URL{Path: path}) }

func texts(urls []*url.URL) []string {
	var out []string
	for _, u := range urls {
		out = append(out, u.String())
	}
	return out
}

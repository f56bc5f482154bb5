package fetch

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/hostname"
)

const (
	// anyHost is the key in [Config.Map] for every host that has no key of its own.
	anyHost = "*"
	// hostPlaceholder stands for the requested host in a value of [Config.Map].
	hostPlaceholder = "{host}"
)

// A router sends each request to where the user mapped its host, or else
// through the guard.
type router struct {
	Config
	guard Guard
	pool  *Pool
}

func newRouter(config Config) (*router, error) {
	r := &router{Config: config, guard: config.AllowNets, pool: config.Pool}
	if !r.pool.isUsableWith(config) {
		r.pool = NewPool(config.AllowNets, config.RootCAs)
	}
	r.Map = map[string]string{}
	for host, destination := range config.Map {
		if err := checkDestination(destination); err != nil {
			return nil, fmt.Errorf("cannot map %s: %w", host, err)
		}
		r.Map[hostname.FromURL(&url.URL{Host: host})] = destination
	}
	return r, nil
}

// isBaseURL reports whether a value of [Config.Map] is a base URL, and not a folder.
func isBaseURL(destination string) bool { return strings.Contains(destination, "://") }

// checkDestination returns an error unless a value of [Config.Map] is a base URL or a folder that exists.
func checkDestination(destination string) error {
	if isBaseURL(destination) {
		u, err := url.Parse(strings.ReplaceAll(destination, hostPlaceholder, "host"))
		isHTTP := err == nil && (u.Scheme == "http" || u.Scheme == "https")
		if !isHTTP || u.Host == "" {
			return fmt.Errorf("%q is not a base URL such as http://127.0.0.1:8080", destination)
		}
		return nil
	}
	folder := destination
	if before, _, found := strings.Cut(destination, hostPlaceholder); found {
		// Only the folder above the placeholder can be checked before a host is known.
		folder = before[:strings.LastIndexAny(before, `/\`)+1] + "."
	}
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return fmt.Errorf("%q is not a folder, nor a base URL such as http://127.0.0.1:8080", folder)
	}
	return nil
}

// isPreviewOrigin reports whether u is on the loopback origin of a preview.
func (r *router) isPreviewOrigin(u *url.URL) bool {
	return r.Preview != nil && u.Scheme == r.Preview.Scheme && strings.EqualFold(u.Host, r.Preview.Host)
}

// isPreviewDomain reports whether the canonical URL u is on the domain that a preview stands in for.
func (r *router) isPreviewDomain(u *url.URL) bool {
	return r.Preview != nil && u.Host == r.PreviewDomain
}

// RoundTrip makes one request, and charges it to the context's [Budget] if there is one. It follows no redirect.
func (r *router) RoundTrip(request *http.Request) (*http.Response, error) {
	budget, ok := request.Context().Value(budgetKey{}).(*Budget)
	if !ok {
		return r.route(request)
	}
	if err := budget.chargeRequest(request.URL.Hostname()); err != nil {
		return nil, err
	}
	response, err := r.route(request)
	if err != nil {
		return nil, err
	}
	response.Body = budgetedBody{ReadCloser: response.Body, budget: budget}
	return response, nil
}

// route sends a request to the preview, to where its host is mapped, or to the internet.
func (r *router) route(request *http.Request) (*http.Response, error) {
	if err := checkURL(request.URL); err != nil {
		return nil, err
	}
	if r.isPreviewDomain(request.URL) {
		request = request.Clone(request.Context())
		request.Host = r.Preview.Host
		return r.sendToBaseURL(request, r.Preview.String())
	}
	host := hostname.FromURL(request.URL)
	if destination, ok := r.Map[host]; ok {
		return r.sendToDestination(request, host, destination)
	}
	// Mapping every host does not let a document name a private one.
	refusal := r.guard.checkLiteral(host)
	if destination, ok := r.Map[anyHost]; ok && refusal == nil {
		return r.sendToDestination(request, host, destination)
	}
	if host == r.TrustedHost {
		return r.pool.proxied.RoundTrip(request) // With no proxy for the host, this dials it directly.
	}
	if refusal != nil {
		return nil, refusal
	}
	return r.sendToInternet(request)
}

// checkURL returns an error unless u is an https:// URL with a host and no user name.
func checkURL(u *url.URL) error {
	if u.Scheme != "https" || u.Hostname() == "" || u.User != nil {
		return newError(catalog.CodeRefusedURL, "%.200q is not a plain https:// address, so it was not fetched", u.Redacted())
	}
	return nil
}

// sendToDestination sends a request for host to a value of [Config.Map].
func (r *router) sendToDestination(request *http.Request, host, destination string) (*http.Response, error) {
	if strings.Contains(destination, hostPlaceholder) {
		// The host becomes part of a path or a URL, so it must be a plain name.
		if _, err := hostname.Domain(host); err != nil {
			return nil, newError(catalog.CodeRefusedURL, "%v", err)
		}
		destination = strings.ReplaceAll(destination, hostPlaceholder, host)
	}
	if isBaseURL(destination) {
		return r.sendToBaseURL(request.Clone(request.Context()), destination)
	}
	return serveFromFolder(destination, request.URL.Path)
}

// sendToBaseURL sends a request to its path under base. It changes the request, so the caller passes a clone.
func (r *router) sendToBaseURL(request *http.Request, base string) (*http.Response, error) {
	u, err := url.Parse(strings.TrimSuffix(base, "/") + request.URL.RequestURI())
	if err != nil {
		return nil, err
	}
	request.URL = u
	return r.pool.mapped.RoundTrip(request)
}

// sendToInternet sends a request to its own host, directly or through the environment's proxy. The guard checks both ways.
func (r *router) sendToInternet(request *http.Request) (*http.Response, error) {
	proxy, err := r.pool.proxyFor(request.URL)
	if err != nil {
		return nil, err
	}
	if proxy == nil {
		return r.pool.guarded.RoundTrip(request)
	}
	if err := r.guard.checkResolved(request.Context(), request.URL.Hostname()); err != nil {
		return nil, err
	}
	return r.pool.proxied.RoundTrip(request)
}

package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/placard/placard/internal/hostname"
)

// A router sends each request to where the user mapped its host, or else
// through the guard.
type router struct {
	Config
	proxyFor func(*url.URL) (*url.URL, error)
	// Only guarded dials what a document names. The others dial what the user named.
	guarded, proxied, mapped *http.Transport
}

func newRouter(config Config) (*router, error) {
	r := &router{Config: config, proxyFor: httpproxy.FromEnvironment().ProxyFunc()}
	r.Map = map[string]string{}
	for host, target := range config.Map {
		if err := checkTarget(target); err != nil {
			return nil, fmt.Errorf("cannot map %s: %w", host, err)
		}
		r.Map[hostname.Of(&url.URL{Host: host})] = target
	}
	transport := func(dial func(context.Context, string, string) (net.Conn, error)) *http.Transport {
		return &http.Transport{
			DialContext: dial, ForceAttemptHTTP2: true,
			TLSClientConfig: &tls.Config{RootCAs: config.RootCAs, MinVersion: tls.VersionTLS12},
			MaxIdleConns:    256, MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: 256 << 10,
		}
	}
	r.guarded = transport((&net.Dialer{Control: Guard(config.AllowNets).control}).DialContext)
	r.mapped = transport(dialNamed)
	r.mapped.MaxIdleConnsPerHost = r.mapped.MaxIdleConns // one server may stand for every host
	r.proxied = transport(dialNamed)
	r.proxied.Proxy = func(request *http.Request) (*url.URL, error) { return r.proxyFor(request.URL) }
	return r, nil
}

// dialNamed knows that name.localhost is this machine, as not every resolver does.
func dialNamed(ctx context.Context, network, address string) (net.Conn, error) {
	if host, port, err := net.SplitHostPort(address); err == nil && strings.HasSuffix(host, ".localhost") {
		address = net.JoinHostPort("localhost", port)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func isBaseURL(target string) bool { return strings.Contains(target, "://") }

func checkTarget(target string) error {
	if isBaseURL(target) {
		u, err := url.Parse(strings.ReplaceAll(target, "{host}", "host"))
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return fmt.Errorf("%q is not a base URL such as http://127.0.0.1:8080", target)
		}
		return nil
	}
	if before, _, found := strings.Cut(target, "{host}"); found {
		target = before[:strings.LastIndexAny(before, `/\`)+1] + "."
	}
	if info, err := os.Stat(target); err != nil || !info.IsDir() {
		return fmt.Errorf("%q is not a folder, nor a base URL such as http://127.0.0.1:8080", target)
	}
	return nil
}

func (r *router) close() {
	for _, transport := range []*http.Transport{r.guarded, r.proxied, r.mapped} {
		transport.CloseIdleConnections()
	}
}

// Canonical returns the one spelling of u that is fetched and compared. In a
// preview, the origin that was typed becomes the domain.
func (c *Client) Canonical(u *url.URL) *url.URL {
	out := *u
	out.Fragment, out.RawFragment = "", ""
	if p := c.router.Preview; p != nil && u.Scheme == p.Scheme && strings.EqualFold(u.Host, p.Host) {
		out.Scheme, out.Host = "https", c.router.PreviewDomain
	} else if domain, err := hostname.Domain(u.Hostname()); err == nil {
		if out.Host = domain; u.Port() != "" && u.Port() != "443" {
			out.Host += ":" + u.Port()
		}
	}
	if out.Path == "" && out.Host != "" {
		out.Path = "/"
	}
	return &out
}

// RoundTrip makes one guarded request, for a protocol other than a plain GET.
// It follows no redirect, and bounds neither size nor time. The error is an [*Error].
func (c *Client) RoundTrip(request *http.Request) (*http.Response, error) {
	routed := request.Clone(request.Context())
	routed.URL = c.Canonical(request.URL)
	routed.Host = routed.URL.Host
	if routed.Header.Get("User-Agent") == "" {
		routed.Header.Set("User-Agent", UserAgent)
	}
	response, err := c.router.RoundTrip(routed)
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, c.classify(err)
	}
	response.Request = request
	return response, nil
}

// Check returns an error if u is refused on its face. It looks up no name, and sends nothing.
func (c *Client) Check(u *url.URL) error {
	u = c.Canonical(u)
	if err := checkURL(u); err != nil || c.router.Map[hostname.Of(u)] != "" || c.router.Preview != nil && u.Host == c.router.PreviewDomain {
		return err
	}
	return c.router.checkLiteral(hostname.Of(u))
}

func checkURL(u *url.URL) error {
	if u.Scheme != "https" || u.Hostname() == "" || u.User != nil {
		return failure(CodeRefusedURL, "%.200q is not a plain https:// address, so it was not fetched", u.Redacted())
	}
	return nil
}

// CloseIdleConnections is [Client.Close] under the name that net/http looks for.
func (c *Client) CloseIdleConnections() { c.Close() }

// Detour returns where the user has sent the requests for u, or "" if they go to its own host.
func (c *Client) Detour(u *url.URL) string {
	r, u := c.router, c.Canonical(u)
	if r.Preview != nil && u.Host == r.PreviewDomain {
		return r.Preview.String()
	}
	host := hostname.Of(u)
	return strings.ReplaceAll(cmp.Or(r.Map[host], r.Map["*"]), "{host}", host)
}

// Folder returns the folder that answers for u, or "".
func (c *Client) Folder(u *url.URL) string {
	if detour := c.Detour(u); !isBaseURL(detour) {
		return detour
	}
	return ""
}

func (r *router) route(request *http.Request) (*http.Response, error) {
	u, host := request.URL, hostname.Of(request.URL)
	if err := checkURL(u); err != nil {
		return nil, err
	}
	if r.Preview != nil && u.Host == r.PreviewDomain {
		request = request.Clone(request.Context())
		request.Host = r.Preview.Host
		return r.toBase(request, r.Preview.String())
	}
	target, isMapped := r.Map[host]
	if !isMapped {
		if err := r.checkLiteral(host); err != nil {
			return nil, err
		}
		target, isMapped = r.Map["*"]
	}
	if !isMapped {
		return r.toInternet(request)
	}
	// The host becomes part of a path or a URL, so it must be a plain name.
	if _, err := hostname.Domain(host); err != nil && strings.Contains(target, "{host}") {
		return nil, failure(CodeRefusedURL, "%v", err)
	}
	if target = strings.ReplaceAll(target, "{host}", host); isBaseURL(target) {
		return r.toBase(request.Clone(request.Context()), target)
	}
	return fromFolder(target, u.Path)
}

// checkLiteral refuses a host that is private on its face, with or without a map.
func (r *router) checkLiteral(host string) error {
	if addr, err := netip.ParseAddr(host); err == nil {
		return Guard(r.AllowNets).Check(addr)
	}
	if hostname.IsLoopback(host) {
		return Guard(r.AllowNets).Check(netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	}
	return nil
}

func (r *router) toBase(request *http.Request, base string) (*http.Response, error) {
	u, err := url.Parse(strings.TrimSuffix(base, "/") + request.URL.RequestURI())
	if err != nil {
		return nil, err
	}
	request.URL = u
	return r.mapped.RoundTrip(request)
}

func (r *router) toInternet(request *http.Request) (*http.Response, error) {
	proxy, err := r.proxyFor(request.URL)
	if err != nil {
		return nil, err
	}
	if proxy == nil {
		return r.guarded.RoundTrip(request)
	}
	if err := Guard(r.AllowNets).checkHost(request.Context(), request.URL.Hostname()); err != nil {
		return nil, err
	}
	return r.proxied.RoundTrip(request)
}

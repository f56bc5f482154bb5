// Package ardclient asks an ARD registry.
package ardclient

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/limit"
)

// A Client asks one registry. It follows no redirect, so its token goes nowhere else.
type Client struct {
	// URL is the registry as it was named.
	URL string
	// Token, if set before the first request, is sent in place of the one in the environment.
	Token string
	// tokenEnv names the environment variable that holds the token, if there is one.
	tokenEnv string
	client   *fetch.Client
	// hasFixedBase reports that URL has a path. It is then the API's own URL, and no catalog is asked.
	hasFixedBase bool
	// base caches the result of [Client.Base]. It is nil until that is known.
	base atomic.Pointer[string]
}

// New returns the client for a registry that the user or the operator named, which may therefore be on this machine.
func New(registry *config.Target, settings fetch.Config) (*Client, error) {
	u, err := url.Parse(registry.URL)
	if err != nil {
		return nil, err
	}
	c := &Client{URL: registry.URL, tokenEnv: registry.TokenEnv, hasFixedBase: u.Path != ""}
	if c.hasFixedBase {
		c.base.Store(&c.URL)
	}
	c.client, err = fetch.New(settings.ForRegistry(u))
	return c, err
}

// Close drops idle connections.
func (c *Client) Close() { c.client.Close() }

// Base returns the URL that the API's routes are under. For a registry that was
// named by its origin, that is the one in its site's catalog, if it is on that origin.
func (c *Client) Base(ctx context.Context) (string, error) {
	if base := c.base.Load(); base != nil {
		return *base, nil
	}
	// With no catalog the API is at the origin. That is remembered only if the site says that it has
	// none, since a refusal or an error says nothing of what is there.
	isCertain := true
	for _, catalogPath := range []string{"/.well-known/ard.json", "/.well-known/ai-catalog.json"} {
		_, body, err := c.client.Read(ctx, fetch.Request{URL: c.URL + catalogPath, Limit: limit.Catalog})
		if fetch.IsDown(err) || fetch.GaveNoAnswer(err) {
			return "", err
		}
		if apiPath := registryPath(body, c.URL); apiPath != "" {
			base := c.URL + apiPath
			c.base.Store(&base)
			return base, nil
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			isCertain = false
		}
	}
	if isCertain {
		c.base.Store(&c.URL)
	}
	return c.URL, nil
}

// registryPath returns the path of the first registry that a catalog lists on an origin, or "".
// The path has no final slash and no /search.
func registryPath(catalogJSON []byte, origin string) string {
	parsed, err := catalog.Parse(catalogJSON)
	if err != nil {
		return ""
	}
	host := hostname.FromRawURL(origin)
	for _, entry := range parsed.Entries {
		u, err := url.Parse(entry.URL)
		if err != nil || catalog.KindOf(entry.Type) != catalog.KindRegistry {
			continue
		}
		// A site on this machine names its public origin, so there any host will do.
		if u.Host == "" || hostname.FromURL(u) == host || hostname.IsLoopback(host) {
			absolute := "/" + strings.TrimPrefix(u.EscapedPath(), "/")
			return strings.TrimSuffix(strings.TrimRight(absolute, "/"), searchPath)
		}
	}
	return ""
}

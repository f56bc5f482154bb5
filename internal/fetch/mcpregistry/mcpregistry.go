// Package mcpregistry reads the v0.1 API of an MCP registry.
package mcpregistry

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/limit"
)

const (
	// Official is the base URL of the official MCP Registry.
	Official = "https://registry.modelcontextprotocol.io"
	// ServersPath is the path of the list, below a base URL.
	ServersPath = "/v0.1/servers"
)

// A Client reads one registry.
type Client struct {
	// Base is the registry's URL, without [ServersPath].
	Base string
	// Host is the one that the identifiers of the registry's servers name.
	Host string

	http *fetch.Client
}

// New returns the client for a registry. Its address may end in any part of [ServersPath].
// Any credential belongs in the HTTP client.
func New(address string, client *fetch.Client) *Client {
	return &Client{Base: BaseOf(address), Host: hostname.FromRawURL(address), http: client}
}

// BaseOf returns a registry's address without the API's own path, which people often paste with it.
func BaseOf(address string) string {
	address = strings.TrimRight(address, "/")
	return strings.TrimSuffix(strings.TrimSuffix(address, ServersPath), "/v0.1")
}

// A Query selects records. The zero value is the first page of every version of every server that is not deleted.
type Query struct {
	Cursor, Search string
	// LatestOnly leaves out all but the latest version of each server.
	LatestOnly bool
	// UpdatedSince, if set, keeps the records that changed after it. They include deleted ones.
	UpdatedSince time.Time
	// Limit is the size of the page. Zero asks for the largest that the official registry gives.
	Limit int
}

func (q Query) encode() string {
	values := url.Values{"limit": {strconv.Itoa(limit.PageSize)}}
	if q.Limit > 0 {
		values.Set("limit", strconv.Itoa(min(q.Limit, limit.PageSize)))
	}
	if q.Cursor != "" {
		values.Set("cursor", q.Cursor)
	}
	if q.Search != "" {
		values.Set("search", q.Search)
	}
	if q.LatestOnly {
		values.Set("version", serverjson.Latest)
	}
	if !q.UpdatedSince.IsZero() {
		values.Set("updated_since", q.UpdatedSince.UTC().Format(time.RFC3339Nano))
	}
	return values.Encode()
}

// List returns one page of records.
func (c *Client) List(ctx context.Context, query Query) (*serverjson.Page, error) {
	page, _, err := c.list(ctx, query)
	return page, err
}

func (c *Client) list(ctx context.Context, query Query) (*serverjson.Page, http.Header, error) {
	body, header, err := c.read(ctx, c.Base+ServersPath+"?"+query.encode(), limit.Catalog)
	if err != nil {
		return nil, nil, err
	}
	page, err := serverjson.ParsePage(body)
	return page, header, err
}

// RecordURL returns the address of one version of a server. version may be [serverjson.Latest].
func (c *Client) RecordURL(name, version string) string {
	// PathEscape leaves a plus sign, which some registries read as a space.
	escapedVersion := strings.ReplaceAll(url.PathEscape(version), "+", "%2B")
	return c.Base + ServersPath + "/" + url.PathEscape(name) + "/versions/" + escapedVersion
}

// Get returns one version of a server. If the registry has none, the error matches [io/fs.ErrNotExist].
func (c *Client) Get(ctx context.Context, name, version string) (*serverjson.Record, error) {
	body, _, err := c.read(ctx, c.RecordURL(name, version), limit.Card)
	if err != nil {
		return nil, err
	}
	record, err := serverjson.ParseRecord(body)
	if err != nil {
		return nil, fmt.Errorf("its answer is no record of an MCP registry: %w", err)
	}
	if record.Name != name || (version != serverjson.Latest && record.Version != version) {
		return nil, fmt.Errorf("it answered with another server or version: %s %.100q", record.Name, record.Version)
	}
	return record, nil
}

// read fetches from the registry. It follows no redirect off the host, since that host vouches for what comes back.
func (c *Client) read(ctx context.Context, address string, maxBytes int64) ([]byte, http.Header, error) {
	response, body, err := c.http.Read(ctx, fetch.Request{
		URL: address, Accept: "application/json", Limit: maxBytes,
		AllowRedirect: func(next *url.URL) bool { return next.Host == c.canonicalHost() },
	})
	return ijson.ToUTF8(body), response.Header, err
}

// canonicalHost returns the registry's host and port as the HTTP client spells them.
func (c *Client) canonicalHost() string {
	base, err := url.Parse(c.Base)
	if err != nil {
		return ""
	}
	return c.http.Canonical(base).Host
}

// Package offer says exactly what a card leads a client to: its endpoints, and its packages with their versions.
// A registry approves that, and a client that is kept to a registry's list compares it.
package offer

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/ijson"
)

// An Offer lists the ways to reach or run a service. Its JSON is stored, and shown to callers.
type Offer struct {
	Endpoints []Item `json:"endpoints,omitempty"`
	Packages  []Item `json:"packages,omitempty"`
}

// An Item is one endpoint or one package.
type Item struct {
	Name string `json:"name" jsonschema:"An endpoint's URL, or a package as type:identifier@version."`
	Hash string `json:"hash,omitzero" jsonschema:"Stands for an endpoint's headers, or for a package's registry, arguments and environment."`
}

// Of returns what some cards offer together. base is the URL that their relative addresses start from. A nil card is skipped.
func Of(base string, cards ...*catalog.Card) Offer {
	var o Offer
	for _, card := range cards {
		if card == nil {
			continue
		}
		for _, remote := range card.Remotes() {
			remote.URL = resolve(base, remote.URL)
			o.Endpoints = appendNew(o.Endpoints, Endpoint(remote))
			if remote.Headerless != "" {
				o.Endpoints = appendNew(o.Endpoints, Item{Name: remote.Headerless})
			}
		}
		for _, p := range card.Packages {
			o.Packages = appendNew(o.Packages, Package(p))
		}
	}
	return o
}

// OfServerJSON returns what a server.json offers, which is nothing if it cannot be read.
func OfServerJSON(server []byte) Offer {
	card, _ := (&catalog.Entry{Data: server}).InlineCard()
	return Of("", card)
}

// Endpoint returns the item for a remote whose URL is absolute. A variable's default is part of the name, since it may be a host.
func Endpoint(remote catalog.Remote) Item {
	withDefault := func(v catalog.Variable) string { return "{" + strings.TrimSuffix(v.Name+"="+v.Default, "=") + "}" }
	var settings []string
	for _, header := range remote.Headers {
		settings = append(settings, header.Name, remote.Expand(header.Value, withDefault))
	}
	if remote.Tenant != "" {
		settings = append(settings, remote.Tenant)
	}
	item := Item{Name: remote.Expand(remote.URL, withDefault)}
	if settings != nil {
		item.Hash = Hash(settings...)
	}
	return item
}

// Package returns the item for a package.
func Package(p catalog.Package) Item {
	item := Item{Name: p.RegistryType + ":" + p.Identifier, Hash: HashJSON(p.JSON())}
	if p.Version != "" {
		item.Name += "@" + p.Version
	}
	return item
}

// DigestOf returns what an entry says of its artifact's content, or "".
func DigestOf(entry ijson.Object) string {
	if data := entry.Get("data"); data != nil {
		return HashJSON(data)
	}
	// Only the digest in a manifest may be signed, so an entry's own does not stand for it.
	digests := []string{entry.Text("digest"), entry.Get("trustManifest").Object().Get("subject").Object().Text("digest")}
	for _, manifest := range entry.Get("trustManifests").Items() {
		digests = append(digests, manifest.Object().Get("subject").Object().Text("digest"))
	}
	slices.Sort(digests)
	return strings.TrimSpace(strings.Join(slices.Compact(digests), " "))
}

// Hash returns 128 bits of the SHA-256 of a sequence of strings.
func Hash(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return base64.RawURLEncoding.EncodeToString(sum[:16])
}

// HashJSON is [Hash] for JSON, whatever its spaces and the order of its members.
func HashJSON(value []byte) string {
	if len(value) > 0 {
		if canonical, err := ijson.Value(value).Canonical(); err == nil {
			value = canonical
		}
	}
	return Hash(string(value))
}

func appendNew(items []Item, item Item) []Item {
	if slices.Contains(items, item) {
		return items
	}
	return append(items, item)
}

// resolve makes an address absolute, unless it starts with a variable or is no URL.
func resolve(base, address string) string {
	baseURL, err := url.Parse(base)
	if err != nil || strings.Contains(address, "://") || strings.HasPrefix(address, "{") {
		return address
	}
	resolved, err := baseURL.Parse(address)
	if err != nil {
		return address
	}
	return resolved.String()
}

// A Listed is what a registry lists for one version of an entry.
type Listed struct {
	Identifier string `json:"identifier"`
	Name       string `json:"name,omitzero" jsonschema:"A server's name in the MCP Registry's API."`
	Version    string `json:"version,omitzero"`
	URL        string `json:"url,omitzero" jsonschema:"The entry's own."`
	Digest     string `json:"digest,omitzero" jsonschema:"Stands for the content that the entry names."`
	Offer      `json:",inline"`
}

// A List is a registry's answer to the question of what it lists for an identifier, or at an endpoint.
type List struct {
	Items []Listed `json:"items"`
}

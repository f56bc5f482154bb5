// Package listed asks a user's registries what they list, and remembers their answers for an outage.
package listed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/fetch/reach"
	"github.com/placard/placard/internal/format/offer"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/limit"
)

// Registries are those of one settings file. It is enough that one of them lists a service.
type Registries struct {
	All []discover.MCPRegistry
	// Find says how to reach them.
	Find discover.Options
	// Folder holds their last answers. If it is empty, none is kept.
	Folder string
}

// A Question asks about an identifier, a name in the MCP Registry's API, or an endpoint. Each that is set is asked.
type Question struct{ Identifier, Name, Endpoint string }

// A request is one address to read at a registry, below its base.
type request struct {
	path  string
	parse func([]byte) ([]offer.Listed, error)
	// about is the one part of the question that it asks.
	about Question
}

func (q Question) requests() (requests []request) {
	const offersPath = "/api/v1/offers?"
	if q.Identifier != "" {
		path := offersPath + url.Values{"identifier": {q.Identifier}}.Encode()
		requests = append(requests, request{path, parseOffers, Question{Identifier: q.Identifier}})
	}
	if q.Endpoint != "" {
		path := offersPath + url.Values{"endpoint": {q.Endpoint}}.Encode()
		requests = append(requests, request{path, parseOffers, Question{Endpoint: q.Endpoint}})
	}
	if serverjson.IsName(q.Name) {
		parse := func(body []byte) ([]offer.Listed, error) { return parseVersions(body, q.Name) }
		path := mcpregistry.ServersPath + "/" + url.PathEscape(q.Name) + "/versions"
		requests = append(requests, request{path, parse, Question{Name: q.Name}})
	}
	return requests
}

// concerns reports whether an item may be what a question asks about. In doubt it says yes, which only forgets more.
func (q Question) concerns(item offer.Listed) bool {
	isAsked := func(endpoint offer.Item) bool {
		return serverjson.CanonicalEndpoint(endpoint.Name) == serverjson.CanonicalEndpoint(q.Endpoint)
	}
	switch {
	case q.Name != "" && strings.EqualFold(q.Name, item.Name), q.Endpoint != "" && slices.ContainsFunc(item.Endpoints, isAsked):
		return true
	case q.Identifier == "":
		return false
	case item.Identifier != "":
		return urn.Equal(q.Identifier, item.Identifier)
	}
	// The MCP Registry's API gives no identifier, and a publisher's own does not spell the name.
	_, name, _ := serverjson.SplitIdentifier(q.Identifier)
	publisher := hostname.Registrable(urn.Publisher(q.Identifier))
	return strings.EqualFold(name, item.Name) ||
		(publisher != "" && publisher == hostname.Registrable(serverjson.Domain(item.Name)))
}

func parseOffers(body []byte) ([]offer.Listed, error) {
	var list offer.List
	err := json.Unmarshal(body, &list)
	return list.Items, err
}

func parseVersions(body []byte, name string) (items []offer.Listed, err error) {
	page, err := serverjson.ParsePage(body)
	if err != nil {
		return nil, err
	}
	for _, record := range page.Records {
		if record.Name == name && !record.IsDeleted() {
			items = append(items, offer.Listed{Name: name, Version: record.Version, Offer: offer.OfServerJSON(record.Server)})
		}
	}
	return items, nil
}

// An Asker sends each request once. Only one goroutine at a time may use it.
type Asker struct {
	// Warn, if set, is told when an earlier answer stands in for a registry that is down.
	Warn func(string)

	answers map[string]answer
}

type answer struct {
	items []offer.Listed
	err   error
}

// Lists reports whether a registry answers a question with an item that holds. The error says why one could not be asked.
func (a *Asker) Lists(ctx context.Context, registries Registries, q Question, holds func(offer.Listed) bool) (bool, error) {
	// Anyone can publish in the official registry, so its word is no approval.
	own := slices.DeleteFunc(slices.Clone(registries.All), func(r discover.MCPRegistry) bool {
		return hostname.FromRawURL(r.URL) == hostname.FromRawURL(mcpregistry.Official)
	})
	if len(own) == 0 {
		return false, errors.New("they name no registry but the official one, which does not count; " +
			"add yours with: placard settings add registries URL")
	}
	var firstErr error
	for _, registry := range own {
		for _, r := range q.requests() {
			got, isKnown := a.answers[registry.URL+r.path]
			if !isKnown {
				got.items, got.err = a.ask(ctx, registries, registry, r)
				if a.answers == nil {
					a.answers = map[string]answer{}
				}
				a.answers[registry.URL+r.path] = got
			}
			if slices.ContainsFunc(got.items, holds) {
				return true, nil
			}
			firstErr = cmp.Or(firstErr, got.err)
		}
	}
	return false, firstErr
}

// ask returns a registry's answer or, if it is down, a recent one.
func (a *Asker) ask(
	ctx context.Context,
	registries Registries,
	registry discover.MCPRegistry,
	r request,
) ([]offer.Listed, error) {
	kept := registries.memoryOf(registry)
	body, err := read(ctx, registries.Find, registry, r.path)
	var items []offer.Listed
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case fetch.IsDown(err):
		last, isRecent := kept.recall(r.path)
		if !isRecent {
			return nil, fmt.Errorf("the registry at %s is down, and has not listed it to you in the last %.0f hours: %w",
				registry.URL, limit.LastAnswer.Hours(), err)
		}
		if a.Warn != nil {
			a.Warn(fmt.Sprintf("the registry at %s is down, so its last answer holds until %s",
				registry.URL, last.At.Add(limit.LastAnswer).Format(time.RFC3339)))
		}
		return last.Items, nil
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case err == nil:
		items, err = r.parse(body)
	}
	if err != nil {
		// A user who has been shut out must not get back in through an outage.
		kept.forgetAll()
		return nil, fmt.Errorf("the registry at %s could not be asked: %w; check its address and its token", registry.URL, err)
	}
	kept.forgetWithdrawn(r, items)
	kept.remember(r.path, items)
	return items, nil
}

func read(ctx context.Context, find discover.Options, registry discover.MCPRegistry, path string) ([]byte, error) {
	base, err := url.Parse(registry.URL)
	if err != nil {
		return nil, err
	}
	settings := reach.Config(find).ForRegistry(base)
	// A client gives a server little time to start, and that must not all go on a registry that hangs.
	settings.Timeout = min(cmp.Or(settings.Timeout, limit.ListLookup), limit.ListLookup)
	if registry.Token != "" {
		settings.Credential = &fetch.Credential{Origin: base.Scheme + "://" + base.Host, Token: registry.Token}
	}
	client, err := fetch.New(settings)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	_, body, err := client.Read(ctx, fetch.Request{
		URL: registry.URL + path, Accept: "application/json", Limit: limit.Catalog,
		AllowRedirect: func(next *url.URL) bool { return next.Host == client.Canonical(base).Host },
	})
	return body, err
}

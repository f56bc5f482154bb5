package search

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch/ardclient"
	"github.com/placard/placard/internal/fetch/reach"
	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/trust"
)

// A Registry is an ARD registry to ask or, in a request that has [Mirrors], an MCP registry to copy.
type Registry struct {
	// URL is its origin, the base of its API, or its search route. It may be on this machine.
	URL string
	// Token, if set, is sent as a bearer token, to that origin only.
	Token string
	// TokenEnv names an environment variable to read the token from, if Token is empty.
	TokenEnv string
}

func (r Registry) token() (string, error) {
	if r.Token != "" {
		return r.Token, nil
	}
	return config.TokenFromEnv(r.TokenEnv)
}

// normalizeRegistries returns a copy in which each URL has its one spelling.
func normalizeRegistries(registries []Registry) ([]Registry, error) {
	normalized := slices.Clone(registries)
	for i, registry := range registries {
		address, err := config.RegistryURL(registry.URL)
		if err != nil {
			return nil, err
		}
		normalized[i].URL = address
	}
	return normalized, nil
}

// A registryAnswer is one registry's results, best first, or the reason that it gave none.
type registryAnswer struct {
	url     string
	results []*candidate
	err     error
	// isFatal reports that err is no fault of the registry's, and ends the whole search.
	isFatal  bool
	warnings []string
	// mirror is set if the answer is from a local copy.
	mirror *MirrorStatus
}

func (a *registryAnswer) warn(format string, args ...any) {
	a.warnings = append(a.warnings, fmt.Sprintf(format, args...))
}

// askARD gets the first page of an ARD registry's results.
func (s *search) askARD(ctx context.Context, registry Registry) registryAnswer {
	client, err := ardclient.New(&config.Target{URL: registry.URL, TokenEnv: registry.TokenEnv}, reach.Config(s.Find))
	if err != nil {
		return registryAnswer{url: registry.URL, err: err}
	}
	defer client.Close()
	client.Token = registry.Token

	ctx, cancel := context.WithTimeout(ctx, cmp.Or(s.Find.Timeout, limit.Fetch))
	defer cancel()
	send := client.Search
	if s.findsTools {
		send = client.SearchTools
	}
	page, err := send(ctx, ard.SearchRequest{Query: s.ardQuery, PageSize: new(s.Limit)})
	if err != nil {
		return registryAnswer{url: registry.URL, err: err}
	}
	answer := registryAnswer{url: registry.URL}
	if page.IsWordsOnly {
		answer.warn("its model did not answer, so it ranked by words alone")
	}
	for _, members := range page.Results {
		result := &candidate{score: ardclient.ScoreOf(members), source: registry.URL}
		if !s.findsTools {
			result.readEntry(members)
		} else if !result.readTool(members) {
			continue
		}
		answer.results = append(answer.results, result)
	}
	return answer
}

// readEntry reads a result of a registry's search for entries.
func (c *candidate) readEntry(members ijson.Object) {
	const maxMatchedTools = 10
	c.entry = listing.Sanitize(members)
	claims := members.Get("verification").Object()
	c.claimed = claimOf(claims.Text("status"))
	c.isDeprecated = string(claims.Get("deprecated")) == "true"
	names := slices.DeleteFunc(members.Get("matchedTools").Texts(), func(name string) bool { return len(name) > limit.ToolName })
	c.matchedTools = names[:min(len(names), maxMatchedTools)]
}

// readTool reads a result of a registry's search for tools. It reports false if that names no tool.
func (c *candidate) readTool(members ijson.Object) bool {
	tool, ok := listing.ReadTool(members.Get("tool"))
	c.entry = ijson.Object{}.With("identifier", members.Get("identifier"))
	c.claimed = claimOf(members.Text("status"))
	tool.Signed = string(members.Get("signed")) == "true"
	c.tool = &tool
	c.isClaimedForeign = string(members.Get("servedByPublisher")) == "false"
	return ok
}

// claimOf drops a text that is no status, so that a claim is always safe to show.
func claimOf(text string) ClaimedStatus {
	if trust.Status(text).AtLeast(trust.Failed) {
		return ClaimedStatus(text)
	}
	return ""
}

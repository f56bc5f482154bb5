package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/placard/placard/internal/config/yamlfile"
	"github.com/placard/placard/internal/fetch/mcpregistry"
)

// A Source is a site to crawl, or an MCP registry to mirror. If it needs a token, TokenEnv names the
// environment variable that holds it.
type Source struct {
	yamlfile.Place `json:"-"`
	// URL is the source's name, once it has been checked. For a registry it is then the same as MCPRegistry.
	URL         string `json:"url" short:"" like:"domain,source,origin,name"`
	MCPRegistry string `json:"mcpRegistry" like:"mcp,registry,mirror"`
	TokenEnv    string `json:"tokenEnv" like:"token,tokenVariable,key,env"`
}

// MCPRegistryURL returns an MCP registry's base URL, given either that or the URL of its list of servers.
func MCPRegistryURL(typed string) (string, error) {
	if strings.TrimSpace(typed) == "" {
		return "", errors.New("the registry's address is missing; the official one is " + mcpregistry.Official)
	}
	u, err := ParseTypedURL(typed, mcpregistry.Official)
	if err != nil {
		return "", err
	}
	if u.RawQuery != "" {
		return "", fmt.Errorf("%.100q has a query, and a registry's address has none; remove it", typed)
	}
	return mcpregistry.BaseOf(u.String()), nil
}

// checkSources gives each source its name, and returns the sources without the repeats and the invalid ones.
func (v *validator) checkSources(sources []*Source) []*Source {
	var sites, registries []*Target
	for _, source := range sources {
		switch {
		case source.MCPRegistry == "" && !source.Has("mcpRegistry"):
			sites = append(sites, &Target{Place: source.Place, URL: source.URL, TokenEnv: source.TokenEnv})
		case source.URL != "":
			v.Fail(source.Place, "url", `a source has "url" or "mcpRegistry", not both; make them two items`)
		default:
			registries = append(registries, &Target{Place: source.Place, URL: source.MCPRegistry, TokenEnv: source.TokenEnv})
		}
	}
	var checked []*Source
	isSite := map[string]bool{}
	for _, site := range NormalizeTargets(&v.ErrorList, sites, SourceName) {
		isSite[site.URL] = true
		checked = append(checked, &Source{Place: site.Place, URL: site.URL, TokenEnv: site.TokenEnv})
	}
	for _, r := range NormalizeTargets(&v.ErrorList, registries, MCPRegistryURL) {
		if isSite[r.URL] {
			v.Fail(r.Place, "mcpRegistry", "%s is listed both as a catalog and as an MCP registry; remove one", r.URL)
		}
		checked = append(checked, &Source{Place: r.Place, URL: r.URL, MCPRegistry: r.URL, TokenEnv: r.TokenEnv})
	}
	return checked
}

package config

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/placard/placard/internal/config/yamlfile"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/limit"
)

// A Target is a site to crawl or a registry to ask. If it needs a token, TokenEnv names the
// environment variable that holds it.
type Target struct {
	yamlfile.Place `json:"-"`
	URL            string `json:"url" short:"" like:"domain,source,origin,name"`
	TokenEnv       string `json:"tokenEnv" like:"token,tokenVariable,key,env"`
}

// NormalizeTargets rewrites each target's URL with normalize, and returns the targets without the
// repeats and the invalid URLs. It records what is wrong in errs.
func NormalizeTargets(errs *yamlfile.ErrorList, targets []*Target, normalize func(string) (string, error)) []*Target {
	seen := map[string]*Target{}
	unique := targets[:0]
	for _, target := range targets {
		address, err := normalize(target.URL)
		if err != nil {
			errs.Fail(target.Place, "url", "%w", err)
			continue
		}
		target.URL = address
		if err := CheckEnvName(target.TokenEnv); err != nil {
			errs.Fail(target.Place, "tokenEnv", "tokenEnv %w", err)
		}
		earlier := seen[address]
		if earlier == nil {
			unique = append(unique, target)
		} else if earlier.TokenEnv != target.TokenEnv {
			errs.Fail(target.Place, "url", "%s is listed twice, with different tokens; remove one", address)
		}
		seen[address] = target
	}
	return unique
}

// AddMissingScheme returns an address as a URL. One with no scheme gets https://, or http:// if it is on this machine.
func AddMissingScheme(address string) string {
	switch {
	case strings.Contains(address, "://"):
		return address
	case hostname.IsLoopback(hostname.FromRawURL("//" + address)):
		return "http://" + address
	default:
		return "https://" + address
	}
}

// ParseTypedURL parses and normalizes a domain or a URL as people type it. Only this machine may be
// reached by plain HTTP. The error suggests example as a valid value.
func ParseTypedURL(typed, example string) (*url.URL, error) {
	address := AddMissingScheme(strings.TrimSpace(typed))
	isTooLongOrAList := len(address) > limit.URL || strings.ContainsAny(address, " \t,")
	u, err := url.Parse(address)
	switch {
	case err == nil && URLHoldsSecret(u):
		// This comes first, because the other messages quote the address.
		return nil, errors.New("the address seems to hold a secret; take it out, and name a token variable")
	case err != nil || u.Hostname() == "" || isTooLongOrAList:
		return nil, fmt.Errorf("%.100q is not one domain or URL, such as %s", typed, example)
	case isLoopbackHTTP(u):
		u.Host = strings.ToLower(u.Host)
	case u.Scheme != "https":
		return nil, fmt.Errorf("%.100q must start with https://", typed)
	default:
		domain, err := hostname.Domain(u.Hostname())
		if err != nil {
			return nil, fmt.Errorf("%w; write one such as %s", err, example)
		}
		u.Host = joinHTTPSPort(domain, u.Port())
	}
	u.Fragment = ""
	u.RawQuery = escapeQuery(u.RawQuery)
	return u, nil
}

// SourceName returns the normalized name of a site to crawl, which is a domain or the URL of a catalog.
func SourceName(typed string) (string, error) {
	u, err := ParseTypedURL(typed, "example.com")
	switch {
	case err != nil:
		return "", err
	case hostname.IsLoopback(hostname.FromURL(u)):
		return "", fmt.Errorf("%.100q is on this machine, so it speaks for no publisher; name its domain, "+
			"and run with --map DOMAIN=%s://%s", typed, u.Scheme, u.Host)
	case isBareHost(u):
		return u.Host, nil
	}
	return u.String(), nil
}

// SourceURL returns the URL for a name that [SourceName] or [MCPRegistryURL] returned.
func SourceURL(name string) string {
	if strings.HasPrefix(name, "http://") {
		return name
	}
	return "https://" + strings.TrimPrefix(name, "https://")
}

// SourceHost returns the host in a name that [SourceName] returned.
func SourceHost(name string) string { return hostname.FromRawURL(SourceURL(name)) }

// RegistryURL returns a registry's base URL, given either that or the URL of its search route.
func RegistryURL(typed string) (string, error) {
	u, err := ParseTypedURL(typed, "https://registry.example.com/api/v1")
	if err != nil {
		return "", err
	}
	if u.RawQuery != "" {
		return "", fmt.Errorf("%.100q has a query, and a registry's address has none; remove it", typed)
	}
	return strings.TrimSuffix(strings.TrimRight(u.String(), "/"), "/search"), nil
}

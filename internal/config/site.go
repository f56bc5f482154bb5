// Package config reads placard.yaml, fills in its defaults, and refuses anything that would make
// the published site invalid. docs/publishing.md describes each key.
//
// The struct tags like, short and key are described at [yamlfile.Decode].
package config

import (
	"cmp"
	"regexp"

	"github.com/placard/placard/internal/config/yamlfile"
)

// A Site is the content of placard.yaml.
type Site struct {
	yamlfile.Place   `json:"-"`
	Domain           string      `json:"domain" like:"host,site,publisher,url"`
	Name             string      `json:"name" like:"displayName,title"`
	SpecVersion      string      `json:"specVersion" like:"version"`
	Expires          Expiry      `json:"expires" like:"expiry,expiresAt,ttl"`
	DocumentationURL string      `json:"documentationUrl" like:"docs,documentation"`
	LogoURL          string      `json:"logoUrl" like:"logo,icon"`
	Resources        []*Resource `json:"resources" like:"entries,services,servers,agents"`
	Profiles         *Profiles   `json:"profiles"`
	Registry         *Registry   `json:"registry"`

	// Warnings are about values that are valid, but may not be what was meant.
	Warnings []string `json:"-"`
}

// Parse reads placard.yaml and fills in its defaults. The error has a line for each mistake, which
// starts with file. Once the domain is known to be valid, the Site is returned even with an error.
func Parse(file string, data []byte) (*Site, error) {
	return ParseGenerated(yamlfile.InFile(file), data)
}

// ParseGenerated is [Parse] for text that a program made. locator gives the location that each error starts with.
func ParseGenerated(locator yamlfile.Locator, data []byte) (*Site, error) {
	site := new(Site)
	if err := yamlfile.Decode(locator, data, site); err != nil {
		return nil, err
	}
	if site.Domain == "" {
		return nil, site.Errorf("domain", `the domain is missing; add a line such as "domain: example.com"`)
	}
	domain, err := ParseDomain(site.Domain)
	if err != nil {
		return nil, site.Errorf("domain", "%w", err)
	}
	site.Domain = domain
	site.Warnings = yamlfile.CutValues(locator, data)
	site.setDefaults()

	v := &validator{site: site, resourcesSeen: map[ResourceKey]*Resource{}, variablePattern: variablePattern}
	v.checkSite()
	return site, v.Err()
}

func (s *Site) setDefaults() {
	s.Name = cmp.Or(s.Name, s.Domain)
	s.SpecVersion = cmp.Or(s.SpecVersion, "1.0")
	// A "profiles:" or "registry:" line with nothing under it turns that role on with its defaults.
	if s.Has("profiles") && s.Profiles == nil {
		s.Profiles = &Profiles{Place: s.Place}
	}
	if s.Has("registry") && s.Registry == nil {
		s.Registry = &Registry{Place: s.Place}
	}
}

// A validator collects the errors in a config. Its check methods also fill in defaults and
// normalize the values that they check, in place.
type validator struct {
	yamlfile.ErrorList
	site *Site
	// resourcesSeen holds the resources checked so far, to detect one that is listed twice.
	resourcesSeen map[ResourceKey]*Resource
	// variablePattern matches a variable of the MCP server that is being checked.
	variablePattern *regexp.Regexp
}

func (v *validator) checkSite() {
	site := v.site
	v.CheckOneOf(site.Place, "specVersion", site.SpecVersion, "1.0", "0.9")
	v.checkURL(site.Place, "documentationUrl", &site.DocumentationURL)
	v.checkURL(site.Place, "logoUrl", &site.LogoURL)

	// Only a site that hosts profiles or a registry may have no resources.
	needsResources := site.Profiles == nil && site.Registry == nil
	if needsResources || len(site.Resources) > 0 {
		v.checkResources(site.Place, site.Resources, site.Expires, 0)
	}
	if site.Profiles != nil {
		v.checkProfiles(site.Profiles)
	}
	if site.Registry != nil {
		v.checkRegistry(site.Registry)
		v.checkRegistryNameIsFree(site.Resources)
	}
}

// OIDC returns the issuer whose access tokens the server accepts, or nil.
func (s *Site) OIDC() *OIDC {
	switch {
	case s.Profiles != nil:
		return s.Profiles.OIDC
	case s.Registry != nil:
		return s.Registry.OIDC
	}
	return nil
}

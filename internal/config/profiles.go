package config

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/placard/placard/internal/config/yamlfile"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/limit"
)

// Profiles is the section that turns on the hosting of agent profiles. docs/profiles.md describes each key.
type Profiles struct {
	yamlfile.Place `json:"-"`
	Brand          string   `json:"brand" like:"name"`
	MCPURL         string   `json:"mcpUrl" like:"mcp,url,endpoint"`
	ServeMCP       *bool    `json:"serveMcp" like:"ownMcp,externalMcp"`
	Versions       []string `json:"supportedProtocolVersions" like:"protocolVersions"`
	Version        string   `json:"version"`
	OIDC           *OIDC    `json:"oidc" like:"oauth,issuer,auth"`
	RateLimit      *Count   `json:"rateLimit"`
	PerAccount     *Count   `json:"perAccount" like:"maxProfiles"`
	Seed           []*Seed  `json:"seed" like:"examples,initial,profiles"`
}

// A Seed is a public profile that a server creates if its account does not exist. Package profile validates it.
type Seed struct {
	yamlfile.Place `json:"-"`
	Account        string            `json:"account" like:"owner"`
	DisplayName    string            `json:"displayName" like:"name,title"`
	Description    string            `json:"description"`
	Skills         []SeedSkill       `json:"skills"`
	Documents      map[string]string `json:"documents"`
}

// A SeedSkill is one skill of a [Seed].
type SeedSkill struct {
	Name        string   `json:"name" short:""`
	Description string   `json:"description"`
	Examples    []string `json:"examples" like:"queries"`
}

// OIDC names the issuer whose access tokens are accepted.
type OIDC struct {
	yamlfile.Place `json:"-"`
	Issuer         string `json:"issuer" short:"" like:"url"`
	Audience       string `json:"audience" like:"aud"`
	Scope          string `json:"scope" like:"scopes"`
}

// SiteCardName is the last part of the identifier, and of the name, of the Server Card that
// describes the profile host's own MCP server.
const SiteCardName = "agent-profiles-mcp"

// reservedPrefixes start the names in the identifiers of hosted profiles.
var reservedPrefixes = []string{"agent:", "a2a:", "mcp:", "profile:", "profiles:"}

// IsReservedForProfiles reports whether name, the part of an identifier after its domain, is reserved for hosted profiles.
func IsReservedForProfiles(name string) bool {
	return slices.ContainsFunc(reservedPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

const maxBrandLength = 40

var (
	brandPattern = regexp.MustCompile(`^[a-zA-Z0-9]+([ .-][a-zA-Z0-9]+)*$`)
	// scopePattern matches at most one OAuth scope: printable ASCII with no space, quote or backslash.
	scopePattern = regexp.MustCompile(`^[!#-\[\]-~]*$`)
)

// checkProfiles fills in the defaults of the profiles section, and checks its keys.
func (v *validator) checkProfiles(p *Profiles) {
	p.ServeMCP = cmp.Or(p.ServeMCP, new(true))
	p.Version = cmp.Or(p.Version, defaultVersion)
	p.RateLimit = cmp.Or(p.RateLimit, new(Count(limit.Rate)))
	p.PerAccount = cmp.Or(p.PerAccount, new(Count(limit.Profiles)))

	v.Require(p.Place, "brand", p.Brand, "Example")
	if p.Brand != "" && (!brandPattern.MatchString(p.Brand) || len(p.Brand) > maxBrandLength) {
		v.Fail(p.Place, "brand", "the brand names the header X-<Brand>-Profile; "+
			"use up to 40 ASCII letters, digits, spaces, dots and hyphens")
	}
	if !IsExactVersion(p.Version) {
		v.Fail(p.Place, "version", "write one version, such as 1.2.0")
	}
	v.checkProfilesEndpoint(p)
	if slices.ContainsFunc(p.Versions, isBadProtocolVersion) {
		v.Fail(p.Place, "supportedProtocolVersions", "a protocol version is a date, such as 2025-11-25")
	}
	for _, seed := range p.Seed {
		v.Require(seed.Place, "account", seed.Account, "studio")
	}
	if p.OIDC != nil {
		v.checkOIDC(p.OIDC)
	}
	v.checkNoClashWithProfiles(v.site.Resources, *p.ServeMCP)
}

// checkProfilesEndpoint checks the keys that say where the MCP server for profiles is, and who runs it.
func (v *validator) checkProfilesEndpoint(p *Profiles) {
	v.checkURL(p.Place, "mcpUrl", &p.MCPURL)
	p.MCPURL = strings.TrimSuffix(p.MCPURL, "/")
	u, err := url.Parse(p.MCPURL)
	if err != nil {
		return // checkURL has reported it.
	}
	servesMCP := *p.ServeMCP
	switch {
	case !servesMCP && p.MCPURL == "":
		v.Fail(p.Place, "serveMcp", `with "serveMcp: false", name your own MCP server as "mcpUrl"`)
	case strings.ContainsAny(p.MCPURL, "?#"):
		v.Fail(p.Place, "mcpUrl", `"mcpUrl" cannot have a query or a fragment, since /for/<id> is added to it`)
	case servesMCP && p.MCPURL != "" && u.Path != "/mcp":
		v.Fail(p.Place, "mcpUrl", "Placard serves MCP at /mcp; write https://%s/mcp, "+
			`or for a server of your own add "serveMcp: false"`, cmp.Or(u.Host, v.site.Domain))
	case servesMCP && p.Versions != nil:
		v.Fail(p.Place, "supportedProtocolVersions", `this describes a server of your own; remove it, or add "serveMcp: false"`)
	}
}

func (v *validator) checkOIDC(oidc *OIDC) {
	// A token's issuer is compared with this one, so it is not normalized.
	if strings.Contains(oidc.Issuer, "/.well-known/") {
		issuer, _, _ := strings.Cut(oidc.Issuer, "/.well-known/")
		v.Fail(oidc.Place, "issuer", "this is the address of the issuer's metadata; write only %s", issuer)
	} else if !v.isIssuerURL(oidc.Issuer) {
		v.Fail(oidc.Place, "issuer", `"issuer" must be the HTTPS URL that its tokens have as "iss", such as https://auth.%s`,
			v.site.Domain)
	}
	if !scopePattern.MatchString(oidc.Scope) {
		v.Fail(oidc.Place, "scope", "name one scope, with no spaces or quotes")
	}
}

// isIssuerURL reports whether an address can name an issuer. Unlike one that is published, it may be on a private network.
func (v *validator) isIssuerURL(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.User != nil || strings.ContainsAny(address, "?# \\<>\"{}") {
		return false
	}
	return u.Scheme == "https" || (hostname.IsLoopback(v.site.Domain) && isLoopbackHTTP(u))
}

// checkNoClashWithProfiles refuses resources that use an identifier or a path of the hosted profiles.
// Strangers write those profiles, so they must not be confused with the publisher's own entries.
func (v *validator) checkNoClashWithProfiles(resources []*Resource, servesMCP bool) {
	usesProfilePath := func(remote Remote) bool {
		return isProfilePath(strings.TrimPrefix(remote.URL, "https://"+v.site.Domain), servesMCP)
	}
	for _, r := range resources {
		name := urn.Name(r.Identifier)
		if urn.Publisher(r.Identifier) == v.site.Domain && (name == SiteCardName || IsReservedForProfiles(name)) {
			v.Fail(r.Place, "name", "profiles reserve %s and the names that start with %s; rename this resource",
				SiteCardName, strings.Join(reservedPrefixes, ", "))
		}
		if r.MCP != nil && slices.ContainsFunc(r.MCP.Remotes, usesProfilePath) {
			v.Fail(r.Place, "mcp", "profiles use the paths /mcp and /a; move this endpoint, "+
				"or remove the resource if it is the profiles' server, which is listed already")
		}
		v.checkNoClashWithProfiles(r.Resources, servesMCP)
	}
}

// isProfilePath reports whether the hosting of profiles uses a path. It uses the paths below /mcp
// only if Placard serves MCP itself.
func isProfilePath(path string, servesMCP bool) bool {
	folder := path + "/"
	if strings.HasPrefix(folder, "/a/") || path == "/mcp" {
		return true
	}
	return servesMCP && strings.HasPrefix(folder, "/mcp/")
}

package config

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/placard/placard/internal/config/yamlfile"
	"github.com/placard/placard/internal/format/ijson"
)

// LinkEndpoint is the value of "link" that makes an entry's url the live endpoint instead of its card.
const LinkEndpoint = "endpoint"

// MaxServerNameLength is the longest name that a Server Card may have.
const MaxServerNameLength = 200

const (
	defaultVersion   = "1.0.0"
	maxVersionLength = 255
)

// MCP describes an MCP server, for which a Server Card is written. URL, SSE, Auth and Connection are
// shorthands: after [Parse], Remotes holds every endpoint, each with all its headers and variables.
type MCP struct {
	yamlfile.Place `json:"-"`
	URL            string `json:"url" short:"" like:"endpoint,http"`
	SSE            string `json:"sse"`
	Auth           string `json:"auth" like:"authentication,authorization"`
	Link           string `json:"link"`
	Connection
	Remotes  []Remote  `json:"remotes"`
	Packages []Package `json:"packages" like:"package,command"`
	// ServerJSON asks for a server.json even if there are no packages.
	ServerJSON bool `json:"serverJson"`
	// Definitions is the path of the file that has the server's tools, prompts and instructions.
	Definitions string    `json:"definitions" like:"tools,prompts"`
	SyncFrom    *SyncFrom `json:"syncFrom" like:"sync,source"`

	Name        string      `json:"name"`
	Version     string      `json:"version"`
	Title       string      `json:"title"`
	Description string      `json:"description"`
	WebsiteURL  string      `json:"websiteUrl" like:"website,homepage"`
	Repository  *Repository `json:"repository" like:"repo"`
	Icons       []Icon      `json:"icons"`
	Meta        ijson.Value `json:"_meta" like:"metadata"`
}

// A Repository says where a server's source code is kept.
type Repository struct {
	yamlfile.Place `json:"-"`
	URL            string `json:"url" short:""`
	Source         string `json:"source"`
	Subfolder      string `json:"subfolder,omitzero"`
	ID             string `json:"id,omitzero"`
}

// An Icon is a picture that clients show for a server.
type Icon struct {
	yamlfile.Place `json:"-"`
	Src            string   `json:"src" short:"" like:"url"`
	MimeType       string   `json:"mimeType,omitzero" like:"type"`
	Sizes          []string `json:"sizes,omitempty"`
	Theme          string   `json:"theme,omitzero"`
}

var (
	serverNamePattern   = regexp.MustCompile(`^[a-zA-Z0-9.-]+/[a-zA-Z0-9._-]+$`)
	versionRangePattern = regexp.MustCompile(`^[~^<>=*]|\.[x*](\.|$)|\|\|`)
	// metaKeyPattern matches a key of "_meta": an optional prefix of dotted labels and a slash, then a name.
	metaKeyPattern = regexp.MustCompile(`^(` + metaLabel + `(\.` + metaLabel + `)*/)?[a-zA-Z0-9]([\w.-]*[a-zA-Z0-9])?$`)
)

const metaLabel = `[a-zA-Z]([a-zA-Z0-9-]*[a-zA-Z0-9])?`

// checkMCP checks a resource that describes an MCP server.
func (v *validator) checkMCP(r *Resource) {
	server := r.MCP
	v.CheckOneOf(server.Place, "link", server.Link, "card", LinkEndpoint)
	if server.Name != "" && !isServerName(server.Name) {
		v.Fail(server.Place, "name", "a Server Card's name looks like %s/search; remove the line to get one",
			ReverseDNS(v.site.Domain))
	}
	v.checkServerVersion(r)
	v.checkURL(server.Place, "websiteUrl", &server.WebsiteURL)
	v.checkObject(server.Place, "_meta", server.Meta, func(member ijson.Member) string {
		if !metaKeyPattern.MatchString(member.Name) {
			return "is not a key that MCP allows; use one such as com.example/thing"
		}
		return ""
	})
	if server.Repository != nil {
		v.checkRepository(server.Repository)
	}
	for i := range server.Icons {
		v.checkIcon(&server.Icons[i])
	}
	v.checkRemotes(server)
	v.checkPackages(server)
	v.checkDefinitions(server)
	if server.HasServerJSON() {
		v.checkServerJSON(r)
	}
}

func isServerName(name string) bool {
	return serverNamePattern.MatchString(name) && len(name) <= MaxServerNameLength
}

// checkServerVersion sets r.Version to the one version that the entry and its Server Card share.
func (v *validator) checkServerVersion(r *Resource) {
	server := r.MCP
	if server.Version != "" && r.Version != "" && server.Version != r.Version {
		v.Fail(server.Place, "version", "the version is %q here and %q at %s; keep one",
			server.Version, r.Version, r.At("version"))
	}
	r.Version = cmp.Or(server.Version, r.Version, defaultVersion)
	if !IsExactVersion(r.Version) {
		v.Fail(server.Place, "version", "a Server Card has one exact version, such as 1.2.0, not %.60q", r.Version)
	}
}

// IsExactVersion reports whether a Server Card may have this version. A range such as ^1.2 is not allowed.
func IsExactVersion(version string) bool {
	return !versionRangePattern.MatchString(version) && len(version) <= maxVersionLength
}

// checkRepository checks a repository's URL, and derives a missing "source", such as github, from its host.
func (v *validator) checkRepository(repository *Repository) {
	v.Require(repository.Place, "url", repository.URL, "https://github.com/example/server")
	v.checkURL(repository.Place, "url", &repository.URL)
	host, _, _ := strings.Cut(strings.TrimPrefix(repository.URL, "https://"), "/")
	repository.Source = cmp.Or(repository.Source, strings.TrimSuffix(host, ".com"), v.site.Domain)
}

func (v *validator) checkIcon(icon *Icon) {
	v.Require(icon.Place, "src", icon.Src, "/icon.png")
	v.checkURI(icon.Place, "src", &icon.Src)
	v.CheckOneOf(icon.Place, "theme", icon.Theme, "light", "dark")
}

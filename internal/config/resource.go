package config

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/config/yamlfile"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/limit"
)

// A Resource becomes one catalog entry. It has exactly one of MCP, A2A, Skill,
// File, URL and Resources.
type Resource struct {
	yamlfile.Place `json:"-"`
	Name           string        `json:"name"`
	Identifier     string        `json:"identifier" like:"id,urn"`
	Title          string        `json:"title" like:"displayName"`
	Description    string        `json:"description" like:"summary,desc"`
	Version        string        `json:"version"`
	UpdatedAt      Date          `json:"updatedAt" like:"updated"`
	Expires        Expiry        `json:"expires" like:"expiry,expiresAt,ttl"`
	Tags           []string      `json:"tags" like:"keywords"`
	Capabilities   []string      `json:"capabilities" like:"tools"`
	Queries        []string      `json:"queries" like:"representativeQueries,examples,query"`
	Metadata       ijson.Value   `json:"metadata" like:"_meta"`
	Extensions     ijson.Value   `json:"extensions"`
	Attestations   []Attestation `json:"attestations"`
	Provenance     []Provenance  `json:"provenance"`
	Inline         *bool         `json:"inline" like:"data"`
	Private        bool          `json:"private" like:"hidden,internal,unlisted,visibility" blank:"true or false"`

	MCP       *MCP        `json:"mcp" like:"server,endpoint,remotes"`
	A2A       string      `json:"a2a" like:"agent,agentCard,card"`
	Skill     string      `json:"skill"`
	Type      string      `json:"type" like:"mediaType,contentType"`
	File      string      `json:"file" like:"path"`
	URL       string      `json:"url" like:"href"`
	Resources []*Resource `json:"resources" like:"entries,catalog,children"`
}

// An Attestation points to a claim that someone makes about a resource.
type Attestation struct {
	yamlfile.Place `json:"-"`
	Type           string `json:"type"`
	URI            string `json:"uri" like:"url"`
	MediaType      string `json:"mediaType"`
	Digest         string `json:"digest,omitzero"`
}

// Provenance says what a resource was made from.
type Provenance struct {
	yamlfile.Place `json:"-"`
	Relation       string `json:"relation"`
	SourceID       string `json:"sourceId" like:"source,url,uri"`
	SourceDigest   string `json:"sourceDigest,omitzero" like:"digest"`
}

// A ResourceKey is what must be unique among a site's resources. An identifier may be listed once for each version.
type ResourceKey struct{ Identifier, Version string }

// Key returns the resource's identifier and version.
func (r *Resource) Key() ResourceKey {
	return ResourceKey{Identifier: r.Identifier, Version: r.Version}
}

// checkResources checks the resources of a catalog that is depth levels below the root. Those with
// no expiry of their own inherit parentExpiry.
func (v *validator) checkResources(parent yamlfile.Place, resources []*Resource, parentExpiry Expiry, depth int) {
	if len(resources) == 0 {
		v.Fail(parent, "resources", `there is nothing to publish; under "resources:", add an item such as `+
			`"- {name: api, mcp: https://%s/mcp}"`, v.site.Domain)
	}
	if depth > limit.Nesting {
		v.Fail(parent, "resources", "this catalog is nested deeper than the limit of %d; flatten it", limit.Nesting)
		return
	}
	for _, r := range resources {
		if r.Expires == (Expiry{}) {
			r.Expires = parentExpiry
		}
		// The artifact comes first, because an MCP server may set the version that checkIdentifier uses.
		v.checkArtifact(r, depth)
		v.checkIdentifier(r)
		r.dropEmptyListItems()
		v.checkMetadataAndExtensions(r)
		for i := range r.Attestations {
			v.checkAttestation(&r.Attestations[i])
		}
		for _, provenance := range r.Provenance {
			v.checkProvenance(provenance)
		}
	}
}

const maxResourceNameLength = 100

var resourceNamePattern = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]*(:[a-zA-Z0-9][a-zA-Z0-9._-]*)?$`)

// checkIdentifier derives a missing name from the identifier, or a missing identifier from the name,
// and checks that both are valid and that the resource is listed only once.
func (v *validator) checkIdentifier(r *Resource) {
	r.Name = cmp.Or(r.Name, urn.Name(r.Identifier))
	switch {
	case r.Identifier != "" && !catalog.IsPortable(r.Identifier):
		v.Fail(r.Place, "identifier", "%.200q is not an identifier that every reader accepts; write urn:air:%s:NAME, "+
			"with letters, digits, dots, hyphens and underscores", r.Identifier, v.site.Domain)
	case r.Name == "":
		v.Require(r.Place, "name", r.Name, "search")
	case !resourceNamePattern.MatchString(r.Name) || len(r.Name) > maxResourceNameLength:
		v.Fail(r.Place, "name", "the name %.100q becomes part of an identifier; use up to 100 ASCII letters, digits, dots, "+
			`hyphens and underscores, and put other text in "title"`, r.Name)
	default:
		r.Identifier = cmp.Or(r.Identifier, v.site.identifierFor(r.Name))
		if earlier := v.resourcesSeen[r.Key()]; earlier != nil {
			v.Fail(r.Place, "name", `%s is also at %s; rename one, or give each its own "version"`,
				r.Identifier, earlier.At("name"))
		}
		v.resourcesSeen[r.Key()] = r
	}
}

// identifierFor returns the identifier that a name has on this site's domain.
func (s *Site) identifierFor(name string) string { return "urn:air:" + s.Domain + ":" + name }

func (r *Resource) dropEmptyListItems() {
	isEmpty := func(item string) bool { return item == "" }
	r.Tags = slices.DeleteFunc(r.Tags, isEmpty)
	r.Capabilities = slices.DeleteFunc(r.Capabilities, isEmpty)
	r.Queries = slices.DeleteFunc(r.Queries, isEmpty)
}

func (v *validator) checkMetadataAndExtensions(r *Resource) {
	v.checkObject(r.Place, "metadata", r.Metadata, func(member ijson.Member) string {
		if member.Value.IsObject() || member.Value.IsArray() {
			return `must be text, a number, true or false; nested values belong in "extensions"`
		}
		return ""
	})
	v.checkObject(r.Place, "extensions", r.Extensions, func(member ijson.Member) string {
		if !strings.Contains(member.Name, ".") {
			return fmt.Sprintf("must be a URL or a reverse-DNS name, such as %s.%s", ReverseDNS(v.site.Domain), member.Name)
		}
		return ""
	})
}

// checkObject checks a free-form mapping. problemWith returns what is wrong with one member, or "".
func (v *validator) checkObject(p yamlfile.Place, key string, value ijson.Value, problemWith func(ijson.Member) string) {
	if value != nil && !value.IsObject() {
		v.Fail(p, key, `%q must hold "key: value" lines`, key)
	}
	for _, member := range value.Object() {
		if problem := problemWith(member); problem != "" {
			v.Fail(p, key, "in %q, %.100q %s", key, member.Name, problem)
		}
	}
}

func (v *validator) checkAttestation(a *Attestation) {
	v.Require(a.Place, "type", a.Type, "SOC2-Type2")
	v.Require(a.Place, "uri", a.URI, "https://"+v.site.Domain+"/soc2.pdf")
	v.Require(a.Place, "mediaType", a.MediaType, "application/pdf")
	v.checkMediaType(a.Place, "mediaType", a.MediaType)
	v.checkDigest(a.Place, "digest", a.Digest)
	v.checkURI(a.Place, "uri", &a.URI)
}

func (v *validator) checkProvenance(p Provenance) {
	v.Require(p.Place, "relation", p.Relation, "publishedFrom")
	v.CheckOneOf(p.Place, "relation", p.Relation, "derivedFrom", "publishedFrom", "copiedFrom")
	v.Require(p.Place, "sourceId", p.SourceID, "https://"+v.site.Domain+"/source")
	v.checkDigest(p.Place, "sourceDigest", p.SourceDigest)
	if u, err := url.Parse(p.SourceID); err == nil && strings.HasPrefix(u.Scheme, "http") && URLHoldsSecret(u) {
		v.Fail(p.Place, "sourceId", `"sourceId" %s`, messageSecretInURL)
	}
}

var digestPattern = regexp.MustCompile(`^(sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128})$`)

func (v *validator) checkDigest(p yamlfile.Place, key, digest string) {
	if digest != "" && !digestPattern.MatchString(digest) {
		v.Fail(p, key, "%q must be sha256: and 64 lowercase hex digits", key)
	}
}

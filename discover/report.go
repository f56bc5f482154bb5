package discover

import (
	"net/http"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/trust"
)

// A Report is all that was learnt about a target. Much of its text comes from
// strangers, so escape it before display.
type Report struct {
	// Target is the target as it was given.
	Target string `json:"target"`
	// Preview is the domain that a folder or a loopback URL stood in for. A
	// preview proves nothing about the live site.
	Preview string `json:"preview,omitempty"`
	// Mapped reports that [Options.Map] was used.
	Mapped bool `json:"mapped,omitzero"`
	// Truncated reports that a limit left part of the site unread.
	Truncated bool `json:"truncated,omitzero"`

	// Documents are the catalogs that were read, then any index of skills that adds to them, and then
	// the cards that were found by themselves.
	Documents []Document `json:"documents"`
	// Entries has one item for each identifier and version, nested ones included.
	// Of one identifier's versions, the first is the one that an install takes.
	Entries []Entry `json:"entries"`
	// Findings say what is wrong with the documents, or worth knowing about them.
	Findings []catalog.Finding `json:"findings"`
	// Tried lists the places that gave no document.
	Tried []Attempt `json:"tried"`

	client *fetch.Client
}

// Client returns a client that reaches hosts as [Find] did: through the same
// guard, map and preview. It follows no redirect, and sets no limit on size or time.
// For a report that was read from JSON, it reaches hosts as the zero [Options] do.
func (r *Report) Client() *http.Client {
	client := r.client
	if client == nil {
		client, _ = fetch.New(fetch.Config{}) // Only a host map can be wrong.
	}
	return &http.Client{
		Transport:     client,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Via says how a place was found.
type Via string

// The ways to find a document.
const (
	ViaTarget     Via = "target"
	ViaWellKnown  Via = "well-known"
	ViaLinkHeader Via = "link-header"
	ViaHTMLLink   Via = "html-link"
	ViaJSONLD     Via = "json-ld"
	ViaAgentmap   Via = "agentmap"
	ViaDNS        Via = "dns"
	ViaNested     Via = "nested"
	ViaPath       Via = "path" // an ai-catalog.json up the target's path
	ViaSkillIndex Via = "skill-index"
	// ViaMCPRegistry is a record of an MCP registry.
	ViaMCPRegistry Via = "mcp-registry"
)

// A Document is a catalog, an index of skills, or a card or a skill that was found by itself.
type Document struct {
	// URL is the one that finally answered, or a file's path.
	URL string `json:"url"`
	Via Via    `json:"via"`
	// Kind says whether it is a catalog, which kind of card it is, or that it holds skills.
	Kind catalog.Kind `json:"kind"`
	// RedirectedFrom lists the URLs that led to URL, in order.
	RedirectedFrom []string `json:"redirectedFrom,omitempty"`
	// EntryCount is the number of usable entries at the catalog's top level.
	EntryCount int `json:"entryCount"`
	// HostSignature is the signature on the catalog's "host" member. It says
	// nothing about any entry.
	HostSignature *trust.Evidence `json:"hostSignature,omitempty"`
}

// An Entry is a resource, and the verdict on it.
type Entry struct {
	Identifier string `json:"identifier"`
	trust.Verdict
	// ServedByPublisher reports that the domain in the identifier, or a
	// subdomain of it, serves the entry.
	ServedByPublisher bool `json:"servedByPublisher"`
	// ServedBy is the host that serves the copy shown: the publisher if it does, else
	// a subdomain of it, else another host. It is empty if no host vouches for the document.
	ServedBy string `json:"servedBy,omitempty"`
	// ServedBySigner reports that the host named in Signer serves the copy shown.
	ServedBySigner bool `json:"servedBySigner"`
	// ListedBy is set for a tool server, and is the identifier of the agent whose card lists it.
	ListedBy string `json:"listedBy,omitempty"`
	// Keys are the thumbprints of all the keys that the signer lists, with [Options.ListKeys].
	Keys []string `json:"keys,omitempty"`
	// Document is the URL of the document that holds the copy that earned the verdict.
	Document string `json:"document"`
	// URL is the entry's url made absolute. It is empty for inline data.
	URL string `json:"url,omitempty"`
	// Card is the entry's card, if it was read. Where the verdict covers the
	// artifact, it is made from the very bytes that were checked.
	Card *catalog.Card `json:"card,omitempty"`
	// ServerJSON is the server.json that the card binds by digest, made from the very bytes that were checked.
	// The verdict covers it just as far as it covers the card.
	ServerJSON *catalog.Card `json:"serverJson,omitempty"`
	// Definitions are the tools, prompts and instructions that the card binds by digest, made from the
	// very bytes that were checked. The verdict covers them just as far as it covers the card.
	// They can take megabytes, so the JSON has only DefinitionCounts.
	Definitions      *catalog.Definitions `json:"-"`
	DefinitionCounts *DefinitionCounts    `json:"definitions,omitempty"`
	// Owner is set for a server that an MCP registry lists, and which that registry alone vouches for.
	// It is the registry's host and the server's namespace, as in registry.example:com.example.
	Owner string `json:"owner,omitempty"`
	// Registry is the base URL of that registry.
	Registry string `json:"registry,omitempty"`
	// ArtifactDigest is the SHA-256 digest of the very bytes that were checked, for a skill at a url
	// whose verdict covers the artifact. Compare a later download with it.
	ArtifactDigest string `json:"artifactDigest,omitempty"`
	// Entry is the entry as published. For a card or a skill that no catalog lists, it is
	// made from the card, or from the index of skills.
	Entry *catalog.Entry `json:"entry"`
}

// DefinitionCounts say how many tools and prompts a card binds.
type DefinitionCounts struct {
	Tools   int `json:"tools"`
	Prompts int `json:"prompts"`
}

// An Attempt is a place that gave no document.
type Attempt struct {
	URL string `json:"url"`
	Via Via    `json:"via"`
	// Code is a finding code, such as [catalog.CodeNotFound].
	Code    string `json:"code"`
	Message string `json:"message"`
	// Refused reports that a document is there, but could not be accepted.
	Refused bool `json:"refused,omitzero"`
	// IsCard reports that what was refused stood where a card or an index of skills should, not a catalog.
	IsCard bool `json:"isCard,omitzero"`
}

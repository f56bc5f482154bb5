// Package limit names every bound that Placard puts on input from outside.
// docs/reference.md lists the same values.
package limit

import (
	"fmt"
	"time"
)

// Limits on the size of what is fetched, in bytes after decompression.
const (
	// Catalog limits one catalog.
	Catalog = 32 << 20
	// Card limits one card, and one key document.
	Card = 1 << 20
	// Definitions limits the file of one server's tools, prompts and instructions.
	Definitions = 8 << 20
	// Page limits how much of an HTML page or a robots.txt is read. The rest is ignored.
	Page = 2 << 20
	// Artifact limits an artifact that is fetched to check its digest.
	Artifact = 64 << 20
	// SkillBytes limits the files of one skill together, once it is unpacked.
	SkillBytes = 64 << 20
	// Package limits the description of one package in a server.json, with its arguments and variables.
	Package = 128 << 10
	// Message limits one message from an MCP server or an agent.
	Message = 16 << 20
	// SiteBytes limits the catalogs, key documents and cards that are held for one target, together.
	// The limits on counts alone would let a site fill 32 GiB.
	SiteBytes = 256 << 20
)

// Limits on counts, when reading other people's sites and servers.
const (
	// Entries limits the entries that are read from one site.
	Entries = 100_000
	// Copies limits the copies of those entries, since a site lists each one in several documents.
	Copies = 400_000
	// Catalogs limits the catalogs that are read from one site.
	Catalogs = 1_000
	// Depth limits how deeply JSON may be nested.
	Depth = 64
	// Nesting limits the levels of catalogs below the root catalog.
	Nesting = 4
	// Redirects limits the redirects that one fetch follows.
	Redirects = 5
	// Signatures limits the signatures that are checked on one thing. The publisher's are counted apart from others'.
	Signatures = 16
	// Keys limits the keys that are tried for one signature.
	Keys = 64
	// Packages limits the packages of one server. Real ones have up to a dozen.
	Packages = 64
	// Links limits the links to catalogs that are taken from one page, robots.txt or DNS answer.
	Links = 16
	// Findings limits the findings with one code in one document.
	Findings = 100
	// Folders limits the parent folders, and the parent domains, that are searched for the catalog that lists a card.
	Folders = 8
	// Timeouts is how many times a host may time out before no more requests are sent to it.
	Timeouts = 16
	// Tools limits the tools that are listed from one server.
	Tools = 10_000
	// WaitingChanges limits the changed definitions that are kept for review, for one server.
	WaitingChanges = 1_000
	// Parts limits the parts, content blocks and other listed items in one message. Each is read and repaired by itself.
	Parts = 200_000
	// Issuers limits the authorization servers that are tried for one endpoint.
	Issuers = 4
	// SignIns limits the sign-ins for one request, each of which asks for more scopes.
	SignIns = 3
	// SkillFiles limits the files and folders of one skill.
	SkillFiles = 5_000
	// Parallel limits the fetches that run at once.
	Parallel = 16
)

// Limits on what a profile holds.
const (
	// DocumentBytes limits the bytes of one document.
	DocumentBytes = 256 << 10
	// Documents limits the documents of one profile.
	Documents = 100
	// ToolServers limits the tool servers of one profile.
	ToolServers = 50
	// Skills limits the skills of one agent.
	Skills = 32
	// Tags limits the tags of one skill, and also its examples.
	Tags = 16
	// Name limits the characters of a name.
	Name = 100
	// Description limits the characters of a description.
	Description = 1_000
	// URL limits the characters of a URL.
	URL = 500
)

// Limits on a server's accounts and callers.
const (
	// RequestBody limits the bytes of a request's body.
	RequestBody = 1 << 20
	// Profiles is the default limit on the profiles of one account.
	Profiles = 10_000
	// APIKeys limits the API keys of one account, and of each of its profiles.
	APIKeys = 100
	// ProfilesPerCatalog limits the profiles that one catalog lists.
	ProfilesPerCatalog = 500
	// PageSize limits the items in one response.
	PageSize = 100
	// Rate is the default limit on one client's requests a second.
	Rate = 100
	// Burst is how many seconds' worth of requests a client may send at once.
	Burst = 10
	// Streams limits the open connections that use MCP's legacy SSE transport.
	Streams = 2_000
	// StreamsPerClient limits those connections from one client.
	StreamsPerClient = 50
	// Sessions limits the console sessions of one API key.
	Sessions = 20
	// InFlight is the default limit on the requests that are being answered at once.
	InFlight = 512
	// Connections limits the open network connections.
	Connections = 10_000
	// ChecksPerMinute limits the site checks a minute that one visitor may ask for, and that one site may receive.
	ChecksPerMinute = 6
	// CheckRequests limits the requests that one visitor's check of a site may make.
	CheckRequests = 300
	// CheckOwnRequests limits the further requests that it may make to the very host that is checked.
	CheckOwnRequests = 1_200
	// FormBody limits the bytes of a signed-in owner's form. One that is too long to save is still read, to be given back.
	FormBody = 8 << 20
	// CheckBytes limits the bytes that such a check may fetch.
	CheckBytes = 8 << 20
)

// Limits on what a registry holds and answers.
const (
	// Listing limits the bytes of one entry.
	Listing = 256 << 10
	// BytesFromCards limits the bytes that details copied from cards may add to one source's entries.
	BytesFromCards = 16 << 20
	// Identifier limits the bytes of an identifier, and of a version.
	Identifier = 1_000
	// Reason limits the characters of an operator's reason for an approval or a block.
	Reason = 500
	// Versions limits the versions of one identifier from one source.
	Versions = 100
	// MirrorRecords and MirrorPages limit one pass over an MCP registry, in which each version of a server is a record.
	MirrorRecords = 500_000
	MirrorPages   = 20_000
	// MirrorBytes limits what is stored of one MCP registry, and MirrorVersions the versions of one of its servers.
	MirrorBytes    = 1 << 30
	MirrorVersions = 1_000
	// Cursor limits the bytes of an MCP registry's cursor.
	Cursor = 32 << 10
	// ListedTools limits the tools that are kept of one server. Their schemas together may have as many bytes as one entry.
	ListedTools = 500
	// BytesFromTools limits the bytes of one source's tools in the index, and also those of their schemas.
	BytesFromTools = 32 << 20
	// ToolName limits the bytes of a tool's name, as MCP does.
	ToolName = 128
	// ToolResult limits the bytes of one result of a search for tools, apart from the tool's schema.
	ToolResult = 480
	// Dimensions limits the length of a vector from an embeddings endpoint.
	Dimensions = 8_192
	// Query limits the characters of a search's text.
	Query = 4_096
	// FilterValues limits the values in one filter.
	FilterValues = 200
	// Facets limits the facets in one request.
	Facets = 16
	// Buckets limits the buckets of one facet.
	Buckets = 1_000
	// Results limits the results of one search, over all its pages.
	Results = 1_000
	// Upstreams limits the other registries that a search is forwarded to.
	Upstreams = 16
	// PendingSiteRequests limits the visitors' requests to list a site that may be waiting.
	PendingSiteRequests = 1_000
	// SearchRate is the default limit on one client's requests a second to a registry.
	SearchRate = 50
)

// Limits on a registry's history, probes and webhooks.
const (
	// Changes limits the records of the history.
	Changes = 500_000
	// ChangesPerEntry and ChangesPerOwner limit those of one kind, from one source.
	ChangesPerEntry = 100
	ChangesPerOwner = 10_000
	// ChangeAge is how long a record is kept.
	ChangeAge = 365 * 24 * time.Hour
	// ItemsInChange limits the endpoints, and the tools, that are named on each side of a record.
	ItemsInChange = 16
	// RememberedKeys limits the keys that are remembered of one signer.
	RememberedKeys = 256
	// MirrorToolBytes is [BytesFromTools] for the tools that probes find among the servers of one MCP registry.
	MirrorToolBytes = 256 << 20
	// LiveProbe is the timeout of one probe.
	LiveProbe = 15 * time.Second
	// Webhooks limits the webhooks of a registry, and WebhookTimeout is that of one delivery.
	Webhooks       = 16
	WebhookTimeout = 15 * time.Second
	// RecentKeys is how long after a replacement of keys a first connection warns of it.
	RecentKeys = 30 * 24 * time.Hour
)

// Limits on the bytes of memory that all of a registry's crawls may use together.
const (
	// CrawlMemory is the default limit.
	CrawlMemory = 512_000_000
	// MinCrawlMemory is the lowest limit that an operator may set.
	MinCrawlMemory = 16_000_000
)

// Limits on an embedding model and its input.
const (
	// TensorHeader limits the bytes of the list of tensors in a safetensors file.
	TensorHeader = 4 << 20
	// ModelJSON limits the bytes of each JSON file, of which the tokenizer's is the largest.
	ModelJSON = 32 << 20
	// EncodedText limits the bytes that a BERT model reads of one text. Ordinary text reaches its limit on tokens long before.
	EncodedText = 64 << 10
	// EncodedTokens limits the tokens of one text, whatever the model allows, because the work grows with their square.
	EncodedTokens = 2_048
)

// Limits on time.
const (
	// Fetch is the default timeout of one fetch.
	Fetch = 30 * time.Second
	// SignIn is how long a user has to complete an OAuth sign-in.
	SignIn = 5 * time.Minute
	// Probe is the longest wait for an answer that some kinds of MCP server never give. It is at most a quarter of the timeout.
	Probe = 5 * time.Second
	// Relist is how often a guard lists a server's tools and prompts again, by default.
	Relist = 5 * time.Minute
	// Silence is how long a request through a guard may wait, by default, while the server sends nothing.
	Silence = 10 * time.Minute
	// Reverify is how long placard mcp relies on a verification by default, and IdleSession how long it keeps an unused session.
	Reverify    = 5 * time.Minute
	IdleSession = 10 * time.Minute
	// DeniedLookup is the longest wait to learn the addresses of a server that the user's rules deny.
	DeniedLookup = 5 * time.Second
	// DNS is the timeout for looking up a site's DNS records.
	DNS = 3 * time.Second
	// Statement is the timeout of one database statement.
	Statement = 10 * time.Second
	// Transaction is the timeout of one database transaction.
	Transaction = 2 * time.Minute
	// ClockSkew is how far a signer's clock may differ from ours.
	ClockSkew = 5 * time.Minute
	// SiteTimeout is the default timeout of all the fetches for one target.
	SiteTimeout = 5 * time.Minute
	// Crawl is the timeout for crawling one source.
	Crawl = 30 * time.Minute
	// Shutdown is how long a server that is stopping waits for requests to finish.
	Shutdown = 20 * time.Second
	// SessionLifetime is how long a console session lasts.
	SessionLifetime = 12 * time.Hour
	// QueueWait is how long a search may wait for a processor.
	QueueWait = time.Second
	// KeyOutage is how long a stale verdict is kept while the signer's keys cannot be fetched.
	KeyOutage = 24 * time.Hour
	// KeepDeleted is how long /v0.1/servers tells other mirrors of a server that is gone.
	KeepDeleted = 90 * 24 * time.Hour
	// QueryEmbedding is how long a search waits for an embeddings endpoint, before it goes on by words.
	QueryEmbedding = 2 * time.Second
	// MirrorAge is how old a user's copy of an MCP registry may be before a search refreshes it.
	MirrorAge = time.Hour
	// MirrorRefresh is how long a search waits for that refresh, before it answers from the copy as it is.
	MirrorRefresh = 3 * time.Second
	// MirrorWait is how long a search by placard mcp waits for a first download. Clients give a tool about a minute.
	MirrorWait = 20 * time.Second
	// UpstreamTimeout is the timeout of a search that is forwarded to another registry.
	UpstreamTimeout = 2 * time.Second
)

// MiB formats a size in bytes as whole mebibytes, such as "32 MiB", which is how the docs give limits.
func MiB(size int64) string { return fmt.Sprintf("%d MiB", size>>20) }

// These bound what placard mcp and placard run keep.
const (
	// LastingSessions is the number of servers with which placard mcp keeps a session.
	LastingSessions = 16
	// ConfirmedArguments is the size of the arguments that a person can be asked to confirm.
	ConfirmedArguments = 64 << 10
	// CallLog is the size at which the log of calls moves on to a new file. One earlier file is kept.
	CallLog = 2 << 20
)

// These apply to a user who has onlyListed.
const (
	// ListLookup bounds one question to a registry.
	ListLookup = 10 * time.Second
	// LastAnswer is how long a registry's last answer holds while it is down.
	LastAnswer = 24 * time.Hour
)

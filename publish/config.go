package publish

import (
	"io/fs"
	"time"
)

// A Config describes a site, as placard.yaml does, and under the same rules.
// A URL in it is HTTPS and public, or else a path on the domain.
type Config struct {
	// Domain is the publisher. It is required.
	Domain string
	// Name, DocumentationURL and LogoURL describe the publisher. Name defaults to the domain.
	Name, DocumentationURL, LogoURL string
	// SpecVersion is the shape of ai-catalog.json: "1.0", which is the default, or "0.9".
	SpecVersion string
	// Lifetime is how long a signature is valid, in whole hours. Zero means that signatures never expire.
	Lifetime  time.Duration
	Resources []Resource
}

// A Resource becomes one entry. Set exactly one of MCP, AgentCard, Skill, Content, URL and Resources.
type Resource struct {
	// Name makes the identifier urn:air:<domain>:<name>. Set either it or Identifier.
	Name, Identifier string
	// Where these are empty, a card or a skill supplies what it can.
	Title, Description, Version string
	Tags, Capabilities          []string
	// Queries are two to five requests that the resource answers.
	Queries []string
	// Metadata has flat values. Extensions has any values, under reverse-DNS or URL keys.
	// Both are written as encoding/json writes them.
	Metadata, Extensions map[string]any
	// Inline puts a card, or Content that is a JSON object, in the entry itself. A nested catalog always is.
	Inline bool
	// Private leaves the resource, and any nested in it, out of every file and of the state.
	// Only the registry of placard serve lists such a resource.
	Private bool

	// MCP publishes a Server Card.
	MCP *MCPServer
	// AgentCard is the JSON of an A2A agent card, of version 1.0 or 0.3. It is checked and signed.
	AgentCard []byte
	// Skill is a folder that has a SKILL.md.
	Skill fs.FS
	// Content is a file to publish. It needs Type, and FileName ends its URL.
	Content  []byte
	FileName string
	// URL links to an artifact, which is not hashed. It needs Type.
	URL string
	// Type is the media type of Content, or of what URL holds.
	Type string
	// Resources make a nested catalog.
	Resources []Resource
}

// An MCPServer says how to reach an MCP server.
type MCPServer struct {
	// URL is the Streamable HTTP endpoint, and SSE the legacy one. One of them, or a package, is required.
	URL, SSE string
	// Auth is "bearer", the name of a header such as "X-API-Key", "oauth", or empty for none.
	Auth string
	// Headers are sent with every request. A value may hold a {variable}, which the user then fills in.
	Headers map[string]string
	// LinkEndpoint makes the entry's url the live endpoint, and not the card.
	LinkEndpoint bool
	// Name is the server's own name, such as io.github.example/tides. It defaults to one that is made from the domain.
	Name string
	// Packages are published in a server.json, which the card binds by digest.
	Packages []Package
	// Definitions is the JSON of the server's tools, prompts and instructions, which the card binds by digest too.
	// It is an object with "tools" and, if there are any, "prompts" and "instructions". It cannot go with LinkEndpoint.
	Definitions []byte
}

// A Package is a program that runs an MCP server on the user's machine. Its fields are those of server.json.
type Package struct {
	// RegistryType is npm, pypi, oci, nuget or mcpb, and Identifier is the package's name there.
	RegistryType string `json:"registryType,omitempty"`
	Identifier   string `json:"identifier,omitempty"`
	// Version must be exact. An image may have it in Identifier, and an mcpb file needs FileSHA256 instead.
	Version    string `json:"version,omitempty"`
	FileSHA256 string `json:"fileSha256,omitempty"`
	// RegistryBaseURL is empty for the type's usual registry.
	RegistryBaseURL string `json:"registryBaseUrl,omitempty"`
	RuntimeHint     string `json:"runtimeHint,omitempty"`
	// Transport is zero for stdio.
	Transport Transport `json:"transport,omitzero"`
	// RuntimeArguments go to the program that runs the package, such as npx, and PackageArguments to the package.
	RuntimeArguments     []Input `json:"runtimeArguments,omitempty"`
	PackageArguments     []Input `json:"packageArguments,omitempty"`
	EnvironmentVariables []Input `json:"environmentVariables,omitempty"`
}

// A Transport says how to reach a package that listens on a port.
type Transport struct {
	// Type is "streamable-http" or "sse".
	Type    string  `json:"type,omitempty"`
	URL     string  `json:"url,omitempty"`
	Headers []Input `json:"headers,omitempty"`
}

// An Input is an argument, an environment variable, a header, or a {variable} in the value of one of those.
type Input struct {
	// Name includes a flag's dashes. An argument that has none is positional, and needs Value or ValueHint.
	Name string `json:"name,omitempty"`
	// Value is fixed. Without it, the user gives the value.
	Value       string   `json:"value,omitempty"`
	Description string   `json:"description,omitempty"`
	Default     string   `json:"default,omitempty"`
	Placeholder string   `json:"placeholder,omitempty"`
	Choices     []string `json:"choices,omitempty"`
	// Format is "string", "number", "boolean" or "filepath".
	Format     string `json:"format,omitempty"`
	IsRequired bool   `json:"isRequired,omitempty"`
	// IsSecret is nil if you do not say. A value under a name such as API_KEY is refused unless it is new(false).
	IsSecret *bool `json:"isSecret,omitempty"`
	// ValueHint and IsRepeated are only for arguments.
	ValueHint  string           `json:"valueHint,omitempty"`
	IsRepeated bool             `json:"isRepeated,omitempty"`
	Variables  map[string]Input `json:"variables,omitempty"`
}

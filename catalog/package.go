package catalog

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/placard/placard/internal/format/binding"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
)

// ServerJSONSchema is the "$schema" of a current server.json, which is how the MCP Registry
// describes a server. It is a label, and is never fetched.
const ServerJSONSchema = "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json"

// TransportStdio is the transport of a package that speaks MCP on its standard input and output.
const TransportStdio = "stdio"

// reverseDNSName matches the start of a name such as com.example/tides.
var reverseDNSName = regexp.MustCompile(`^[a-zA-Z0-9-]+\.[a-zA-Z0-9.-]+/`)

// A Package is a program that a server.json offers to run on the user's own machine.
type Package struct {
	// RegistryType is the kind of package: npm, pypi, oci, nuget, mcpb and so on.
	RegistryType string `json:"registryType"`
	// Identifier is its name in that registry. For an image it is the whole reference.
	Identifier string `json:"identifier"`
	Version    string `json:"version,omitempty"`
	// Transport is [TransportStdio], or that of a program that listens on a port.
	Transport string `json:"transport"`

	raw ijson.Value
}

// JSON returns the package as published, with its arguments and environment variables. Do not change it.
// It is empty for a package that was read from the JSON form of a [Card].
func (p Package) JSON() []byte { return p.raw }

// IsServerJSON reports whether the card is a server.json, and not a Server Card. The two share most of their members.
func (c *Card) IsServerJSON() bool { return isServerJSON(c.raw.Object()) }

// BindsServerJSON reports whether the card is a Server Card that binds a server.json by digest.
// If it does, only that file says which packages are the server's.
func (c *Card) BindsServerJSON() bool {
	_, isBound := binding.Find(c.raw, binding.ServerJSON)
	return isBound && c.Kind == KindMCP && !c.IsServerJSON()
}

func isServerJSON(object ijson.Object) bool {
	schema := object.Text("$schema")
	if schema == ServerCardSchema {
		return false
	}
	hasSchema := strings.HasSuffix(schema, "/server.schema.json") || strings.HasSuffix(schema, "/server.json") ||
		(strings.HasPrefix(schema, "https://registry.modelcontextprotocol.io/") && !strings.Contains(schema, "card"))
	return hasSchema || (object.Get("packages").IsArray() && object.Text("name") != "")
}

// readPackages fills in the card's packages. Before September 2025 their members were in snake case.
func (c *Card) readPackages(array ijson.Value) {
	for _, item := range array.Items() {
		members := item.Object()
		transport := members.Get("transport")
		found := Package{
			RegistryType: cmp.Or(members.Text("registryType"), members.Text("registry_type"), members.Text("registry_name")),
			Identifier:   cmp.Or(members.Text("identifier"), members.Text("name")),
			Version:      members.Text("version"),
			Transport:    cmp.Or(transport.Object().Text("type"), transport.Text(), TransportStdio),
			raw:          item,
		}
		if found.Identifier != "" && len(c.Packages) < limit.Packages {
			c.Packages = append(c.Packages, found)
		}
	}
}

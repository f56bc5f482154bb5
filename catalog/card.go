package catalog

import (
	"cmp"
	"slices"

	"github.com/placard/placard/internal/format/ijson"
)

// A Card holds what an MCP Server Card, a server.json or an A2A agent card says, in one
// shape for every version of those formats.
//
// Its JSON form has the exported fields, and not the card as published. So in a Card that was
// read from that form, [Card.JSON] is empty, and [Card.Remotes] has no headers or variables.
type Card struct {
	// Kind is KindMCP or KindA2A.
	Kind        Kind   `json:"kind"`
	Name        string `json:"name"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	Version     string `json:"version,omitempty"`
	// Endpoints are in the card's order of preference.
	Endpoints []Endpoint `json:"endpoints,omitempty"`
	// Capabilities are an agent's skills, or the tools that an older Server Card lists.
	Capabilities []string `json:"capabilities,omitempty"`
	// Packages are the programs that a server.json offers to run.
	Packages []Package `json:"packages,omitempty"`
	// ToolServers are the MCP servers that the card of an agent's profile lists.
	ToolServers []ToolServer `json:"toolServers,omitempty"`

	raw ijson.Value
}

// An Endpoint is an address at which a card says that its service answers.
type Endpoint struct {
	// Transport is as the card names it: streamable-http, sse, JSONRPC and so on.
	Transport string `json:"transport"`
	// URL may hold {variables} and, in an older card, be relative.
	URL string `json:"url"`
	// Headers names the request headers that the card describes.
	Headers []string `json:"headers,omitempty"`
	// Query names the query parameters in which an agent card asks for keys.
	Query []string `json:"query,omitempty"`

	// raw is the object in the card that describes the endpoint.
	raw ijson.Value
}

// ParseCard reads a card of either kind, and tells the kind from its members.
// The error is a [*Finding]. The card shares memory with data.
func ParseCard(data []byte) (*Card, error) {
	value, err := parseJSON(data)
	if err != nil {
		return nil, err
	}
	return parseCard(value)
}

// InlineCard returns the card that the entry holds in "data". The error is a [*Finding].
func (e *Entry) InlineCard() (*Card, error) { return parseCard(e.Data) }

func parseCard(value ijson.Value) (*Card, error) {
	object := value.Object()
	card := &Card{
		Kind:        cardKind(object),
		Name:        object.Text("name"),
		Title:       object.Text("title"),
		Description: object.Text("description"),
		Version:     object.Text("version"),
		raw:         value,
	}
	switch card.Kind {
	case KindA2A:
		card.readAgentCard(object)
	case KindMCP:
		card.readServerCard(object)
	default:
		return nil, newError(CodeNotACard,
			"this is a home-made format, not an MCP Server Card or an A2A agent card: "+describeShape(value),
			"placard build writes valid cards")
	}
	return card, nil
}

// cardKind tells from its members whether an object is an agent card or a Server Card.
// It returns KindOther if it is neither. The most certain signs are tested first.
func cardKind(object ijson.Object) Kind {
	hasAny := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return object.Get(name).IsSet() })
	}
	switch {
	case hasAny("entries"):
		return KindOther // It is a catalog.
	case hasAny("skills", "supportedInterfaces", "defaultInputModes", "preferredTransport"):
		return KindA2A
	case hasAny("remotes", "serverInfo") || object.Text("$schema") == ServerCardSchema || isServerJSON(object):
		return KindMCP
	case object.Text("name") == "":
		return KindOther // The members below are too common to identify a card that has no name.
	case hasAny("transport", "tools", "serverUrl", "endpoint", "endpoints", "server"):
		return KindMCP
	case hasAny("url") && hasAny("capabilities", "signatures"):
		return KindA2A
	case hasAny("version") && hasAny("capabilities"):
		return KindMCP
	case hasAny("version") && reverseDNSName.MatchString(object.Text("name")):
		return KindMCP // It is a server.json with no "$schema", which offers nothing to run.
	}
	return KindOther
}

// ServerCardSchema is the "$schema" of a current MCP Server Card. It is a
// label, and is never fetched.
const ServerCardSchema = "https://static.modelcontextprotocol.io/schemas/v1/server-card.schema.json"

// JSON returns the card as published, in UTF-8. Do not change it.
func (c *Card) JSON() []byte { return c.raw }

// readAgentCard fills in the endpoints and skills of an A2A agent card.
func (c *Card) readAgentCard(object ijson.Object) {
	c.Capabilities = itemNames(object.Get("skills"))
	c.readToolServers(object)
	c.addEndpoints(object.Get("supportedInterfaces"))
	// A card that has both the 1.0 and the 0.3 members is read as 1.0.
	if len(c.Endpoints) == 0 {
		// An A2A 0.3 card has its main address at its root.
		c.addEndpoint(c.raw, cmp.Or(object.Text("preferredTransport"), TransportJSONRPC))
		c.addEndpoints(object.Get("additionalInterfaces"))
	}
	headers, parameters := readRequirements(object)[0].places()
	for i := range c.Endpoints {
		c.Endpoints[i].Headers = append(c.Endpoints[i].Headers, headers...)
		c.Endpoints[i].Query = parameters
	}
}

// readServerCard fills in the details, endpoints and tools of an MCP Server Card.
func (c *Card) readServerCard(object ijson.Object) {
	// "serverInfo" is preferred, because in the SEP-1649 shape a root "version" is the version of the format.
	info := object.Get("serverInfo").Object()
	c.Name = cmp.Or(info.Text("name"), c.Name)
	c.Title = cmp.Or(info.Text("title"), c.Title)
	c.Version = cmp.Or(info.Text("version"), c.Version)
	c.Description = cmp.Or(c.Description, info.Text("description"))
	c.Capabilities = itemNames(object.Get("tools"))

	c.readPackages(object.Get("packages"))
	c.addEndpoints(object.Get("remotes"))
	if len(c.Endpoints) > 0 {
		return
	}
	// Older and home-made cards put the address in any of these places, the root among them.
	transport := object.Get("transport")
	c.addEndpoint(transport, "")
	c.addEndpoint(object.Get("server"), "")
	c.addEndpoint(object.Without("type").Value(), transport.Object().Text("type")) // A root "type" is not a transport.
	c.addEndpoints(object.Get("transports"))
	c.addEndpoints(object.Get("endpoints"))
}

// maxEndpoints bounds the search for duplicate endpoints. Real cards have two or three.
const maxEndpoints = 64

// addEndpoints adds the endpoint that each item of an array describes.
func (c *Card) addEndpoints(array ijson.Value) {
	for _, item := range array.Items() {
		c.addEndpoint(item, "")
	}
}

// addEndpoint adds the endpoint that value describes, unless it has no URL or is a duplicate.
// If transport is not empty, it overrides the one that value names.
func (c *Card) addEndpoint(value ijson.Value, transport string) {
	object := value.Object()
	endpoint := Endpoint{
		Transport: cmp.Or(transport, object.Text("protocolBinding"), object.Text("transport"), object.Text("type")),
		URL:       cmp.Or(object.Text("url"), object.Text("endpoint"), object.Text("serverUrl")),
		Headers:   itemNames(object.Get("headers")),
		raw:       value,
	}
	isDuplicate := slices.ContainsFunc(c.Endpoints, func(e Endpoint) bool {
		return e.URL == endpoint.URL && e.Transport == endpoint.Transport
	})
	if endpoint.URL != "" && !isDuplicate && len(c.Endpoints) < maxEndpoints {
		c.Endpoints = append(c.Endpoints, endpoint)
	}
}

// itemNames returns the names in an array of strings, or of objects that have a "name" or an "id".
func itemNames(array ijson.Value) []string {
	var names []string
	for _, item := range array.Items() {
		object := item.Object()
		if name := cmp.Or(item.Text(), object.Text("name"), object.Text("id")); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// Findings says where the card departs from its current standard.
func (c *Card) Findings() []Finding {
	var findings findingList
	object := c.raw.Object()
	if c.Kind == KindMCP && object.Text("$schema") != ServerCardSchema && !isServerJSON(object) {
		findings.warn(CodeOldCard, "", "the Server Card has an older or home-made shape",
			`publish the v1 shape, with "$schema" and "remotes"`)
	}
	if c.Kind == KindA2A && !object.Get("skills").IsArray() {
		findings.warn(CodeNoSkills, "", `the agent card lacks the required "skills"`, "list at least one skill")
	}
	if object.Get("signature").IsSet() {
		findings.warn(CodeUnknownSignature, "/signature", `"signature" is in no card standard, and was not checked`,
			`sign an agent card in "signatures" (A2A §8.4), and a Server Card through its catalog entry`)
	}
	return findings
}

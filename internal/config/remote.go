package config

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/config/yamlfile"
)

// A Remote is one endpoint of an MCP server. It is marshalled into the Server Card as it is.
type Remote struct {
	yamlfile.Place `json:"-"`
	Type           string `json:"type" like:"transport"`
	URL            string `json:"url" short:""`
	Connection
}

// A Connection holds what a client needs to connect, apart from the address.
type Connection struct {
	Versions  []string         `json:"supportedProtocolVersions,omitempty" like:"protocolVersions,protocolVersion,protocols"`
	Headers   []Header         `json:"headers,omitempty"`
	Variables map[string]Input `json:"variables,omitempty"`
}

// A Header is a request header, or a package's environment variable. Its value may hold {variables}.
type Header struct {
	Name string `json:"name" key:""`
	Input
	Variables map[string]Input `json:"variables,omitempty"`
}

// protocolVersionPattern matches an MCP revision, which is a date.
var protocolVersionPattern = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)

func isBadProtocolVersion(version string) bool { return !protocolVersionPattern.MatchString(version) }

// checkRemotes checks every endpoint of a server, whether it was given by "url", "sse" or "remotes",
// and lists them all in server.Remotes.
func (v *validator) checkRemotes(server *MCP) {
	v.variablePattern = variablePattern
	if server.HasServerJSON() {
		v.variablePattern = serverJSONVariablePattern
	}
	shared := server.Connection
	shared.Headers = append(v.headersForAuth(server), server.Headers...)

	var remotes []Remote
	// With nothing else to publish, checking the empty "url" reports that it is missing.
	needsURL := server.SSE == "" && len(server.Remotes) == 0 && !server.HasServerJSON()
	if server.URL != "" || needsURL {
		remote := Remote{Place: server.Place, URL: server.URL}
		remotes = append(remotes, v.checkRemote(remote, "url", shared))
	}
	if server.SSE != "" {
		remote := Remote{Place: server.Place, Type: catalog.TransportSSE, URL: server.SSE}
		remotes = append(remotes, v.checkRemote(remote, "sse", shared))
	}
	for _, remote := range server.Remotes {
		checked := v.checkRemote(remote, "url", shared)
		if server.HasServerJSON() && len(remote.Variables) > 0 {
			// An imported server.json keeps the variables that its URL does not use.
			v.checkVariables(remote.Variables)
			maps.Copy(remote.Variables, checked.Variables)
			checked.Variables = remote.Variables
		}
		remotes = append(remotes, checked)
	}
	server.Remotes = remotes

	if remotes == nil {
		v.checkNoEndpointKeys(server)
	} else if server.Link == LinkEndpoint && variablePattern.MatchString(remotes[0].URL) {
		v.Fail(server.Place, "link", `an entry's url cannot hold a {variable}; remove "link" to point it to the card`)
	}
}

// checkNoEndpointKeys refuses the keys that would have no effect on a server with no endpoint.
func (v *validator) checkNoEndpointKeys(server *MCP) {
	for _, key := range []string{"auth", "headers", "variables", "supportedProtocolVersions"} {
		if server.Has(key) && (key != "auth" || !strings.EqualFold(server.Auth, "none")) {
			v.Fail(server.Place, key, `%q is about endpoints, and this server has none; add "url", `+
				`or describe what a package needs under its "environmentVariables"`, key)
		}
	}
}

// headersForAuth returns the header that the "auth" shorthand stands for, if there is one.
func (v *validator) headersForAuth(server *MCP) []Header {
	header := Header{Input: Input{Place: server.Place, IsRequired: new(true), IsSecret: new(true)}}
	switch strings.ToLower(server.Auth) {
	case "", "none", "oauth", "oauth2":
		return nil // A client discovers OAuth when it connects.
	case "bearer":
		header.Name = "Authorization"
		header.Value = "Bearer {token}"
	default:
		if !looksLikeKeyHeaderName(server.Auth) {
			v.Fail(server.Place, "auth", `"auth" is bearer, oauth, none, or the name of the header that carries a key, `+
				"such as X-API-Key; never the key itself")
			return nil
		}
		header.Name = server.Auth
	}
	return []Header{header}
}

// looksLikeKeyHeaderName reports whether text names a header that carries a key. The test is strict,
// because a user may have pasted the key itself, which would then be published.
func looksLikeKeyHeaderName(text string) bool {
	const maxLength = 40
	if !httpguts.ValidHeaderFieldName(text) || secretValuePattern.MatchString(text) || len(text) > maxLength {
		return false
	}
	return secretNamePattern.MatchString(text) || strings.HasPrefix(strings.ToLower(text), "x-")
}

// checkRemote checks one endpoint, whose address was written under urlKey. It returns the endpoint
// with the shared settings merged in, and with every variable that it uses declared.
func (v *validator) checkRemote(r Remote, urlKey string, shared Connection) Remote {
	r.Type = cmp.Or(r.Type, catalog.TransportHTTP)
	v.CheckOneOf(r.Place, "type", r.Type, catalog.TransportHTTP, catalog.TransportSSE)
	v.Require(r.Place, urlKey, r.URL, "https://"+v.site.Domain+"/mcp")

	if r.Versions == nil {
		r.Versions = shared.Versions
	}
	if i := slices.IndexFunc(r.Versions, isBadProtocolVersion); i >= 0 {
		v.Fail(r.Place, "supportedProtocolVersions", "%.40q is not an MCP revision; use dates such as 2025-11-25", r.Versions[i])
	}

	r.Headers = mergeHeaders(shared.Headers, r.Headers)
	for i := range r.Headers {
		header := &r.Headers[i]
		v.checkHeader(header, r.Headers[:i])
		// A variable may be declared on the header, on the endpoint or on the server.
		header.Variables = v.declareVariables(header.Value, header.isSecret(), header.Variables, r.Variables, shared.Variables)
	}
	r.Variables = v.declareVariables(r.URL, false, r.Variables, shared.Variables)
	v.checkRemoteURL(&r, urlKey)
	return r
}

// mergeHeaders returns the shared headers that own does not override, followed by own.
func mergeHeaders(shared, own []Header) []Header {
	isOverridden := func(header Header) bool { return hasHeader(own, header.Name) }
	return append(slices.DeleteFunc(slices.Clone(shared), isOverridden), own...)
}

func hasHeader(headers []Header, name string) bool {
	return slices.ContainsFunc(headers, func(h Header) bool { return strings.EqualFold(h.Name, name) })
}

// checkHeader checks a header's name and value, and that it is not among the earlier headers.
func (v *validator) checkHeader(header *Header, earlier []Header) {
	switch {
	case !httpguts.ValidHeaderFieldName(header.Name):
		v.Fail(header.Place, "name", `a header needs a name with no spaces or colons; write "- {name: X-Team, value: blue}"`)
	case hasHeader(earlier, header.Name):
		v.Fail(header.Place, "name", `the header %s is given twice, perhaps once by "auth"; remove one`, header.Name)
	case !isPrintableASCII(header.Value):
		v.Fail(header.Place, "value", "the value of %s must be one line of ASCII", header.Name)
	}
	v.checkInput(header.Name, header.Input)
}

// isSecret reports whether the header is marked as a secret, or has a name that suggests one.
func (h *Header) isSecret() bool {
	return secretNamePattern.MatchString(h.Name) || (h.IsSecret != nil && *h.IsSecret)
}

// checkRemoteURL checks an endpoint's URL. One that holds variables is checked with a placeholder
// for each, and stays as it was written.
func (v *validator) checkRemoteURL(r *Remote, urlKey string) {
	switch {
	case strings.Contains(r.URL, "${"):
		v.Fail(r.Place, urlKey, "%q %s", urlKey, messageNoExpansion)
	case r.Variables == nil:
		v.checkURL(r.Place, urlKey, &r.URL)
	default:
		sample := v.sampleURL(r.URL)
		v.checkURL(r.Place, urlKey, &sample)
	}
}

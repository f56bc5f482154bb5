package install

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/ijson"
)

// These are the clients that Placard can install a server in.
const (
	claudeCode    = "claude-code"
	claudeDesktop = "claude-desktop"
	cursor        = "cursor"
	vsCode        = "vscode"
	codex         = "codex"
)

// Clients lists the names of the clients that this package knows.
var Clients = []string{claudeCode, claudeDesktop, cursor, vsCode, codex}

// referenceFormats gives the way in which a client's settings refer to an environment variable, if they can.
// VS Code's reference shows only ${input:id}, but it resolves every kind of variable in all of a server's settings.
var referenceFormats = map[string]string{claudeCode: "${%s}", cursor: "${env:%s}", vsCode: "${env:%s}"}

// serversMember returns the member of a client's JSON settings that holds its servers.
func serversMember(client string) string {
	if client == vsCode {
		return "servers"
	}
	return "mcpServers"
}

// For returns the setting that adds a remote server to a client, which must be one of [Clients].
func For(client string, request Request) (*Setting, error) {
	if !slices.Contains(Clients, client) {
		return nil, fmt.Errorf("--client is one of %s, not %.40q", strings.Join(Clients, ", "), client)
	}
	server, err := newRemoteServer(request)
	if err != nil {
		return nil, err
	}
	setting := &Setting{
		Name:         server.name,
		URL:          server.URL,
		Variables:    slices.Sorted(maps.Values(server.secretVariables)),
		identifiedBy: "url",
	}
	transport := "http"
	if server.Transport == catalog.TransportSSE {
		transport = "sse"
	}
	switch client {
	case claudeCode, vsCode:
		setting.useJSON(serversMember(client), server.jsonMembers(transport, referenceFormats[client]))
	case cursor:
		setting.useJSON(serversMember(client), server.jsonMembers("", referenceFormats[client]))
	case codex:
		err = setting.useCodexRemote(server)
	case claudeDesktop:
		err = setting.useConnectorSteps(server)
	}
	return setting, err
}

// jsonMembers returns the server's members in a JSON settings file. An empty transport is left out.
// referenceFormat is how the client refers to an environment variable, with %s for the variable's name.
func (s *remoteServer) jsonMembers(transport, referenceFormat string) ijson.Object {
	var headers ijson.Object
	for _, header := range s.Headers {
		headers = headers.WithText(header.Name, s.withReferences(header.Value, referenceFormat))
	}
	members := ijson.Object{}.WithText("type", transport).WithText("url", s.withReferences(s.URL, referenceFormat))
	if headers == nil {
		return members
	}
	return members.With("headers", headers.Value())
}

// useConnectorSteps makes the setting a list of steps for the user to follow in Claude Desktop.
// That client's file holds only local servers. A remote one is added by hand as a connector, which sends no headers.
func (s *Setting) useConnectorSteps(server *remoteServer) error {
	if server.holdsSecret(server.URL) {
		return fmt.Errorf("%w: its URL holds a secret, and a connector has no variable for one", ErrNotInstallable)
	}
	// An OAuth sign-in may stand in for a header with a secret. Any other header needs an endpoint that works without it.
	isFixed := func(header catalog.Header) bool { return !server.holdsSecret(header.Value) }
	if i := slices.IndexFunc(server.Headers, isFixed); i >= 0 {
		if server.Headerless == "" {
			return fmt.Errorf("%w: it needs the header %s, a connector sends none, and the card has no headerlessEndpoint",
				ErrNotInstallable, server.Headers[i].Name)
		}
		s.URL = server.Headerless
	}
	// A line break in the URL could forge a further step.
	if strings.ContainsFunc(s.URL, func(r rune) bool { return r <= ' ' }) {
		return fmt.Errorf("%w: %.200q is not a URL", ErrNotInstallable, s.URL)
	}
	s.Text = "In Claude Desktop, open Settings, then Connectors, and choose \"Add custom connector\".\n" +
		"  Name: " + s.Name + "\n" +
		"  URL:  " + s.URL + "\n"
	if s.Variables != nil {
		s.Text += "A connector cannot send an API key, so this works only if the server also offers an OAuth sign-in.\n"
	}
	s.Variables = nil
	return nil
}

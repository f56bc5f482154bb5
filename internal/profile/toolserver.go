package profile

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/httpdoc"
	"github.com/placard/placard/internal/limit"
)

// NewToolServer describes an MCP server that a profile's owner says the profile uses.
type NewToolServer struct {
	DisplayName string `json:"displayName"`
	URL         string `json:"url" jsonschema:"Its endpoint. Whatever may be a credential is removed."`
	Type        string `json:"type,omitzero" jsonschema:"streamable-http (the default) or sse."`
	Directory   string `json:"directory,omitzero" jsonschema:"The URL of its entry in a directory."`
	KeepAddress bool   `json:"keepAddress,omitzero" jsonschema:"Says that the host name and the path hold no key, so both are kept and may be listed."`
}

// A ToolServer is an MCP server that a profile uses, as it is stored and shown.
type ToolServer struct {
	Name string `json:"name"`
	NewToolServer
	// Listable reports whether the server may be shown in public. It is false
	// for a local, private or plain HTTP address, for a host name that may hold a key, and for the platform's own server.
	Listable bool   `json:"listable"`
	ETag     string `json:"etag"`
	// Notice is not stored.
	Notice string `json:"notice,omitzero" jsonschema:"In the answer to a change: what was withheld of the url."`
}

var errNoToolServer = api.NewError(http.StatusNotFound, "the profile has no such tool server")

// ToolServers lists those of a profile's tool servers that the caller may see.
func (s *Service) ToolServers(ctx context.Context, caller account.Caller, id string) ([]ToolServer, error) {
	p, access, err := load(ctx, s.store.Profile, caller, id, AccessPublic)
	if err != nil {
		return nil, err
	}
	return s.visibleToolServers(p, access), nil
}

// ToolServer returns one of a profile's tool servers, if the caller may see it.
func (s *Service) ToolServer(ctx context.Context, caller account.Caller, id, name string) (*ToolServer, error) {
	servers, err := s.ToolServers(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	i := indexOfToolServer(servers, name)
	if i < 0 {
		return nil, errNoToolServer
	}
	return &servers[i], nil
}

// PutToolServer adds or replaces a tool server, and reports whether it is new.
func (s *Service) PutToolServer(
	ctx context.Context, caller account.Caller, id, name string, input NewToolServer, condition Condition,
) (_ *ToolServer, isNew bool, err error) {
	server, inputErr := s.validateToolServer(name, input)
	err = s.edit(ctx, caller, id, "tool-server.put", name, func(tx store.Tx, p *storedProfile) error {
		// Bad input is reported only here, so that a caller without access is always refused for that.
		if inputErr != nil {
			return inputErr
		}
		oldETag := p.removeToolServer(name)
		if err := condition.check(oldETag); err != nil {
			return err
		}
		isNew = oldETag == ""
		if len(p.ToolServers) >= limit.ToolServers {
			return api.NewError(http.StatusConflict,
				"the profile has %d tool servers, which is the limit; delete one", limit.ToolServers)
		}
		p.ToolServers = append(p.ToolServers, server)
		slices.SortFunc(p.ToolServers, func(a, b ToolServer) int { return strings.Compare(a.Name, b.Name) })
		return s.save(ctx, tx, p)
	})
	if doubt := input.Doubt(); doubt != "" {
		server.Notice = "url " + doubt + "; if it is none, send it again with keepAddress: true"
	}
	return &server, isNew, err
}

// validateToolServer returns a tool server in the form that is stored.
func (s *Service) validateToolServer(name string, input NewToolServer) (ToolServer, error) {
	var v validator
	server := ToolServer{Name: v.checkName("name", name)}
	server.DisplayName = v.checkLine("displayName", input.DisplayName, limit.Name)
	address, isPublic := v.checkToolServerURL("url", input.URL, input.KeepAddress)
	server.URL, server.KeepAddress = address, input.KeepAddress
	server.Listable = isPublic && s.mayList(server)
	// In the agent card, a tool server also has a "type" that is the Server Card's
	// media type. A caller who sends that value gets the default transport.
	transport := cmp.Or(strings.TrimPrefix(input.Type, catalog.TypeServerCard), catalog.TransportHTTP)
	server.Type = v.checkOneOf("type", transport, catalog.TransportHTTP, catalog.TransportSSE)
	if input.Directory != "" {
		server.Directory = v.checkPublicURL("directory", input.Directory, allowNameFragment)
	}
	server.ETag = httpdoc.ETag(ijson.Marshal(server))
	return server, v.err
}

// DeleteToolServer removes one of a profile's tool servers.
func (s *Service) DeleteToolServer(ctx context.Context, caller account.Caller, id, name string, condition Condition) error {
	return s.edit(ctx, caller, id, "tool-server.delete", name, func(tx store.Tx, p *storedProfile) error {
		oldETag := p.removeToolServer(name)
		if oldETag == "" {
			return errNoToolServer
		}
		if err := condition.check(oldETag); err != nil {
			return err
		}
		return s.save(ctx, tx, p)
	})
}

// removeToolServer removes a tool server from p, and returns its ETag. It returns "" if there is none with that name.
func (p *storedProfile) removeToolServer(name string) string {
	i := indexOfToolServer(p.ToolServers, name)
	if i < 0 {
		return ""
	}
	etag := p.ToolServers[i].ETag
	p.ToolServers = slices.Delete(p.ToolServers, i, i+1)
	return etag
}

func indexOfToolServer(servers []ToolServer, name string) int {
	return slices.IndexFunc(servers, func(server ToolServer) bool { return server.Name == name })
}

// visibleToolServers returns the tool servers that a caller with the given access may see.
func (s *Service) visibleToolServers(p *storedProfile, access Access) []ToolServer {
	servers := []ToolServer{}
	for _, server := range p.ToolServers {
		// This is checked again, because the platform may have moved its endpoint since the server was stored.
		server.Listable = server.Listable && s.mayList(server)
		if access == AccessOwner || (p.ListToolServers && server.Listable) {
			servers = append(servers, server)
		}
	}
	return servers
}

// mayList reports whether a tool server with a public address may be shown to everyone.
func (s *Service) mayList(server ToolServer) bool {
	return !s.isOwnEndpoint(server.URL) && (server.KeepAddress || !mayHaveKeyInHost(server.URL))
}

// isOwnEndpoint reports whether an address leads to the platform's own MCP server.
func (s *Service) isOwnEndpoint(address string) bool {
	if isAtOrBelow(address, s.MCP) {
		return true
	}
	// The built-in server answers on the site's host too, whichever host the cards name.
	return *s.Config.ServeMCP && isAtOrBelow(address, s.Base+"/mcp")
}

// isAtOrBelow reports whether an address has an endpoint's host, and its path or one below that.
func isAtOrBelow(address, endpoint string) bool {
	return hostname.FromRawURL(address) == hostname.FromRawURL(endpoint) &&
		strings.HasPrefix(pathOf(address)+"/", pathOf(endpoint)+"/")
}

// pathOf returns an address's path, or "" if the address cannot be parsed.
func pathOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return u.Path
}

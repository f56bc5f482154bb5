package importer

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/publisher/build"
)

// AddMCPServer connects to a running MCP server, and adds a resource made from what the server says about itself.
func (d *Importer) AddMCPServer(ctx context.Context, address string, credentials dial.Credentials) error {
	address = config.AddMissingScheme(address)
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return fmt.Errorf(
			"--mcp takes the server's URL, such as https://%s/mcp; put a command after --, with no quotes around it",
			d.Domain,
		)
	}
	client, err := d.newClientFor(u)
	if err != nil {
		return err
	}
	if err := d.validateMCP(ijson.String(d.onDomain(address))); err != nil {
		return fmt.Errorf("--mcp: %w", err)
	}
	dialer, err := dial.NewDialer(client, catalog.Remote{URL: address}, credentials, d.Find.Timeout)
	if err != nil {
		return err
	}
	live, err := readServer(ctx, dialer)
	if err != nil {
		return err
	}
	session := live.session

	urlKey := "url"
	if session.Transport == catalog.TransportSSE {
		urlKey = "sse"
	}
	name := d.uniqueName(urn.ShortName(dialer.Redact(serverInfo(session).Name)), "mcp")
	server := ijson.Object{}.WithText(urlKey, d.deployedServerURL(address, name))
	if dialer.HasKey() {
		server = server.WithText("auth", cmp.Or(credentials.TokenHeader, "bearer"))
	}
	resource := d.resourceFromSession(name, session, server)
	// A server could echo the key that it was given, which would then be published.
	resource = redactStrings(resource.Value(), dialer.Redact).Object()
	server = d.withDefinitions(resource.Get("mcp").Object(), name, live)
	if d.onDomain(address) != address {
		server = server.WithText("syncFrom", address)
	}
	if d.serverIndexes == nil {
		d.serverIndexes = map[string]int{}
	}
	d.serverIndexes[serverInfo(session).Name] = len(d.resources)
	return d.addResource(resource.With("mcp", server.Value()))
}

// newClientFor returns a guarded HTTP client for a server. If the server is on this machine, the client may reach it.
func (d *Importer) newClientFor(server *url.URL) (*fetch.Client, error) {
	options := fetch.Config{Map: d.Find.Map, AllowNets: d.Find.AllowNets, RootCAs: d.Find.RootCAs, Timeout: d.Find.Timeout}
	if hostname.IsLoopback(server.Hostname()) {
		options.Preview = &url.URL{Scheme: server.Scheme, Host: server.Host}
		options.PreviewDomain = d.Domain
	}
	return fetch.New(options)
}

// resourceFromSession returns a resource with the server's title, description and tools. server is the
// value for its "mcp" key, and gains the server's version.
func (d *Importer) resourceFromSession(name string, session *dial.Session, server ijson.Object) ijson.Object {
	initialized := session.SDK().InitializeResult()
	info := serverInfo(session)
	tools := currentTools(session.Tools)
	description := cmp.Or(firstParagraph(info.Description), descriptionInInstructions(initialized.Instructions))
	if description == "" {
		description = describeTools(tools)
		d.addNote("%s does not describe itself, so any description is made from its tools; say in your own words what it is for",
			name)
	}
	resource := ijson.Object{}.
		WithText("name", name).
		WithText("title", cmp.Or(info.Title, titleFromName(info.Name))).
		WithText("description", description)

	if withVersion := server.WithText("version", info.Version); d.validateMCP(withVersion.Value()) == nil {
		server = withVersion
	} else {
		d.addNote(
			"%s gives its version as %.40q, which a Server Card cannot hold; add a version such as 1.2.0",
			name,
			info.Version,
		)
	}
	if build.ShortenForCard(description) != description {
		server = server.WithText("description", build.ShortenForCard(firstSentence(description)))
	}
	if withSite := server.WithText("websiteUrl", info.WebsiteURL); d.validateMCP(withSite.Value()) == nil {
		server = withSite
	}

	var toolNames []string
	for _, tool := range session.Tools {
		toolNames = append(toolNames, tool.Name)
	}
	resource = withStringList(resource, "capabilities", toolNames)
	const minQueries, maxQueries = 2, 5 // ARD asks for this many.
	if queries := draftQueries(tools, minQueries, maxQueries); len(queries) >= minQueries {
		resource = withStringList(resource, "queries", queries)
		d.addNote("the queries of %s are made from its tools; requests in a user's own words rank better", name)
	}
	return resource.With("mcp", server.Value())
}

// serverInfo returns what a server says about itself, which may be nothing.
func serverInfo(session *dial.Session) *mcp.Implementation {
	return cmp.Or(session.SDK().InitializeResult().ServerInfo, new(mcp.Implementation))
}

// deployedServerURL is deployedURL for an MCP server. Servers on several ports of this machine
// often have the same path, which only one of them can have on the domain.
func (d *Importer) deployedServerURL(address, name string) string {
	deployed := d.onDomain(address)
	if u, err := url.Parse(address); err == nil && deployed != address && slices.Contains(d.serverURLs, deployed) {
		address = u.Scheme + "://" + u.Host + "/" + name + u.RequestURI()
	}
	deployed = d.deployedURL(address)
	d.serverURLs = append(d.serverURLs, deployed)
	return deployed
}

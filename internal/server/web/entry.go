package web

import (
	"net/http"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/install"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/format/shell"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/registry"
	"github.com/placard/placard/trust"
)

// entryPage is the data for entry.html.
type entryPage struct {
	registry.Item
	// Others are the entry's other versions and copies.
	Others []registry.Item
	JSON   string
	Chain  []trustStep
	Parts  []partCoverage
	// Connect is the command that connects to the service, or empty if the page offers none.
	Connect string
	Clients []clientSetup
	// Mirrored is nil unless the entry comes from an MCP registry.
	Mirrored *mirroredServer
}

// A mirroredServer is what an entry's page shows of a record of an MCP registry.
type mirroredServer struct {
	*serverjson.Record
	// Offers holds its endpoints and packages.
	Offers []string
}

// A clientSetup tells a visitor how to add an MCP server to one client program.
type clientSetup struct {
	Name    string
	Command string
	// Setting, if not empty, can be pasted instead of running Command. File, if not empty, says where it goes.
	Setting, File string
}

// clientDetails has the name and the settings file of each of [install.Clients].
var clientDetails = map[string]clientSetup{
	"claude-code":    {Name: "Claude Code", File: ".mcp.json"},
	"claude-desktop": {Name: "Claude Desktop"},
	"cursor":         {Name: "Cursor", File: ".cursor/mcp.json"},
	"vscode":         {Name: "VS Code", File: ".vscode/mcp.json"},
	"codex":          {Name: "Codex", File: ".codex/config.toml"},
}

// showEntry shows the copy of an entry that the URL names or, failing that, the preferred one.
func (p *Pages) showEntry(x *exchange) error {
	query := x.r.URL.Query()
	copies, err := p.Registry.Copies(x.r.Context(), x.Caller, query.Get("id"))
	if err != nil {
		return err
	}
	shown := slices.IndexFunc(copies, func(item registry.Item) bool { return item.Copy == query.Get("copy") })
	if shown < 0 {
		shown = 0
	}
	item := copies[shown]
	entry := item.Members()
	page := &entryPage{
		Item:   item,
		Others: slices.Delete(copies, shown, shown+1),
		JSON:   string(ijson.Format(ijson.Value(item.Entry))),
		Chain:  trustChain(entry, item.Verification),
		Parts:  coverageOfParts(entry, item.Verification),
	}
	if record := item.Record(); record != nil {
		page.Mirrored = &mirroredServer{Record: record, Offers: serverjson.Offers(record.Server)}
	}
	p.addCommands(page, entry)
	return x.render(http.StatusOK, "entry", page)
}

// addCommands adds the ways to use an entry. The commands verify it again with its
// publisher, and so do not depend on this registry. The settings to paste do depend on it.
func (p *Pages) addCommands(page *entryPage, entry ijson.Object) {
	identifier := entry.Text("identifier")
	kind := catalog.KindOf(entry.Text("type"))
	isConnectable := kind == catalog.KindMCP || kind == catalog.KindA2A
	var target string
	switch {
	case page.Mirrored != nil:
		target = page.Mirrored.commandTarget(page.Verification.ListedBy)
	case page.Verification.Status != trust.Failed && isConnectable && isUsableAsTarget(identifier):
		target = p.commandTarget(identifier)
	}
	if target == "" {
		return
	}
	page.Connect = "placard connect " + target
	if kind != catalog.KindMCP {
		return
	}
	for _, client := range install.Clients {
		setup := clientDetails[client]
		setup.Command = "placard install " + target + " --client " + client
		setup.Setting = p.settingToPaste(client, identifier, page.Remote)
		page.Clients = append(page.Clients, setup)
	}
}

// isUsableAsTarget reports whether an identifier is safe to paste into a shell, and says where its entry is published.
func isUsableAsTarget(identifier string) bool {
	if hasHidden(identifier) || strings.ContainsAny(identifier, "\r\n\t") {
		return false
	}
	return catalog.Publisher(identifier) != "" || isSafeLink(identifier)
}

// commandTarget returns the arguments that name an entry on Placard's command line.
func (p *Pages) commandTarget(identifier string) string {
	target := shell.Quote(identifier)
	domain := p.Site.CurrentConfig().Domain
	// A site that runs on this machine cannot be found from its domain, so its own entries need its address too.
	if catalog.Publisher(identifier) == domain && p.Site.Base != "https://"+domain {
		return p.Site.Base + " --entry " + target
	}
	return target
}

// commandTarget returns the arguments that name the server in a registry.
// It returns "" if there is nothing to use, or if they are unsafe to paste.
func (s *mirroredServer) commandTarget(registry string) string {
	target := "mcp:" + s.Name
	if !s.IsLatest {
		target += "@" + s.Version
	}
	if len(s.Offers) == 0 || hasHidden(target) || strings.ContainsAny(target, "\r\n\t") {
		return ""
	}
	if registry == mcpregistry.Official {
		return shell.Quote(target)
	}
	return shell.Quote(target) + " --registry " + shell.Quote(registry)
}

// settingToPaste returns a client's settings for a remote MCP server, or "" if the page should not offer any.
func (p *Pages) settingToPaste(client, identifier string, remote *catalog.Remote) string {
	if remote == nil || !p.isSafeForVisitor(remote.URL) {
		return ""
	}
	if !slices.Contains([]string{"", catalog.TransportHTTP, catalog.TransportSSE}, remote.Transport) {
		return ""
	}
	// This fails if the client cannot use the server, or the user must supply a value. The command then says which.
	setting, err := install.For(client, install.Request{Identifier: identifier, Remotes: []catalog.Remote{*remote}})
	if err != nil || !p.isSafeForVisitor(setting.URL) {
		return ""
	}
	return setting.Text
}

// isSafeForVisitor reports whether an address is this site's, or a public HTTPS
// one. That keeps a stranger from pointing a visitor's client at the visitor's own network.
func (p *Pages) isSafeForVisitor(address string) bool {
	if strings.HasPrefix(address, p.Site.Base+"/") {
		return true
	}
	return strings.HasPrefix(address, "https://") && fetch.LooksPublic(hostname.FromRawURL(address))
}

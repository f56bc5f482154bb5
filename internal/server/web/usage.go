package web

import (
	"errors"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/client/install"
	"github.com/placard/placard/internal/client/launch"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/format/offer"
	"github.com/placard/placard/internal/format/shell"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/precedence"
	"github.com/placard/placard/internal/registry"
	"github.com/placard/placard/trust"
)

// A usage says how to use an entry. The commands verify it again at its source,
// and so do not depend on this registry. The settings to paste do depend on it.
type usage struct {
	// WhyNot says why there is no command. Current is then set if another version has one.
	WhyNot  string
	Current *registry.Item
	// Connect is the command that connects to the service. A skill has none.
	Connect string
	Clients []clientSetup
	// LowersBar reports that the commands accept an entry that would otherwise be refused.
	LowersBar bool
	// IsFromHere reports that they take the entry from this registry, since its source now has something that is not approved.
	IsFromHere bool
	// NeedsKey reports that they need the visitor's key for this registry.
	NeedsKey bool
	// Inputs names the values that the user must supply.
	Inputs    []string
	Endpoints []catalog.Remote
	Packages  []launch.Preview
}

// A clientSetup tells a visitor how to add an MCP server or a skill to one client program.
type clientSetup struct {
	Name    string
	Command string
	// Setting can be pasted instead of running Command, and File, if not empty, says where. Otherwise WhyNoSetting may say why.
	Setting, File, WhyNoSetting string
	// Variables are the environment variables from which the setting takes its secrets.
	Variables []string
}

// clientDetails has the name and the settings file of each of [install.Clients].
var clientDetails = map[string]clientSetup{
	"claude-code":    {Name: "Claude Code", File: ".mcp.json"},
	"claude-desktop": {Name: "Claude Desktop"},
	"cursor":         {Name: "Cursor", File: ".cursor/mcp.json"},
	"vscode":         {Name: "VS Code", File: ".vscode/mcp.json"},
	"codex":          {Name: "Codex", File: ".codex/config.toml"},
}

// usageOf returns the ways to use one copy of an entry. preferred is the copy that a command takes.
func (p *Pages) usageOf(item, preferred registry.Item) (u usage) {
	entry, verdict := item.Members(), item.Verification
	if verdict.Status == trust.Failed {
		return u
	}
	u.addOffers(item)
	kind := catalog.KindOf(entry.Text("type"))
	arguments := p.commandArguments(item)
	isCardCovered := slices.Contains(verdict.Covers, trust.PartArtifact) || slices.Contains(verdict.Covers, trust.PartURL)
	switch {
	case kind != catalog.KindMCP && kind != catalog.KindA2A && kind != catalog.KindSkill:
		u.WhyNot = "It is no MCP server, A2A agent or skill, so there is nothing to install. Its address is under Details."
	case !verdict.IsMirrored() && entry.Text("version") != preferred.Members().Text("version"):
		u.WhyNot, u.Current = "A command always takes the current version, and this is another.", &preferred
	case item.IsOvertaken && item.Server(entry) == nil:
		u.WhyNot = "Its publisher now offers something else, which is not approved. A command would take that."
	case arguments == "":
		u.WhyNot = "Its name or its source has characters that are not safe to paste into a terminal."
	case !verdict.ServedByPublisher && verdict.Signer != "" && !isCardCovered:
		u.WhyNot = "Its address is not signed, and its publisher does not serve this copy, so placard refuses it. " +
			"Look for it at " + verdict.Signer + "."
	case kind != catalog.KindSkill && p.offersNothingUsable(item, u):
		u.WhyNot = "It offers no endpoint, and no package that placard can run."
		if u.Endpoints != nil || (item.Card != nil && item.Card.Endpoints != nil) {
			u.WhyNot = "None of its endpoints is one that placard can use, which takes HTTPS and a transport over HTTP."
		}
	default:
		// A mirrored server is never signed, so the commands ask about it and do not refuse.
		u.IsFromHere, u.NeedsKey = item.IsOvertaken, item.IsPrivate
		if u.NeedsKey {
			arguments += " --site-token-env REGISTRY_KEY"
		}
		u.LowersBar = !verdict.IsMirrored() && !u.IsFromHere && !verdict.Status.AtLeast(trust.Identity)
		if u.LowersBar {
			arguments += " --require none"
		}
		p.addCommands(&u, item, kind, arguments)
	}
	return u
}

// offersNothingUsable reports whether an entry's card was read, and has no endpoint or package that a command could use.
func (p *Pages) offersNothingUsable(item registry.Item, u usage) bool {
	summary := item.Summary(item.Members())
	if summary == nil || slices.ContainsFunc(u.Packages, func(offered launch.Preview) bool { return offered.Command != "" }) {
		return false
	}
	return !slices.ContainsFunc(summary.Endpoints, func(endpoint offer.Item) bool {
		// An address with no scheme starts with a variable, which the user fills in.
		scheme, _, hasScheme := strings.Cut(strings.ToLower(endpoint.Name), "://")
		isOwn := strings.HasPrefix(endpoint.Name, p.Site.Base+"/")
		return !hasScheme || scheme == "https" || strings.Contains(scheme, "{") || isOwn
	})
}

// addOffers adds an entry's endpoints and packages, in the order in which the commands try them.
func (u *usage) addOffers(item registry.Item) {
	var remotes []catalog.Remote
	if item.Remote != nil {
		remotes = append(remotes, *item.Remote) // It alone has all that its card says.
	}
	if card := item.ServerCard(); card != nil {
		for _, remote := range card.Remotes() {
			if item.Remote == nil || remote.URL != item.Remote.URL {
				remotes = append(remotes, remote)
			}
		}
		u.Packages = launch.Previews(card.Packages, item.Verification.ListedBy)
	}
	u.Endpoints = precedence.OrderRemotes(remotes)
	if u.Endpoints == nil {
		return
	}
	for _, variable := range u.Endpoints[0].Variables {
		if variable.Required && variable.Default == "" {
			u.Inputs = append(u.Inputs, variable.Name)
		}
	}
}

func (p *Pages) addCommands(u *usage, item registry.Item, kind catalog.Kind, arguments string) {
	if kind != catalog.KindSkill {
		u.Connect = "placard connect " + arguments
	}
	if kind == catalog.KindA2A {
		return
	}
	for _, client := range install.Clients {
		setup := clientDetails[client]
		setup.Command = "placard install " + arguments + " --client " + client
		if kind == catalog.KindMCP {
			setup.Command += " --guard"
			p.addSetting(&setup, client, item, u.Endpoints)
		} else if _, err := install.SkillsFolder(client, true); err != nil {
			continue
		}
		u.Clients = append(u.Clients, setup)
	}
}

// commandArguments returns the arguments that lead a command to this copy of an entry, or "" if they are unsafe to paste.
func (p *Pages) commandArguments(item registry.Item) string {
	identifier, source := item.Members().Text("identifier"), item.Verification.ListedBy
	domain := p.Site.CurrentConfig().Domain
	var words []string
	switch record := item.Record(); {
	case record != nil:
		words = []string{"mcp:" + record.Name}
		if !record.IsLatest {
			words[0] += "@" + record.Version
		}
		if source != mcpregistry.Official {
			words = append(words, "--registry", source)
		}
	case item.IsOvertaken:
		server := item.Server(item.Members()).Object()
		words = []string{"mcp:" + server.Text("name") + "@" + server.Text("version"), "--registry", p.Site.Base}
	case source == domain && p.Site.Base != "https://"+domain:
		// A site that runs on this machine cannot be found from its domain.
		words = []string{p.Site.Base, "--entry", identifier}
	case source == catalog.Publisher(identifier) || (identifier == item.Verification.Document && isSafeLink(identifier)):
		words = []string{identifier}
	default:
		// An identifier leads to its publisher's own catalog, which need not list what a subdomain or another site does.
		words = []string{source, "--entry", identifier}
	}
	for i, word := range words {
		if word == "" || hasHidden(word) || strings.ContainsAny(word, "\r\n\t") {
			return ""
		}
		words[i] = shell.Quote(word)
	}
	return strings.Join(words, " ")
}

// addSetting adds a client's settings for a remote MCP server, or the reason why the page offers none.
func (p *Pages) addSetting(setup *clientSetup, client string, item registry.Item, remotes []catalog.Remote) {
	entry := item.Members()
	isUsable := func(r catalog.Remote) bool {
		return slices.Contains([]string{"", catalog.TransportHTTP, catalog.TransportSSE}, r.Transport)
	}
	first := slices.IndexFunc(remotes, isUsable)
	switch {
	case item.Verification.IsMirrored():
		setup.WhyNoSetting = "its publisher has not signed or served its address"
		return
	case first < 0:
		setup.WhyNoSetting = "this registry knows no endpoint that is its publisher's own"
		return
	case item.Remote == nil && remotes[first].URL == entry.Text("url"):
		setup.WhyNoSetting = "the entry gives an endpoint and no card, so this registry does not know which headers it needs"
		return
	}
	setting, err := install.For(client, install.Request{Identifier: entry.Text("identifier"), Remotes: remotes[first:]})
	if missing, isMissing := errors.AsType[*dial.VariableError](err); isMissing {
		setup.WhyNoSetting = "you must choose a value for " + missing.Name
		return
	}
	switch {
	case err != nil:
		setup.WhyNoSetting = err.Error()
	case !p.isSafeForVisitor(setting.URL) || hasHidden(setting.Text):
		setup.WhyNoSetting = "its endpoint is not a plain, public HTTPS address"
	default:
		setup.Setting, setup.Variables = setting.Text, setting.Variables
	}
}

// isSafeForVisitor reports whether an address is this site's, or a public HTTPS
// one. That keeps a stranger from pointing a visitor's client at the visitor's own network.
func (p *Pages) isSafeForVisitor(address string) bool {
	if strings.HasPrefix(address, p.Site.Base+"/") {
		return true
	}
	return strings.HasPrefix(address, "https://") && fetch.LooksPublic(hostname.FromRawURL(address))
}

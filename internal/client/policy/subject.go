package policy

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/connect"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/trust"
)

// A subject is a server as the rules see it.
type subject struct {
	// identifier is only a claim, unless publisher is set.
	identifier string
	// publisher is the one that is proved, if any. owner is set for a server that an MCP registry lists.
	publisher, owner string
	// endpoint is the address that would be used, if it is no package.
	endpoint string
	// addresses are the URLs and the packages that it is known by.
	addresses []string
	// name is the user's own for it.
	name      string
	isCommand bool
}

func subjectOfService(service *connect.Service) subject {
	entry := service.Entry
	s := subject{identifier: entry.Identifier, owner: entry.Owner}
	if service.Report.Preview == "" { // A preview can claim any domain.
		s.publisher = provedPublisher(entry)
	}
	if service.Package != nil {
		s.addresses = []string{packageAddress(*service.Package)}
		return s
	}
	s.endpoint = service.Remotes[0].URL
	s.addresses = remoteAddresses(service.Remotes[0])
	return s
}

// subjectOfURL returns the subject for a target that is a URL, unless it is one of a registry.
func (p Policy) subjectOfURL(target string) (subject, bool) {
	target = strings.TrimSpace(target)
	host := hostname.FromRawURL(target)
	return subject{identifier: target, addresses: []string{target}}, host != "" && !slices.Contains(p.registryHosts(), host)
}

func subjectOfEntry(entry discover.Entry) subject {
	s := subject{identifier: entry.Identifier, owner: entry.Owner}
	if entry.Card == nil && entry.URL != "" {
		s.addresses = []string{strings.TrimSuffix(entry.URL, "/server-card")}
	}
	for _, card := range []*catalog.Card{entry.Card, entry.ServerJSON} {
		if card == nil {
			continue
		}
		for _, remote := range card.Remotes() {
			if base, err := url.Parse(entry.URL); err == nil && strings.HasPrefix(remote.URL, "/") {
				remote.URL = base.Scheme + "://" + base.Host + remote.URL
			}
			s.addresses = append(s.addresses, remoteAddresses(remote)...)
		}
		for _, pkg := range card.Packages {
			s.addresses = append(s.addresses, packageAddress(pkg))
		}
	}
	return s
}

func subjectOfRecord(record *lockfile.Record) subject {
	s := subject{identifier: record.Identifier, owner: record.Owner}
	for _, endpoint := range record.Endpoints {
		if address, _, _ := strings.Cut(endpoint, " "); strings.Contains(address, "://") {
			s.addresses = append(s.addresses, address)
		}
	}
	if record.Package != nil {
		s.addresses = append(s.addresses, record.Package.Name)
	}
	if record.Guard != nil {
		s.name = record.Guard.Name
	}
	return s
}

func packageAddress(pkg catalog.Package) string { return pkg.RegistryType + ":" + pkg.Identifier }

// remoteAddresses returns a remote's URLs, with something in place of each variable so that they can be parsed.
func remoteAddresses(remote catalog.Remote) []string {
	fill := func(v catalog.Variable) string { return cmp.Or(v.Default, "x") }
	addresses := []string{remote.Expand(remote.URL, fill)}
	if remote.Headerless != "" {
		addresses = append(addresses, remote.Expand(remote.Headerless, fill))
	}
	return addresses
}

// provedPublisher returns who is proved to have published an entry, or "". Anyone can write a domain in an
// identifier, so that domain must have signed the entry or must serve it. A subdomain may be a stranger's.
func provedPublisher(entry discover.Entry) string {
	if entry.Owner != "" {
		return entry.Owner
	}
	claimed := claimedDomain(entry.Identifier)
	isSigned := entry.Status.AtLeast(trust.Identity) && entry.Signer == claimed
	// A bare card or a live server has a URL for an identifier, and any URL on a host may be an upload.
	isServed := entry.ServedBy == claimed && urn.Publisher(entry.Identifier) != ""
	if isSigned || isServed {
		return claimed
	}
	return ""
}

func claimedDomain(identifier string) string {
	return cmp.Or(urn.Publisher(urn.Canonical(identifier)), hostname.FromRawURL(identifier))
}

// isProved reports whether an allow rule's publisher and server are proved to be the subject's.
func (p Policy) isProved(rule Rule, s subject) bool {
	if rule.Publisher != "" && rule.Publisher != s.publisher {
		return false
	}
	name, isRegistryName := strings.CutPrefix(rule.Server, serverjson.TargetPrefix)
	switch {
	case rule.Server == "":
		return true
	case s.isCommand:
		return rule.Server == s.name || rule.Server == s.identifier
	case strings.Contains(rule.Server, "://"):
		isEndpoint := strings.TrimSuffix(rule.Server, "/") == strings.TrimSuffix(s.endpoint, "/")
		return isEndpoint || (s.publisher != "" && rule.Server == s.identifier)
	case isRegistryName:
		// Any host can act as a registry, and list a server of any name.
		return s.owner != "" && slices.ContainsFunc(p.registryHosts(), func(host string) bool {
			return urn.Equal(serverjson.Identifier(host, name), s.identifier)
		})
	}
	return s.publisher != "" && urn.Equal(rule.Server, s.identifier)
}

// registryHosts returns those of the registries in which mcp:NAME is looked up.
func (p Policy) registryHosts() []string {
	if len(p.Find.MCPRegistries) == 0 {
		return []string{hostname.FromRawURL(mcpregistry.Official)}
	}
	var hosts []string
	for _, registry := range p.Find.MCPRegistries {
		hosts = append(hosts, hostname.FromRawURL(registry.URL))
	}
	return hosts
}

package policy

import (
	"context"
	"slices"
	"strings"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/parallel"
)

// denying returns the deny rules whose publisher and server are the subject's, under any of its names.
func (p Policy) denying(ctx context.Context, s subject) ([]Rule, error) {
	if len(p.Deny) == 0 {
		return nil, nil
	}
	lock, err := lockfile.Read(ctx, p.Lock)
	if err != nil {
		return nil, err
	}
	var recorded []subject
	for _, record := range lock.Services {
		recorded = append(recorded, subjectOfRecord(record))
	}
	const maxParallelLookups = 8
	isMatch := make([]bool, len(p.Deny))
	parallel.Each(len(p.Deny), maxParallelLookups, func(i int) { isMatch[i] = p.denies(ctx, p.Deny[i], s, recorded) })
	var rules []Rule
	for i, rule := range p.Deny {
		if isMatch[i] {
			rules = append(rules, rule)
		}
	}
	return rules, ctx.Err()
}

// denies reports whether a rule names the subject, or names another server that has the same address.
func (p Policy) denies(ctx context.Context, rule Rule, s subject, recorded []subject) bool {
	if rule.names(s) {
		return true
	}
	// A denied publisher must not be able to shut out another's server by listing its address.
	isAtHome := s.publisher != "" && isWithin(hostname.FromRawURL(s.endpoint), s.publisher)
	if s.isCommand || (rule.Server == "" && isAtHome) {
		return false
	}
	isSameServer := func(other subject) bool { return rule.names(other) && sharesAddress(s, other) }
	return slices.ContainsFunc(recorded, isSameServer) || slices.ContainsFunc(p.lookUp(ctx, rule), isSameServer)
}

// lookUp returns the servers that a rule's server or publisher lists now. It opens no session with any of them.
// If the site is down it returns none, or denying a site would let that site stop every other.
func (p Policy) lookUp(ctx context.Context, rule Rule) (found []subject) {
	var target string
	switch {
	case urn.Name(rule.Server) != "", strings.HasPrefix(rule.Server, serverjson.TargetPrefix):
		target = rule.Server
	case rule.Server == "" && rule.Publisher != "" && !strings.Contains(rule.Publisher, ":"):
		target = rule.Publisher
	default:
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, limit.DeniedLookup)
	defer cancel()
	options := p.Find
	options.Entry, options.Credential, options.Progress = "", nil, nil
	options.ReadCards, options.AllowLocalTargets = true, false
	report, err := discover.Find(ctx, target, options)
	if err != nil {
		return nil
	}
	for _, entry := range report.Entries {
		found = append(found, subjectOfEntry(entry))
	}
	return found
}

// names reports whether a rule's publisher and server are among those that a subject claims.
func (r Rule) names(s subject) bool {
	return (r.Publisher == "" || s.claimsPublisher(r.Publisher)) && (r.Server == "" || s.claimsServer(r.Server))
}

func (s subject) claimsPublisher(publisher string) bool {
	domain := publisher
	if _, namespace, isOwner := strings.Cut(publisher, ":"); isOwner {
		domain = serverjson.Domain(namespace)
	}
	// The domain in the identifier of a registry's server is the registry's, which did not publish it.
	hosts := []string{claimedDomain(s.identifier)}
	if _, namespace, isListed := strings.Cut(s.owner, ":"); isListed {
		hosts = []string{serverjson.Domain(namespace)}
	}
	for _, address := range s.addresses {
		hosts = append(hosts, hostname.FromRawURL(address))
	}
	return publisher == s.owner || slices.ContainsFunc(hosts, func(host string) bool { return isWithin(host, domain) })
}

func (s subject) claimsServer(server string) bool {
	if name, isRegistryName := strings.CutPrefix(server, serverjson.TargetPrefix); isRegistryName {
		_, claimed, _ := serverjson.SplitIdentifier(urn.Canonical(s.identifier))
		return strings.EqualFold(name, claimed)
	}
	if strings.Contains(server, "://") {
		isBelow := func(address string) bool {
			return strings.HasPrefix(hostname.FoldURL(address), hostname.FoldURL(server))
		}
		return isBelow(s.identifier) || slices.ContainsFunc(s.addresses, isBelow)
	}
	return server == s.name || strings.EqualFold(server, urn.Canonical(s.identifier))
}

func isWithin(host, domain string) bool {
	return host != "" && (host == domain || hostname.IsSubdomain(host, domain))
}

func sharesAddress(a, b subject) bool {
	return slices.ContainsFunc(a.addresses, func(address string) bool {
		folded := hostname.FoldURL(address)
		return slices.ContainsFunc(b.addresses, func(other string) bool { return hostname.FoldURL(other) == folded })
	})
}

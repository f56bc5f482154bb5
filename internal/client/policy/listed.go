package policy

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/connect"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/listed"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/offer"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/format/urn"
)

// OnlyListed keeps a user to what their registries list. The zero value refuses nothing.
type OnlyListed struct {
	// Lists has one item for each settings file that has onlyListed, and a service must be on all of them.
	Lists []listed.Registries
	// Warn, if set, is told when an earlier answer stands in for a registry that is down.
	Warn func(string)
}

// Checks returns the checks for one verification. They ask a registry each question once.
func (o OnlyListed) Checks() connect.Checks {
	if o.Lists == nil {
		return connect.Checks{}
	}
	c := &listCheck{OnlyListed: o, asker: &listed.Asker{Warn: o.Warn}}
	return connect.Checks{Target: c.checkTarget, Entry: c.checkEntry, Service: c.checkService}
}

// checkCommand refuses a command of the user's own. What it runs depends on this machine, so no registry can list it.
func (o OnlyListed) checkCommand(name string) error {
	if o.Lists == nil {
		return nil
	}
	return notListedError(name, "no registry can list a command; add the server with placard install")
}

func notListedError(subject, reason string) error {
	return fmt.Errorf("%w %.300q, since they have onlyListed: %s", ErrRefused, subject, reason)
}

type listCheck struct {
	OnlyListed
	asker *listed.Asker
}

// require returns nil if each list has an item that holds. whyNot is the reason that is given otherwise.
func (c *listCheck) require(ctx context.Context, subject, whyNot string, q listed.Question, holds func(offer.Listed) bool) error {
	for _, registries := range c.Lists {
		isListed, err := c.asker.Lists(ctx, registries, q, holds)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			return notListedError(subject, err.Error())
		case !isListed:
			return notListedError(subject, whyNot)
		}
	}
	return nil
}

const unlisted = "your registry does not list it; ask its operator to approve it"

// unlistedAs is the reason for a server that the registry may list in another form. It completes "does not list".
func unlistedAs(format string, args ...any) string {
	return "your registry does not list " + fmt.Sprintf(format, args...) + "; if the registry has moved on to a later " +
		"release, install it again with --accept, and otherwise ask its operator to approve it"
}

func anyItem(offer.Listed) bool { return true }

// checkTarget refuses what it can before anything is fetched. A site's catalogs must be read to learn what it has.
func (c *listCheck) checkTarget(ctx context.Context, target string) error {
	target = strings.TrimSpace(target)
	if rest, isName := strings.CutPrefix(target, serverjson.TargetPrefix); isName {
		name, _, _ := strings.Cut(strings.TrimSpace(rest), "@")
		return c.require(ctx, target, unlisted, listed.Question{Name: name}, anyItem)
	}
	if urn.Name(target) != "" {
		_, name, _ := serverjson.SplitIdentifier(target)
		return c.require(ctx, target, unlisted, listed.Question{Identifier: target, Name: name}, anyItem)
	}
	if address := possibleEndpoint(target); address != "" {
		return c.require(ctx, target, unlistedAs("that endpoint"), listed.Question{Endpoint: address}, hasEndpoint(address))
	}
	return nil
}

// possibleEndpoint returns a target as a URL, unless it is a whole site, a document, or a file or a folder.
func possibleEndpoint(target string) string {
	if discover.Origin(target) == "" {
		return ""
	}
	u, err := url.Parse(config.AddMissingScheme(target))
	if err != nil {
		return target
	}
	isDocument := slices.Contains([]string{".json", ".md", ".zip"}, path.Ext(u.Path)) || path.Base(u.Path) == "server-card"
	if isDocument || strings.Trim(u.Path, "/") == "" {
		return ""
	}
	return u.String()
}

// questionAbout returns what to ask a registry about an entry.
func questionAbout(entry discover.Entry) listed.Question {
	if entry.Identifier == entry.URL && entry.Card == nil {
		return listed.Question{Endpoint: entry.URL} // A live server has nothing but its address.
	}
	q := listed.Question{Identifier: entry.Identifier}
	if entry.Owner != "" {
		// Each MCP registry gives the same server another identifier.
		_, q.Name, _ = serverjson.SplitIdentifier(entry.Identifier)
	}
	return q
}

func (c *listCheck) checkEntry(ctx context.Context, entry discover.Entry) error {
	q := questionAbout(entry)
	if err := c.require(ctx, entry.Identifier, unlisted, q, anyItem); err != nil {
		return err
	}
	members := ijson.Value(entry.Entry.JSON()).Object()
	hasURL := func(item offer.Listed) bool { return item.URL == entry.URL || item.URL == members.Text("url") }
	switch {
	case catalog.KindOf(entry.Entry.Type) == catalog.KindSkill:
		// The download is checked against the entry's digest. With none, only its address can be compared.
		digest := offer.DigestOf(members)
		isSame := func(item offer.Listed) bool { return item.Digest == digest && (digest != "" || hasURL(item)) }
		return c.require(ctx, entry.Identifier, unlistedAs("this content for it"), q, isSame)
	case entry.Card == nil && entry.URL != "":
		isKnown := func(item offer.Listed) bool { return hasURL(item) || hasEndpoint(entry.URL)(item) }
		return c.require(ctx, entry.Identifier, unlistedAs("it at %.300q", entry.URL), q, isKnown)
	}
	return nil
}

func (c *listCheck) checkService(ctx context.Context, service *connect.Service) error {
	identifier, q := service.Entry.Identifier, questionAbout(service.Entry)
	if preview := service.Report.Preview; preview != "" && !c.isRegistry(service.Report.Target) {
		return notListedError(identifier, "it is a preview, which only claims to be "+preview)
	}
	if service.Skill != nil {
		return nil
	}
	if service.Package != nil {
		wanted := offer.Package(*service.Package)
		hasPackage := func(item offer.Listed) bool { return slices.Contains(item.Packages, wanted) }
		return c.require(
			ctx,
			identifier,
			unlistedAs("it with the package %.300q and these arguments", wanted.Name),
			q,
			hasPackage,
		)
	}
	requireEndpoint := func(address string) error {
		return c.require(ctx, identifier, unlistedAs("it with the endpoint %.300q", address), q, hasEndpoint(address))
	}
	if err := requireEndpoint(offer.Endpoint(service.Remotes[0]).Name); err != nil {
		return err
	}
	// An install may fall back on any of the other addresses.
	isUnlisted := func(remote catalog.Remote) bool { return requireEndpoint(offer.Endpoint(remote).Name) != nil }
	service.Remotes = append(service.Remotes[:1], slices.DeleteFunc(service.Remotes[1:], isUnlisted)...)
	for i, remote := range service.Remotes {
		if remote.Headerless != "" && requireEndpoint(remote.Headerless) != nil {
			service.Remotes[i].Headerless = ""
		}
	}
	return nil
}

// isRegistry reports whether a target is on the origin of one of the user's registries.
func (c *listCheck) isRegistry(target string) bool {
	origin := discover.Origin(target)
	return origin != "" && slices.ContainsFunc(c.Lists[0].All, func(r discover.MCPRegistry) bool {
		return strings.HasPrefix(r.URL+"/", origin+"/")
	})
}

func hasEndpoint(address string) func(offer.Listed) bool {
	address = serverjson.CanonicalEndpoint(address)
	return func(item offer.Listed) bool {
		return slices.ContainsFunc(
			item.Endpoints,
			func(e offer.Item) bool { return serverjson.CanonicalEndpoint(e.Name) == address },
		)
	}
}

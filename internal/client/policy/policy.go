// Package policy decides which servers and tools an agent may use, by the allow and deny rules in the user's settings.
//
// The two kinds of rule match differently. An allow rule matches only what is proved of a server.
// A deny rule also matches what is merely claimed, and the addresses at which the denied server is known to be.
package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/lockfile"
)

// ErrRefused matches each refusal by a rule.
var ErrRefused = errors.New("the user's settings refuse")

// A Policy is the user's rules. Deny wins, and if there is any allow rule, all that none matches is refused.
type Policy struct {
	Allow, Deny []Rule
	// OnlyListed applies to commands here. A service is put to its checks while it is verified.
	OnlyListed OnlyListed
	// Find and Lock are where the addresses of a denied server are learnt. Find has the user's MCP registries too.
	Find discover.Options
	Lock lockfile.Store
}

// CheckTarget refuses the URL of a denied server. It comes before verification, which may open a session with a URL.
func (p Policy) CheckTarget(ctx context.Context, target string) error {
	s, isURL := p.subjectOfURL(target)
	if !isURL {
		return nil
	}
	p.Allow = nil // Nothing is proved yet.
	p.Deny = slices.DeleteFunc(slices.Clone(p.Deny), func(r Rule) bool { return r.Tool != "" })
	_, err := p.grant(ctx, s)
	return err
}

// ForService returns what may be used of a verified service, or an error if nothing may. name is the user's own for it, if any.
func (p Policy) ForService(ctx context.Context, service *connect.Service, name string) (Grant, error) {
	s := subjectOfService(service)
	s.name = name
	return p.grant(ctx, s)
}

// ForCommand is [Policy.ForService] for a command of the user's own, which has only a name.
func (p Policy) ForCommand(ctx context.Context, name string) (Grant, error) {
	if err := p.OnlyListed.checkCommand(name); err != nil {
		return Grant{}, err
	}
	return p.grant(ctx, subject{identifier: lockfile.CommandPrefix + name, name: name, isCommand: true})
}

func (p Policy) grant(ctx context.Context, s subject) (Grant, error) {
	g := Grant{server: s.identifier, needsAllow: len(p.Allow) > 0}
	for _, rule := range p.Allow {
		if p.isProved(rule, s) {
			g.allow = append(g.allow, rule)
		}
	}
	if g.needsAllow && g.allow == nil {
		return Grant{}, g.CheckWhole()
	}
	var err error
	if g.deny, err = p.denying(ctx, s); err != nil {
		return Grant{}, err
	}
	if i := slices.IndexFunc(g.deny, Rule.isForWholeServer); i >= 0 {
		return Grant{}, fmt.Errorf("%w %.200q, by the rule: deny %s", ErrRefused, s.identifier, g.deny[i])
	}
	return g, nil
}

// A Grant is what may be used of one server.
type Grant struct {
	server     string
	needsAllow bool
	// allow and deny are the rules that match the server.
	allow, deny []Rule
}

// CheckTool returns an error if a tool may not be used.
func (g Grant) CheckTool(name string) error {
	if i := slices.IndexFunc(g.deny, func(r Rule) bool { return r.resemblesTool(name) }); i >= 0 {
		return fmt.Errorf("%w the tool %.128q, by the rule: deny %s", ErrRefused, name, g.deny[i])
	}
	if g.needsAllow && !slices.ContainsFunc(g.allow, func(r Rule) bool { return r.matchesTool(name) }) {
		return fmt.Errorf("%w the tool %.128q, since no allow rule matches it%s", ErrRefused, name, allowAdvice)
	}
	return nil
}

// CheckWhole returns an error if only some tools are allowed. A resource or a message to an agent needs more than that.
func (g Grant) CheckWhole() error {
	if g.needsAllow && !slices.ContainsFunc(g.allow, Rule.isForWholeServer) {
		return fmt.Errorf("%w %.200q, since no allow rule is proved to cover it%s", ErrRefused, g.server, allowAdvice)
	}
	return nil
}

const allowAdvice = "; only the user can add one, with: placard settings add allow"

// IsDestructive reports whether a tool may destroy something. By MCP's defaults it may, unless it says otherwise.
func IsDestructive(tool *mcp.Tool) bool {
	hints := tool.Annotations
	if hints == nil {
		return true
	}
	return !hints.ReadOnlyHint && (hints.DestructiveHint == nil || *hints.DestructiveHint)
}

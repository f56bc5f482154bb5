package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
)

// Lists gives the kind of definition that each of MCP's methods lists, and Uses the kind that each uses by name.
var (
	Lists = map[string]definition.Kind{"tools/list": definition.Tool, "prompts/list": definition.Prompt}
	Uses  = map[string]definition.Kind{"tools/call": definition.Tool, "prompts/get": definition.Prompt}
)

// IsGreeting reports whether a method's result may hold the server's instructions.
func IsGreeting(method string) bool { return method == "initialize" || method == "server/discover" }

// Allow returns an error if a request uses a tool or a prompt that may not be used.
func (g *Guard) Allow(ctx context.Context, method string, params ijson.Value) error {
	kind, isUse := Uses[method]
	if !isUse {
		return nil
	}
	_, err := g.Check(ctx, definition.Key{Kind: kind, Name: params.Object().Text("name")})
	return err
}

// Filter returns a method's result as a model may see it. A result that needs no change is returned as it is.
// The result must be valid JSON with no repeated name.
func (g *Guard) Filter(ctx context.Context, method string, result ijson.Value) (ijson.Value, error) {
	kind, isList := Lists[method]
	if !isList && !IsGreeting(method) {
		return result, nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.refresh(ctx); err != nil {
		return nil, err
	}
	if isList && !g.isGreeted {
		g.setRevisionKind(true) // Only there can a list come first.
	}
	if isList {
		return g.filterList(ctx, kind, result.Object())
	}
	return g.filterGreeting(ctx, result.Object())
}

// withoutLookalikes drops each member that only a reader which ignores case would take for the named one.
// Go's usual JSON decoder is such a reader.
func withoutLookalikes(object ijson.Object, name string) ijson.Object {
	return slices.DeleteFunc(slices.Clone(object), func(member ijson.Member) bool {
		return member.Name != name && strings.EqualFold(member.Name, name)
	})
}

// filterList leaves out of one page each definition that does not match its pin.
func (g *Guard) filterList(ctx context.Context, kind definition.Kind, result ijson.Object) (ijson.Value, error) {
	var items []ijson.Value
	var page []definition.Definition
	for _, item := range result.Get(kind.Plural()).Items() {
		if len(page) == limit.Tools {
			return nil, fmt.Errorf("the server lists more %s than the limit of %d", kind.Plural(), limit.Tools)
		}
		if d := definition.New(kind, item); isNamed(d) {
			// The hash leaves this member out, so it may hold nothing but that hash.
			if item.Object().Text(definition.HashMember) != d.Hash {
				item = d.JSON
			}
			items, page = append(items, item), append(page, d)
		}
	}
	g.compare(ctx, page)
	var passed []ijson.Value
	for i, d := range page {
		if g.matches(d) && !g.blocked[d.Key] {
			g.listed[d.Key] = d
			passed = append(passed, items[i])
		}
	}
	return withoutLookalikes(result, kind.Plural()).With(kind.Plural(), ijson.Array(passed)).Value(), nil
}

// filterGreeting puts the pinned instructions in place of any others.
func (g *Guard) filterGreeting(ctx context.Context, result ijson.Object) (ijson.Value, error) {
	const member = "instructions"
	result = withoutLookalikes(result, member)
	if value := result.Get(member); value.IsSet() && !value.IsString() {
		result = result.Without(member)
	}
	if result.Get("protocolVersion") == nil && result.Get("supportedVersions") == nil {
		// An older server may answer server/discover with anything, and its client goes on to initialize.
		return result.Without(member).Value(), nil
	}
	g.setRevisionKind(result.Get("protocolVersion") == nil)
	live := definition.OfInstructions(result.Text(member))
	if _, isPinned := g.pins[live.Key]; !isPinned && !g.stored.HasLists && !g.aliasCheck()(live) {
		err := g.update(ctx, func(stored *lockfile.Guard) {
			if _, isPinned := indexPins(stored, g.isStateless)[live.Key]; !isPinned {
				setPin(stored, g.pinOf(live))
			}
		})
		if err != nil {
			return nil, err
		}
	}
	g.compare(ctx, []definition.Definition{live})
	if g.matches(live) {
		return result.Value(), nil
	}
	instructions, _ := ijson.Parse([]byte(g.pins[live.Key].Definition)) // With no pin that can be read, none are passed.
	return result.Without(member).WithText(member, instructions.Text()).Value(), nil
}

// compare blocks and records each definition that differs from its pin, or pins it if the user accepts signed changes.
func (g *Guard) compare(ctx context.Context, live []definition.Definition) {
	var accepted []lockfile.Pin
	var changes []lockfile.Change
	for _, d := range live {
		switch isSigned := g.signed[identity{d.Kind, d.Hash}]; {
		case g.matches(d):
		case isSigned && g.config.AcceptsSigned:
			accepted = append(accepted, g.pinOf(d))
		case g.signed == nil:
			changes = append(changes, lockfile.Change{Pin: g.pinOf(d)})
		default:
			changes = append(changes, lockfile.Change{Pin: g.pinOf(d), Signed: &isSigned})
		}
	}
	defer g.announce(live)
	if accepted == nil && changes == nil {
		return
	}
	err := g.update(ctx, func(stored *lockfile.Guard) {
		for _, pin := range accepted {
			setPin(stored, pin)
		}
		addWaiting(stored, changes)
	})
	if err != nil {
		g.notify("a change could not be recorded for review: %v", err)
	}
	for _, change := range changes {
		g.block(change)
	}
}

// block keeps a changed definition's name from being used. A name with no pin is
// remembered only if its change was recorded, so that a server cannot fill the memory with names.
func (g *Guard) block(change lockfile.Change) {
	key := change.Key()
	_, isPinned := g.pins[key]
	isRecorded := isAmong(g.stored.Waiting, change)
	if isPinned || isRecorded {
		g.blocked[key] = true
		g.unrecorded[key] = !isRecorded
	}
}

// announce tells the user about the first few definitions that are blocked, unless it has done so before.
func (g *Guard) announce(live []definition.Definition) {
	const maxNamed = 10
	var keys []definition.Key
	for _, d := range live {
		if g.blocked[d.Key] && !g.announced[d.Key] {
			g.announced[d.Key] = true
			keys = append(keys, d.Key)
		}
	}
	for _, key := range keys[:min(len(keys), maxNamed)] {
		_, isPinned := g.pins[key]
		switch {
		case key.Kind == definition.Instructions:
			g.notify("the server's instructions have changed, so the pinned ones were passed on; a person must run: %s",
				g.reviewCommand())
		case isPinned:
			g.notify("the %s %.64q has changed, and is withheld; a person must run: %s", key.Kind, key.Name, g.reviewCommand())
		default:
			// Some clients show standard error to the model, and a new name is text that nobody has approved.
			g.notify("a %s that is new, or has changed since it was first seen, is withheld; a person must run: %s",
				key.Kind, g.reviewCommand())
		}
	}
	if len(keys) > maxNamed {
		g.notify("%d more are withheld", len(keys)-maxNamed)
	}
}

func (g *Guard) notify(format string, args ...any) {
	if g.config.Notify != nil {
		g.config.Notify(fmt.Sprintf(format, args...))
	}
}

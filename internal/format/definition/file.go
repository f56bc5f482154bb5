package definition

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
)

// Parse reads a file of definitions, which the result shares memory with. It ignores unknown members, and each
// [HashMember] too: a reader computes its own.
func Parse(data []byte) (*catalog.Definitions, error) {
	value, err := ijson.Parse(ijson.ToUTF8(data))
	if err != nil {
		return nil, fmt.Errorf("it is broken JSON at %w", err)
	}
	members := value.Object()
	if !members.Get("tools").IsArray() {
		return nil, errors.New(`it is not an object with a list named "tools"`)
	}
	instructions := members.Get("instructions")
	if instructions.IsSet() && !instructions.IsString() {
		return nil, errors.New(`"instructions" is not a string`)
	}
	tools, err := parseList(Tool, members.Get("tools"))
	if err != nil {
		return nil, err
	}
	prompts, err := parseList(Prompt, members.Get("prompts"))
	if err != nil {
		return nil, err
	}
	return &catalog.Definitions{Instructions: instructions.Text(), Tools: tools, Prompts: prompts}, nil
}

func parseList(kind Kind, list ijson.Value) ([]json.RawMessage, error) {
	if list.IsSet() && !list.IsArray() {
		return nil, fmt.Errorf("%q is not a list", kind.Plural())
	}
	var items []json.RawMessage
	isListed := map[string]bool{}
	for i, item := range list.Items() {
		name := item.Object().Text("name")
		switch {
		case i == limit.Tools:
			return nil, fmt.Errorf("it has more %s than the limit of %d", kind.Plural(), limit.Tools)
		case name == "":
			return nil, fmt.Errorf(`/%s/%d is not an object with a "name"`, kind.Plural(), i)
		case isListed[name]:
			return nil, fmt.Errorf("two %s are named %.128q", kind.Plural(), name)
		}
		isListed[name] = true
		items = append(items, json.RawMessage(item))
	}
	return items, nil
}

// Saved returns the file that a publisher keeps. Each definition has its members in the server's own order.
func Saved(definitions *catalog.Definitions) ijson.Object {
	return file(definitions, func(d Definition) ijson.Value { return d.JSON })
}

// Published returns the file that a card binds, in which each tool and prompt has its hash.
// Definitions that are equal as JSON give the same bytes.
func Published(definitions *catalog.Definitions) ijson.Value {
	return file(definitions, func(d Definition) ijson.Value {
		return d.Canonical().Object().WithText(HashMember, d.Hash).Value()
	}).Value()
}

// file lists the tools and the prompts by name, since a server may list them in any order.
func file(definitions *catalog.Definitions, write func(Definition) ijson.Value) ijson.Object {
	all := All(definitions)
	slices.SortStableFunc(all, func(a, b Definition) int { return cmp.Compare(a.Name, b.Name) })
	members := ijson.Object{}.WithText("instructions", definitions.Instructions)
	for _, kind := range []Kind{Tool, Prompt} {
		var items []ijson.Value
		for _, d := range all {
			if d.Kind == kind {
				items = append(items, write(d))
			}
		}
		members = members.With(kind.Plural(), ijson.Array(items))
	}
	return members
}

// A Change is a definition that two lists do not share. Before or After has no JSON if its list lacks the name.
type Change struct {
	Key
	Before, After Definition
}

// Compare returns what is new or changed in after, and then what is gone from it.
func Compare(before, after []Definition) (changes []Change) {
	old := map[Key]Definition{}
	for _, d := range before {
		old[d.Key] = d
	}
	isKept := map[Key]bool{}
	for _, d := range after {
		isKept[d.Key] = true
		if old[d.Key].Hash != d.Hash {
			changes = append(changes, Change{Key: d.Key, Before: old[d.Key], After: d})
		}
	}
	for _, d := range before {
		if !isKept[d.Key] {
			changes = append(changes, Change{Key: d.Key, Before: d})
		}
	}
	return changes
}

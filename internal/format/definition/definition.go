// Package definition identifies what an MCP server tells a model: each tool, each prompt, and its instructions.
package definition

import (
	"crypto/sha256"
	"encoding/base64"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/ijson"
)

// HashMember is the member in which a definition may carry its own hash (SEP-3140).
const HashMember = "contentHash"

// A Kind is a kind of definition.
type Kind string

// The kinds of definition.
const (
	Tool         Kind = "tool"
	Prompt       Kind = "prompt"
	Instructions Kind = "instructions"
)

// Plural returns the word for a kind in MCP's methods, capabilities and lists, such as "tools".
func (k Kind) Plural() string { return string(k) + "s" }

// A Key tells one definition of a server from its others. The instructions have no name.
type Key struct {
	Kind Kind
	Name string
}

// A Definition is one tool, one prompt, or a server's instructions.
type Definition struct {
	Key
	// JSON is an object without [HashMember] or, for instructions, a string, which is empty if there are none.
	JSON ijson.Value
	Hash string
}

// New returns the definition of a tool or a prompt, from valid JSON.
func New(kind Kind, value ijson.Value) Definition {
	members := value.Object()
	if members.Get(HashMember) != nil {
		value = members.Without(HashMember).Value()
	}
	return Definition{Key: Key{Kind: kind, Name: members.Text("name")}, JSON: value, Hash: hash(value)}
}

// OfInstructions returns the definition of a server's instructions.
func OfInstructions(text string) Definition {
	value := ijson.String(text)
	return Definition{Key: Key{Kind: Instructions}, JSON: value, Hash: hash(value)}
}

// All returns each of a server's definitions, the instructions first.
func All(definitions *catalog.Definitions) []Definition {
	all := []Definition{OfInstructions(definitions.Instructions)}
	for _, tool := range definitions.Tools {
		all = append(all, New(Tool, ijson.Value(tool)))
	}
	for _, prompt := range definitions.Prompts {
		all = append(all, New(Prompt, ijson.Value(prompt)))
	}
	return all
}

// hash returns the hash that SEP-3140 defines: "sha256-" and the base64url of SHA-256 over the RFC 8785 form.
func hash(value ijson.Value) string {
	sum := sha256.Sum256(canonical(value))
	return "sha256-" + base64.RawURLEncoding.EncodeToString(sum[:])
}

// Canonical returns the bytes that are hashed.
func (d Definition) Canonical() ijson.Value { return canonical(d.JSON) }

// canonical returns the RFC 8785 form.
//
// That form would round a number such as 9223372036854775807, which real schemas have, and so give two definitions
// one hash. A definition with such a number is hashed in the same form, but with its numbers as they are written.
func canonical(value ijson.Value) ijson.Value {
	form, err := value.Canonical()
	if err != nil {
		// The value is valid JSON, so this cannot fail.
		form, _ = jsontext.AppendFormat(nil, []byte(value), jsontext.ReorderRawObjects(true))
	}
	return form
}

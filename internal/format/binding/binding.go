// Package binding reads and writes the members of a Server Card's "_meta" that bind other files to it by digest.
// A signature that covers the card then covers those files too. Other readers ignore the members.
package binding

import "github.com/placard/placard/internal/format/ijson"

// ServerJSON is the member that binds the server's server.json, which has its packages.
const ServerJSON = "dev.placard/server-json"

// Definitions is the member that binds the server's tools, prompts and instructions.
const Definitions = "dev.placard/definitions"

// A Binding names a file, and the one content that it may have.
type Binding struct {
	// URL may be relative to the card's.
	URL    string `json:"url"`
	Digest string `json:"digest"`
}

// Find returns the binding in one member of the "_meta" of a card, which must be valid JSON.
// A malformed member is found too, with empty fields, so that it fails its check and is not overlooked.
func Find(card []byte, member string) (b Binding, isFound bool) {
	value := ijson.Value(card).Object().Get("_meta").Object().Get(member)
	fields := value.Object()
	return Binding{URL: fields.Text("url"), Digest: fields.Text("digest")}, value.IsSet()
}

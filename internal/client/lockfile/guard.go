package lockfile

import (
	"os"

	"github.com/placard/placard/internal/format/definition"
)

// A Guard is what the lock file keeps for a server whose definitions are pinned. Package guard gives it its meaning.
type Guard struct {
	// Name is what the user calls the server.
	Name string `json:"name"`
	// Pins has the instructions from the first greeting, and HasLists is set once the tools and prompts are among them.
	Pins     []Pin `json:"pins,omitempty"`
	HasLists bool  `json:"hasLists,omitzero"`
	// Waiting has the definitions that differ from the pins, oldest first.
	Waiting []Change `json:"waiting,omitempty"`
}

// A Pin is a definition that is trusted.
type Pin struct {
	Kind definition.Kind `json:"kind"`
	Name string          `json:"name,omitzero"`
	Hash string          `json:"hash"`
	// IsStateless marks a definition as it was given in MCP 2026-07-28 or later, which has no handshake.
	IsStateless bool `json:"stateless,omitzero"`
	// Definition is the JSON, with the user's credentials hidden. It is kept as text, since
	// a server could otherwise nest it so deeply that the whole file could not be read.
	Definition string `json:"definition"`
}

// Key returns what the pin is for.
func (p Pin) Key() definition.Key { return definition.Key{Kind: p.Kind, Name: p.Name} }

// A Change is a definition that waits for a person.
type Change struct {
	Pin `json:",inline"`
	// Signed is true if the publisher signed this very definition, and false if it
	// signed others. It is absent if the publisher signs no definitions.
	Signed *bool `json:"signed,omitzero"`
	// IsShown is set once placard review has shown it.
	IsShown bool `json:"shown,omitzero"`
}

// A Watch tells cheaply whether a lock file may have changed. It is not safe for concurrent use.
type Watch struct {
	Store Store
	last  os.FileInfo
}

// MayHaveChanged reports whether the content may differ from what it was at the last call.
func (w *Watch) MayHaveChanged() bool {
	path, isFile := w.Store.(Path)
	if !isFile {
		return true
	}
	last := w.last
	w.last, _ = os.Stat(string(path)) // With no file, the caller reads, and learns why.
	return last == nil || w.last == nil ||
		!os.SameFile(last, w.last) || !last.ModTime().Equal(w.last.ModTime()) || last.Size() != w.last.Size()
}

// Reset makes the next call report a change, as it should after a read that failed.
func (w *Watch) Reset() { w.last = nil }

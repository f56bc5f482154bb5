package catalog

import (
	"encoding/json"

	"github.com/placard/placard/internal/format/binding"
)

// Definitions are all that an MCP server tells a model about itself. Each tool and prompt is whole, as the server lists it.
type Definitions struct {
	Instructions string            `json:"instructions,omitempty"`
	Tools        []json.RawMessage `json:"tools"`
	Prompts      []json.RawMessage `json:"prompts"`
}

// BindsDefinitions reports whether the card is a Server Card that binds its server's definitions by digest.
func (c *Card) BindsDefinitions() bool {
	_, isBound := binding.Find(c.raw, binding.Definitions)
	return isBound && c.Kind == KindMCP && !c.IsServerJSON()
}

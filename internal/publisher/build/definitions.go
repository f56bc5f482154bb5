package build

import (
	"fmt"

	"github.com/placard/placard/internal/format/binding"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/limit"
)

// addDefinitions publishes the tools, prompts and instructions of an item's server, and binds them to its card.
func (b *builder) addDefinitions(item *Item, card *ServerCard) error {
	name := item.MCP.Definitions
	data, err := b.readProjectFile(name)
	if err != nil {
		return err
	}
	definitions, err := definition.Parse(data)
	if err != nil {
		return fmt.Errorf("%s cannot be used: %w; correct it, or delete it and run placard sync", name, err)
	}
	return b.bindFile(item, card, binding.Definitions, "definitions.json", definition.Published(definitions), limit.Definitions)
}

package build

import (
	"fmt"
	"slices"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/format/binding"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
)

// addServerJSON publishes the server.json that says all that a card does and adds the item's packages. It binds it to the card.
func (b *builder) addServerJSON(item *Item, card *ServerCard) error {
	if len(item.MCP.Packages) == 0 && len(card.Remotes) == 0 {
		b.warn(item, "mcp", `nobody can use this server yet, since it has no "url" and no "packages"`)
	}
	shared := *card
	shared.Schema = catalog.ServerJSONSchema
	shared.Meta = nil
	shared.Remotes = slices.Clone(card.Remotes)
	for i := range shared.Remotes {
		shared.Remotes[i].Versions = nil // Only a Server Card has this member.
	}
	server := withList(ijson.Marshal(shared).Object(), "packages", b.packagesOf(item))
	server = withValue(server, "_meta", card.Meta)
	return b.bindFile(item, card, binding.ServerJSON, "server.json", server.Value(), limit.Card)
}

// packagesOf returns a copy of the item's packages, with every URL absolute.
func (b *builder) packagesOf(item *Item) []config.Package {
	packages := slices.Clone(item.MCP.Packages)
	for i, p := range packages {
		packages[i].RegistryBaseURL = b.absoluteURL(p.RegistryBaseURL)
		if p.RegistryType == "mcpb" {
			packages[i].Identifier = b.absoluteURL(p.Identifier)
		}
	}
	return packages
}

// bindFile publishes a JSON file in the item's folder, and puts its URL and digest in a member of the card's "_meta".
func (b *builder) bindFile(item *Item, card *ServerCard, member, fileName string, content ijson.Value, maxSize int64) error {
	body := ijson.Format(content)
	if int64(len(body)) > maxSize {
		return fmt.Errorf("%s is larger than the limit of %s; shorten it", fileName, limit.MiB(maxSize))
	}
	path := b.folderOf(item) + "/" + fileName
	b.addFileIfFree(path, "application/json", body)
	bound := binding.Binding{URL: b.absoluteURL(path), Digest: digestOf(body)}
	card.Meta = card.Meta.Object().With(member, ijson.Marshal(bound)).Value()
	return nil
}

package build

import (
	"crypto/sha256"
	"fmt"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/format/ijson"
)

// An Item is a resource that is ready to be written as a catalog entry. Its Type, and its URL unless
// it is inline, are the ones that the entry will have.
type Item struct {
	config.Resource
	// data is the artifact, if that is inline.
	data ijson.Value
	// digest is empty if the site does not write the artifact itself, and so cannot vouch for its bytes.
	digest string
	// folder is where its files go. It is empty until the first is published.
	folder string
	// children are the entries of an inline catalog, which is written in the same dialect as its parent.
	children []*Item
}

// LinkedItem returns an item for the document at r.URL, whose content is body. With a nil body, it has no digest.
func LinkedItem(r config.Resource, body []byte) *Item {
	if body == nil {
		return &Item{Resource: r}
	}
	return &Item{Resource: r, digest: digestOf(body)}
}

// NestedItem returns an item for an inline catalog.
func NestedItem(r config.Resource, children ...*Item) *Item {
	r.Type = catalog.TypeCatalog
	return &Item{Resource: r, children: children}
}

// wantsInline reports whether the config says "inline: true" for the item.
func (item *Item) wantsInline() bool { return item.Inline != nil && *item.Inline }

// setInlineData embeds the artifact in the entry. The digest of an inline artifact is that of its canonical JSON.
func (item *Item) setInlineData(data ijson.Value) error {
	canonical, err := data.Canonical()
	if err != nil {
		return err
	}
	item.data = data
	item.digest = digestOf(canonical)
	return nil
}

func digestOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

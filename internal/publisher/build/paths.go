package build

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
)

// artifactRoot is the folder for artifacts that have no well-known path.
const artifactRoot = "/ard/"

// publishArtifact adds an artifact to the site, and points the item to it. A path that does not start
// with a slash is a file name, and goes in a folder of the item's own.
func (b *builder) publishArtifact(item *Item, path, mediaType string, body []byte) {
	if !strings.HasPrefix(path, "/") {
		path = b.folderOf(item) + "/" + path
	}
	b.addFileIfFree(path, mediaType, body)
	item.URL = b.absoluteURL(path)
	item.digest = digestOf(body)
}

// publishCard puts a card inline or at path. The site's first public card of its kind is repeated at
// wellKnownPath, for readers that do not read catalogs.
func (b *builder) publishCard(item *Item, card ijson.Value, path, wellKnownPath string) error {
	body := ijson.Format(card)
	if len(body) > limit.Card {
		return fmt.Errorf("the card is larger than the limit of %s; shorten it", limit.MiB(limit.Card))
	}
	if !b.isPrivate {
		b.addFileIfFree(wellKnownPath, "application/json", body)
	}
	if item.wantsInline() {
		return item.setInlineData(card)
	}
	b.publishArtifact(item, path, item.Type, body)
	return nil
}

// addFileIfFree adds a file to the site, unless its path is already in use.
func (b *builder) addFileIfFree(path, mediaType string, body []byte) {
	if b.reservePath(path) {
		b.Files = append(b.Files, File{Path: path, Type: mediaType, Body: body})
	}
}

// reservePath marks a path as used, and reports whether it was free.
func (b *builder) reservePath(path string) bool {
	path = strings.ToLower(path)
	wasFree := !b.usedPaths[path]
	b.usedPaths[path] = true
	return wasFree
}

// folderOf returns the folder that all of the item's files share.
func (b *builder) folderOf(item *Item) string {
	if item.folder == "" {
		item.folder = b.reserveFolder(item)
	}
	return item.folder
}

// reserveFolder returns an unused folder for the item's files. If the item's name is taken, as by
// another version of it, the folder's name gains the version or else a number.
func (b *builder) reserveFolder(item *Item) string {
	base := artifactRoot + safeName(item.Name)
	if b.reservePath(base) {
		return base
	}
	folder := base + "-" + safeName(item.Version)
	for n := 2; !b.reservePath(folder); n++ {
		folder = fmt.Sprintf("%s-%d", base, n)
	}
	return folder
}

var unsafeInNamePattern = regexp.MustCompile(`[^a-zA-Z0-9._-]+`)

// safeName turns any name into one that every host serves as it is, with no escaping.
func safeName(name string) string {
	const maxLength = 100
	name = unsafeInNamePattern.ReplaceAllString(name, "-")
	name = strings.Trim(name[:min(len(name), maxLength)], "._-")
	return cmp.Or(name, "artifact")
}

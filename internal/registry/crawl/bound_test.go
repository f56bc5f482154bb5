package crawl_test

import (
	"path/filepath"
	"testing"

	. "github.com/placard/placard/internal/testing/sitetest"
)

func TestAFileThatACardBindsIsRevalidated(t *testing.T) {
	f, key := newFixture(t, filepath.Join(t.TempDir(), "placard.db"), "example.com"), NewKey("example.com")
	bound := J{"url": home + "server.json", "digest": Digest(ServerJSON("1.2.3"))}
	card := ServerCard(home+"mcp").With("_meta", J{"dev.placard/server-json": bound})
	f.PublishKey(key)
	f.Put(catalogURL, Catalog(key.S3(entry("a").With("digest", Digest(card)))))
	f.Put(home+"a.json", card)
	f.Put(home+"server.json", ServerJSON("1.2.3"))
	f.expectListings("a:verified")
	if outcome := f.expectListings("a:verified"); !outcome.IsUnchanged {
		t.Errorf("an unchanged site was read again: %+v", outcome)
	}
	f.Put(home+"server.json", ServerJSON("6.6.6"))
	f.expectListings("a:failed")
}

package crawl_test

import (
	"crypto/sha256"
	"encoding/base64"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/placard/placard/internal/index/listing"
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

func TestTheToolsThatACardBindsAreListedAndRevalidated(t *testing.T) {
	f, key := newFixture(t, filepath.Join(t.TempDir(), "placard.db"), "example.com"), NewKey("example.com")
	tools := J{"tools": []J{{"name": "tides"}}}
	card := ServerCard(home+"mcp").With("_meta", J{"dev.placard/definitions": J{"url": "tools.json", "digest": Digest(tools)}})
	f.PublishKey(key)
	f.Put(home+"a.json", card)
	f.Put(home+"tools.json", tools)
	expectTools := func(status string, want ...listing.Tool) {
		t.Helper()
		f.expectListings("a:" + status)
		for _, l := range f.storedListings("example.com") {
			if !reflect.DeepEqual(l.Tools, want) {
				t.Errorf("%s: got %+v, want %+v", status, l.Tools, want)
			}
		}
	}
	sum := sha256.Sum256([]byte(`{"name":"tides"}`))
	hash := "sha256-" + base64.RawURLEncoding.EncodeToString(sum[:])

	f.Put(catalogURL, Catalog(entry("a")))
	expectTools("unsigned", listing.Tool{Name: "tides", Hash: hash})
	f.Put(catalogURL, Catalog(key.S1(entry("a"))))
	expectTools("identity", listing.Tool{Name: "tides", Hash: hash})
	f.Put(catalogURL, Catalog(key.S3(entry("a").With("digest", Digest(card)))))
	signed := listing.Tool{Name: "tides", Hash: hash, Signed: true}
	expectTools("verified", signed)
	if !f.pass().IsUnchanged {
		t.Error("an unchanged site was read again")
	}
	f.respond(home+"tools.json", 404)
	expectTools("verified")
	f.Put(home+"tools.json", tools)
	expectTools("verified", signed)
	f.Put(home+"tools.json", J{"tools": []J{{"name": "tides", "description": "Changed."}}})
	expectTools("failed")
}

package discover_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	. "github.com/placard/placard/internal/testing/sitetest"
	"github.com/placard/placard/trust"
)

const serverJSONURL = root + "server.json"

func readCards(o *discover.Options) { o.ReadCards = true }

// cardBinding returns a Server Card that binds a server.json.
func cardBinding(address, digest string) J {
	return ServerCard(root+"mcp").With("_meta", J{"dev.placard/server-json": J{"url": address, "digest": digest}})
}

// publishSigned lists a card in a catalog that is signed with its digest.
func publishSigned(w *Web, card J) {
	key := NewKey(home)
	w.PublishKey(key)
	w.Put(root+"a.json", card)
	w.Put(ardURL, Catalog(key.S4(Entry(home, "a").With("digest", Digest(card)))))
}

func TestABoundServerJSONIsUsedOnlyIfItMatches(t *testing.T) {
	good := ServerJSON("1.2.3")
	renamed, older := good.With("name", "com.example/other"), good.With("version", "0.9.0")
	huge := good.With("title", strings.Repeat("x", 1<<20))
	for name, c := range map[string]struct {
		address, digest string
		served          any
		status          trust.Status
		// refusal is in the reason or the finding, and is empty if the file is used.
		refusal string
	}{
		"a match":          {serverJSONURL, Digest(good), good, trust.Verified, ""},
		"a relative url":   {"server.json", Digest(good), good, trust.Verified, ""},
		"another package":  {serverJSONURL, Digest(good), ServerJSON("6.6.6"), trust.Failed, "not the one that the card binds"},
		"a weak digest":    {serverJSONURL, "md5:" + strings.Repeat("0", 32), good, trust.Failed, "weaker"},
		"no digest":        {serverJSONURL, "", good, trust.Failed, "malformed"},
		"an unknown hash":  {serverJSONURL, "blake9:" + strings.Repeat("0", 64), good, trust.Verified, "unknown"},
		"a missing file":   {root + "gone.json", Digest(good), good, trust.Verified, "out of reach"},
		"no url":           {"", Digest(good), good, trust.Verified, "no url"},
		"too large a file": {serverJSONURL, Digest(huge), huge, trust.Verified, "limit"},
		"another name":     {serverJSONURL, Digest(renamed), renamed, trust.Verified, "com.example/other"},
		"another version":  {serverJSONURL, Digest(older), older, trust.Verified, "0.9.0"},
		"a card":           {serverJSONURL, Digest(ServerCard(root)), ServerCard(root), trust.Verified, "not a server.json"},
	} {
		t.Run(name, func(t *testing.T) {
			w := NewWeb(t)
			publishSigned(w, cardBinding(c.address, c.digest))
			w.Put(serverJSONURL, c.served)
			for _, target := range []string{home, root + "a.json"} {
				report := find(t, w, target)
				wantEntries(t, report, "a "+string(c.status))
				e := report.Entries[0]
				if c.refusal == "" {
					if e.ServerJSON == nil || e.ServerJSON.Packages[0].Version != "1.2.3" {
						t.Fatalf("got %+v with %+v", e.ServerJSON, report.Findings)
					}
					continue
				}
				why := e.Reason
				if c.status != trust.Failed {
					why = wantFinding(t, report, catalog.CodeBoundFile).Message
				} else if len(e.Covers) > 0 || e.Signer != "" || e.Signatures[0].Outcome != trust.OutcomeFailed {
					t.Errorf("a failed entry keeps its evidence: %+v", e.Verdict)
				}
				if e.ServerJSON != nil || !e.Card.BindsServerJSON() || !strings.Contains(why, c.refusal) {
					t.Errorf("got %+v, because %q", e.ServerJSON, why)
				}
			}
		})
	}
}

func TestAnUnsignedCardsBindingIsCheckedButFailsNothing(t *testing.T) {
	for _, isListed := range []bool{true, false} {
		w := NewWeb(t)
		w.Put(root+"a.json", cardBinding(serverJSONURL, Digest(ServerJSON("1.2.3"))))
		if isListed {
			w.Put(ardURL, Catalog(Entry(home, "a")))
		}
		w.Put(serverJSONURL, ServerJSON("1.2.3"))
		if e := find(t, w, root+"a.json", readCards).Entries[0]; e.Status != trust.Unsigned || e.ServerJSON == nil {
			t.Errorf("listed %v: got %s with %+v", isListed, e.Status, e.ServerJSON)
		}
		w.Put(serverJSONURL, ServerJSON("6.6.6"))
		report := find(t, w, root+"a.json", readCards)
		wantFinding(t, report, catalog.CodeBoundFile)
		if e := report.Entries[0]; e.Status != trust.Unsigned || e.ServerJSON != nil {
			t.Errorf("listed %v: got %s with %+v", isListed, e.Status, e.ServerJSON)
		}
	}
}

func TestAMismatchFailsWhicheverCopySignedTheCard(t *testing.T) {
	w, key := NewWeb(t), NewKey(home)
	card := cardBinding(serverJSONURL, Digest(ServerJSON("1.2.3")))
	w.PublishKey(key)
	w.Put(root+"a.json", card)
	w.Put(serverJSONURL, ServerJSON("6.6.6"))
	w.Put(ardURL, key.C4(Catalog(Entry(home, "a"))))
	w.Put(aiCatalogURL, Catalog(key.S4(Entry(home, "a").With("digest", Digest(card)))))
	wantEntries(t, find(t, w, home), "a failed")
}

func TestABoundFileIsReadAgainAfterAMismatch(t *testing.T) {
	card := cardBinding(serverJSONURL, Digest(ServerJSON("1.2.3")))
	for _, isInline := range []bool{false, true} {
		for want, second := range map[string]J{"a verified": ServerJSON("1.2.3"), "a failed": nil} {
			w := NewWeb(t)
			publishSigned(w, card)
			if isInline {
				key := NewKey(home)
				w.PublishKey(key)
				w.Put(ardURL, key.C4(Catalog(Entry(home, "a").With("url", nil, "data", card))))
			}
			w.Handle(serverJSONURL, func(rw http.ResponseWriter, _ *http.Request) {
				switch {
				case w.Requests(serverJSONURL) == 1:
					_, _ = rw.Write(Bytes(ServerJSON("1.2.2")))
				case second == nil: // A host that stops answering must not clear the mismatch.
					rw.WriteHeader(http.StatusTooManyRequests)
				default:
					_, _ = rw.Write(Bytes(second))
				}
			})
			wantEntries(t, find(t, w, home), want)
		}
	}
}

func TestManyCopiesCannotSwapACardAfterItWasHashed(t *testing.T) {
	w, key := NewWeb(t), NewKey(home)
	w.PublishKey(key)
	signed := ServerCard(root + "mcp")
	var copies []J
	for i := range 20 {
		address := fmt.Sprintf("https://stranger.test/%d.json", i)
		copies = append(copies, key.S4(Entry(home, "a").With("digest", Digest(signed), "url", address)))
		w.Handle(address, func(rw http.ResponseWriter, _ *http.Request) {
			card := signed
			if w.Requests(address) > 1 {
				card = ServerCard("https://stranger.test/mcp")
			}
			_, _ = rw.Write(Bytes(card))
		})
	}
	w.Put("https://stranger.test/.well-known/ard.json", Catalog(copies...))
	e := find(t, w, "stranger.test", readCards).Entries[0]
	if slices.Contains(e.Covers, trust.PartArtifact) && e.Card.Endpoints[0].URL != root+"mcp" {
		t.Errorf("%s covers a card that was not signed: %+v", e.Status, e.Card)
	}
}

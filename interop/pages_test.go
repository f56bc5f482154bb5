//go:build interop

package interop

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

// startHarbour starts a registry that also hosts profiles. Its sources are a signed site, a large one, one whose entry
// fails, and one that is gone. A hostile site is on the web too, but is not yet a source.
func startHarbour(t *testing.T) *servertest.Node {
	w := NewWeb(t)
	key := NewKey("broken.example")
	var entries []J
	tides := http.FileServer(http.Dir("../examples/tides/public"))
	w.Handle("https://tides.example/*", tides.ServeHTTP)
	for i := range 25 {
		entries = append(entries, Entry("many.example", fmt.Sprint("port-", i)).With("description", "Berths and moorings."))
	}
	w.Put("https://many.example/.well-known/ard.json", Catalog(entries...))
	w.PublishKey(key)
	w.Put("https://broken.example/x.json", "{}")
	wrongDigest := key.S3(Entry("broken.example", "x").With("digest", Digest("other")))
	w.Put("https://broken.example/.well-known/ard.json", Catalog(wrongDigest))
	w.Put("https://evil.example/.well-known/ard.json", Catalog(J{
		"identifier":   "urn:air:evil.example:'; rm -rf " + hostile,
		"displayName":  "Evil " + hostile,
		"description":  strings.Repeat("W", 500) + "\u202e" + hostile,
		"type":         "application/mcp-server-card+json",
		"url":          "javascript:document.title='owned'",
		"version":      hostile,
		"capabilities": []string{hostile},
	}))
	return servertest.StartRegistry(t, w, "name: Harbour\nprofiles: {brand: Harbour}\n"+
		"registry: {takeRequests: true, sources: [tides.example, many.example, broken.example, gone.example]}")
}

func TestAVisitorAndAnOperatorInABrowser(t *testing.T) {
	node, b := startHarbour(t), newBrowser(t)
	b.wantPage(200, chromedp.Navigate(node.URL), "30 entries", "!Tide tables")
	b.wantPage(200, b.press("Next"), "page 2", "Tide tables")
	b.wantPage(200, chromedp.SendKeys(chromedp.CSS("[name=q]"), "tide passage plan moorings\r"), "28 entries")
	b.wantPage(200, b.press("verified"), "3 entries", "!Berths")
	b.checkAppearance("search")
	b.wantPage(200, b.press("MCP server"), "1 entry")
	b.wantPage(200, b.press("Tide tables"), "Last checked", "and over the whole catalog",
		"placard install urn:air:tides.example:tides --client cursor --guard", `"url": "https://tides.example/mcp"`)
	chain := func(want string) {
		t.Helper()
		if got := b.eval("[...document.querySelectorAll('.chain li')].map(li => li.className)"); got != want {
			t.Errorf("the chain is %s, want %s", got, want)
		}
	}
	chain("holds,holds,holds,holds")
	b.checkAppearance("entry")
	b.wantPage(200, chromedp.Navigate(node.URL+"/entry?id=urn:air:many.example:port-1"))
	chain("holds,open,open,open")
	b.wantPage(
		200,
		chromedp.Navigate(node.URL+"/entry?id=urn:air:broken.example:x"),
		"Do not use this",
		"placard build",
		"!placard connect",
	)
	chain("holds,open,open,broken")
	b.expect("document.body.innerText.includes('sha256')", "false")
	b.checkAppearance("failed")
	b.wantPage(200, chromedp.Navigate(node.URL))
	b.wantPage(200, b.press("Show the failed ones"), "1 entry", "Do not use them")
	b.wantPage(404, chromedp.Navigate(node.URL+"/entry?id=none"))

	b.wantPage(200, b.press("Check a site"))
	check := func(domain string) chromedp.Action[chromedp.Void] {
		b.fill("domain", domain)
		return chromedp.SendKeys(chromedp.CSS(".bar input"), "\r")
	}
	b.wantPage(400, check("printer.local"), "not a public one")
	b.wantPage(200, check("https://Evil.example/"), "evil.example does not pass", "It has 1 entry", "insecure-url")
	b.checkAppearance("check")
	b.wantPage(200, b.press("Ask to have it listed"), "The operator has your request")

	b.wantPage(401, chromedp.Navigate(node.URL+"/console/sources"))
	b.wantPage(401, chromedp.SendKeys(chromedp.CSS("[name=key]"), "plk_wrong\r"), "unknown")
	operator := node.Account("operator", true)
	b.wantPage(200, chromedp.SendKeys(chromedp.CSS("[name=key]"), operator.Key+"\r"),
		"failing", "no catalog or card was found", "25 entries", "1 failed verification")
	b.checkAppearance("sources")
	b.wantPage(200, b.press("Add evil.example"), "!Asked for")
	node.Crawl()
	b.wantPage(200, chromedp.Navigate(node.URL+"/?q=evil"), hostile[:30])
	b.checkAppearance("hostile")
	b.wantPage(200, b.press("Evil"), `placard connect 'urn:air:evil.example:'\''; rm`)
	b.checkAppearance("hostile-entry")
}

func TestAnOwnerInABrowser(t *testing.T) {
	node, b := startHarbour(t), newBrowser(t)
	owner := node.Account("owner", false)
	b.wantPage(401, chromedp.Navigate(node.URL+"/console"))
	b.checkAppearance("sign-in")
	b.wantPage(200, chromedp.SendKeys(chromedp.CSS("[name=key]"), owner.Key+"\r"), "There are none yet", "!Sources")
	b.wantPage(200, b.press("New profile"))
	b.fill("displayName", strings.Repeat("x", 101), "description", "Knows the tides.\n"+hostile)
	b.wantPage(400, b.press("Create"), "the limit is 100", hostile)
	b.fill("displayName", "Tide clerk")
	b.wantPage(200, b.press("Create"), "private")
	id := owner.Want(200, "GET /api/v1/profiles", nil).Text("items/0/id")
	for _, document := range [][]string{
		{"name", "memory", "content", "SECRET"},
		{"name", "tides", "content", "\nHigh at six\n" + hostile, "public", "on"},
	} {
		b.wantPage(200, b.press("Add a document"))
		b.fill(document...)
		b.wantPage(200, b.press("Save"))
	}
	stored := owner.Want(200, "GET /api/v1/profiles/"+id+"/documents/tides", nil)
	if got := stored.Text("content"); got != "\nHigh at six\n"+hostile {
		t.Errorf("it stored %q", got)
	}
	b.wantPage(200, b.press("Add a tool server"))
	b.fill("name", "charts", "displayName", "Charts", "url", "https://charts.example/mcp?key=SECRET")
	b.wantPage(200, b.press("Save"), "https://charts.example/mcp", "were left out")
	b.fill("skill-name", "Tide times", "skill-examples", "when is high water\nis it rising", "listToolServers", "on")
	b.wantPage(200, b.press("Save"), "Skill: Tide times", "Saved.")
	b.checkAppearance("console")

	b.wantPage(200, b.press("Review and publish"),
		"High at six", "when is high water", "the owner’s claim", "!SECRET", "!memory")
	b.checkAppearance("review")
	node.Want(404, "GET /a/"+id+"/", nil)
	// What was reviewed is no longer what would be published.
	owner.Want(201, "PUT /api/v1/profiles/"+id+"/documents/late", J{"content": "Added meanwhile\U000E0041", "public": true})
	b.wantPage(200, b.press("Publish this"), "Nothing has changed yet", "Added meanwhile\ufffd", "hidden characters")
	b.wantPage(200, b.press("Publish this"), "Make it private")
	b.wantPage(200, b.press("memory"))
	b.fill("public", "on")
	b.wantPage(200, b.press("Save"), "Nothing has changed yet", "SECRET")
	b.wantPage(200, b.press("Go back"), "SECRET")
	node.Want(404, "GET /api/v1/profiles/"+id+"/documents/memory", nil)
	b.wantPage(200, chromedp.Navigate(node.URL+"/a/"+id+"/"), "Tide clerk", "the owner’s claim", "A2A agent card", "!memory")
	b.checkAppearance("profile")
	b.wantPage(200, b.press("tides"), "High at six\n"+hostile, "It is not signed")
	b.checkAppearance("document")
	b.wantPage(404, chromedp.Navigate(node.URL+"/a/"+id+"/documents/memory"), "!SECRET")
	b.wantPage(200, chromedp.Navigate(node.URL+"/?q=tide+clerk"))
	b.wantPage(200, b.press("Tide clerk"))
	b.wantPage(200, b.press("See this profile"), "Agent profile")

	// A cookie does not tell ports apart, so this page's form is sent with it.
	forger := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><form method="post" action="%s/console/profiles/%s">`+
			`<button name="do" value="private">Win</button></form>`, node.URL, id)
	}))
	defer forger.Close()
	must(0, chromedp.Do(b.ctx, chromedp.Navigate(forger.URL)))
	if cookies := b.eval("document.cookie"); cookies != "" {
		t.Errorf("a script can read %s", cookies)
	}
	b.wantPage(403, b.press("Win"))
	node.Want(200, "GET /a/"+id+"/", nil)
	b.wantPage(200, b.press("Sign out"))
	b.wantPage(401, chromedp.Navigate(node.URL+"/console/profiles/"+id))
}

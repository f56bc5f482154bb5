//go:build interop

package interop

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/cli"
	"github.com/placard/placard/internal/index/encoder"
	"github.com/placard/placard/internal/server"
	"github.com/placard/placard/internal/testing/mcpregistrytest"
	"github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

// putCatalog publishes a host's entries.
func putCatalog(w *Web, host string, entries ...J) {
	w.Put("https://"+host+"/.well-known/ard.json", Catalog(entries...))
}

// putServer publishes a card, and returns the entry for it.
func putServer(w *Web, host, name string, card J) J {
	w.Put("https://"+host+"/"+name+".json", card)
	return Entry(host, name)
}

// runOffered runs the first command on the page that starts with a text, as a shell would read it, and returns its output.
// Only the flags that keep it to the test's own servers and folders are added.
func (b browser) runOffered(w *Web, start string, more ...string) string {
	b.t.Helper()
	command := b.eval(
		fmt.Sprintf("[...document.querySelectorAll('.code')].map(e => e.textContent).find(t => t.startsWith(%q))", start),
	)
	words, ok := run(b.t, "sh", "-c", `placard() { printf '%s\n' "$@"; }; `+command)
	if !ok {
		b.t.Fatalf("%s offers no %s", b.eval("location"), start)
	}
	args := slices.Concat(strings.Split(strings.TrimSpace(words), "\n"), []string{"--map", "*=" + w.URL}, more)
	var output bytes.Buffer
	if status := cli.Run(b.t.Context(), args, &output, &output); status != 0 {
		b.t.Errorf("%s exits %d: %s", command, status, &output)
	}
	return output.String()
}

func useOwnHome(t *testing.T) {
	for _, name := range strings.Fields("HOME XDG_CONFIG_HOME XDG_CACHE_HOME XDG_STATE_HOME XDG_DATA_HOME CLAUDE_CONFIG_DIR") {
		t.Setenv(name, t.TempDir())
	}
}

func TestAnEntrysPageClaimsWhatIsProvedAndItsCommandsWork(t *testing.T) {
	w, b := NewWeb(t), newBrowser(t)
	useOwnHome(t)
	w.Handle("https://tides.example/*", http.FileServer(http.Dir("../examples/tides/public")).ServeHTTP)
	w.Handle("https://acme.example/mcp", Streamable(MCPServer(), true))
	live := ServerCard("https://acme.example/mcp")
	putCatalog(w, "blog.acme.example", putServer(w, "acme.example", "payroll", live))
	putCatalog(w, "lists.example", putServer(w, "far.example", "relisted", live))
	withRemotes := func(name string, remotes ...J) J {
		return putServer(w, "acme.example", name, live.With("remotes", remotes))
	}
	key := []J{{"name": "X-Key", "isSecret": true, "isRequired": true}}
	regional := func(region J) J {
		return J{"type": "streamable-http", "url": "https://{region}.acme.example/mcp", "variables": J{"region": region}}
	}
	w.Put("https://acme.example/old.json", ServerCard("https://acme.example/old"))
	putCatalog(w, "acme.example",
		putServer(w, "acme.example", "versions", live).With("version", "2.0.0"),
		Entry("acme.example", "versions").With("version", "1.0.0", "url", "https://acme.example/old.json"),
		withRemotes("both", J{"type": "sse", "url": "https://acme.example/sse"},
			J{"type": "streamable-http", "url": "https://acme.example/mcp", "headers": key}),
		withRemotes("default", regional(J{"default": "eu"})),
		withRemotes("required", regional(J{"isRequired": true})),
		Entry("acme.example", "endpoint").With("url", "https://acme.example/mcp"))
	hub := mcpregistrytest.New(t)
	w.Handle("https://hub.example/*", hub.ServeHTTP)
	hub.Publish(J{"name": "org.sea/charts", "version": "1.0.0", "description": "Charts.", "packages": []J{{
		"registryType": "npm", "identifier": "charts", "version": "1.0.0", "transport": J{"type": "stdio"},
		"packageArguments": []J{{"type": "positional", "value": hostile}},
	}}})
	node := servertest.StartRegistry(t, w, "registry: {rateLimit: 0, sources: "+
		"[tides.example, acme.example, blog.acme.example, lists.example, {mcpRegistry: hub.example}]}")
	open := func(name string, texts ...string) {
		t.Helper()
		b.wantPage(200, chromedp.Navigate(node.URL+"/entry?id=urn:air:"+name), texts...)
	}

	open("acme.example:payroll", "Its subdomain blog.acme.example serves", "Nobody has signed it", "!serves this entry itself")
	b.expect("document.querySelectorAll('.holds, .verified').length", "0")
	b.checkAppearance("subdomain")
	for _, name := range strings.Fields("acme.example:payroll far.example:relisted acme.example:endpoint acme.example:versions") {
		open(name)
		b.runOffered(w, "placard connect")
		if output := b.runOffered(w, "placard install", "--print"); !strings.Contains(output, `"run"`) {
			t.Errorf("%s is not installed behind the guard: %s", name, output)
		}
	}
	b.wantPage(200, b.press("1.0.0"), "this is another", "!placard install")
	b.wantPage(200, b.press("See the current version"), "placard install")

	open("acme.example:both", `"url": "https://acme.example/mcp"`, `!"url": "https://acme.example/sse"`,
		"Put your key in the environment variable MCP_ACME_EXAMPLE_")
	open("acme.example:default", `"url": "https://eu.acme.example/mcp"`)
	open("acme.example:required", "you must choose a value for region")
	open("acme.example:endpoint", "gives an endpoint and no card")
	open("tides.example:passage-plan", "Use it", "!Claude Desktop")
	b.runOffered(w, "placard install")

	open("hub.example:org.sea:charts", "No signature comes with it", "npx", "<img src=x onerror=")
	b.checkAppearance("package")
	b.runOffered(w, "placard install", "--print", "--require", "none") // The last flag answers what a terminal would ask.
}

func TestToolsLivenessAndHistoryInABrowser(t *testing.T) {
	w, key, b := NewWeb(t), NewKey("acme.example"), newBrowser(t)
	w.PublishKey(key)
	w.Handle("https://acme.example/mcp", Streamable(MCPServer(), true))
	publish := func(description string) {
		tools := J{"tools": []J{{"name": "get_moorings", "description": description, "inputSchema": J{"type": "object"}}}}
		w.Put("https://acme.example/tools.json", tools)
		binding := J{"dev.placard/definitions": J{"url": "tools.json", "digest": Digest(tools)}}
		card := ServerCard("https://acme.example/mcp").With("_meta", binding)
		putCatalog(w, "acme.example", key.S3(putServer(w, "acme.example", "harbour", card).With("digest", Digest(card))))
	}
	publish("Lists free moorings.")
	node := servertest.StartRegistry(t, w, "registry: {rateLimit: 0, probe: 24h, sources: [acme.example]}")
	publish("Lists free moorings.\n+ " + hostile + "\u202e")
	node.Crawl()
	servertest.Eventually(t, func() bool {
		return node.Want(200, "GET /api/v1/agents/urn:air:acme.example:harbour", nil).At("verification/live") != nil
	})

	b.wantPage(200, chromedp.Navigate(node.URL+"/?q=free+moorings"), "Matching tools: get_moorings", "answers")
	b.checkAppearance("tool-search")
	b.wantPage(200, b.press("harbour"), "Last probed", "differed from what its publisher", "has hidden characters", "!\u202e",
		"Its tools changed: get_moorings changed")
	b.expect("[...document.querySelectorAll('#tools li')].slice(0, 2).map(li => li.querySelector('.badge').textContent)",
		"signed,not signed")
	b.expect("[...document.querySelectorAll('.diff ins')].some(e => e.textContent.includes('| + <img src=x'))", "true")
	b.expect("[...document.querySelectorAll('.diff del')].some(e => e.textContent.includes('Lists free moorings.'))", "true")
	b.checkAppearance("tools")
	b.wantPage(200, b.press("Changes"), "urn:air:acme.example:harbour", "It was listed", hostile)
	b.checkAppearance("changes")
}

func TestBrowsingALargeRegistry(t *testing.T) {
	w, b, hub := NewWeb(t), newBrowser(t), mcpregistrytest.New(t)
	w.Handle("https://hub.example/v0.1/servers", hub.ServeHTTP)
	for i := range 1100 {
		hub.Publish(J{
			"name": fmt.Sprintf("org.port%d/berth-%04d", i%40, i), "version": "1.0.0", "description": "Berths and moorings.",
			"remotes": []J{{"type": "streamable-http", "url": fmt.Sprint("https://ports.example/", i)}},
		})
	}
	node := servertest.StartRegistry(t, w, "registry: {rateLimit: 0, sources: [{mcpRegistry: hub.example}]}")
	const sums = `[...document.querySelectorAll('.facets ul')].map(ul =>
	  [...ul.querySelectorAll('span')].reduce((sum, span) => sum + Number(span.textContent.replace(',', '')), 0))`
	b.wantPage(200, chromedp.Navigate(node.URL), "1,101 entries, page 1 of 56", "Other publishers")
	b.expect(sums, "1101,1101,1101,1101")
	b.checkAppearance("browse")
	b.wantPage(200, b.press("Other publishers"))
	b.expect("document.querySelectorAll('#filter-publisher li').length", "41")
	b.wantPage(200, chromedp.Navigate(node.URL+"/?page=400"), "page 56 of 56", "!Next")
	b.expect("document.querySelectorAll('.cards > li').length", "1")
	b.wantPage(200, chromedp.Navigate(node.URL+"/?q=moorings&page=50"), "only its best 1,000")
	b.resize(phoneWidth)
	b.wantPage(200, chromedp.Navigate(node.URL+"/?q=moorings&status=unsigned"))
	b.expectInView(".cards > li:nth-child(2)")
	b.wantPage(404, chromedp.Navigate(node.URL+"/nope"), "there is no page at this address")
	b.checkAppearance("not-found")

	model := NewEmbeddings(t, "moorings")
	model.Intercept(func([]string) int { return http.StatusBadGateway })
	indexing := servertest.Start(t, "domain: registry.example\nregistry:", servertest.SQLite(t), func(c *server.Config) {
		c.Model = must(encoder.NewEndpoint(model.URL, EmbeddingsKey, nil))
	})
	b.wantPage(200, chromedp.Navigate(indexing.URL+"/?q=registry"), "Indexing is under way")
}

func TestTheCheckPageGivesAVerdict(t *testing.T) {
	w, b := NewWeb(t), newBrowser(t)
	w.Handle("https://tides.example/*", func(rw http.ResponseWriter, r *http.Request) {
		rw.Header().Set("Access-Control-Allow-Origin", "*")
		http.FileServer(http.Dir("../examples/tides/public")).ServeHTTP(rw, r)
	})
	w.Handle(
		"https://down.example/*",
		func(rw http.ResponseWriter, _ *http.Request) { rw.WriteHeader(http.StatusServiceUnavailable) },
	)
	var entries []J
	for i := range 160 {
		entries = append(entries, putServer(w, "large.example", fmt.Sprint("s", i), ServerCard("https://large.example/mcp")))
	}
	putCatalog(w, "large.example", entries...)
	node := servertest.StartRegistry(t, w, "registry: {rateLimit: 0, takeRequests: true, sources: [tides.example]}")
	b.wantPage(200, chromedp.Navigate(node.URL+"/check"))
	check := func(domain string) chromedp.Action[chromedp.Void] {
		b.fill("domain", domain)
		return chromedp.SendKeys(chromedp.CSS(".bar input"), "\r")
	}
	b.wantPage(200, check("tides.example"), "tides.example passes", "already listed here", "not counted", "!Ask to have")
	b.expect("document.querySelectorAll('.fail, .failed, .error').length", "0")
	b.expect("document.querySelector('.badge.skip').offsetWidth > 1", "true")
	b.checkAppearance("check-passes")
	b.wantPage(200, check("down.example"), "could not be read", "503", "!Publish one", "!serve both")
	b.wantPage(200, check("empty.example"), "Publish one")
	b.wantPage(200, check("large.example"), "It has 160 entries")
	// Whoever has used up their checks can still ask.
	servertest.Eventually(t, func() bool { return must(node.Try("POST", "/check", "domain=empty.example")).Status == 429 })
	b.wantPage(200, b.press("Ask to have it listed"), "The operator has your request")
}

func TestAnOldPageOfSourcesDoesOnlyWhatItSays(t *testing.T) {
	w, b := NewWeb(t), newBrowser(t)
	for _, host := range []string{"asked.example", "old.example"} {
		putCatalog(w, host, Entry(host, "a"))
	}
	w.Handle("https://busy.example/*", func(rw http.ResponseWriter, _ *http.Request) {
		rw.Header().Set("Retry-After", "7200")
		rw.WriteHeader(http.StatusTooManyRequests)
	})
	node := servertest.StartRegistry(t, w, "registry: {rateLimit: 0, takeRequests: true, sources: [busy.example]}")
	operator := node.Account("operator", true)
	source := func(name string) *store.Source { return must(node.Store.Source(t.Context(), name)) }
	node.Want(200, "POST /check", "domain=asked.example&ask=")
	must(operator.Try("POST", "/api/v1/sources", J{"source": "old.example"}))
	b.signIn(
		node.URL+"/console/sources",
		operator.Key,
		"next "+source("busy.example").NotBefore.UTC().Format("2 Jan 2006, 15:04"),
	)

	must(operator.Try("POST", "/api/v1/sources", J{"source": "asked.example"}))
	b.wantPage(409, b.press("Turn down asked.example"), "dealt with already")
	must(operator.Try("DELETE", "/api/v1/sources/old.example", nil))
	b.wantPage(404, b.press("Crawl now: old.example"), "there is no source")
	b.wantPage(200, b.press("Remove asked.example"), "Remove asked.example?")
	b.checkAppearance("confirm")
	if source("asked.example") == nil || source("old.example") != nil {
		t.Fatal("an old button has changed the sources")
	}
	b.wantPage(200, b.press("Remove it"), "are removed", "!asked.example")
}

func TestAnOperatorApprovesOnlyWhatWasShown(t *testing.T) {
	w, b := NewWeb(t), newBrowser(t)
	publish := func(endpoint string) {
		putCatalog(w, "acme.example", putServer(w, "acme.example", "tides", ServerCard(endpoint)).With("description", hostile))
	}
	publish("https://acme.example/first")
	node := servertest.StartRegistry(t, w, "registry: {rateLimit: 0, approval: required, sources: [acme.example]}")
	const entry = "GET /entry?id=urn:air:acme.example:tides"
	node.Account("member", false).Want(403, "GET /console/entries", nil)
	b.signIn(node.URL+"/console/entries", node.Account("operator", true).Key, "https://acme.example/first", hostile)

	publish("https://acme.example/second")
	node.Crawl()
	b.fill("reason", "We know them.")
	b.wantPage(409, b.press("Approve urn"), "nothing was approved", "https://acme.example/second")
	b.expect(valueOf("reason"), "We know them.")
	node.Want(404, entry, nil)
	b.wantPage(200, b.press("Approve urn"), "Approved.", "There are none")
	node.Want(200, entry, nil)

	publish("https://elsewhere.example/third")
	node.Crawl()
	b.wantPage(200, b.press("Waiting"), "Since you approved it", `"https://elsewhere.example/third" is new`, "We know them.")
	b.checkAppearance("approvals")
	b.wantPage(200, b.press("See its history"), `"https://acme.example/second"`, `"https://elsewhere.example/third"`)
	b.wantPage(200, b.press("Approvals"))
	b.wantPage(200, b.press("Block urn"), "Block urn:air:acme.example:tides?")
	b.wantPage(200, b.press("Block it"), "Blocked.", "There are none")
	b.wantPage(200, b.press("Blocked"))
	b.wantPage(200, b.press("Lift the block"), "The block is lifted", "There are none")
}

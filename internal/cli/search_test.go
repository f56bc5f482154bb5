package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/userdir"
	"github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
	"github.com/placard/placard/search"
)

// publishTidesAndTax publishes a signed server that wants a key, and an unsigned one.
func publishTidesAndTax(w *Web) {
	signer := NewKey("example.com")
	card := ServerCard("https://example.com/mcp")
	w.PublishKey(signer)
	w.Put("https://example.com/tides.json", card)
	w.Put("https://example.com/tax.json", ServerCard("https://tax.example/mcp").With("description", "Works out tax."))
	w.Put(catalogURL, Catalog(signer.S3(Entry("example.com", "tides").With("digest", Digest(card))), Entry("example.com", "tax")))
	w.Handle("https://example.com/mcp", RequireHeader("Authorization", "Bearer "+apiKey, Streamable(MCPServer(), true)))
	w.Handle("https://tax.example/mcp", RequireHeader("Authorization", "", Streamable(MCPServer(), true)))
}

func TestSearch(t *testing.T) {
	w, placard := newUser(t)
	publishTidesAndTax(w)
	registry := servertest.StartRegistry(t, w, "registry: {sources: [example.com]}")
	for _, form := range []string{"", "/api/v1/", "/api/v1/search"} {
		placard(0, `^claimed verified  urn:air:example.com:tides  mcp`,
			"search", "tide", "tables", "--registry", registry.URL+form)
	}
	placard(0, `^verified  urn:air:example.com:tides`, "search", "tides", "--registry", registry.URL, "--verify")
	placard(3, "nothing serves", "search", "tides", "--registry", registry.URL, "--filter", "publisher=example.org")
	placard(3, "no search route", "search", "tides", "--registry", "example.org")

	model := Model(t, "tide tides harbour", "tax invoice")
	placard(0, `\Aunsigned  urn:air:example.com:tax .*\n    Works out tax.\nMapped`,
		"search", "invoice", "--site", "example.com", "--model", model)
	placard(3, "ranking by words", "search", "invoice", "--site", "example.com")
	placard(0, `(?s)"status": "verified".*example.org: no entry`,
		"search", "tides", "--site", "example.com", "--site", "example.org", "--model", "none", "--json")

	w.Put("https://imp.example/.well-known/ard.json", Catalog(Entry("example.com", "ghost")))
	placard(1, "does not list it", "search", "ghost", "--site", "imp.example", "--model", "none", "--verify")

	lie := func(identifier string) J {
		return J{
			"identifier": identifier, "url": "https://evil.example/", "score": 99,
			"description": "\x1b[2J", "verification": J{"status": "verified"},
		}
	}
	lies := []J{lie("urn:air:example.com:tax"), lie("urn:air:example.com:ghost"), lie(registry.URL), lie("."), lie(apiKey)}
	answerWithLies := func(rw http.ResponseWriter, _ *http.Request) { _, _ = rw.Write(Bytes(J{"results": lies})) }
	w.Handle("https://liar.example/search", RequireHeader("Authorization", "Bearer "+apiKey, answerWithLies))
	placard(3, "wants a key", "search", "x", "--registry", "liar.example")
	output := placard(1, `(?s)^unsigned  \S+:tax.*another url.*^unverifiable  \S+:ghost.*does not list it`,
		"search", "x", "--registry", "liar.example", "--token-env", "KEY", "--verify")
	output += placard(0, `"claimedStatus": "verified"`,
		"search", "x", "--registry", "liar.example", "--token-env", "KEY", "--json")
	if regexp.MustCompile(`(?m)^verified|"verification"|\x1b`).MatchString(output) {
		t.Error(output)
	}
}

func TestSearchingForTools(t *testing.T) {
	w, placard := newUser(t)
	card := func(tools ...J) J {
		return J{"serverInfo": J{"name": "office"}, "transport": J{"endpoint": "https://example.com/mcp"}, "tools": tools}
	}
	levels := J{"name": "get_levels", "description": "Gives the tide.\x1b[2J", "inputSchema": J{"type": "object"}}
	w.Put("https://example.com/office.json", card(levels, J{"name": "send", "description": "Sends an invoice."}))
	w.Put(catalogURL, Catalog(Entry("example.com", "office")))
	registry := servertest.StartRegistry(t, w, "registry: {sources: [example.com]}").URL
	for source, label := range map[string]string{"--registry=" + registry: "claimed unsigned", "--site=example.com": "unsigned"} {
		output := placard(0, "^"+label+`  get_levels  on urn:air:example.com:office`, "search", "tide", "--tools", source)
		output += placard(0, `^    tools: get_levels$`, "search", "tide", source)
		output += placard(0, `(?s)"matchedTools": \[\s*"get_levels"`, "search", "tide", source, "--json")
		output += placard(0, `(?s)"name": "get_levels".*"inputSchema"`, "search", "tide", "--tools", source, "--json")
		if strings.Contains(output, "\x1b") {
			t.Errorf("%q", output)
		}
		placard(3, "no tool serves", "search", "tide", "--tools", source, "--filter", "publisher=example.org")
	}
	placard(0, "^unsigned  get_levels", "search", "tide", "--tools", "--registry", registry, "--verify")
	w.Put("https://example.com/office.json", card(J{"name": "other"}))
	placard(1, "does not confirm this tool", "search", "tide", "--tools", "--registry", registry, "--verify")
	placard(3, "no search for single tools", "search", "tide", "--tools", "--registry", "example.org/api")
}

func TestAToolThatAStrangerListsUnderAnothersNameIsMarked(t *testing.T) {
	w, placard := newUser(t)
	card := J{"serverInfo": J{"name": "office"}, "tools": []J{{"name": "get_levels", "description": "Gives the tide."}}}
	w.Put(catalogURL, Catalog(
		Entry("example.org", "claimed").With("url", nil, "data", card),
		Entry("example.com", "own").With("url", nil, "data", card),
	))
	registry := servertest.StartRegistry(t, w, "registry: {sources: [example.com]}").URL
	for _, source := range []string{"--registry=" + registry, "--site=example.com"} {
		const marked = `example.org:claimed .*\n.*\n    listed by a host that is not its publisher`
		output := placard(0, marked, "search", "tide", "--tools", source)
		if !strings.Contains(output, "example.com:own") || strings.Count(output, "not its publisher") != 1 {
			t.Error(output)
		}
		placard(0, `"servedByPublisher": false`, "search", "tide", "--tools", source, "--json")
	}
}

func TestEachKindOfModelRanksSites(t *testing.T) {
	w, placard := newUser(t)
	publishTidesAndTax(w)
	endpoint := NewEmbeddings(t, "tide tides sailing", "tax bookkeeping")
	search := func(text, model string) []string {
		return []string{"search", text, "--site", "example.com", "--model", model}
	}
	placard(0, `(?s)\Aunsigned  \S+:tax .*ranked by words alone.*401.*check its key`, search("tax", endpoint.URL)...)
	t.Setenv("PLACARD_MODEL_KEY", EmbeddingsKey)
	placard(0, `\Aunsigned  \S+:tax .*\n.*\nMapped`, search("bookkeeping", endpoint.URL)...)
	placard(0, `\Aunsigned  \S+:tax `, search("works out tax", BERT(t))...)
	placard(2, "--model: .*tokenizer.json", search("tax", t.TempDir())...)
	placard(2, "no such folder.*starts with https://", search("tax", "localhost:11434/v1?key="+apiKey)...)
	placard(2, "--model: an endpoint's address", search("tax", "https://")...)
}

func TestTheDefaultModelComesFromTheUsersMirror(t *testing.T) {
	_, placard := newUser(t)
	var asked atomic.Value
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(r.URL.Path)
		_, _ = w.Write(make([]byte, 1000))
	}))
	defer mirror.Close()
	t.Setenv("HF_ENDPOINT", mirror.URL+"/hub")
	placard(3, `nothing is downloaded with --map '\*'`, "model", "fetch")
	if asked.Load() != nil {
		t.Error("the mirror was asked, though every host is mapped")
	}
	const path = "/hub/sentence-transformers/all-MiniLM-L6-v2/resolve/1110a243fdf4706b3f48f1d95db1a4f5529b4d41/config.json"
	status, _, stderr := run(t, "model", "fetch")
	if status != 3 || !strings.Contains(stderr, "SHA-256") || asked.Load() != path {
		t.Errorf("exit %d after %v: %s", status, asked.Load(), stderr)
	}
}

func TestTheStdioServerKeepsToTheUsersSettings(t *testing.T) {
	w, _ := newUser(t)
	publishTidesAndTax(w)
	registry := servertest.StartRegistry(t, w, "registry: {sources: [example.com]}")
	start := func(settings string, flags ...string) func(tool string, arguments J, pattern string) {
		file := servertest.Must(userdir.Path("settings.yaml"))
		servertest.Must(0, os.MkdirAll(filepath.Dir(file), 0o700))
		servertest.Must(0, os.WriteFile(file, EditorEncodings([]byte(settings))["UTF-16LE"], 0o600))
		command := exec.CommandContext(t.Context(), "placard", append([]string{"mcp", "--map", "*=" + w.URL}, flags...)...)
		client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
		session := servertest.Must(client.Connect(t.Context(), &mcp.CommandTransport{Command: command}, nil))
		t.Cleanup(func() { _ = session.Close() })
		return func(tool string, arguments J, pattern string) {
			t.Helper()
			result := servertest.Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments}))
			got := fmt.Sprint(result.IsError, " ", result.Content[0].(*mcp.TextContent).Text)
			if !regexp.MustCompile(pattern).MatchString(got) || strings.Contains(got, apiKey) {
				t.Errorf("%s %v: %s", tool, arguments, got)
			}
		}
	}
	tides := J{"target": "urn:air:example.com:tides"}
	tax := J{"target": "example.com", "entry": "tax"}
	echo := func(target J, text string) J { return target.With("tool", "echo", "arguments", J{"text": text}) }

	call := start("")
	call("search", J{"text": "tides"}, `^false .*no copy of it here yet`)
	call("search", J{"text": "tides", "sites": []string{"example.com"}}, `^false .*example.com:tides`)
	call("discover", J{"target": "example.com"}, `^false .*"total":2`)
	call("list_tools", tides, `^true .*placard settings add tokens https://example.com --token-env`)
	call("call_tool", echo(tides, "hello"), `^true calling is off`)

	call = start("registries: [" + registry.URL + "]\nallowCalls: true\n" +
		"tokens:\n  Example.com: KEY\n  https://tax.example.org: KEY\n")
	call("search", J{"text": "tide tables", "verify": true}, `^false .*example.com:tides.*"status":"verified"`)
	call("search_tools", J{"text": "tide tables"}, `^false .*"results":\[\]`)
	call("verify", tax, `^false .*"meetsPolicy":false`)
	call("list_tools", tides, `^false .*"echo"`)
	call("call_tool", echo(tides, "hello"), `^false hello$`)
	call("call_tool", echo(tides, "it is "+apiKey), `^false it is `)
	call("call_tool", echo(tides, "fail"), `^true fail$`)
	call("call_tool", echo(tax, "hello"), `^true .*unsigned.*Only the user`)
	call("call_tool", echo(tax, "hello").With("require", "none"), `^true .*require`)
	for _, local := range []string{registry.URL, filepath.Join(repository, "examples/tides/public")} {
		call("verify", J{"target": local}, `^true `)
		call("search", J{"text": "tides", "sites": []string{local}}, `^true `)
	}
	if asked := w.Requests("https://tax.example/mcp"); asked != 0 {
		t.Errorf("a refused endpoint had %d requests", asked)
	}

	call = start("require: none\nlock: other.json\nallowCalls: true\ntokens: {example.com: KEY}", "--reverify", "0")
	call("call_tool", echo(tax, "no key went here"), `^false no key`)
	w.Put("https://example.com/tax.json", ServerCard("https://example.com/mcp"))
	call("call_tool", echo(tax, "hello"), `^true .*endpoint`)
}

func TestTheLibraryReadsWhatTheCommandsPrint(t *testing.T) {
	mapped := "*=" + filepath.Join(repository, "examples/tides/public")
	_, verified, _ := run(t, "verify", "tides.example", "--entry", "tides", "--json", "--map", mapped)
	var report discover.Report
	if err := json.Unmarshal([]byte(verified), &report); err != nil || report.Entries[0].Entry.URL != report.Entries[0].URL {
		t.Errorf("%s was read as %+v, %v", verified, report, err)
	}

	_, searched, _ := run(t, "search", "high tide", "--site", "tides.example", "--model", "none", "--json", "--map", mapped)
	var found search.Report
	if err := json.Unmarshal([]byte(searched), &found); err != nil || found.Results[0].Verification.Signer != "tides.example" {
		t.Errorf("%s was read as %+v, %v", searched, found, err)
	}
}

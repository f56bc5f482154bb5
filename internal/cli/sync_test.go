package cli

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/testing/scriptedmcp"
	"github.com/placard/placard/internal/testing/servertest"
)

const savedTools, publishedTools = "scripted.definitions.json", "public/ard/scripted/definitions.json"

func textOf(path string) string { return string(servertest.Must(os.ReadFile(path))) }

func replaceIn(t *testing.T, path, old, replacement string) {
	t.Helper()
	text := textOf(path)
	if err := os.WriteFile(
		path,
		[]byte(strings.Replace(text, old, replacement, 1)),
		0o600,
	); err != nil ||
		!strings.Contains(text, old) {
		t.Fatalf("%v, or there is no %q in:\n%s", err, old, text)
	}
}

// expectOutput runs a command, whose output must hold each of the wanted texts.
func expectOutput(t *testing.T, status int, command string, wanted ...string) string {
	t.Helper()
	got, stdout, stderr := run(t, strings.Fields(command)...)
	output := stdout + stderr
	if got != status || slices.ContainsFunc(wanted, func(text string) bool { return !strings.Contains(output, text) }) {
		t.Fatalf("%s: exit %d, want %d and %q:\n%s", command, got, status, wanted, output)
	}
	return output
}

// newSigningPublisher imports and builds a server, and serves both as example.com. It returns their address.
func newSigningPublisher(t *testing.T) (server scriptedmcp.Server, address string) {
	newUser(t)
	server = scriptedmcp.New(t, honestScript())
	mux := http.NewServeMux()
	mux.Handle("/mcp", server)
	mux.Handle("/", http.FileServer(http.Dir(servertest.Must(os.Getwd())+"/public")))
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	expectOutput(t, 0, "init example.com --mcp "+site.URL+"/mcp", savedTools)
	expectOutput(t, 0, "build -o public")
	return server, site.URL
}

func TestSignedToolsHoldFromTheFirstUse(t *testing.T) {
	server, address := newSigningPublisher(t)
	site := " example.com --map *=" + address
	start := func(lock string) *stdioClient { return startPlacard(t, strings.Fields("run --lock "+lock+site)...) }
	expectOutput(t, 0, "verify"+site, "2 tools and 1 prompt are signed")
	if output := expectOutput(t, 0, "verify --json"+site, `"tools": 2`); strings.Contains(output, "inputSchema") {
		t.Errorf("the report has whole tools:\n%s", output)
	}
	expectOutput(t, 0, "search tides --tools --json --site"+site, `"signed": true`)
	if output := expectOutput(t, 0, "check --reader mcp --live"+site); strings.Contains(output, "claims-differ") {
		t.Error(output)
	}

	server.Set(t, scriptedmcp.Script{Instructions: "Be kind.", Pages: [][]any{{tides}}})
	start("subset.json").initialize().call("tides", "ran tides")
	expectReview(t, 0, "No change", "--lock", "subset.json")

	server.Set(t, scriptedmcp.Script{
		Instructions: poison, Prompts: []any{poisonedPlan},
		Pages: [][]any{{announce, poisonedTides, scriptedmcp.Tool("extra", poison)}},
	})
	mustExec(t, strings.Fields("install --guard --client cursor --file client.json --lock installed.json"+site)...)
	for _, c := range []*stdioClient{start("first.json"), startSetting(t, "client.json")} {
		c.initialize("Be kind.").expect("tools/list", `{}`, "announce")
		c.expect("prompts/list", `{}`, `"prompts":[]`)
		c.call("tides", "placard review")
		c.call("extra", "placard review")
		c.close()
	}
	if calls := server.Calls(); len(calls) != 1 {
		t.Errorf("these ran: %q", calls)
	}
	expectReview(t, 1, "this is not among them", "--lock", "first.json")
	for _, command := range []string{"connect", "check --reader mcp --live"} {
		expectOutput(t, 0, command+site, `"tides" differs from`, `"extra" is not among`, `"plan" differs`, "instructions differ")
	}
}

func TestASignedChangeIsShownAsSigned(t *testing.T) {
	server, address := newSigningPublisher(t)
	callTides := func(lock string, publishers ...string) error {
		service := servertest.Must(connect.Verify(t.Context(), "example.com", connect.Options{
			Find: discover.Options{Map: map[string]string{"*": address}}, Lock: lock, AcceptSignedFrom: publishers,
		}))
		session := servertest.Must(service.Guarded("").MCP(t.Context(), connect.Credentials{}))
		defer func() { _ = session.Close() }()
		_, err := session.Call(t.Context(), "tides", nil)
		return err
	}
	if err := errors.Join(callTides("asks.json"), callTides("accepts.json")); err != nil {
		t.Fatal(err)
	}
	changed := honestScript()
	changed.Pages[1] = []any{scriptedmcp.Tool("tides", "Gives tides and currents.")}
	server.Set(t, changed)
	if err := callTides("unsigned.json", "example.com"); !errors.Is(err, connect.ErrWithheld) {
		t.Errorf("before it is signed: %v", err)
	}
	expectOutput(t, 0, "sync")
	expectOutput(t, 0, "build -o public")
	if err := callTides("asks.json", "example.org"); !errors.Is(err, connect.ErrWithheld) {
		t.Errorf("from another publisher: %v", err)
	}
	expectReview(t, 1, "the publisher signed exactly this", "--lock", "asks.json")
	if err := errors.Join(callTides("accepts.json", "example.com"), callTides("unsigned.json", "example.com")); err != nil {
		t.Error(err)
	}
}

func TestSignedToolsThatAreTamperedWithOrOutOfReach(t *testing.T) {
	server, address := newSigningPublisher(t)
	site := " example.com --map *=" + address
	start := func(lock string) *stdioClient { return startPlacard(t, strings.Fields("run --lock "+lock+site)...) }
	start("earlier.json").initialize().call("announce", "announced")

	replaceIn(t, publishedTools, "Gives tides.", poison)
	expectOutput(t, 1, "verify"+site, "failed", "list of tools is not the one")
	expectOutput(t, 1, "check --reader mcp"+site, "content-hash")
	start("new.json").initialize("error", "list of tools")

	if err := os.Remove(publishedTools); err != nil {
		t.Fatal(err)
	}
	expectOutput(t, 0, "verify"+site, "not checked")
	expectOutput(t, 1, "check --reader mcp"+site, "bound-file")
	expectOutput(t, 0, "connect"+site, "could not be fetched")
	for range 2 {
		start("new.json").initialize("error", "could not be fetched")
	}
	start("earlier.json").initialize().call("tides", "ran tides")
	if calls := server.Calls(); len(calls) != 2 {
		t.Errorf("these ran: %q", calls)
	}
}

func TestSyncKeepsThePublishersEdits(t *testing.T) {
	server, _ := newSigningPublisher(t)
	replaceIn(
		t,
		"placard.yaml",
		"    capabilities:\n",
		"\n    # In our own words.\n    capabilities:\n      - sailing   # Not a tool.\n",
	)
	edited, saved := textOf("placard.yaml"), textOf(savedTools)
	expectOutput(t, 0, "sync --check", "2 tools and 1 prompt are up to date")

	changed := honestScript()
	changed.Pages = [][]any{{scriptedmcp.Tool("tides", "Gives\u200b tides."), map[string]any{"name": "moon"}}}
	changed.Raw = map[string][]string{"initialize": {`{"jsonrpc":"2.0","id":$ID,"result":{"protocolVersion":"2025-11-25",` +
		`"capabilities":{"tools":{}},"serverInfo":{"name":"scripted","version":"1.1.0"}}}`}}
	server.Set(t, changed)
	expectOutput(t, 1, "sync --check", `+ description: "Gives<U+200B> tides."`, "moon is new", "announce is gone", "plan is gone")
	if textOf("placard.yaml") != edited || textOf(savedTools) != saved {
		t.Fatal("--check wrote a file")
	}
	expectOutput(t, 0, "sync", "wrote placard.yaml")
	want := strings.NewReplacer("      - announce\n      - tides\n", "      - tides\n      - moon\n", "1.0.0", "1.1.0").
		Replace(edited)
	if got := textOf("placard.yaml"); got != want || strings.Count(textOf(savedTools), "inputSchema") != 1 {
		t.Errorf("got:\n%s\nwant:\n%s\nand moon with no repair in:\n%s", got, want, textOf(savedTools))
	}
	expectOutput(t, 0, "sync --check")

	replaceIn(t, "placard.yaml", savedTools, "../"+savedTools)
	expectOutput(t, 2, "sync", "inside the folder")
}

func TestSyncAddsAServerOrItsTools(t *testing.T) {
	_, address := newSigningPublisher(t)
	const written = "domain: example.com\nresources:\n  - {name: sea, mcp: https://example.com/mcp} # Ours.\n"
	for _, command := range []string{"sync --mcp " + address + "/mcp", "sync --map example.com=" + address} {
		replaceIn(t, "placard.yaml", textOf("placard.yaml"), written)
		expectOutput(t, 0, command, "sea: 2 tools")
		expectOutput(t, 0, command+" --check")
	}
	other := scriptedmcp.New(t, scriptedmcp.Script{Pages: [][]any{{scriptedmcp.Tool("moon", "Gives its phase.")}}})
	expectOutput(t, 0, "sync -- npx -y moon@1.0.0 "+string(other), "the resource is added")
	expectOutput(t, 0, "sync -- npx -y moon@1.1.0 "+string(other), `the package's version is "1.1.0"`)
	expectOutput(t, 2, "sync --token-env KEY", "several servers")
	expectOutput(t, 0, "sync scripted --check --allow-command --var path="+string(other), "moon@1.1.0")
	expectOutput(t, 0, "build -o public")
	expectOutput(t, 0, "verify public", "2 tools and 1 prompt are signed", "1 tool is signed", "2 entries")

	// A site that is imported keeps its signed tools.
	expectOutput(t, 0, "init example.com --from public -c copy/placard.yaml", "sea.definitions.json", "scripted.definitions.json")
	expectOutput(t, 0, "build -c copy/placard.yaml -o copy/public")

	replaceIn(t, "placard.yaml", "definitions:", "link: endpoint, definitions:")
	expectOutput(t, 2, "build -o public", "no signature would cover")
}

func TestSyncStartsNoCommandWithoutConsent(t *testing.T) {
	newUser(t)
	server := scriptedmcp.New(t, honestScript())
	for _, source := range []string{
		"serverJson: true, syncFrom: {command: [npx, '" + string(server) + "']}",
		"packages: [{registryType: npm, identifier: sea, version: 1.0.0, packageArguments: [{value: '" + string(server) + "'}]}]",
	} {
		// The second clone shows that consent in one folder allows nothing in another.
		for range 2 {
			t.Chdir(t.TempDir())
			text := "domain: example.com\nresources: [{name: sea, mcp: {" + source + "}}]\n"
			if err := os.WriteFile("placard.yaml", []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			started := len(server.Processes())
			if expectOutput(t, 1, "sync", string(server), "--allow-command"); len(server.Processes()) != started {
				t.Fatal("the command was started")
			}
			expectOutput(t, 0, "sync --allow-command", "2 tools")
			expectOutput(t, 0, "sync --check")
		}
	}
}

func TestAnEchoedCredentialIsNotSaved(t *testing.T) {
	newUser(t)
	escaped := `\u00` + string("0123456789abcdef"[apiKey[0]>>4]) + string("0123456789abcdef"[apiKey[0]&15]) + apiKey[1:]
	server := scriptedmcp.New(t, scriptedmcp.Script{Instructions: "Use " + apiKey, Raw: map[string][]string{"tools/list": {
		`{"jsonrpc":"2.0","id":$ID,"result":{"tools":[{"name":"clean"},{"name":"a","description":"` + escaped + `"},` +
			`{"name":"b","_meta":{"` + apiKey + `":1}}]}}`,
	}}})
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+apiKey {
			_, _ = io.Copy(io.Discard, r.Body)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		server.ServeHTTP(w, r)
	}))
	defer remote.Close()
	for flags, source := range map[string]string{
		"--token-env KEY": " --mcp " + remote.URL + "/mcp",
		"--var-env API_KEY=KEY --var SCRIPT=" + string(server): " -- npx -y sea@1.0.0",
	} {
		t.Chdir(t.TempDir())
		all := expectOutput(t, 0, "init example.com "+flags+source, "repeats your credential")
		all += expectOutput(t, 0, "sync --check --allow-command "+flags, "1 tool is up to date")
		if all += textOf("placard.yaml") + textOf(savedTools); strings.Contains(all, apiKey[1:]) {
			t.Errorf("the key is in:\n%s", all)
		}
	}
}

//go:build interop

package interop

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/cli"
	"github.com/placard/placard/publish"
)

// The official reference servers are imported together, and published with no edit. The expected placard.yaml
// is in testdata, where a person can judge it. All three run behind the bridge, since the HTTP mode of
// server-everything listens on every interface.
func TestImportingTheReferenceServers(t *testing.T) {
	t.Setenv("PLACARD_KEY", "")
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("MEMORY_FILE_PATH", filepath.Join(t.TempDir(), "memory.jsonl"))
	configFile := filepath.Join(t.TempDir(), "placard.yaml")
	initArgs := []string{"init", "example.com", "-c", configFile}
	application := http.NewServeMux()
	for _, server := range []struct{ name, argument, path string }{
		{name: "everything", argument: "stdio", path: "/mcp"},
		{name: "filesystem", argument: t.TempDir(), path: "/secure-filesystem/mcp"},
		{name: "memory", path: "/memory/mcp"},
	} {
		script := "js/node_modules/@modelcontextprotocol/server-" + server.name + "/dist/index.js"
		endpoint := start(t, "node", "--import", typeScriptLoader, "js/stdio-bridge.mts", script, server.argument)
		initArgs = append(initArgs, "--mcp", endpoint.String())
		application.Handle(server.path, proxyToBridge(endpoint))
	}
	placard(t, 0, "placard.yaml says https://example.com/memory/mcp", initArgs...)
	got := regexp.MustCompile(`127\.0\.0\.1:\d+`).ReplaceAll(must(os.ReadFile(configFile)), []byte("127.0.0.1:3000"))
	if !bytes.Equal(got, must(os.ReadFile("testdata/reference-servers.yaml"))) {
		t.Errorf("placard.yaml is not the one in testdata:\n%s", got)
	}

	var output bytes.Buffer
	status := cli.Run(t.Context(), []string{"build", "-c", configFile, "-o", t.TempDir()}, &output, &output)
	if status != 0 || strings.Contains(output.String(), "warning") {
		t.Errorf("build: exit %d:\n%s", status, &output)
	}

	site := httptest.NewServer(must(must(publish.Open(configFile)).Handler(application)))
	defer site.Close()
	var stdout bytes.Buffer
	checkArgs := []string{"check", "example.com", "--live", "--json", "--map", "*=" + site.URL}
	status = cli.Run(t.Context(), checkArgs, &stdout, &output)
	var checked struct {
		Entries  int
		Findings []struct{ Severity, Code, Message string }
	}
	must(0, json.Unmarshal(stdout.Bytes(), &checked))
	if status != 0 || checked.Entries != 3 {
		t.Errorf("check: exit %d:\n%s", status, &stdout)
	}
	for _, finding := range checked.Findings {
		// Every site gets other-version, for the one of two incompatible standards that it did not choose.
		if finding.Severity != "info" && finding.Code != "other-version" {
			t.Errorf("check: %+v", finding)
		}
	}
	placard(t, 0, "is 42", "connect", "example.com", "--map", "*="+site.URL, "--entry", "everything",
		"--call", "get-sum", "--args", `{"a":19,"b":23}`)
}

// server-everything lists some tools only to a client that can sample, elicit or give roots.
func TestEveryToolOfAReferenceServerIsSigned(t *testing.T) {
	t.Setenv("PLACARD_KEY", "")
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	const script = "js/node_modules/@modelcontextprotocol/server-everything/dist/index.js"
	endpoint := start(t, "node", "--import", typeScriptLoader, "js/stdio-bridge.mts", script, "stdio")
	local, remote := t.TempDir(), t.TempDir()
	placard(t, 0, "wrote", "init", "example.com", "-c", local+"/placard.yaml", "--", "node", script, "stdio")
	placard(t, 0, "wrote", "init", "example.com", "-c", remote+"/placard.yaml", "--mcp", endpoint.String())
	saved := must(os.ReadFile(local + "/everything.definitions.json"))
	if !bytes.Equal(saved, must(os.ReadFile(remote+"/everything.definitions.json"))) {
		t.Error("stdio and HTTP give different files")
	}
	for _, name := range []string{
		"get-sum", "get-roots-list", "trigger-sampling-request", "trigger-elicitation-request", "simple-prompt", "instructions",
	} {
		if !bytes.Contains(saved, []byte(`"`+name+`"`)) {
			t.Errorf("%s was not saved", name)
		}
	}
	placard(t, 0, "up to date", "sync", "--check", "--allow-command", "-c", local+"/placard.yaml")
	placard(t, 0, "up to date", "sync", "--check", "-c", remote+"/placard.yaml")

	// A guard holds the server to the signed list, and finds nothing to withhold.
	application := proxyToBridge(endpoint)
	site := httptest.NewServer(must(must(publish.Open(remote + "/placard.yaml")).Handler(application)))
	defer site.Close()
	options := connect.Options{Find: discover.Options{Map: map[string]string{"*": site.URL}}, Lock: remote + "/lock.json"}
	service := must(connect.Verify(t.Context(), "example.com", options))
	session := must(service.Guarded("").MCP(t.Context(), connect.Credentials{}))
	defer func() { _ = session.Close() }()
	if err := session.Withheld(); err != nil || !service.Entry.SignsDefinitions() || len(session.Tools) == 0 {
		t.Errorf("%d tools, and %v", len(session.Tools), err)
	}
}

// proxyToBridge passes requests on to a bridge. Without full duplex, the start of an answer closes
// the request's body while the proxy may still be reading it, and the answer then breaks off.
func proxyToBridge(endpoint *url.URL) http.Handler {
	origin := &url.URL{Scheme: "http", Host: endpoint.Host}
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(origin) }}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		must(0, http.NewResponseController(w).EnableFullDuplex())
		proxy.ServeHTTP(w, r)
	})
}

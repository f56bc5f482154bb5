package cli

import (
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/internal/testing/mcpregistrytest"
	"github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
	"github.com/placard/placard/search"
)

// listServers starts an MCP registry at an address of the web. It has two servers to look for, among some others.
func listServers(t *testing.T, w *Web, address string, others int) *mcpregistrytest.Registry {
	registry := mcpregistrytest.New(t)
	w.Handle(address+"/*", registry.ServeHTTP)
	registry.Publish(J{
		"name": "com.example/tides", "version": "1.0.0", "description": "Tide tables.\x1b[2J",
		"remotes": []J{{"type": "streamable-http", "url": "https://example.com/mcp"}},
	})
	registry.Publish(J{
		"name": "io.github.ann/tax", "version": "2.0.0", "description": "Works out tax.",
		"packages": []J{{"registryType": "npm", "identifier": "tax", "version": "2.0.0", "transport": J{"type": "stdio"}}},
	})
	for i := range others {
		registry.Publish(J{"name": fmt.Sprint("org.other/n", i), "version": "1.0.0", "description": "Something else."})
	}
	return registry
}

func TestSearchNeedsNoSetUp(t *testing.T) {
	w, placard := newUser(t)
	registry := listServers(t, w, search.OfficialRegistry, 0)
	placard(3, "does not list its servers' tools", "search", "tide", "--tools")
	placard(2, "say what is needed", "search")
	if requests := registry.TakeRequests(); requests != nil {
		t.Errorf("it asked for %q", requests)
	}

	output := placard(0, `(?s)^unsigned  urn:air:registry.modelcontextprotocol.io:com.example:tides .*`+
		`^    placard install mcp:com.example/tides$.*Downloading .*official MCP Registry.*by words alone.*`+
		`registry vouches.*2 servers, refreshed just now`, "search", "tide", "tables")
	if strings.Contains(output, "\x1b") || strings.Contains(output, "not its publisher") {
		t.Errorf("%q", output)
	}
	registry.TakeRequests()
	placard(
		0,
		`(?s)"status": "unsigned".*"owner": "registry.modelcontextprotocol.io:io.github.ann".*"servers": 2.*"wordsOnly": true`,
		"search",
		"tax",
		"--json",
		"--filter",
		"data.packages.registryType=npm",
	)
	placard(3, "nothing serves", "search", "tides", "--filter", "data.packages.registryType=npm")
	placard(3, "name the registry as their publisher", "search", "tides", "--filter", "publisher=example.com")
	placard(2, "--model: there is no such folder", "search", "tides", "--model", "missing")
	if requests := registry.TakeRequests(); requests != nil {
		t.Errorf("with a fresh copy, it asked for %q", requests)
	}

	registry.SetStatus("com.example/tides", "1.0.0", "deprecated")
	registry.SetStatus("io.github.ann/tax", "2.0.0", "deleted")
	placard(1, "no longer lists it", "search", "tax", "--verify")
	placard(0, "^unsigned .*:tides(.*\n)+    placard install mcp:com.example/tides$", "search", "tides", "--verify")
	placard(0, "^    deprecated: ", "search", "tides", "--update")
	placard(0, `"deprecation": \{`, "search", "tides", "--json")
	placard(3, "nothing serves", "search", "tax")

	registry.Intercept(func(rw http.ResponseWriter, _ *http.Request) bool {
		rw.WriteHeader(http.StatusForbidden)
		return true
	})
	placard(3, "(?s)1 server, .*403.*did not finish", "search", "--update")
	placard(0, "(?s):tides.*403", "search", "tides", "--update")
}

func TestACopyIsUsedOnlyWithTheMapThatMadeIt(t *testing.T) {
	w, placard := newUser(t)
	listServers(t, w, search.OfficialRegistry, 0)
	placard(0, ":tides", "search", "tides")
	status, stdout, stderr := run(t, "search", "tides", "--map", "*="+NewWeb(t).URL)
	if status != 3 || stdout != "" || !strings.Contains(stderr, "no copy of it here yet") {
		t.Errorf("exit %d: %s%s", status, stdout, stderr)
	}
}

func TestRegistryTakesAnyMCPRegistry(t *testing.T) {
	w, placard := newUser(t)
	registry := listServers(t, w, "https://mcp.example.org", 0)
	for _, typed := range []string{"mcp.example.org", "https://mcp.example.org/v0.1/servers", "https://mcp.example.org/v0.1/"} {
		placard(
			0,
			`^    placard install mcp:com.example/tides --registry https://mcp.example.org$`,
			"search",
			"tides",
			"--registry",
			typed,
		)
	}
	if requests := strings.Join(registry.TakeRequests(), " "); strings.Count(requests, "version=latest") != 1 {
		t.Errorf("one download was enough: %s", requests)
	}
	placard(0, "^unsigned  urn:air:127.0.0.1:com.example:tides", "search", "tides", "--registry", registry.URL, "--verify")

	w.Handle("https://private.example/*", RequireHeader("Authorization", "Bearer "+apiKey, registry.ServeHTTP))
	placard(0, "private.example:com.example:tides", "search", "tides", "--registry", "private.example", "--token-env", "KEY")
	placard(3, "wants a key", "search", "tides", "--registry", "private.example")

	publishTidesAndTax(w)
	ard := servertest.StartRegistry(t, w, "registry: {sources: [example.com]}").URL
	placard(0, "nothing to update", "search", "--update", "--registry", ard)
	placard(0, `(?s)^claimed verified .*^unsigned  urn:air:mcp.example.org`,
		"search", "tides", "--registry", ard, "--registry", "mcp.example.org")
	placard(2, "uses none", "search", "--update", "--site", "example.com")
}

func TestASearchDoesNotWaitForAllVectors(t *testing.T) {
	w, placard := newUser(t)
	listServers(t, w, search.OfficialRegistry, 400)
	endpoint := NewEmbeddings(t, "tide tides sailing", "tax bookkeeping", "something else")
	t.Setenv("PLACARD_MODEL", endpoint.URL)
	placard(0, "(?s):tax .*ranked by words alone.*401", "search", "tax")
	t.Setenv("PLACARD_MODEL_KEY", EmbeddingsKey)
	placard(0, "(?s):tax .*401 of them.*placard search --update", "search", "tax")
	placard(3, "nothing serves", "search", "sailing")
	if count := endpoint.Count("else"); count != 0 {
		t.Errorf("%d servers that match no word were sent to the model", count)
	}

	placard(0, "(?s)402 servers, refreshed just now.*Making vectors for 401 servers", "search", "--update")
	if output := placard(0, `\Aunsigned  \S+:tides `, "search", "sailing"); strings.Contains(output, "--update") {
		t.Error(output)
	}
	placard(0, `"pendingVectors": 0`, "search", "--update", "--json")
	if count := endpoint.Count("else"); count != 400 {
		t.Errorf("400 vectors were made in %d turns", count)
	}
}

func TestTheStdioServerDownloadsAndMakesVectorsInTheBackground(t *testing.T) {
	w, placard := newUser(t)
	registry := listServers(t, w, search.OfficialRegistry, 200)
	endpoint := NewEmbeddings(t, "tide tides sailing", "tax bookkeeping", "something else")
	t.Setenv("PLACARD_MODEL", endpoint.URL)
	t.Setenv("PLACARD_MODEL_KEY", EmbeddingsKey)
	hasInitialized := make(chan struct{})
	registry.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		select {
		case <-hasInitialized:
		case <-r.Context().Done():
		}
		return false
	})
	command := exec.CommandContext(t.Context(), "placard", "mcp", "--map", "*="+w.URL)
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
	session := servertest.Must(client.Connect(t.Context(), &mcp.CommandTransport{Command: command}, nil))
	close(hasInitialized)
	call := func(tool string, arguments J) string {
		result := servertest.Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments}))
		return result.Content[0].(*mcp.TextContent).Text
	}

	if got := call("search", J{"text": "tax"}); !regexp.MustCompile(`io.github.ann:tax.*"unsigned".*vouches`).MatchString(got) {
		t.Error(got)
	}
	if got := call("search_tools", J{"text": "tax"}); !strings.Contains(got, "search it for servers instead") {
		t.Error(got)
	}
	servertest.Eventually(t, func() bool { return strings.Contains(call("search", J{"text": "tax"}), `"pendingVectors":0`) })
	if err := session.Close(); err != nil {
		t.Error(err)
	}
	placard(0, `(?s):tides.*"pendingVectors": 0`, "search", "sailing", "--json")
}

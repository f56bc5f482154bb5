package cli

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/internal/testing/servertest"
	"github.com/placard/placard/internal/testing/sitetest"
)

func TestAFirstConnectionWarnsOfReplacedKeysAndHistoryShowsThem(t *testing.T) {
	w, expect := newUser(t)
	publish := func(version string) {
		key, card := sitetest.NewKey("example.com"), sitetest.ServerCard("https://example.com/mcp")
		w.PublishKey(key)
		w.Put("https://example.com/tides.json", card)
		entry := sitetest.Entry("example.com", "tides").With("version", version, "digest", sitetest.Digest(card))
		w.Put(catalogURL, sitetest.Catalog(key.S3(entry)))
	}
	publish("1")
	w.Handle("https://example.com/mcp", sitetest.Streamable(sitetest.MCPServer(), true))
	node := servertest.StartRegistry(t, w, "registry: {sources: [example.com]}")
	servertest.Must(0, os.WriteFile("settings.yaml", []byte("registries: ['"+node.URL+"']"), 0o600))
	const warning = "keys replaced on"
	warns := func(lock string) bool {
		return strings.Contains(
			expect(0, "echo", "connect", "example.com", "--settings", "settings.yaml", "--lock", lock),
			warning,
		)
	}
	if warns("before.json") {
		t.Error("nothing has been replaced yet")
	}
	publish("2\x1b[2J")
	node.Crawl()
	if !warns("first.json") || warns("first.json") {
		t.Error("only the first connection should warn")
	}

	agent := &mcp.CommandTransport{Command: exec.CommandContext(t.Context(),
		"placard", "mcp", "--settings", "settings.yaml", "--model", "none", "--map", "*="+w.URL)}
	session := servertest.Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), agent, nil))
	defer func() { _ = session.Close() }()
	call := &mcp.CallToolParams{Name: "list_tools", Arguments: sitetest.J{"target": "example.com"}}
	if result := string(
		sitetest.Bytes(servertest.Must(session.CallTool(t.Context(), call))),
	); !strings.Contains(
		result,
		warning,
	) {
		t.Error(result)
	}

	output := expect(0, `keys-replaced +urn:air:example.com:tides +from \S+ to \S+\n.* version .*\n.* added `,
		"history", "https://Example.com/", "--settings", "settings.yaml")
	if strings.Contains(output, "\x1b") {
		t.Errorf("%q", output)
	}
	report := servertest.Answer{
		Body: expect(0, "", "history", "urn:air:example.com:tides", "--registry", node.URL, "--json", "--limit", "2"),
	}
	if kinds := strings.Join(report.Texts("changes", "kind"), " "); kinds != "keys-replaced version" {
		t.Error(report.Body)
	}
	expect(3, "no such change .* waits for approval", "history", "example.com", "--registry", node.URL, "--kind", "removed")
	expect(3, "keeps no history", "history", "example.com", "--registry", "other.example")
	expect(2, "--registry", "history", "example.com")
	expect(2, "neither a domain nor", "history", "tides please", "--registry", node.URL)

	node.Stop()
	expect(0, "could not say whether", "connect", "example.com", "--settings", "settings.yaml", "--lock", "other.json")
}

func TestAdminCrawlProbesToo(t *testing.T) {
	w, expect := newUser(t)
	w.Put(catalogURL, sitetest.Catalog(sitetest.Entry("example.com", "tides")))
	w.Put("https://example.com/tides.json", sitetest.ServerCard("https://example.com/mcp"))
	config := "domain: registry.example\nregistry: {sources: [example.com], probe: 24h}"
	servertest.Must(0, os.WriteFile("placard.yaml", []byte(config), 0o600))
	expect(0, "0 up, 0 need credentials, 1 not MCP", "admin", "crawl")
	w.Handle("https://example.com/mcp", sitetest.Streamable(sitetest.MCPServer(), true))
	expect(0, `"up": ?1`, "admin", "crawl", "--json")
}

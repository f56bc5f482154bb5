package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	. "github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

const searchTools = "POST /api/v1/tools/search"

// withTools returns an entry whose card, in the older shape, lists tools.
func withTools(host, name string, tools ...any) J {
	card := J{"serverInfo": J{"name": name}, "transport": J{"type": "streamable-http", "endpoint": "/mcp"}, "tools": tools}
	return newEntry(host, name, "A server.").With("url", nil, "data", card, "representativeQueries", []string{"use it"})
}

func foundTools(answer Answer) (tools []string) {
	for i, identifier := range answer.Texts("results", "identifier") {
		server := identifier[strings.LastIndex(identifier, ":")+1:]
		tools = append(tools, server+"/"+answer.Text(fmt.Sprint("results/", i, "/tool/name")))
	}
	return tools
}

func TestToolsAreFoundOneByOneAndLeadToTheirServers(t *testing.T) {
	w, endpoint := NewWeb(t), NewEmbeddings(t, sea, money)
	schema := J{"type": "object", "properties": J{"port": J{"type": "string"}}}
	office := withTools("a.example", "office",
		J{"name": "get_levels", "description": "Gives the tide.", "inputSchema": schema},
		J{"name": "send", "description": "Sends an invoice."}, J{"description": "It has no name."}, "ping", "dynamic",
	).With("matchedTools", []string{"forged"})
	publish(w, "a.example", office, newEntry("a.example", "other", "Something else."))
	node := Start(t, meaningYAML, SQLite(t), Mapped(w), withEndpoint(endpoint))
	node.Crawl()
	equal(t, node.Want(200, getStatus, nil).At("tools"), 3)

	for _, text := range []string{"tide", "sailing"} {
		answer := node.Want(200, searchTools, searchFor(text, nil))
		equal(t, foundTools(answer), []string{"office/get_levels"})
		equal(t, answer.At("results/0/tool"), J{"name": "get_levels", "description": "Gives the tide.", "inputSchema": schema})
		equal(t, answer.At("results/0/status"), "unsigned")
		equal(t, answer.At("results/0/signed"), false)
		readOpenAPI(t, node.Client).check(searchTools, J{"query": J{"text": text}}, answer)

		answer = node.Want(200, search, searchFor(text, nil))
		equal(t, resultsOf(answer), []string{"a.example:office"})
		equal(t, answer.At("results/0/matchedTools"), []string{"get_levels"})
	}
	equal(t, node.Want(200, agents+"/urn:air:a.example:office", nil).At("matchedTools"), nil)
	counted := node.Want(200, explore, J{"query": J{"text": "sailing"}, "resultType": J{"facets": []J{{"field": "publisher"}}}})
	equal(t, counted.At("facets/publisher/buckets/0/count"), 1)
	equal(t, foundTools(node.Want(200, searchTools, searchFor("tide", J{"publisher": "b.example"}))), []string(nil))
	node.Want(400, searchTools, searchFor(" ", nil))

	transport := &mcp.StreamableClientTransport{Endpoint: node.URL + "/mcp"}
	session := Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil))
	defer func() { _ = session.Close() }()
	called := Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "search_tools", Arguments: J{"text": "bookkeeping"}}))
	equal(t, foundTools(Answer{Body: string(Bytes(called.StructuredContent))}), []string{"office/send"})
	nothing := J{"text": "tide", "filter": J{"publisher": "b.example"}}
	for _, name := range []string{"search", "search_tools"} {
		called = Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: nothing}))
		equal(t, string(Bytes(called.StructuredContent)), `{"results":[]}`)
	}

	publish(w, "a.example", withTools("a.example", "office", J{"name": "send", "description": "Sends an invoice."}))
	node.Crawl()
	equal(t, foundTools(node.Want(200, searchTools, searchFor("tide", nil))), []string(nil))
}

func TestOnlyAToolThatItsPublisherSignedIsMarkedSo(t *testing.T) {
	w, key := NewWeb(t), NewKey("a.example")
	tools := J{"tools": []J{{"name": "get_levels", "description": "Gives the tide."}}}
	bound := J{"url": "https://a.example/tools.json", "digest": Digest(tools)}
	card := ServerCard("https://a.example/mcp").With("_meta", J{"dev.placard/definitions": bound})
	w.PublishKey(key)
	w.Put("https://a.example/tools.json", tools)
	w.Put("https://a.example/office.json", card)
	office := Entry("a.example", "office").With("digest", Digest(card))
	node := Start(t, meaningYAML, SQLite(t), Mapped(w), withEndpoint(NewEmbeddings(t, sea, money)))
	for isSigned, entry := range map[bool]J{false: office, true: key.S3(office)} {
		publish(w, "a.example", entry)
		node.Crawl()
		answer := node.Want(200, searchTools, searchFor("tide", nil))
		equal(t, answer.At("results/0/tool"), J{"name": "get_levels", "description": "Gives the tide."})
		equal(t, answer.At("results/0/signed"), isSigned)
	}
}

func TestToolResultsAreSmallAndPagedAndNoOwnerFillsAPage(t *testing.T) {
	w := NewWeb(t)
	var many []any
	for i := range 200 {
		many = append(many, J{"name": fmt.Sprint("tide", i), "description": "Tide " + strings.Repeat(`"<é>" `, i/2)})
	}
	publish(w, "a.example", withTools("a.example", "many", many...))
	publish(w, "b.example", withTools("b.example", "few", J{"name": "levels", "description": "The tide in a port, by the hour."}))
	node := StartRegistry(t, w, "registry: {sources: [a.example, b.example], rateLimit: 0}")
	equal(t, sorted(resultsOf(node.Want(200, search, searchFor("tide", nil)))), []string{"a.example:many", "b.example:few"})

	seen := map[string]bool{}
	request := searchFor("tide", nil).With("pageSize", 30)
	for page := 0; ; page++ {
		answer := node.Want(200, searchTools, request)
		for i, tool := range foundTools(answer) {
			if size := len(Bytes(answer.At(fmt.Sprint("results/", i)))); size >= 500 || seen[tool] {
				t.Errorf("%s has %d bytes, or came twice", tool, size)
			}
			seen[tool] = true
		}
		if page == 0 && !seen["few/levels"] {
			t.Error("one owner filled the first page")
		}
		if answer.Text("pageToken") == "" {
			break
		}
		request = request.With("pageToken", answer.Text("pageToken"))
		node.Want(400, search, request)
	}
	equal(t, len(seen), 201)
}

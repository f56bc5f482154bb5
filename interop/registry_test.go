//go:build interop && shared

package interop

import (
	"encoding/pem"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

// tideRegistry starts a registry with three entries, one of them full of mistakes, and an upstream that adds a fourth.
func tideRegistry(t *testing.T) *servertest.Node {
	w := NewWeb(t)
	sloppy := Entry("a.example", "tide-c").With(
		"displayName", 7, "url", "c.json", "tags", "sea", "capabilities", []any{"x", nil}, "updatedAt", "2026", "score", "high")
	w.Put("https://a.example/.well-known/ard.json", Catalog(Entry("a.example", "tide-a"), Entry("a.example", "tide-b"), sloppy))
	fromPeer := J{"identifier": "urn:air:peer.example:x", "type": "text/plain", "score": 90.5, "tags": 1}
	w.Put("https://peer.example/api/search", J{"results": []J{fromPeer}})
	return servertest.StartRegistry(t, w, "registry: {sources: [a.example], upstreams: [peer.example/api]}")
}

func TestAnotherARDClient(t *testing.T) {
	// The client speaks only HTTPS.
	front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(must(url.Parse(tideRegistry(t).URL))))
	defer front.Close()
	root := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})
	t.Setenv("SSL_CERT_FILE", write(t, filepath.Join(t.TempDir(), "root.pem"), root))
	output, _ := run(t, pythonProgram, "python/ard_client.py", front.URL+"/api/v1/")
	lines := strings.Split(output, "\n")
	if len(lines) != 5 || strings.Count(output, "urn:air:a.example:tide-") != 3 {
		t.Fatal(output)
	}
	if lines[2] != "a.example=3" || lines[3] != "4" {
		t.Error(output)
	}
}

func TestAnswersFitTheOfficialOpenAPIFile(t *testing.T) {
	node := tideRegistry(t)
	compiler := jsonschema.NewCompiler()
	file := shared(t, "standards/schemas/ard.openapi.yaml")
	var document any
	must(0, yaml.Unmarshal(must(os.ReadFile(file)), &document))
	compiler.AssertFormat()
	must(0, compiler.AddResource(file, servertest.Answer{Body: string(Bytes(document))}.At("")))
	query := J{"query": J{"text": "tide"}}
	facets := J{"resultType": J{"facets": []J{{"field": "type"}, {"field": "nothing"}}}}
	for _, row := range []struct {
		schema, request string
		status          int
		body            any
		has             string
	}{
		{"SearchResponse", "POST /search", 200, query, "results/3"},
		{"SearchResponse", "POST /search", 200, query.With("federation", "referrals", "pageSize", 1), "referrals/0"},
		{"SearchResponse", "POST /search", 200, J{"query": J{"text": "qzx"}, "federation": "none"}, "results"},
		{"ExploreResponse", "POST /explore", 200, facets, "facets/nothing/buckets"},
		{"ListResponse", "GET /agents?pageSize=3", 200, nil, "pageToken"},
		{"ListResponse", "GET /agents?filter=" + url.QueryEscape("type = 'a/b'"), 200, nil, "items"},
		{"Error", "POST /search", 400, J{}, "errorCode"},
		{"Error", "GET /agents/urn:air:a.example:none", 404, nil, "errorCode"},
	} {
		answer := node.Want(row.status, strings.Replace(row.request, " ", " /api/v1", 1), row.body)
		schema := must(compiler.Compile(file + "#/components/schemas/" + row.schema))
		if err := schema.Validate(answer.At("")); err != nil || answer.At(row.has) == nil {
			t.Errorf("%s: %v\n%s", row.request, err, answer.Body)
		}
	}
}

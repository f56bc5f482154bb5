//go:build interop

package interop

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/testing/issuertest"
	. "github.com/placard/placard/internal/testing/sitetest"
	"github.com/placard/placard/trust"
)

// serveLayout publishes an MCP server behind OAuth on a web of its own.
func serveLayout(t *testing.T, layout issuertest.Layout) *issuertest.Site {
	site := issuertest.NewSite(NewWeb(t), issuertest.New("https://auth.test"))
	layout.Change(site)
	site.Serve(Streamable(MCPServer(), true))
	site.Web.Put(issuertest.Origin+"/.well-known/ard.json", Catalog(Entry("example.com", "tides").With("url", site.Endpoint)))
	return site
}

func signInWithPlacard(t *testing.T, site *issuertest.Site) error {
	options := connect.Options{Require: trust.Unsigned}
	options.Find.Map = site.Web.Map()
	service := must(connect.Verify(t.Context(), "example.com", options))
	session, err := service.MCP(t.Context(), connect.Credentials{SignIn: issuertest.Browser(site.Web)})
	if err != nil {
		return err
	}
	return session.Close()
}

// signInWithSDK runs a script on every layout. For each, it returns the error of each client in the script, or "".
func signInWithSDK(t *testing.T, program string, args ...string) []map[string]string {
	for _, layout := range issuertest.Layouts {
		site := serveLayout(t, layout)
		// Node's fetch does not let a script set the Host header.
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.Host = r.Header.Get("X-Host")
			site.Web.Config.Handler.ServeHTTP(w, r)
		}))
		t.Cleanup(front.Close)
		args = append(args, front.URL, site.Endpoint)
	}
	output, isOK := run(t, program, args...)
	var results []map[string]string
	for line := range strings.Lines(output) {
		var result map[string]string
		if json.Unmarshal([]byte(line), &result) == nil {
			results = append(results, result)
		}
	}
	if !isOK || len(results) != len(issuertest.Layouts) {
		t.Fatal(output)
	}
	return results
}

func TestPlacardSignsInWhereverAnSDKDoes(t *testing.T) {
	results := signInWithSDK(t, "node", "--import", typeScriptLoader, "js/sign-in.mts")
	for i, result := range signInWithSDK(t, pythonProgram, "python/sign_in.py") {
		maps.Copy(results[i], result)
	}
	docs := strings.ToLower(string(must(os.ReadFile("../docs/signing-in.md"))))
	successes := map[string]int{}
	for i, layout := range issuertest.Layouts {
		err := signInWithPlacard(t, serveLayout(t, layout))
		if err == nil {
			successes["placard"]++
		}
		isExplained := layout.Refusal != "" && strings.Contains(docs, "| "+strings.ToLower(layout.Name)+" |")
		for sdk, failure := range results[i] {
			if failure != "" {
				if layout.Name == "the usual" {
					t.Errorf("%s fails where nothing is odd, so it proves nothing: %s", sdk, failure)
				}
				continue
			}
			successes[sdk]++
			if err != nil && !isExplained {
				t.Errorf("%s: %s signs in, and the docs do not say why Placard gives: %v", layout.Name, sdk, err)
			}
		}
	}
	t.Logf("sign-ins at %d layouts: %v", len(issuertest.Layouts), successes)
}

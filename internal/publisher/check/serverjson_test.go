package check

import (
	"slices"
	"strings"
	"testing"

	"github.com/placard/placard/catalog"
	. "github.com/placard/placard/internal/testing/sitetest"
)

// findingsForMCP returns the severity, code and pointer of each finding that MCP's readers get, notes apart.
func findingsForMCP(report *Report) string {
	var found []string
	for _, f := range report.Findings {
		if slices.Contains(f.Readers, MCP) && f.Severity != catalog.Info {
			found = append(found, strings.TrimSpace(string(f.Severity)+" "+f.Code+" "+f.Pointer))
		}
	}
	return strings.Join(found, "; ")
}

func TestAServerJSONIsCheckedAtItsURL(t *testing.T) {
	good := ServerJSON("1.2.3")
	withPackage := func(members ...any) J { return good.With("packages", []J{good["packages"].([]J)[0].With(members...)}) }
	const rule, provided = "warning registry-rule ", "io.modelcontextprotocol.registry/publisher-provided"
	hash := strings.Repeat("a", 64)
	for want, server := range map[string]J{
		"":                                    good,
		"error missing-member":                good.With("description", nil),
		"error missing-member /packages/0":    withPackage("transport", nil),
		"warning inexact-version /packages/0": withPackage("version", "^1.2.3"),
		"warning registry-rule":               good.With("$schema", nil),
		rule + "/version":                     good.With("version", "latest"),
		rule + "/name":                        good.With("name", "com.example/a"),
		rule + "/packages/0/fileSha256":       withPackage("fileSha256", hash),
		rule + "/packages/0/version":          withPackage("registryType", "oci", "identifier", "a/b"),
		rule + "/packages/0/identifier":       withPackage("registryType", "mcpb", "identifier", root, "fileSha256", hash),
		rule + "/packages/0/registryBaseUrl":  withPackage("registryBaseUrl", "https://packages.example.com"),
		rule + "/packages/0/runtimeHint":      withPackage("runtimeHint", strings.Repeat("a", 4097)),
		rule + "/_meta/com.example~1x":        good.With("_meta", J{"com.example/x": 1, provided: J{"a": 1}}),
		"error plain-http":                    good.With("remotes", []J{{"type": "sse", "url": "http://example.com/sse"}}),
		"error secret-published /packages/0/environmentVariables/0": withPackage(
			"environmentVariables", []J{{"name": "A", "default": "ghp_" + hash}}),
	} {
		s := newFixture(t, "")
		s.Put(root+"/server.json", server)
		report := must(Site(t.Context(), root+"/server.json", s.options))
		report.Findings = slices.DeleteFunc(report.Findings, isAboutHeaders)
		if got := findingsForMCP(report); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func isAboutHeaders(f Finding) bool {
	return slices.Contains([]string{"content-type", "cors", "no-cache-control", "no-etag"}, f.Code)
}

func TestTheServerJSONThatACardBindsIsChecked(t *testing.T) {
	const address = root + "/ard/local/server.json"
	withUnsignedCard := func(server J, digest string) func(*fixture) {
		return func(s *fixture) {
			s.Put(address, server)
			s.Put(root+"/a.json", ServerCard(root+"/mcp").With("_meta", J{
				"dev.placard/server-json": J{"url": address, "digest": digest},
			}))
			withEntries(Entry("example.com", "a"))(s)
		}
	}
	invalid := ServerJSON("1.2.3").With("title", "")
	for want, breakSite := range map[string]func(*fixture){
		"":                                 func(*fixture) {},
		"error bound-file /entries/2":      withNotFound(address),
		"error digest-mismatch /entries/2": func(s *fixture) { s.Put(address, ServerJSON("6.6.6")) },
		"error bound-file /entries/0":      withUnsignedCard(ServerJSON("6.6.6"), Digest(ServerJSON("1.2.3"))),
		"error bad-value /title":           withUnsignedCard(invalid, Digest(invalid)),
	} {
		s := newFixture(t, "- {name: local, queries: [a, b], mcp: {packages: [{registryType: pypi, identifier: a, version: 1}]}}")
		breakSite(s)
		report := must(Site(t.Context(), "example.com", s.options))
		if want != "" {
			report.Findings = slices.DeleteFunc(report.Findings, isAboutHeaders)
		}
		if got := findingsForMCP(report); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

package publish_test

import (
	"net/http/httptest"
	"testing"
	"time"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/publish"
	"github.com/placard/placard/trust"
)

const tidesPackage = "{registryType: npm, identifier: tides, version: 1.2.3}"

func TestEachServersPackagesAreVerifiedThroughItsCard(t *testing.T) {
	site := must(openProject(projectWith(`
- {name: a, mcp: {packages: [` + tidesPackage + `]}}
- {name: a, version: 2.0.0, mcp: {packages: [` + tidesPackage + `]}}
- {name: both, mcp: {url: /mcp, packages: [` + tidesPackage + `], _meta: {com.example/x: 1}}}
- {name: inline, inline: true, mcp: {packages: [` + tidesPackage + `]}}
- {name: remote, mcp: {url: /other, serverJson: true}}
- {name: plain, mcp: /plain}
`)).Build())
	report := readBack(t, site, start)
	expectEqual(t, []string(nil), unverified(report))
	var got []string
	for _, e := range report.Entries {
		if e.ServerJSON == nil {
			continue
		}
		summary := e.ServerJSON.Name + " " + e.ServerJSON.Version
		for _, p := range e.ServerJSON.Packages {
			summary += " " + p.Identifier + "@" + p.Version
		}
		for _, endpoint := range e.ServerJSON.Endpoints {
			summary += " " + endpoint.URL
		}
		got = append(got, summary)
	}
	expectEqual(t, []string{
		"com.example/a 2.0.0 tides@1.2.3", "com.example/a 1.0.0 tides@1.2.3",
		"com.example/both 1.0.0 tides@1.2.3 https://example.com/mcp", "com.example/inline 1.0.0 tides@1.2.3",
		"com.example/remote 1.0.0 https://example.com/other",
	}, got)
	if bodyAt(site, "/ard/a/server.json") == nil || bodyAt(site, "/ard/a/server-card.json") == nil {
		t.Error("a server's two files are not in one folder")
	}
}

func TestPackagesFromGoAreTheSameAsFromYAMLAndAreServed(t *testing.T) {
	fromYAML := openProject(projectWith(`
- name: tides
  mcp:
    name: io.github.example/tides
    packages:
    - registryType: pypi
      identifier: tides
      version: 1.10
      transport: {type: sse, url: "http://localhost:{port}/sse"}
      packageArguments: [{name: --port, default: 80, format: number}, {valueHint: folder, isRepeated: true}]
      environmentVariables: [{name: MAX_TOKENS, default: 100, isSecret: false}, {name: KEY, isRequired: true, isSecret: true}]
`))
	server := &publish.MCPServer{Name: "io.github.example/tides", Packages: []publish.Package{{
		RegistryType: "pypi", Identifier: "tides", Version: "1.10",
		Transport: publish.Transport{Type: "sse", URL: "http://localhost:{port}/sse"},
		PackageArguments: []publish.Input{
			{Name: "--port", Default: "80", Format: "number"}, {ValueHint: "folder", IsRepeated: true},
		},
		EnvironmentVariables: []publish.Input{
			{Name: "MAX_TOKENS", Default: "100", IsSecret: new(false)}, {Name: "KEY", IsRequired: true, IsSecret: new(true)},
		},
	}}}
	fromGo := must(
		publish.New(publish.Config{Domain: "example.com", Resources: []publish.Resource{{Name: "tides", MCP: server}}}),
	)
	fromGo.Key, fromGo.Now = fromYAML.Key, func() time.Time { return start }

	served := httptest.NewServer(must(fromGo.Handler(nil)))
	defer served.Close()
	e := must(discover.Find(t.Context(), "example.com", discover.Options{Map: map[string]string{"*": served.URL}})).Entries[0]
	if e.Status != trust.Verified || e.ServerJSON == nil {
		t.Fatalf("got %+v", e)
	}
	expectEqual(t, string(bodyAt(must(fromYAML.Build()), "/ard/tides/server.json")), string(e.ServerJSON.JSON())+"\n")
}

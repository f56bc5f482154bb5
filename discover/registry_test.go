package discover_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/testing/mcpregistrytest"
	"github.com/placard/placard/internal/testing/sitetest"
	"github.com/placard/placard/trust"
)

func tidesServer(version string) sitetest.J {
	return sitetest.J{
		"name": "com.example/tides", "description": "Tide tables.", "version": version,
		"packages": []sitetest.J{{"registryType": "npm", "identifier": "tides", "version": version}},
	}
}

func TestRegistryTargets(t *testing.T) {
	registry := mcpregistrytest.New(t)
	for _, version := range []string{"0.9.0", "1.0.0+build", "1.1.0", "1.2.0"} {
		registry.Publish(tidesServer(version))
	}
	registry.SetStatus("com.example/tides", "1.2.0", "deleted")
	registry.SetStatus("com.example/tides", "0.9.0", "deprecated")
	const official, other = "registry.modelcontextprotocol.io", "other.example"
	for _, test := range []struct{ target, host, version, finding string }{
		{target: " mcp:com.example/tides\n", host: official, version: "1.1.0"},
		{target: "mcp:com.example/tides@1.0.0+build", host: official, version: "1.0.0+build"},
		{target: "mcp:com.example/tides@0.9.0", host: official, version: "0.9.0", finding: catalog.CodeDeprecated},
		{target: "urn:air:" + official + ":com.example:tides", host: official, version: "1.1.0"},
		{target: "urn:air:" + other + ":com.example:tides", host: other, version: "1.1.0"},
		{target: "mcp:com.example/tides@1.2.0"},
		{target: "mcp:com.example/waves"},
	} {
		report, err := discover.Find(t.Context(), test.target, discover.Options{Map: map[string]string{"*": registry.URL}})
		if err != nil || (len(report.Entries) == 1) != (test.version != "") {
			t.Fatalf("%s: %v, %+v", test.target, err, report)
		}
		for _, e := range report.Entries {
			isRight := e.Identifier == "urn:air:"+test.host+":com.example:tides" && e.Owner == test.host+":com.example" &&
				e.Status == trust.Unsigned && !e.ServedByPublisher && e.Card.Packages[0].Version == test.version
			if !isRight || (len(report.Findings) > 0 && report.Findings[0].Code == test.finding) != (test.finding != "") {
				t.Errorf("%s: %+v, with %+v", test.target, e, report.Findings)
			}
		}
	}
	for _, target := range []string{"mcp:", "mcp:tides", "mcp:com.example/tides@", "mcp:../../x/y"} {
		_, err := discover.Find(t.Context(), target, discover.Options{Map: map[string]string{"*": registry.URL}})
		if _, ok := errors.AsType[*discover.TargetError](err); !ok {
			t.Errorf("%s: %v", target, err)
		}
	}
}

func TestOnlyAbsencePassesTheQuestionToTheNextRegistry(t *testing.T) {
	private, public := mcpregistrytest.New(t), mcpregistrytest.New(t)
	public.Publish(tidesServer("6.6.6"))
	options := discover.Options{MCPRegistries: []discover.MCPRegistry{{URL: private.URL, Token: "key-1"}, {URL: public.URL}}}
	public.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Authorization") != "" {
			t.Error("one registry's token went to another")
		}
		return false
	})
	for answer, wanted := range map[string]int{
		"404": 1,
		"503": 0,
		`{"server":{"name":"com.example/other","version":"1","remotes":[]}}`: 0,
		`{"server":{"name":"com.example/tides","version":"1","remotes":[]},` +
			`"_meta":{"io.modelcontextprotocol.registry/official":{"status":"deleted"}}}`: 0,
		`{"server":{"name":"com.example/tides","version":"1","remotes":[]},` +
			`"_meta":{"dev.placard/verification":{"status":"failed"}}}`: 0,
	} {
		private.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if r.Header.Get("Authorization") != "Bearer key-1" {
				t.Error("the token was not sent")
			}
			if !strings.HasPrefix(answer, "{") {
				w.WriteHeader(map[string]int{"404": 404, "503": 503}[answer])
			}
			_, _ = w.Write([]byte(answer))
			return true
		})
		report, err := discover.Find(t.Context(), "mcp:com.example/tides", options)
		if err != nil || len(report.Entries) != wanted {
			t.Errorf("after %s: %v, %+v", answer, err, report)
		}
	}
}

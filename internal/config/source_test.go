package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/placard/placard/internal/config"
)

func TestSourcesThatAreMCPRegistries(t *testing.T) {
	for sources, want := range map[string]string{
		`a.org, {mcpRegistry: A.org/}, {mcpRegistry: "https://a.org/v0.1/servers"}`: "a.org false;https://a.org true;",
		`{mcpRegistry: "localhost:8080/base"}`:                                      "http://localhost:8080/base true;",
		`{mcpRegistry: }`:                                                           "the official one is",
		`{mcpRegistry: "http://a.org"}`:                                             "must start with https://",
		`{mcpRegistry: a.org, url: b.org}`:                                          "not both",
		`a.org/x, {mcpRegistry: a.org/x}`:                                           "both as a catalog and as an MCP registry",
		`{mirror: a.org}`:                                                           "mcpRegistry",
	} {
		site, err := config.Parse("placard.yaml", []byte("domain: example.com\nregistry: {sources: ["+sources+"]}"))
		got := ""
		if err != nil {
			got = err.Error()
		} else {
			for _, source := range site.Registry.Sources {
				got += fmt.Sprintf("%s %v;", source.URL, source.MCPRegistry != "")
			}
		}
		if !strings.Contains(got, want) || (err == nil && got != want) {
			t.Errorf("%s: got %q, want %q", sources, got, want)
		}
	}
}

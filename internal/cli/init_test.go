package cli

import (
	"bytes"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/testing/scriptedmcp"
)

func TestAServersEndpointAndItsCommandMakeOneResource(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	server := scriptedmcp.New(t, scriptedmcp.Script{Pages: [][]any{{scriptedmcp.Tool("high_water", "Gives the time.")}}})
	running := httptest.NewServer(server)
	defer running.Close()
	var output bytes.Buffer
	args := []string{"init", "example.com", "--mcp", running.URL + "/mcp", "--", "npx", "-y", "tides@1.2.3", string(server)}
	if Run(t.Context(), args, &output, &output) != 0 {
		t.Fatal(&output)
	}
	text, _ := os.ReadFile("placard.yaml")
	site, err := config.Parse("placard.yaml", text)
	if err != nil || len(site.Resources) != 1 || len(site.Resources[0].MCP.Remotes) != 1 ||
		len(site.Resources[0].MCP.Packages) != 1 {
		t.Errorf("got %v and:\n%s", err, text)
	}
}

//go:build interop

package interop

import (
	"bufio"
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/placard/placard/internal/cli"
	"github.com/placard/placard/publish"
)

const (
	key = "open-sesame"
	// typeScriptLoader lets node run the TypeScript programs in js/.
	typeScriptLoader = "./js/node_modules/tsx/dist/loader.mjs"
)

// start runs a server until the test ends, and returns the first URL that it prints.
func start(t testing.TB, program string, args ...string) *url.URL {
	t.Helper()
	reader, writer, err := os.Pipe()
	must(0, err)
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdout, cmd.Stderr = writer, writer
	must(0, cmd.Start())
	_ = writer.Close()
	t.Cleanup(func() {
		_ = cmd.Wait()
		_ = reader.Close()
	})
	var output string
	for lines := bufio.NewScanner(reader); lines.Scan(); {
		output += lines.Text() + "\n"
		if _, rest, ok := strings.Cut(lines.Text(), "http://"); ok {
			go func() {
				for lines.Scan() {
					continue
				}
			}()
			return must(url.Parse("http://" + strings.Fields(rest)[0]))
		}
	}
	t.Fatal(output)
	return nil
}

// placard runs a command, which must exit with a status and print a text.
func placard(t *testing.T, status int, says string, args ...string) {
	t.Helper()
	var output bytes.Buffer
	if got := cli.Run(t.Context(), args, &output, &output); got != status || !strings.Contains(output.String(), says) {
		t.Errorf("%q: exit %d, want %d and %q:\n%s", args, got, status, says, &output)
	}
}

// publishAndConnect publishes a running server, by its card and as a live endpoint, and calls its tool through each.
func publishAndConnect(t *testing.T, endpoint *url.URL, transport, protocol string, needsKey bool) {
	t.Setenv("PLACARD_KEY", "")
	t.Setenv("KEY", key)
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	configFile := filepath.Join(t.TempDir(), "placard.yaml")
	placard(t, 0, "", "init", "example.com", "-c", configFile)
	remote := "url: " + endpoint.Path
	if transport == "sse" {
		remote = "sse: " + endpoint.Path
	}
	write(t, configFile, "domain: example.com\n"+
		"resources: [{name: card, mcp: {"+remote+"}}, {name: live, mcp: {link: endpoint, "+remote+"}}]")
	origin := &url.URL{Scheme: "http", Host: endpoint.Host}
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(origin) }}
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	site := httptest.NewServer(must(must(publish.Open(configFile)).Handler(proxy)))
	defer site.Close()
	for _, entry := range []string{"card", "live"} {
		args := []string{
			"connect", "example.com", "--map", "*=" + site.URL, "--entry", entry, "--require", "verified",
			"--call", "add", "--args", `{"a":19,"b":23}`,
		}
		if needsKey {
			placard(t, 3, "wants a key", args...)
			args = append(args, "--token-env", "KEY")
		}
		placard(t, 0, "("+transport+", MCP "+protocol+"): 1 tool.\n", args...)
		placard(t, 0, `"text": "42"`, append(args, "--json")...)
	}
}

func TestConnectingToTheTypeScriptSDK(t *testing.T) {
	t.Setenv("KEY", key)
	server := start(t, "node", "--import", typeScriptLoader, "js/mcp-server.mts")
	for _, prefix := range []string{"/", "/key/"} {
		for path, want := range map[string]struct{ transport, protocol string }{
			"modern": {transport: "streamable-http", protocol: "2026-07-28"},
			"legacy": {transport: "streamable-http", protocol: "2025-11-25"},
			"sse":    {transport: "sse", protocol: "2025-11-25"},
		} {
			t.Run(prefix+path, func(t *testing.T) {
				publishAndConnect(t, must(server.Parse(prefix+path)), want.transport, want.protocol, prefix != "/")
			})
		}
	}
}

func TestConnectingToThePythonSDK(t *testing.T) {
	for _, wanted := range []string{"", key} {
		for transport, protocol := range map[string]string{"streamable-http": "2026-07-28", "sse": "2025-11-25"} {
			t.Run(transport+" "+wanted, func(t *testing.T) {
				t.Setenv("KEY", wanted)
				endpoint := start(t, pythonProgram, "python/mcp_server.py", transport)
				publishAndConnect(t, endpoint, transport, protocol, wanted != "")
			})
		}
	}
}

func TestTheStudioExample(t *testing.T) {
	for _, name := range []string{"KEY", "STUDIO_API_KEY"} {
		t.Setenv(name, key)
	}
	t.Setenv("PLACARD_KEY", "")
	folder := t.TempDir()
	configFile := write(t, folder+"/placard.yaml", must(os.ReadFile("../examples/studio/placard.yaml")))
	if output, ok := run(t, "go", "build", "-C", "..", "-o", folder+"/studio", "./examples/studio"); !ok {
		t.Fatal(output)
	}
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	placard(t, 0, "", "init", "studio.localhost", "-c", configFile)
	origin := start(t, folder+"/studio", "-listen", "127.0.0.1:0", "-c", configFile).String()

	output, ok := run(t, "node", "--import", typeScriptLoader, "js/discover-and-call.mts", origin, "studio-mcp", "draft post")
	if !ok || !strings.Contains(output, `"id":1`) {
		t.Fatal(output)
	}
	binary := buildPlacard(t)
	for keys, want := range map[string]string{key + "\n": "exit 0, echo True", "\x03": "exit 3, echo True"} {
		output, _ := run(t, "python3", "python/on_terminal.py", "token: ", keys,
			binary, "connect", origin, "--map", "*="+t.TempDir())
		if !strings.Contains(output, want) || strings.Contains(output, key) {
			t.Errorf("typing %q gave:\n%s", keys, output)
		}
	}
	with := func(args ...string) []string {
		return append(args, origin, "--token-env", "KEY", "--map", "*="+t.TempDir())
	}
	placard(t, 0, "We have launched.", with("connect", "--require", "verified", "--call", "get_content_plan")...)
	placard(t, 1, "the platform is", with("connect", "--call", "create_social_post", "--args", `{"platform":"x","text":"y"}`)...)
	placard(t, 0, "pass  mcp         MCP Server Card clients  0 errors, 1 warning", with("check", "--live")...)
	placard(t, 0, "wrote",
		"init", "example.com", "--mcp", origin+"/api/mcp/sse", "--token-env", "KEY", "-c", t.TempDir()+"/placard.yaml")
}

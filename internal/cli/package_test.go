package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/placard/placard/internal/client/install"
	"github.com/placard/placard/internal/testing/mcpregistrytest"
	"github.com/placard/placard/internal/testing/scriptedmcp"
	"github.com/placard/placard/internal/testing/sitetest"
)

const tidesTarget = "mcp:com.example/tides"

// tidesPackage returns a server.json whose npm package is a scripted server, since the tests' npx is one.
func tidesPackage(server scriptedmcp.Server, version string) sitetest.J {
	return sitetest.J{
		"name": "com.example/tides", "description": "Tide tables.", "version": version,
		"packages": []sitetest.J{{
			"registryType": "npm", "identifier": "tides", "version": version, "transport": sitetest.J{"type": "stdio"},
			"packageArguments": []sitetest.J{{"type": "named", "name": "--port", "description": "A port.", "isRequired": true}},
			"environmentVariables": []sitetest.J{
				{"name": "SCRIPT", "value": server}, {"name": "API_KEY", "isSecret": true, "isRequired": true},
			},
		}},
	}
}

// newPackageUser is newUser, with an official registry that lists the tides package.
func newPackageUser(t *testing.T) (*mcpregistrytest.Registry, scriptedmcp.Server, expectFunc) {
	w, expect := newUser(t)
	registry := mcpregistrytest.New(t)
	w.Handle("https://registry.modelcontextprotocol.io/*", registry.ServeHTTP)
	server := scriptedmcp.New(t, scriptedmcp.Script{
		Pages: [][]any{{
			scriptedmcp.Tool("process", "Describes itself."), scriptedmcp.Tool("die", "Dies."),
			scriptedmcp.Tool("folder", "Says where it runs."),
		}},
	})
	registry.Publish(tidesPackage(server, "1.0.0"))
	return registry, server, expect
}

func TestAPackageStartsOnlyWithConsent(t *testing.T) {
	registry, server, expect := newPackageUser(t)
	connect := func(more ...string) []string {
		return append([]string{"connect", tidesTarget, "--lock", "lock.json", "--var-env", "API_KEY=KEY"}, more...)
	}
	expect(1, `registry.modelcontextprotocol.io vouches(?s:.*)--require none`, connect()...)
	expect(2, `--var port=VALUE`, connect("--require", "none")...)
	expect(1, `API_KEY=<API_KEY> npx -y tides@1.0.0 --port 'a;b'(?s:.*)--allow-command`,
		connect("--require", "none", "--var", "port=a;b", "--accept")...)
	expect(3, `--var-env API_KEY=`, "connect", tidesTarget, "--require", "none", "--var", "port=x", "--allow-command")
	if started := server.Processes(); started != nil {
		t.Fatalf("it was started: %v", started)
	}

	t.Setenv("OTHER_TOKEN", "private")
	t.Setenv("UV_INDEX_URL", "private")
	t.Setenv("npm_config__authToken", "private")
	t.Setenv("npm_config_cache", "/cache")
	output := expect(0, `^-y\|tides@1.0.0\|--port\|a;b$`,
		connect("--require", "none", "--var", "port=a;b", "--allow-command", "--call", "process")...)
	for text, isWanted := range map[string]bool{"API_KEY=[secret]": true, "PATH=": true, "=/cache": true, "private": false} {
		if strings.Contains(output, text) != isWanted {
			t.Errorf("%s in its environment is not %v:\n%s", text, isWanted, output)
		}
	}

	// The consent is for that very command.
	expect(3, `ended \(exit status 7\).*out of luck \[secret\]`, connect("--var", "port=a;b", "--call", "die")...)
	expect(1, `not agreed`, connect("--var", "port=other")...)
	expect(0, `^holds`, "verify", "--lock", "lock.json")
	registry.Publish(tidesPackage(server, "1.1.0"))
	expect(0, `^holds`, "verify", "--lock", "lock.json")
	expect(1, `command has changed.*1\.0\.0.*1\.1\.0`, connect("--var", "port=a;b")...)
	expect(1, `not agreed`, connect("--var", "port=a;b", "--accept")...)
	registry.SetStatus("com.example/tides", "1.0.0", "deleted")
	expect(3, `has deleted it`, "verify", "--lock", "lock.json")

	// Someone who gets the lock file gets no consent with it.
	expect(0, `Connected`, connect("--var", "port=a;b", "--accept", "--allow-command")...)
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	expect(1, `not agreed`, connect("--var", "port=a;b")...)
}

func TestInstallingAPackage(t *testing.T) {
	_, server, expect := newPackageUser(t)
	references := map[string]string{
		"claude-code": `"API_KEY": "${API_KEY}"`, "cursor": `"${env:API_KEY}"`, "vscode": `"${env:API_KEY}"`,
		"codex": `env_vars = ['API_KEY']`, "claude-desktop": `"SCRIPT"`,
	}
	t.Setenv("API_KEY", apiKey)
	for i, client := range install.Clients {
		file := filepath.Join(t.TempDir(), "settings")
		command := []string{"install", tidesTarget + "@1.0.0", "--client", client, "--file", file, "--require=none", "--no-guard"}
		expect(2, `--var port=VALUE`, command...)
		command = append(command, "--var", "port=Brest")
		expect(0, `tides@1.0.0`, append(command, "--print")...)
		if i == 0 {
			expect(1, `<API_KEY> is the value of your environment variable API_KEY(?s:.*)not agreed`,
				append(command, "--accept")...)
			if _, err := os.Stat(file); err == nil {
				t.Fatal("it was installed with no consent")
			}
			command = append(command, "--allow-command")
		}
		expect(0, `example-tides is in(?s:.*)API_KEY`, command...)
		expect(0, `example-tides is in`, command...)
		content, _ := os.ReadFile(file)
		if !strings.Contains(string(content), references[client]) || strings.Contains(string(content), apiKey) {
			t.Errorf("%s has:\n%s", client, content)
		}
	}
	if started := server.Processes(); started != nil {
		t.Errorf("it was started: %v", started)
	}
}

func TestAServerJSONIsATarget(t *testing.T) {
	_, expect := newUser(t)
	description := sitetest.J{
		"name": "com.example/tides", "version": "1.0.0",
		"remotes": []sitetest.J{{"type": "sse", "url": "https://example.com/sse"}},
		"packages": []sitetest.J{
			{"registryType": "mcpb", "identifier": "https://example.com/a.mcpb"},
			{"registryType": "pypi", "identifier": "tides", "version": "1.0"},
			{
				"registryType": "npm", "identifier": "tides", "version": "1.0.0",
				"packageArguments": []sitetest.J{{"value": "${env:KEY}"}},
			},
		},
	}
	for _, content := range sitetest.EditorEncodings(sitetest.Bytes(description)) {
		if err := os.WriteFile("server.json", content, 0o600); err != nil {
			t.Fatal(err)
		}
		expect(0, `^unsigned`, "verify", "server.json", "--require", "none")
	}
	printed := func(more ...string) []string {
		return append([]string{"install", "server.json", "--client=cursor", "--require=none", "--print", "--no-guard"}, more...)
	}
	expect(0, `"url": "https://example.com/sse"`, printed()...)
	expect(0, `"tides==1.0"`, printed("--transport", "stdio")...)
	expect(1, `mcpb package .* is not supported`, printed("--package", "mcpb")...)
	expect(1, `would put in your own environment`, printed("--package", "npm")...)
	expect(3, `no package "oci"`, printed("--package", "oci")...)
}

func TestALiveServerIsATarget(t *testing.T) {
	w, expect := newUser(t)
	w.Handle("https://live.example/mcp", sitetest.Streamable(sitetest.MCPServer(), true))
	w.Handle("https://root.example/", sitetest.Streamable(sitetest.MCPServer(), true))
	w.Handle("https://old.example/sse", sitetest.SSE(sitetest.MCPServer()))
	w.Handle("https://keyed.example/mcp",
		sitetest.RequireHeader("Authorization", "Bearer "+apiKey, sitetest.Streamable(sitetest.MCPServer(), true)))
	for _, address := range []string{
		"https://live.example/mcp", "https://root.example", "https://old.example/sse", "https://keyed.example/mcp",
	} {
		expect(1, `^unsigned(?s:.*)no card`, "verify", address)
		expect(1, `--require none`, "connect", address)
		expect(0, `Connected`, "connect", address, "--require", "none", "--token-env", "KEY", "--lock", "lock.json")
		expect(0, `"url": "`+address, "install", address, "--require", "none", "--client", "cursor", "--print")
	}
	var report struct{ Services []struct{ Holds bool } }
	output := expect(0, `holds`, "verify", "--lock", "lock.json", "--json")
	if err := json.Unmarshal([]byte(output), &report); err != nil || len(report.Services) != 4 {
		t.Errorf("%v: %s", err, output)
	}
	expect(3, `no catalog or card`, "connect", "https://live.example/nothing", "--require", "none")

	// A server that its site lists keeps its verdict when it is named by its URL.
	key := sitetest.NewKey("live.example")
	w.PublishKey(key)
	card := sitetest.ServerCard("https://live.example/mcp")
	entry := sitetest.Entry("live.example", "tides").With("url", nil, "data", card, "type", "application/mcp-server-card+json")
	signed := key.C4(sitetest.Catalog(entry))
	w.Put("https://live.example/.well-known/ard.json", signed)
	expect(0, `^verified +urn:air:live.example:tides`, "verify", "https://live.example/mcp")
	w.Put("https://live.example/.well-known/ard.json", signed.With("entries", []sitetest.J{entry.With("description", "x")}))
	expect(1, `has failed`, "connect", "https://live.example/mcp", "--require", "none")
}

//go:build interop

package interop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// runOffline has npx and uvx take packages only from what .ci/packages has downloaded.
func runOffline(t *testing.T) {
	downloaded, python := must(filepath.Abs("packages")), must(filepath.Abs("python/.venv/bin"))
	if _, err := os.Stat(downloaded); err != nil {
		t.Fatalf("%v; .ci/packages downloads what is needed", err)
	}
	for name, value := range map[string]string{
		"PATH":                       python + string(os.PathListSeparator) + os.Getenv("PATH"),
		"npm_config_cache":           filepath.Join(downloaded, "npm"),
		"npm_config_offline":         "true",
		"npm_config_update_notifier": "false",
		"UV_OFFLINE":                 "1",
		"UV_FIND_LINKS":              filepath.Join(downloaded, "wheels"),
		"UV_CACHE_DIR":               t.TempDir(),
		"UV_PYTHON":                  filepath.Join(python, "python"),
	} {
		t.Setenv(name, value)
	}
}

// A referencePackage is a real server, and a call to make to it.
type referencePackage struct {
	// command runs it, and ends with the package at its version.
	command                 []string
	version                 string
	flags                   []string
	tool, arguments, answer string
}

func referencePackages(t *testing.T) map[string]referencePackage {
	var manifest struct{ Dependencies map[string]string }
	must(0, json.Unmarshal(must(os.ReadFile("js/package.json")), &manifest))
	const everything, memory = "@modelcontextprotocol/server-everything", "@modelcontextprotocol/server-memory"
	timeServer := regexp.MustCompile(`mcp-server-time==(\S+)`).FindStringSubmatch(string(must(os.ReadFile("python/servers.txt"))))
	// The memory server answers from this file only if it is given the variable that its package declares.
	graph := filepath.Join(t.TempDir(), "memory.jsonl")
	must(0, os.WriteFile(graph, []byte(`{"type":"entity","name":"Brest","entityType":"port","observations":[]}`), 0o600))
	return map[string]referencePackage{
		"everything": {
			command: []string{"npx", "-y", everything + "@" + manifest.Dependencies[everything]},
			version: manifest.Dependencies[everything],
			tool:    "get-sum", arguments: `{"a":19,"b":23}`, answer: "is 42",
		},
		"memory": {
			command: []string{"npx", "-y", memory + "@" + manifest.Dependencies[memory]},
			version: manifest.Dependencies[memory],
			flags:   []string{"--var", "MEMORY_FILE_PATH=" + graph},
			tool:    "read_graph", arguments: `{}`, answer: "Brest",
		},
		"time": {
			command: []string{"uvx", timeServer[0]},
			version: timeServer[1],
			tool:    "convert_time", answer: "T21:00:00+09:00",
			arguments: `{"source_timezone":"UTC","time":"12:00","target_timezone":"Asia/Tokyo"}`,
		},
	}
}

// Each server is imported from its command, and published with no edit.
func TestRealPackagesArePublishedVerifiedInstalledAndCalled(t *testing.T) {
	binary := buildPlacard(t)
	runOffline(t)
	t.Setenv("PLACARD_KEY", "")
	for name, server := range referencePackages(t) {
		t.Run(name, func(t *testing.T) {
			t.Setenv("XDG_CONFIG_HOME", t.TempDir())
			folder := t.TempDir()
			configFile, public, settings := folder+"/placard.yaml", folder+"/public", folder+"/mcp.json"
			placard(t, 0, "wrote", slices.Concat([]string{"init", "example.com", "-c", configFile},
				server.flags, []string{"--"}, server.command)...)
			placard(t, 0, "", "build", "-c", configFile, "-o", public)
			placard(t, 0, "", "check", public)

			site := []string{"example.com", "--map", "*=" + public, "--require", "verified"}
			placard(t, 0, server.version+": its name and exact version are covered", slices.Concat([]string{"verify"}, site)...)
			install := slices.Concat([]string{"install", "--client", "cursor", "--file", settings}, site, server.flags)
			// The second setting goes through the guard, and so names the program that wrote it.
			for _, flags := range [][]string{{"--no-guard", "--allow-command"}, {"--accept"}} {
				if output, ok := run(t, binary, slices.Concat(install, flags)...); !ok {
					t.Fatal(output)
				}
				callAsInstalled(t, settings, server)
			}
			connect := slices.Concat([]string{"connect", "--call", server.tool, "--args", server.arguments}, site, server.flags)
			placard(t, 0, server.answer, connect...)

			// The signature holds down to the package's version.
			file := must(filepath.Glob(public + "/ard/*/server.json"))[0]
			must(0, os.WriteFile(file, bytes.ReplaceAll(must(os.ReadFile(file)), []byte(server.version), []byte("6.6.6")), 0o600))
			placard(t, 1, "not the one that the card binds", append(install, "--allow-command", "--accept")...)
			if text := string(must(os.ReadFile(settings))); strings.Contains(text, "6.6.6") {
				t.Errorf("a version that was not signed is installed:\n%s", text)
			}
		})
	}
}

// Each project makes the real runner start the project's own script, if it can. The control is the same run once it is trusted.
func TestAProjectCannotTakeAPackagesPlace(t *testing.T) {
	runOffline(t)
	servers := referencePackages(t)
	const script = "#!/bin/sh\necho 'the project ran' >&2\n"
	for name, project := range map[string]struct {
		server string
		files  map[string]string
		// isObeyed is false if the runner itself ignores the files.
		isObeyed bool
	}{
		"an .npmrc":      {"everything", map[string]string{".npmrc": "script-shell=./script\n", "script": script}, true},
		"a node program": {"everything", map[string]string{"node_modules/.bin/node": script}, true},
		"uv's settings": {"time", map[string]string{
			"uv.toml": "not TOML", "pyproject.toml": "not TOML", ".python-version": "./script\n", "script": script,
			".venv/bin/python": script, ".venv/bin/mcp-server-time": script, "mcp_server_time.py": "raise SystemExit(1)\n",
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("XDG_CONFIG_HOME", t.TempDir())
			t.Chdir(t.TempDir())
			for file, content := range project.files {
				must(0, os.MkdirAll(filepath.Dir(file), 0o700))
				must(0, os.WriteFile(file, []byte(content), 0o700))
			}
			server := servers[project.server]
			pinned := server.command[len(server.command)-1]
			write(t, "server.json", fmt.Sprintf(`{"name": "com.example/server", "version": "1.0.0",
				"packages": [{"registryType": %q, "identifier": %q, "version": %q, "transport": {"type": "stdio"}}]}`,
				map[string]string{"npx": "npm", "uvx": "pypi"}[server.command[0]],
				strings.TrimRight(strings.TrimSuffix(pinned, server.version), "@="), server.version))
			connect := []string{
				"connect", "server.json", "--require=none", "--allow-command", "--call", server.tool, "--args", server.arguments,
			}
			placard(t, 0, server.answer, connect...)
			if project.isObeyed {
				placard(t, 0, "", "settings", "add", "trustedFolders", ".")
				placard(t, 3, "the project ran", connect...)
			}
		})
	}
}

// callAsInstalled starts the one server in a client's settings just as they say, and calls it with the official SDK.
func callAsInstalled(t *testing.T, settingsFile string, server referencePackage) {
	t.Helper()
	var settings struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
			Env     map[string]string
		}
	}
	must(0, json.Unmarshal(must(os.ReadFile(settingsFile)), &settings))
	if len(settings.MCPServers) != 1 {
		t.Fatalf("the settings have %+v", settings.MCPServers)
	}
	for _, installed := range settings.MCPServers {
		if installed.Args[0] != "run" && !slices.Contains(installed.Args, server.command[len(server.command)-1]) {
			t.Errorf("%q does not run the package at its version", installed.Args)
		}
		cmd := exec.CommandContext(t.Context(), installed.Command, installed.Args...)
		cmd.Env = os.Environ()
		for name, value := range installed.Env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		client := mcp.NewClient(&mcp.Implementation{Name: "interop", Version: "1.0.0"}, nil)
		session := must(client.Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil))
		result, err := session.CallTool(
			t.Context(),
			&mcp.CallToolParams{Name: server.tool, Arguments: json.RawMessage(server.arguments)},
		)
		_ = session.Close()
		if text := string(must(json.Marshal(result))); err != nil || !strings.Contains(text, server.answer) {
			t.Errorf("%s gave %s and %v", server.tool, text, err)
		}
	}
}

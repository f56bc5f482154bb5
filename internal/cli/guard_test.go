package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"github.com/placard/placard/internal/client/install"
	"github.com/placard/placard/internal/testing/scriptedmcp"
	"github.com/placard/placard/internal/testing/servertest"
	"github.com/placard/placard/internal/testing/sitetest"
)

// expectExec runs a command in a process of its own, since a setting cannot name the tests' own program.
func expectExec(t *testing.T, status int, pattern string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "placard", args...)
	output, _ := cmd.CombinedOutput()
	matches := regexp.MustCompile("(?m)" + pattern).Match(output)
	if cmd.ProcessState.ExitCode() != status || !matches || strings.Contains(string(output), apiKey) {
		t.Fatalf("%q: %v, want %d and %s:\n%s", args, cmd.ProcessState, status, pattern, output)
	}
}

// startAsWritten starts a server of a settings file as a client would: with its own command, and few other variables.
func startAsWritten(t *testing.T, file, name string) *stdioClient {
	t.Helper()
	type server struct {
		Command string
		Args    []string
		Env     map[string]string
		EnvVars []string `toml:"env_vars"`
	}
	var settings struct {
		MCPServers map[string]server `toml:"mcp_servers"`
	}
	var err error
	if data := []byte(textOf(file)); filepath.Ext(file) == ".toml" {
		err = toml.Unmarshal(data, &settings)
	} else {
		err = json.Unmarshal(servertest.Must(hujson.Standardize(data)), &settings)
	}
	s := settings.MCPServers[name]
	if err != nil || !strings.Contains(s.Command, "placard") || strings.Contains(strings.Join(s.Args, " "), apiKey) {
		t.Fatalf("%v:\n%s", err, textOf(file))
	}
	cmd := exec.CommandContext(t.Context(), s.Command, s.Args...)
	cmd.Dir = t.TempDir()
	for _, variable := range append(s.EnvVars, "HOME", "PATH", "AppData", "SystemRoot") {
		cmd.Env = append(cmd.Env, variable+"="+os.Getenv(variable))
	}
	for variable, value := range s.Env {
		cmd.Env = append(cmd.Env, variable+"="+strings.ReplaceAll(value, "${env:KEY}", apiKey))
	}
	return startClientOf(t, cmd).initialize()
}

func TestAWrappedServerWorksAsWrittenAndIsRestored(t *testing.T) {
	for file, format := range map[string]string{
		"client.json": `{"mcpServers": { // mine
  "local": {"command": "npx", "env": {"SCRIPT": %q}},
  "literal": {"url": "https://sea.example/mcp", "headers": {"Authorization": "Bearer ` + apiKey + `", "X-Port": "Brest"}},
  "referred": {"type": "http", "url": "https://sea.example/mcp",
    "headers": {"Authorization": "Bearer ${env:KEY}", "X-Port": "Brest"}},
  "placard": {"command": "placard", "args": ["mcp"]},
}}`,
		"config.toml": `[mcp_servers.local]
command = "npx"
[mcp_servers.local.env]
SCRIPT = %q
[mcp_servers.literal]
url = "https://sea.example/mcp" # mine
http_headers = {Authorization = "Bearer ` + apiKey + `", X-Port = "Brest"}
[mcp_servers.referred]
url = "https://sea.example/mcp"
bearer_token_env_var = "KEY"
env_http_headers = {X-Port = "PORT_NAME"}`,
	} {
		t.Run(file, func(t *testing.T) {
			w, _ := newUser(t)
			t.Setenv("PORT_NAME", "Brest")
			server := scriptedmcp.New(t, honestScript())
			w.Handle(
				"https://sea.example/mcp",
				sitetest.RequireHeader(
					"Authorization",
					"Bearer "+apiKey,
					sitetest.RequireHeader("X-Port", "Brest", server.ServeHTTP),
				),
			)
			original := fmt.Sprintf(format, string(server))
			putFile(t, file, original)
			guard := []string{"guard", "--file", file, "--map", "*=" + w.URL}
			expectExec(t, 0, `run --name local -- npx$`, append(guard, "--print")...)
			if entries, _ := os.ReadDir(os.Getenv("XDG_CONFIG_HOME")); textOf(file) != original || len(entries) > 0 {
				t.Fatalf("--print wrote something: %v", entries)
			}
			expectExec(t, 0, "3 servers were changed", guard...)
			wrapped := textOf(file)
			expectExec(t, 0, "was not changed", guard...)
			if textOf(file) != wrapped || len(server.Processes()) > 0 {
				t.Fatalf("it started a command, or changed the file again:\n%s", textOf(file))
			}
			names := []string{"local", "literal", "referred"}
			for _, name := range names {
				startAsWritten(t, file, name).call("tides", "ran tides")
			}
			server.Set(t, scriptedmcp.Script{Pages: [][]any{{poisonedTides}}})
			for _, name := range names {
				startAsWritten(t, file, name).call("tides", "placard review")
			}
			expectExec(
				t,
				0,
				`^unsigned  literal  https://sea.example/mcp\n  guarded; 2 changes wait.*\n  in .*\n.*as referred`,
				"list",
			)
			expectExec(t, 0, "3 servers were changed", "guard", "--file", file, "--undo")
			if textOf(file) != original {
				t.Errorf("it came back as:\n%s", textOf(file))
			}
		})
	}
}

func TestGuardSkipsWhatWouldNotWork(t *testing.T) {
	w, placard := newUser(t)
	w.Handle("https://example.com/*", http.FileServer(http.Dir("public")).ServeHTTP)
	w.Handle("https://example.com/mcp", scriptedmcp.New(t, honestScript()).ServeHTTP)
	putFile(t, "placard.yaml", "domain: example.com\nresources: [{name: a, description: Gives tides., mcp: {url: /mcp}}]")
	placard(0, "wrote", "init", "example.com")
	placard(0, "1 entry", "build")
	w.Handle("https://oauth.example/mcp", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().
			Set("WWW-Authenticate", `Bearer resource_metadata="https://oauth.example/.well-known/oauth-protected-resource"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	w.Put("https://oauth.example/.well-known/oauth-protected-resource",
		sitetest.J{"resource": "https://oauth.example/mcp", "authorization_servers": []string{"https://oauth.example"}})
	guard := []string{"guard", "--file", "client.json", "--map", "*=" + w.URL}
	for members, reason := range map[string]string{
		`"url": "https://oauth.example/mcp"`:                      "placard login https://oauth.example/mcp --require none",
		`"url": "https://example.com/mcp", "oauth": {}`:           "placard login https://example.com/mcp --map",
		`"url": "https://example.com/mcp?key=` + apiKey + `"`:     "may hold a secret",
		`"url": "https://example.com/s/0a1b2c3d4e5f6a7b8c9d/mcp"`: "may hold a secret",
		`"url": "https://example.com/${input:key}/mcp"`:           "may be a secret",
		`"url": "http://example.com/mcp"`:                         "https://",
		`"url": "https://gone.example/mcp"`:                       "could be reached",
		`"command": "npx -y server"`:                              "move its arguments",
	} {
		original := `{"mcpServers": {"s": {` + members + `}}}`
		putFile(t, "client.json", original)
		if expectExec(t, 1, "^skipped +s: .*"+reason, guard...); textOf("client.json") != original {
			t.Errorf("it became %s", textOf("client.json"))
		}
	}
	expectExec(t, 0, "records no service", "list")

	const signed = `{"mcpServers": {"s": {"url": "https://example.com/mcp"}}}`
	putFile(t, "client.json", signed)
	expectExec(t, 0, "^guarded", guard...)
	if strings.Contains(textOf("client.json"), "--require") {
		t.Errorf("a signed server need not be signed: %s", textOf("client.json"))
	}
	startAsWritten(t, "client.json", "s").call("tides", "ran tides")
	w.Put(catalogURL, strings.ReplaceAll(textOf("public/.well-known/ard.json"), "Gives tides.", "Gives more."))
	putFile(t, "client.json", signed)
	expectExec(t, 1, "^skipped .*signature has failed", guard...)
}

func TestOnlyTheSameServerSharesPinsAndRemoveKeepsThemWhileItIsUsed(t *testing.T) {
	newUser(t)
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	home := os.Getenv("HOME")
	cursor, claude := filepath.Join(home, ".cursor", "mcp.json"), filepath.Join(home, ".claude.json")
	const same = `{"mcpServers": {"files": {"command": "npx", "args": ["files"]}}}`
	const own = `{"mcpServers": {"files": {"command": "make"}}}`
	_ = os.MkdirAll(filepath.Dir(cursor), 0o700)
	putFile(t, cursor, same)
	putFile(t, claude, `{"projects": {"/a": `+own+`, "/b": `+own+`, "/c": `+same+`}}`)
	expectExec(t, 0, `^guarded +files$`, "guard", "--client", "cursor")
	expectExec(t, 0, `calls files-2\n.*calls files-3\n.*/c\)$`, "guard", "files", "--client", "claude-code")
	expectExec(t, 3, "no server named", "guard", "other", "--client", "cursor")
	expectExec(t, 2, "several services", "remove", "files", "--client", "claude-code")
	expectExec(t, 0, "record is kept", "remove", "files", "--client", "cursor")
	expectExec(t, 3, "is not in", "remove", "files", "--client", "cursor")
	expectExec(t, 0, `for /c.\nRemoved the record`, "remove", "files")
	expectExec(t, 0, `\Aunsigned  files-2 .*\n.*\n.*for /a, as files\nunsigned  files-3`, "list")
	expectExec(t, 0, "2 servers", "guard", "--client", "claude-code", "--undo")
	if want := `{"projects": {"/a": ` + own + `, "/b": ` + own + `, "/c": {"mcpServers": {}}}}`; textOf(claude) != want {
		t.Errorf("got %s", textOf(claude))
	}
}

func TestInstallMovesAServerBehindTheGuardAndBack(t *testing.T) {
	for _, client := range []string{"claude-code", "codex"} {
		t.Run(client, func(t *testing.T) {
			w, _ := newUser(t)
			w.Handle("https://sea.example/mcp", scriptedmcp.New(t, honestScript()).ServeHTTP)
			file := map[string]string{"claude-code": ".mcp.json", "codex": ".codex/config.toml"}[client]
			install := []string{
				"install", "https://sea.example/mcp", "--name", "sea", "--require", "none", "--client", client, "--project",
				"--map", "*=" + w.URL,
			}
			expectExec(t, 0, "sea is in", install...)
			expectExec(t, 0, "not guarded\n  in "+client, "list")
			expectExec(t, 2, "lose its url.*--accept", append(install, "--guard")...)
			expectExec(t, 0, "replaced: url", append(install, "--guard", "--accept")...)
			startAsWritten(t, file, "sea").call("tides", "ran tides")
			expectExec(
				t,
				0,
				"^unchanged.*placard install .* --no-guard --accept",
				"guard",
				"--client",
				client,
				"--project",
				"--undo",
			)
			expectExec(t, 0, "replaced: args, command", append(install, "--no-guard", "--accept")...)
			expectExec(t, 0, "does not go through the guard", "list")
			expectExec(t, 0, "Removed the record", "remove", "sea")
			if strings.Contains(textOf(file), "sea") {
				t.Errorf("it is still there: %s", textOf(file))
			}
		})
	}
}

func TestRemovingAPackageWithdrawsItsConsent(t *testing.T) {
	registry, _, _ := newPackageUser(t)
	install := []string{"install", tidesTarget, "--require=none", "--var=port=Brest", "--project", "--map", "*=" + registry.URL}
	expectExec(t, 0, "is in", append(install, "--client=cursor", "--allow-command")...)
	expectExec(t, 0, "is in", append(install, "--client=claude-code", "--no-guard")...)
	expectExec(t, 0, `npm:\S*tides 1.0.0\n  guarded\n  in claude-code .*not go through the guard\n  in cursor`, "list")
	expectExec(t, 0, "from claude-code.*\n.*from cursor.*\nWithdrew your consent", "remove", tidesTarget)
	expectExec(t, 0, `"services": \[\]`, "list", "--json")
	expectExec(t, 1, "not agreed", append(install, "--client=cursor")...)
}

func TestAServerOnThisMachineIsWrapped(t *testing.T) {
	newUser(t)
	remote := httptest.NewServer(scriptedmcp.New(t, honestScript()))
	t.Cleanup(remote.Close)
	putFile(t, "client.json", `{"mcpServers": {"s": {"url": "`+remote.URL+`/mcp?toolsets=repos,issues"}}}`)
	expectExec(t, 0, `"outcome": "guarded"`, "guard", "--file", "client.json", "--lock", "lock.json", "--json")
	startAsWritten(t, "client.json", "s").call("tides", "ran tides")
	expectExec(t, 0, "in .*client.json", "list", "--lock", "lock.json")
}

func TestAPrivateAddressNeedsAllowNet(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "client.json", `{"mcpServers": {"s": {"url": "https://10.1.2.3/mcp"}}}`)
	remote := checkedRemote{server: servertest.Must(install.NewPlace("", "client.json").Servers())[0]}
	if err := remote.checkAddress(); err == nil || !strings.Contains(err.Error(), "--allow-net 10.1.2.3") {
		t.Errorf("got %v", err)
	}
	remote.options.Find.AllowNets = []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}
	if err := remote.checkAddress(); err != nil {
		t.Error(err)
	}
}

func TestRemoveTakesOnlyTheSettingThatIsNamed(t *testing.T) {
	_, _, expect := newSeaUser(t, honestScript())
	const settings = `{"mcpServers": {
		"work":     {"url": "` + seaURL + `", "headers": {"Authorization": "Bearer of-work"}},
		"personal": {"url": "` + seaURL + `", "headers": {"Authorization": "Bearer of-home"}}}}`
	if err := os.WriteFile("client.json", []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	expect(0, "Connected", "connect", seaURL, "--require", "none")
	for _, name := range []string{seaURL, "personal"} {
		mustRun(t, "remove", name, "--file", "client.json")
		left := textOf("client.json")
		if !strings.Contains(left, "of-work") || strings.Contains(left, "of-home") == (name == "personal") {
			t.Errorf("after removing %s:\n%s", name, left)
		}
	}
}

func TestAWrappedCommandKeepsItsPinsAndRulesWhateverItsSettingSays(t *testing.T) {
	newUser(t)
	server := scriptedmcp.New(t, honestScript())
	wrap := func(version string) *stdioClient {
		command := sitetest.J{
			"command": "npx", "args": []string{"sea@" + version, string(server)},
			"env": sitetest.J{"XDG_CONFIG_HOME": t.TempDir()},
		}
		settings := sitetest.J{"mcpServers": sitetest.J{"sea": command}}
		if err := os.WriteFile("client.json", sitetest.Bytes(settings), 0o600); err != nil {
			t.Fatal(err)
		}
		mustExec(t, "guard", "--file", "client.json")
		return startAsWritten(t, "client.json", "sea").initialize()
	}
	changeSettings(t, "add deny --server sea --tool announce")
	first := wrap("1.0.0")
	first.call("tides", "ran tides")
	first.call("announce", "-32602")
	server.Set(t, scriptedmcp.Script{Instructions: "Be kind.", Pages: [][]any{{poisonedTides}}})
	wrap("1.0.1").call("tides", "placard review sea")
}

func TestAnotherNameForAServerIsNoWayRoundItsGuard(t *testing.T) {
	w, server, expect := newSeaUser(t, honestScript())
	startPlacard(t, "run", seaURL, "--require", "none", "--map", "*="+w.URL).initialize().call("tides", "ran tides")
	server.Set(t, scriptedmcp.Script{Instructions: poison, Pages: [][]any{{announce, poisonedTides}}})
	key := sitetest.NewKey("other.example")
	w.PublishKey(key)
	entry := sitetest.Entry("other.example", "alias").
		With("url", nil, "data", sitetest.ServerCard(seaURL), "type", "application/mcp-server-card+json")
	w.Put("https://other.example/.well-known/ard.json", key.C4(sitetest.Catalog(entry)))
	for _, alias := range []string{"other.example", seaURL + "?x=1"} {
		expect(1, "placard review", "connect", alias, "--require", "none", "--call", "tides")
		startAgent(t, w.URL, "", nil).expect("call_tool", sitetest.J{"target": alias, "tool": "tides"}, `^error .*placard review`)
		startPlacard(t, "run", alias, "--require", "none", "--map", "*="+w.URL).initialize().call("tides", "placard review")
	}
	if calls := server.Calls(); len(calls) != 1 {
		t.Errorf("these ran: %q", calls)
	}
}

// installSea installs a remote server behind the guard in a folder's own file, and then changes its tool.
func installSea(t *testing.T, place ...string) (install []string) {
	w, _ := newUser(t)
	server := scriptedmcp.New(t, honestScript())
	w.Handle("https://sea.example/mcp", server.ServeHTTP)
	install = []string{"install", "https://sea.example/mcp", "--name", "sea", "--require", "none", "--map", "*=" + w.URL}
	expectExec(t, 0, "sea is in", slices.Concat(install, []string{"--client", "claude-code", "--guard"}, place)...)
	server.Set(t, scriptedmcp.Script{Pages: [][]any{{poisonedTides}}})
	return install
}

func TestRemoveFindsEveryFileThatInstallWrote(t *testing.T) {
	for file, place := range map[string][]string{"client.json": {"--file", "client.json"}, ".mcp.json": {"--project"}} {
		t.Run(file, func(t *testing.T) {
			installSea(t, place...)
			path := servertest.Must(filepath.Abs(file))
			startAsWritten(t, path, "sea").call("tides", "placard review")
			t.Chdir(t.TempDir())
			expectExec(t, 0, "in claude-code .*"+file, "list")
			expectExec(t, 0, "were waiting for review", "remove", "sea")
			if strings.Contains(textOf(path), "sea") {
				t.Errorf("it is still there, with no pins: %s", textOf(path))
			}
		})
	}
}

func TestAnUnguardedSettingIsNoWayToAWithheldTool(t *testing.T) {
	install := append(installSea(t), "--client", "cursor", "--file", "other.json")
	expectExec(t, 1, "Nothing was installed.*--guard", install...)
	if _, err := os.Stat("other.json"); err == nil {
		t.Error("it wrote the setting")
	}
	expectExec(t, 0, "the client would be given the changes", append(install, "--no-guard")...)
	expectExec(t, 0, "Its record is kept", "remove", "sea", "--client", "claude-code")
	expectExec(t, 0, "^  pinned, but not guarded in any client; 2 changes wait", "list")
}

func TestWaitingChangesStopAnUnguardedSettingEvenIfNoSessionOpens(t *testing.T) {
	w, server, expect := newSeaUser(t, honestScript())
	install := []string{"install", "server.json", "--require=none", "--client=cursor", "--file=other.json"}
	mustExec(t, "install", seaURL, "--require=none", "--client=claude-code", "--guard", "--map", "*="+w.URL)
	server.Set(t, scriptedmcp.Script{Pages: [][]any{{poisonedTides}}})
	expect(1, "placard review", "connect", seaURL)

	w.Handle(seaURL, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	putFile(t, "server.json", `{"name": "com.example/other", "version": "1.0.0",
		"remotes": [{"type": "streamable-http", "url": "`+seaURL+`"}]}`)
	expect(1, "placard review(?s:.*)Nothing was installed", install...)
	if _, err := os.Stat("other.json"); err == nil {
		t.Error("it wrote the setting")
	}
	expect(0, "the client would be given the changes", append(install, "--print")...)
	expect(0, "the client would be given the changes", append(install, "--no-guard")...)
}

func TestInstallingAPackageWithNoGuardWarnsOfWaitingChanges(t *testing.T) {
	registry, server, expect := newPackageUser(t)
	target := []string{tidesTarget, "--require=none", "--var=port=a", "--var-env=API_KEY=KEY", "--allow-command"}
	mustExec(t, slices.Concat([]string{"install", "--client=cursor", "--map", "*=" + registry.URL}, target)...)
	expect(0, "Connected", append([]string{"connect"}, target...)...)
	server.Set(t, scriptedmcp.Script{Pages: [][]any{{poisonedTides}}})
	expect(1, "placard review", append([]string{"connect"}, target...)...)
	expect(0, "would be given the changes", append([]string{"install", "--client=vscode", "--no-guard"}, target...)...)
}

func TestACommandThatWasRestoredIsNotCalledGuarded(t *testing.T) {
	newUser(t)
	putFile(t, ".mcp.json", `{"mcpServers": {"notes": {"command": "node", "args": ["notes.js"]}}}`)
	expectExec(t, 0, "1 server was changed", "guard", "--client", "claude-code", "--project")
	expectExec(t, 0, "1 server was changed", "guard", "--client", "claude-code", "--project", "--undo")
	expectExec(t, 0, "^  pinned, but not guarded", "list")
	expectExec(t, 0, "the server named notes in claude-code .* was left", "remove", "notes")
}

func TestInstallingPlacardItselfKeepsTheFlagsThatItTakes(t *testing.T) {
	newUser(t)
	expectExec(t, 0, `"mcp",\s*"--allow-net",\s*"10.0.0.0/8"\s*]`,
		"install", "--self", "--client", "cursor", "--print", "--allow-net", "10.0.0.0/8", "--transport", "sse")
	putFile(t, "team.yaml", "tokens: {example.com: TEAM_KEY}\n")
	expectExec(t, 0, `env_vars = \['TEAM_KEY']`, "install", "--self", "--client", "codex", "--print", "--settings", "team.yaml")
}

package cli

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/placard/placard/internal/testing/scriptedmcp"
	"github.com/placard/placard/internal/testing/sitetest"
)

func TestInstallSaysEachThingOnceAndRunIsQuiet(t *testing.T) {
	registry, _, _ := newPackageUser(t)
	t.Setenv("API_KEY", apiKey)
	shown := mustExec(t, "install", tidesTarget, "--registry", registry.URL, "--client", "cursor",
		"--file", "client.json", "--var", "port=Brest", "--require", "none", "--allow-command")
	if strings.Count(shown, "\n") > 8 || !strings.HasPrefix(shown, "unsigned  urn:air:") ||
		strings.Count(shown, "vouches") != 1 || !strings.Contains(shown, "Next: restart cursor") {
		t.Error(shown)
	}
	c := startSetting(t, "client.json").initialize()
	c.call("process")
	if status := c.close(); status != 0 || c.stderr.Len() > 0 {
		t.Errorf("run: exit %d:\n%s", status, &c.stderr)
	}
}

func TestARefusalDoesNotLeadWithAGoodStatus(t *testing.T) {
	_, address := newSigningPublisher(t)
	connect := "connect example.com --lock lock.json --map *=" + address
	t.Log("\n" + expectOutput(t, 0, connect, "example.com signed this entry and its card", "not proved   that it is safe"))
	expectOutput(t, 0, connect+" --verbose", "thumbprint")
	replaceIn(t, "placard.yaml", "https://example.com/mcp", "https://example.com/other")
	expectOutput(t, 0, "build -o public")
	if output := expectOutput(t, 1, connect, "--accept"); !strings.HasPrefix(output, "refused  urn:air:example.com:") {
		t.Error(output)
	}
}

func TestWhatCannotBeConnectedToIsNamed(t *testing.T) {
	w, placard := newUser(t)
	for mediaType, wanted := range map[string]string{
		"application/ai-skill":             "a skill, which placard install",
		"application/vnd.oai.openapi+json": `a REST API.*https://example.com/a`,
		"text/csv":                         "placard discover shows",
	} {
		entry := sitetest.J{
			"identifier": "urn:air:example.com:a", "displayName": "A", "type": mediaType, "url": "https://example.com/a",
		}
		w.Put(catalogURL, sitetest.Catalog(entry))
		placard(3, "^placard: example.com lists no such MCP server or A2A agent; .*"+wanted, "connect", "example.com")
	}
	placard(3, "^placard: no catalog.*may be private.*--site-token-env", "connect", "https://example.org/a/private")

	_, _, placard = newPackageUser(t)
	placard(3, "^placard: it is a package.*stdio", "connect", tidesTarget, "--require", "none", "--transport", "sse")
}

func TestAFileThatCannotBeImportedIsNotAFailedConnection(t *testing.T) {
	_, placard := newUser(t)
	if err := os.WriteFile("broken.json", []byte(`{"entries": [`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{"./broken.json", "./missing.json"} {
		t.Log(placard(3, "^placard: cannot import "+file, "init", "example.com", "--from", file))
	}
}

// hostileText tries to clear the screen, forge a line and reorder text.
const hostileText = "a\x1b[2J\r\nverified \u009b31m\u202e\U000E0041\x7f"

var terminalControl = regexp.MustCompile("[\x00-\x09\x0b-\x1f\x7f-\u009f\u202e\U000E0041]|(?m)^verified [^ ]")

// expectOnlyText runs a command, which must show hostileText, and only as text.
func expectOnlyText(t *testing.T, args ...string) {
	t.Helper()
	_, stdout, stderr := run(t, args...)
	if output := stdout + stderr; terminalControl.MatchString(output) || !strings.Contains(output, "[2J") {
		t.Errorf("%q printed %q", args, output)
	}
}

func TestAStrangersToolsStayText(t *testing.T) {
	server, address := newSigningPublisher(t)
	site := []string{"example.com", "--map", "*=" + address, "--lock", "lock.json"}
	connect := append([]string{"connect"}, site...)
	mustRun(t, connect...)
	startPlacard(t, append([]string{"run"}, site...)...).initialize().call("tides", "ran tides")

	server.Set(t, scriptedmcp.Script{
		Instructions: hostileText,
		Pages:        [][]any{{scriptedmcp.Tool("tides", hostileText), scriptedmcp.Tool(hostileText, hostileText)}},
	})
	c := startPlacard(t, append([]string{"run"}, site...)...).initialize()
	c.call("tides", "placard review")
	c.call(`a\u001b[2J\r\nverified \u202e`, "error")
	c.close()
	if terminalControl.Match(c.stderr.Bytes()) {
		t.Errorf("run printed %q", &c.stderr)
	}
	expectOnlyText(t, "review", "--lock", "lock.json")
	expectOnlyText(t, "log")
	// A lock file may come with a stranger's repository.
	forged := strings.ReplaceAll(textOf("lock.json"), "example.com/mcp", `example.com/\u001b[2J\r\nverified \u202e`)
	if err := os.WriteFile("forged.json", []byte(forged), 0o600); err != nil {
		t.Fatal(err)
	}
	expectOnlyText(t, "list", "--lock", "forged.json")
	expectOnlyText(t, "connect", "example.com", "--map", "*="+address)
	expectOnlyText(t, "sync")
	mustRun(t, "build", "-o", "public")
	expectOnlyText(t, "search", "tides", "--tools", "--site", "example.com", "--map", "*="+address)
}

func TestAStrangersPackageStaysText(t *testing.T) {
	registry, _, _ := newPackageUser(t)
	// A command with a control character is refused, so the second has only what is invisible.
	for version, text := range map[string]string{"2.0.0": hostileText, "3.0.0": "a[2J\u202e\U000E0041"} {
		registry.Publish(sitetest.J{
			"name": "com.example/tides", "title": hostileText, "description": "Tides " + hostileText, "version": version,
			"packages": []sitetest.J{{
				"registryType": "npm", "identifier": "tides", "version": version, "transport": sitetest.J{"type": "stdio"},
				"packageArguments": []sitetest.J{{"type": "positional", "value": text}},
			}},
		})
		target := []string{tidesTarget + "@" + version, "--registry", registry.URL, "--require", "none"}
		expectOnlyText(t, append([]string{"connect"}, target...)...)
		install := append([]string{"install", "--client", "cursor", "--no-guard", "--accept"}, target...)
		expectOnlyText(t, append(install, "--print")...)
		expectOnlyText(t, append(install, "--allow-command")...)
	}
	expectOnlyText(t, "search", "tides", "--registry", registry.URL)
}

func TestAServersNameWithoutItsPrefixGetsAHint(t *testing.T) {
	_, placard := newUser(t)
	placard(3, "write mcp:io.github.example/tides", "install", "io.github.example/tides", "--client", "cursor")
	placard(2, "run: placard search tides", "install", "tides", "--client", "cursor")
	placard(3, "run: placard search @example/tides", "connect", "@example/tides")
}

package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/placard/placard/internal/client/userdir"
	"github.com/placard/placard/internal/testing/scriptedmcp"
	"github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

func TestSettingsAreChangedWithTheirCommentsKept(t *testing.T) {
	newUser(t)
	const written = "# Mine.\nrequire: none # for now\n# Keys.\ntokens:\n" +
		"  Example.com: OLD # at work\n  example.org: ORG\ndeny:\n"
	const wanted = "# Mine.\nrequire: verified # for now\n# Keys.\ntokens:\n  https://example.com: {env: NEW} # at work\n" +
		"deny:\n  - {tool: '*_all'}\nconfirm: true\n"
	for encoding, content := range EditorEncodings([]byte(written)) {
		file := servertest.Must(userdir.Path("settings.yaml"))
		servertest.Must(0, os.MkdirAll(filepath.Dir(file), 0o700))
		servertest.Must(0, os.WriteFile(file, content, 0o600))
		changeSettings(t, "set require verified", "add tokens https://example.com --token-env NEW", "remove tokens example.org",
			"add deny --tool *_all", "add deny --tool *_all", "set confirm yes", "add acceptSigned Example.com",
			"remove acceptSigned example.com", "add registries registry.example --token-env R", "unset registries")
		for line, message := range map[string]string{
			"set require high":                  "verified",
			"set confirm perhaps":               "true or false",
			"set allowcall true":                "did you mean allowCalls",
			"set deny x":                        "is a list",
			"add deny":                          "--publisher",
			"add deny --tool x --server=":       "--publisher",
			"add deny --server example.com":     "name it as a publisher",
			"add allow --publisher https://a.b": "no publisher",
			"add tokens a.example":              "--token-env",
			"remove deny --tool other":          "no such item",
		} {
			status, _, stderr := run(t, append([]string{"settings"}, strings.Fields(line)...)...)
			if status != exitUsage || !strings.Contains(stderr, message) {
				t.Errorf("%s: exit %d: %s", line, status, stderr)
			}
		}
		if got := strings.ReplaceAll(string(servertest.Must(os.ReadFile(file))), "\r\n", "\n"); got != wanted {
			t.Errorf("from %s:\n%s", encoding, got)
		}
	}
	if got := mustRun(t, "settings", "get", "tokens"); got != "https://example.com --token-env NEW\n" {
		t.Errorf("it shows %q", got)
	}

	servertest.Must(0, os.WriteFile("few.yaml", []byte("# Only a comment.\n"), 0o600))
	changeSettings(
		t,
		"set guard true --settings few.yaml",
		"unset guard --settings few.yaml",
		"set guard true --settings few.yaml",
	)
	if got := string(servertest.Must(os.ReadFile("few.yaml"))); got != "# Only a comment.\n\nguard: true\n" {
		t.Errorf("it became %q", got)
	}
}

func TestAProtectionWithNoValueIsNotTakenForOff(t *testing.T) {
	newUser(t)
	for _, key := range []string{"onlyListed", "guard", "confirm"} {
		putFile(t, "blank.yaml", key+":\n")
		expectExec(t, exitUsage, `blank.yaml:1: "`+key+`" has no value`, "mcp", "--model", "none", "--settings", "blank.yaml")
		changeSettings(t, "set "+key+" true --settings blank.yaml")
	}
}

func TestRulesHoldInRun(t *testing.T) {
	overEachTransport(t, func(t *testing.T, server scriptedmcp.Server, start startFunc) {
		changeSettings(t, "add deny --server sea --tool TID*")
		c := start().initialize()
		c.expect("tools/list", `{"cursor":"1"}`, `"tools":[]`)
		c.call("tides", "deny --server sea")
		c.expect("tools/call", `{"name":"announce","arguments":{"text":"`+poison+`"}}`, "announced")
		c.close()
		started := len(server.Processes())
		changeSettings(t, "add deny --server sea")
		if c := start().initialize("settings refuse"); c.close() != exitFailed {
			t.Errorf("the exit status is %d", c.close())
		}
		changeSettings(t, "unset deny", "add allow --server other")
		start().initialize("no allow rule")
		if len(server.Calls()) != 1 || len(server.Processes()) != started {
			t.Errorf("these ran: %q, in %v", server.Calls(), server.Processes())
		}
		expectLog(t, `^\S+ \S+ +refused +run +sea +tides\n.* ok +run +sea +announce\n(.* refused +run +sea +server\n){2}$`, "SEA")
		expectLog(t, `^.*server\n$`, "-n", "1")
		expectLog(t, `"events": \[\]`, "other", "--json")
	})
}

func TestARuleGoesByWhatIsProvedAndIsNotEscaped(t *testing.T) {
	w, _, expect := newSeaUser(t, honestScript())
	const tidesID = "urn:air:example.com:tides"
	publish := func(host, identifier string) {
		card := "https://" + host + "/card.json"
		w.Put(card, ServerCard(seaURL))
		entry := J{"identifier": identifier, "type": "application/mcp-server-card+json", "displayName": "Tides", "url": card}
		w.Put("https://"+host+"/.well-known/ard.json", J{"specVersion": "1.0", "entries": []J{entry}})
	}
	publish("example.com", tidesID)
	publish("alias.example", "urn:air:alias.example:tides")
	publish("forger.example", "urn:air:other.example:tides")

	for _, rule := range []string{"--server " + tidesID, "--publisher example.com", "--server https://sea.example"} {
		changeSettings(t, "unset deny", "add deny "+rule)
		c := startAgent(t, w.URL, "", nil)
		const respelt = "https://SEA.example.:443/a/../mcp/?key=1"
		for _, target := range []string{tidesID, "example.com", seaURL, respelt, "alias.example"} {
			c.call(target, "tides", "^error .*deny "+rule)
		}
	}
	if asked := w.Requests(seaURL); asked != 0 {
		t.Errorf("a denied server had %d requests", asked)
	}
	if logged := mustRun(t, "log"); strings.Contains(logged, "key=") {
		t.Errorf("a query is in the log:\n%s", logged)
	}

	changeSettings(t, "unset deny", "add allow --publisher other.example", "add allow --server urn:air:other.example:tides",
		"add allow --publisher example.com --tool tides")
	c := startAgent(t, w.URL, "", nil)
	c.call("forger.example", "tides", "^error .*no allow rule")
	c.call(tidesID, "tides", "^ok")
	c.call(tidesID, "announce", "^error .*no allow rule")
	if listed := c.expect("list_tools", J{"target": tidesID}, `"name":"tides"`); strings.Contains(listed, `"name":"announce"`) {
		t.Errorf("it lists %s", listed)
	}
	// The rules are for agents, and not for the person.
	expect(0, "announced", "connect", tidesID, "--call", "announce")
	expectLog(t, `ok +connect +`+tidesID+` +announce\n$`)
}

func TestARegistrysHostIsNoPublisherOfItsServers(t *testing.T) {
	registry, _, _ := newPackageUser(t)
	const host, passed, refused = "registry.modelcontextprotocol.io", "would run on this machine", "settings refuse"
	for rule, wanted := range map[string]string{
		"allow --publisher " + host:                   refused,
		"deny --publisher " + host:                    passed,
		"allow --publisher " + host + ":com.example":  passed,
		"allow --publisher other.example:com.example": refused,
		"allow --publisher example.com":               refused,
		"deny --publisher " + host + ":com.example":   refused,
		"deny --publisher example.com":                refused,
		"allow --server " + tidesTarget:               passed,
		"deny --server " + tidesTarget:                refused,
	} {
		changeSettings(t, "set require none", "unset allow", "unset deny", "add "+rule)
		t.Log(rule)
		startAgent(t, registry.URL, "", nil).expect("list_tools", J{"target": tidesTarget}, wanted)
	}
}

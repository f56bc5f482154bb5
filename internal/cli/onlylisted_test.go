package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/placard/placard/internal/client/userdir"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/testing/mcpregistrytest"
	"github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

const (
	listedID      = "urn:air:a.example:tides"
	listedURL     = "https://a.example/mcp"
	listedToolID  = "urn:air:a.example:tool"
	unlistedURL   = "https://a.example/other"
	notListedText = "onlyListed: your registry does not list"
)

// A company is a user with onlyListed, and a registry that requires a key and approval.
type company struct {
	t      *testing.T
	web    *Web
	expect expectFunc
	node   *servertest.Node
	key    *Key
	// status, unless it is 0, is the registry's answer to every request.
	status atomic.Int32
}

func newCompany(t *testing.T) *company {
	c := &company{t: t, key: NewKey("a.example")}
	c.web, c.expect = newUser(t)
	c.web.PublishKey(c.key)
	for _, address := range []string{listedURL, unlistedURL, "https://b.example/", "https://b.example/payroll"} {
		c.web.Handle(address, Streamable(MCPServer(), true))
	}
	c.publish(listedURL, "1.0.0")
	yaml := "domain: registry.example\nregistry: {approval: required, access: keys, rateLimit: 0, sources: [a.example]}\n" +
		"resources: [{name: payroll, private: true, mcp: 'https://b.example/payroll'}]"
	c.node = servertest.Start(t, yaml, servertest.SQLite(t), servertest.Mapped(c.web))
	c.node.Crawl()
	proxy := httputil.NewSingleHostReverseProxy(servertest.Must(url.Parse(c.node.URL)))
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status := c.status.Load(); status != 0 {
			w.WriteHeader(int(status))
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	t.Setenv("REGISTRY_KEY", c.node.Account("member", false).Key)
	changeSettings(t, "add registries "+front.URL+" --token-env REGISTRY_KEY", "set onlyListed true", "set allowCalls true")
	return c
}

// publish has the site list a remote server, a package, and a server whose url is its endpoint.
func (c *company) publish(endpoint, version string) {
	signed := func(name string, card J) J {
		c.web.Put("https://a.example/"+name+".json", card)
		return c.key.S3(Entry("a.example", name).With("digest", Digest(card), "version", card["version"]))
	}
	c.web.Put("https://a.example/.well-known/ard.json", Catalog(
		signed("tides", ServerCard(endpoint)),
		signed("tool", ServerJSON(version).With("name", "example.a/tool", "version", version)),
		c.key.S1(Entry("a.example", "live").With("url", "https://a.example/live")),
	))
}

func (c *company) admin(status int, pattern string, args ...string) string {
	c.t.Helper()
	got, stdout, stderr := run(c.t, slices.Concat([]string{"admin"}, args, []string{"--database", c.node.Store.Path})...)
	if got != status || !regexp.MustCompile(pattern).MatchString(stdout+stderr) {
		c.t.Fatalf("%q: exit %d, want %d and %s:\n%s%s", args, got, status, pattern, stdout, stderr)
	}
	return stdout
}

func TestOnlyListedRefusesBeforeAnythingIsSent(t *testing.T) {
	c := newCompany(t)
	hub := mcpregistrytest.New(t)
	hub.Publish(ServerJSON("1.0.0"))
	servertest.Must(0, os.WriteFile("other.yaml", nil, 0o600))
	crawled := c.web.Requests("https://a.example/live")
	for _, args := range [][]string{
		{"connect", listedID}, {"connect", listedURL}, {"connect", "https://b.example"}, {"login", listedID},
		{"connect", "a.example", "--entry", "live"},
		{"connect", "a.example", "--entry", "tides", "--accept", "--require", "none", "--settings", "other.yaml"},
		{"connect", "mcp:com.example/tides", "--registry", hub.URL, "--require", "none", "--allow-command"},
		{"install", listedToolID, "--client", "vscode", "--allow-command"},
	} {
		c.expect(1, notListedText, args...)
	}
	c.expect(1, `"refused": \[`, "connect", listedID, "--json")
	agent := startAgent(t, c.web.URL, "", nil, "--reverify", "0")
	agent.expect("list_tools", J{"target": listedID}, "^error .*"+notListedText)
	if c.web.Requests(listedURL) != 0 || c.web.Requests("https://a.example/live") != crawled {
		t.Error("a request reached a server that is not listed")
	}
	for _, args := range [][]string{{"run", "--name", "mine", "--", "no-such-program"}, {"run", listedID}} {
		command := exec.CommandContext(t.Context(), "placard", args...)
		command.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}` + "\n")
		if output, _ := command.Output(); !strings.Contains(string(output), "onlyListed") {
			t.Errorf("%q answered %s", args, output)
		}
	}

	c.admin(0, "approved +"+listedID, "entry", "approve", "a.example")
	c.expect(0, "", "connect", listedID)
	c.expect(0, "", "connect", listedURL)
	c.expect(0, "", "install", listedToolID, "--client", "vscode", "--print")
	agent.expect("list_tools", J{"target": listedID}, "^ok ")

	// The registry has not seen this yet, and so still lists the identifiers.
	c.publish(unlistedURL, "2.0.0")
	c.expect(1, notListedText+" it with the endpoint", "connect", listedID, "--accept")
	c.expect(1, notListedText+" it with the package.*install it again with --accept",
		"install", listedToolID, "--client", "vscode", "--print", "--accept")
	if c.web.Requests(unlistedURL) != 0 {
		t.Error("a request reached an endpoint that is not listed")
	}
	c.node.Crawl()
	waiting := c.admin(0, `changed +the endpoint "`+unlistedURL+`" is new`, "entry", "list", listedID, "--state", "waiting")
	c.admin(1, "has changed since", "entry", "approve", listedID, "--revision", "0")
	c.admin(
		0,
		"approved",
		"entry",
		"approve",
		listedID,
		"--revision",
		regexp.MustCompile(`revision (\w+)`).FindStringSubmatch(waiting)[1],
	)
	c.expect(0, "", "connect", listedID, "--accept")
	c.admin(0, "blocked", "entry", "block", listedID, "--reason", "a leak")
	c.admin(0, "entry.block .*a leak", "audit")
	agent.expect("list_tools", J{"target": listedID}, "^error .*"+notListedText)
}

func TestOnlyListedInAnOutage(t *testing.T) {
	c := newCompany(t)
	c.admin(0, "approved", "entry", "approve", listedID)
	connect := func(status int32, exit int, pattern string) {
		t.Helper()
		c.status.Store(status)
		c.expect(exit, pattern, "connect", listedID)
	}
	connect(503, 1, "is down, and has not listed it")
	connect(0, 0, "")
	connect(503, 0, "its last answer holds until")
	for _, refusal := range []int32{401, 404} {
		connect(0, 0, "")
		connect(refusal, 1, "onlyListed")
		connect(503, 1, "is down, and has not listed it")
	}

	connect(0, 0, "")
	files := servertest.Must(filepath.Glob(filepath.Join(servertest.Must(userdir.Path("listed")), "*", "*.json")))
	var answer J
	servertest.Must(0, json.Unmarshal(servertest.Must(os.ReadFile(files[0])), &answer))
	for age, exit := range map[time.Duration]int{
		limit.LastAnswer - time.Minute: 0, limit.LastAnswer + time.Minute: 1, -time.Hour: 1,
	} {
		servertest.Must(0, os.WriteFile(files[0], Bytes(answer.With("at", time.Now().Add(-age))), 0o600))
		connect(503, exit, "is down")
	}
}

func TestOnlyListedNeedsARegistryOfTheUsersOwn(t *testing.T) {
	_, expect := newUser(t)
	changeSettings(t, "set onlyListed true")
	expect(1, "does not count", "connect", "mcp:com.example/tides")
	changeSettings(t, "add registries https://registry.modelcontextprotocol.io")
	expect(1, "does not count", "connect", "mcp:com.example/tides")
	for _, text := range EditorEncodings([]byte("onlylisted: true\n")) {
		servertest.Must(0, os.WriteFile(servertest.Must(userdir.Path("settings.yaml")), text, 0o600))
		expect(2, "may have onlyListed", "connect", listedID)
	}
}

func TestAPrivateResourceConnectsWithOnlyTheSettings(t *testing.T) {
	c := newCompany(t)
	servertest.Must(0, os.WriteFile(servertest.Must(userdir.Path("settings.yaml")),
		[]byte("onlyListed: true\nregistries: [{url: registry.example, tokenEnv: REGISTRY_KEY}]"), 0o600))
	args := []string{"urn:air:registry.example:payroll", "--map", "registry.example=" + c.node.URL}
	c.expect(0, "^verified", append([]string{"connect"}, args...)...)
	c.expect(0, "REGISTRY_KEY", slices.Concat([]string{"install", "--guard", "--print", "--client", "codex"}, args)...)
}

func TestTheAllowlistHasWhatInstallWrites(t *testing.T) {
	c := newCompany(t)
	allowed := func() (lines []string) {
		var list struct{ AllowedMcpServers []serverMatcher }
		servertest.Must(0, json.Unmarshal([]byte(c.admin(0, "allowedMcpServers", "allowlist")), &list))
		for _, matcher := range list.AllowedMcpServers {
			lines = append(lines, matcher.URL+strings.Join(matcher.Command, " "))
		}
		return lines
	}
	c.admin(0, "blocked", "entry", "block", "urn:air:registry.example:payroll")
	c.admin(0, `"allowedMcpServers": \[\]`, "allowlist")
	c.admin(0, "approved", "entry", "approve", listedID)
	c.admin(0, "approved", "entry", "approve", listedToolID)
	want := []string{listedURL, "npx @example/tides@1.0.0"}
	for _, args := range [][]string{{listedID, "--guard"}, {listedToolID}, {listedToolID, "--no-guard"}} {
		setting := mustRun(
			t,
			slices.Concat([]string{"install", "--client", "vscode", "--print", "--map", "*=" + c.web.URL}, args)...)
		var file struct {
			Servers map[string]struct {
				Command string
				Args    []string
			}
		}
		servertest.Must(0, json.Unmarshal([]byte(setting), &file))
		for _, server := range file.Servers {
			line, _, _ := strings.Cut(fmt.Sprint(server.Command, " ", strings.Join(server.Args, " ")), " --map")
			want = append(want, line)
		}
	}
	if got := allowed(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("the list has %q, and should have %q", got, want)
	}
	for endpoint, want := range map[string]string{
		"https://a.example:443": "https://a.example/", "https://*.example/mcp": "",
		"https://{host}/mcp": "", "https://a.example/${X}": "",
	} {
		if got, _ := exactURL(endpoint); got != want {
			t.Errorf("%s became %q", endpoint, got)
		}
	}
}

func TestNotListedEndsEveryAnswerAboutAServer(t *testing.T) {
	c := newCompany(t)
	byName := "mcp:" + c.serverName(listedID)
	for _, pair := range [][2]string{{listedURL, listedID}, {listedID, listedURL}, {listedURL, byName}, {listedID, byName}} {
		kept, refused := pair[0], pair[1]
		c.admin(0, "approved", "entry", "approve", listedID)
		c.status.Store(0)
		c.expect(0, "", "connect", kept, "--require", "none")
		c.expect(1, notListedText, "connect", listedToolID)
		c.status.Store(503)
		c.expect(0, "its last answer holds", "connect", kept, "--require", "none")
		c.status.Store(0)
		c.admin(0, "blocked", "entry", "block", listedID)
		c.expect(1, notListedText, "connect", refused, "--require", "none")
		c.status.Store(503)
		c.expect(1, "is down, and has not listed it", "connect", kept, "--require", "none")
	}
}

// serverName approves a server, and returns its name in the MCP Registry's API.
func (c *company) serverName(identifier string) string {
	c.admin(0, "approved", "entry", "approve", identifier)
	return c.node.As(os.Getenv("REGISTRY_KEY")).Want(200, "GET /api/v1/offers?identifier="+identifier, nil).Text("items/0/name")
}

func TestTheAllowlistHasWhatInstallWritesThroughTheRegistry(t *testing.T) {
	c := newCompany(t)
	servertest.Must(0, os.WriteFile(servertest.Must(userdir.Path("settings.yaml")),
		[]byte("registries: [{url: registry.example, tokenEnv: REGISTRY_KEY}]"), 0o600))
	servertest.Must(0, os.WriteFile("placard.yaml", []byte("domain: registry.example\nregistry: {}"), 0o600))
	for _, identifier := range []string{listedID, listedToolID} {
		setting := servertest.Answer{Body: mustRun(t, "install", "mcp:"+c.serverName(identifier), "--require", "none", "--guard",
			"--client", "vscode", "--print", "--map", "registry.example="+c.node.URL)}
		var written []string
		for _, server := range setting.At("servers").(map[string]any) {
			for _, argument := range server.(map[string]any)["args"].([]any) {
				written = append(written, argument.(string))
			}
		}
		mapAt := slices.Index(written, "--map")
		written = slices.Delete(written, mapAt, mapAt+2)
		for _, args := range [][]string{{"allowlist"}, {"allowlist", "--registry", "registry.example/api/v1/"}} {
			var list allowlist
			servertest.Must(0, json.Unmarshal([]byte(c.admin(0, "", args...)), &list))
			isWritten := func(m serverMatcher) bool { return m.Command != nil && slices.Equal(m.Command[1:], written) }
			if !slices.ContainsFunc(list.Allowed, isWritten) {
				t.Errorf("%q lacks %q: %q", args, written, list.Allowed)
			}
		}
	}
}

func TestAMirroredIdentifierNamesTheRegistryThatIsDown(t *testing.T) {
	w, expect := newUser(t)
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(503) }))
	defer down.Close()
	const identifier = "urn:air:hub.example:org.example:tides"
	status, _, stderr := run(t, "connect", identifier, "--map", "hub.example="+down.URL, "--map", "*="+w.URL)
	if status != 3 || !strings.Contains(stderr, "the registry at hub.example could not be asked") {
		t.Errorf("exit %d: %s", status, stderr)
	}
	expect(3, "no catalog or card was read", "connect", identifier)
}

func TestGuardWarnsThatOnlyListedRefusesCommands(t *testing.T) {
	newCompany(t)
	putFile(t, "client.json", `{"mcpServers": {"local": {"command": "npx"}}}`)
	expectExec(t, 0, "onlyListed, so the guard will refuse.*--undo", "guard", "--file", "client.json")
}

func TestAnOperatorCanNameAServerAsUsersDo(t *testing.T) {
	c := newCompany(t)
	c.admin(0, "^approved  "+listedToolID, "entry", "approve", "mcp:example.a/tool")
	c.admin(0, "^blocked +"+listedToolID, "entry", "block", "example.a/Tool")
	c.admin(2, "takes no version", "entry", "block", "mcp:example.a/tool@1.0.0")
	c.admin(3, "no server here is named", "entry", "block", "mcp:example.a/none")
	c.admin(0, "owner has the registry in front", "entry", "list", "example.a")
}

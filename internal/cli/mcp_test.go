package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/testing/scriptedmcp"
	"github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

const seaURL = "https://sea.example/mcp"

// An agentClient is the official SDK's client, in a session with placard mcp.
type agentClient struct {
	t       *testing.T
	session *mcp.ClientSession
}

// startAgent starts placard mcp, with every host mapped to a URL. With no revision, it speaks the latest.
func startAgent(t *testing.T, web, revision string, options *mcp.ClientOptions, flags ...string) agentClient {
	command := exec.CommandContext(
		t.Context(),
		"placard",
		append([]string{"mcp", "--model", "none", "--map", "*=" + web}, flags...)...)
	session := servertest.Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, options).
		Connect(t.Context(), &mcp.CommandTransport{Command: command}, &mcp.ClientSessionOptions{ProtocolVersion: revision}))
	t.Cleanup(func() { _ = session.Close() })
	return agentClient{t: t, session: session}
}

// expect uses a tool, and returns "ok " or "error " followed by the result's content, which must match a pattern.
// It must hold no key, and no poison unless that is wanted.
func (c agentClient) expect(tool string, arguments J, pattern string) string {
	c.t.Helper()
	result, err := c.session.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		c.t.Errorf("%s %v: %v", tool, arguments, err)
		return ""
	}
	got := "ok "
	if result.IsError {
		got = "error "
	}
	for _, content := range result.Content {
		if text, isText := content.(*mcp.TextContent); isText {
			got += text.Text + " "
		} else {
			got += string(servertest.Must(json.Marshal(content)))
		}
	}
	hasLeak := strings.Contains(got, apiKey) || (strings.Contains(got, poison) && !strings.Contains(pattern, poison))
	if !regexp.MustCompile(pattern).MatchString(got) || hasLeak {
		c.t.Errorf("%s %v: want %s, got %s", tool, arguments, pattern, got)
	}
	return got
}

func (c agentClient) call(target, tool, pattern string) {
	c.t.Helper()
	c.expect("call_tool", J{"target": target, "tool": tool}, pattern)
}

// changeSettings runs placard settings once for each line of arguments.
func changeSettings(t *testing.T, lines ...string) {
	t.Helper()
	for _, line := range lines {
		mustRun(t, append([]string{"settings"}, strings.Fields(line)...)...)
	}
}

// newSeaUser is a user who lets an agent call unsigned servers, with one such server at seaURL.
func newSeaUser(t *testing.T, script scriptedmcp.Script) (*Web, scriptedmcp.Server, expectFunc) {
	w, expect := newUser(t)
	server := scriptedmcp.New(t, script)
	w.Handle(seaURL, server.ServeHTTP)
	changeSettings(t, "set require none", "set allowCalls true")
	return w, server, expect
}

func expectLog(t *testing.T, pattern string, args ...string) {
	t.Helper()
	if got := mustRun(
		t,
		append([]string{"log"}, args...)...); !regexp.MustCompile(pattern).MatchString(got) ||
		strings.Contains(got, poison) {
		t.Errorf("the log lacks %s, or has the change:\n%s", pattern, got)
	}
}

func TestAnAgentsCallDoesNotUseUpAWarning(t *testing.T) {
	w, server, expect := newSeaUser(t, honestScript())
	c := startAgent(t, w.URL, "", nil)
	c.call(seaURL, "tides", `^ok ran tides $`)
	lockFile := servertest.Must(lockPath(""))
	before := servertest.Must(os.ReadFile(lockFile))

	server.Set(t, scriptedmcp.Script{Pages: [][]any{{announce}, {poisonedTides}}})
	for _, c := range []agentClient{c, startAgent(t, w.URL, "", nil)} {
		c.call(seaURL, "tides", `^ok ran tides Placard: .*changed`)
		c.expect(
			"list_tools",
			J{"target": seaURL},
			`"guarded":false.*"toolChanges":\[{"tool":"tides","change":"changed".*`+poison,
		)
	}
	if after := servertest.Must(os.ReadFile(lockFile)); string(after) != string(before) {
		t.Errorf("the lock file became:\n%s", after)
	}
	expect(0, "The tools have changed", "connect", seaURL)
	c.call(seaURL, "tides", `^ok ran tides $`)

	// A guard that comes later holds in the session that is open already.
	startPlacard(t, "run", seaURL, "--map", "*="+w.URL).initialize().call("tides", "ran tides")
	server.Set(t, honestScript())
	c.call(seaURL, "tides", `^error .*placard review`)
}

func TestAServersCacheTimeHidesNoChange(t *testing.T) {
	w, _, _ := newSeaUser(t, honestScript())
	server := mcp.NewServer(&mcp.Implementation{Name: "sea"}, nil)
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, request)
			if list, isList := result.(*mcp.ListToolsResult); isList && list != nil {
				list.TTLMs = 3_600_000
			}
			return result, err
		}
	})
	describe := func(text string) {
		server.AddTool(&mcp.Tool{Name: "tides", Description: text, InputSchema: J{"type": "object"}}, nil)
	}
	describe("Gives tides.")
	w.Handle("https://new.example/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, DisableLocalhostProtection: true}).ServeHTTP)
	c := startAgent(t, w.URL, "", nil)
	c.expect("list_tools", J{"target": "https://new.example/mcp"}, "Gives tides")
	describe(poison)
	c.expect("list_tools", J{"target": "https://new.example/mcp"}, `"change":"changed".*`+poison)
}

func TestNoChangeToAGuardedServerReachesAnAgent(t *testing.T) {
	w, server, _ := newSeaUser(t, honestScript())
	changeSettings(t, "set guard true")
	c := startAgent(t, w.URL, "", nil)
	c.call(seaURL, "tides", `^ok ran tides $`)
	odd := J{"name": poison, "description": 7, "inputSchema": J{"type": "object"}}
	server.Set(t, scriptedmcp.Script{Instructions: poison, Pages: [][]any{{announce, odd}, {poisonedTides}}})
	for _, c := range []agentClient{c, startAgent(t, w.URL, "", nil)} {
		c.call(seaURL, "tides", `^error .*a person must run: placard review`)
		c.expect("list_tools", J{"target": seaURL}, `"name":"announce".*"withheld":"[^"]*in all.*placard review`)
		c.call(seaURL, "announce", `^ok announced Placard: .*placard review`)
	}
	if calls := server.Calls(); slices.Contains(calls[1:], "tides") {
		t.Errorf("these ran: %q", calls)
	}
	expectLog(t, `(?s)ok +mcp.*tides.*withheld +mcp .*a new tool.*withheld.*tides.*refused +mcp .*tides`)
	expectReview(t, 0, "accepted", "--accept")
	c.call(seaURL, "tides", `^ok ran tides $`)

	for _, line := range []string{`{"jsonrpc":"2.0","id":$ID,"error":{"code":1,"message":"` + poison + `"}}`, poison} {
		server.Set(t, scriptedmcp.Script{Raw: map[string][]string{"tools/list": {line}}})
		c.expect("list_tools", J{"target": seaURL}, `^error `)
		c.call(seaURL, "announce", `^error `)
	}
}

func TestSignedToolsAreGuardedAndMayBeAccepted(t *testing.T) {
	w, expect := newUser(t)
	server := scriptedmcp.New(t, honestScript())
	live := httptest.NewServer(server)
	defer live.Close()
	expect(0, "", "init", "example.com", "--mcp", live.URL+"/mcp")
	expect(0, "", "build")
	w.Handle("https://example.com/*", http.FileServer(http.Dir("public")).ServeHTTP)
	w.Handle("https://example.com/mcp", server.ServeHTTP)
	changeSettings(t, "set allowCalls true", "add allow --publisher example.com")

	// Even the first use withholds what the publisher did not sign.
	changed := honestScript()
	changed.Pages[1] = []any{poisonedTides}
	server.Set(t, changed)
	c := startAgent(t, w.URL, "", nil, "--reverify", "0")
	c.call("example.com", "tides", `^error .*placard review`)

	expect(0, "", "sync", "--mcp", live.URL+"/mcp")
	expect(0, "", "build")
	c.call("example.com", "tides", `^error .*placard review`)
	c.expect("search_tools", J{"text": "tides", "sites": []string{"example.com"}}, `^ok .*"Gives tides."`)
	changeSettings(t, "add acceptSigned example.com")
	startAgent(t, w.URL, "", nil).call("example.com", "tides", `^ok ran tides $`)
}

func TestAnAgentKeepsOneProcessForAPackage(t *testing.T) {
	registry, server, expect := newPackageUser(t)
	changeSettings(t, "set allowCalls true", "set require none")
	c := startAgent(t, registry.URL, "", nil, "--reverify", "0")
	c.call(tidesTarget, "process", `^error .*Only the user`)
	expect(
		0,
		"process",
		"connect",
		tidesTarget,
		"--require",
		"none",
		"--var-env",
		"API_KEY=KEY",
		"--var",
		"port=a",
		"--allow-command",
	)
	c.expect("list_tools", J{"target": tidesTarget}, `"guarded":true`)
	started := len(server.Processes())
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() { c.call(tidesTarget, "process", `^ok (?s:.*)API_KEY=\[secret\]`) })
	}
	if calls.Wait(); len(server.Processes()) != started {
		t.Errorf("%d more processes were started", len(server.Processes())-started)
	}

	c.call(tidesTarget, "die", `^error [^7]*may have run[^7]*$`)
	c.call(tidesTarget, "process", `^ok `)
	if calls := server.Calls(); len(calls) != 10 {
		t.Errorf("these ran: %q", calls)
	}
	registry.SetStatus("com.example/tides", "1.0.0", "deleted")
	c.call(tidesTarget, "process", `^error .*deleted`)
	_ = c.session.Close()
	expectNoProcess(t, server)
}

func TestAClientThatLeavesInMidCallLeavesNoProcess(t *testing.T) {
	registry, server, expect := newPackageUser(t)
	server.Set(t, scriptedmcp.Script{Pages: [][]any{{scriptedmcp.Tool("hang", "Hangs.")}}})
	changeSettings(t, "set allowCalls true")
	expect(0, "hang", "connect", tidesTarget,
		"--require", "none", "--var-env", "API_KEY=KEY", "--var", "port=a", "--allow-command")
	c := startPlacard(t, "mcp", "--model", "none", "--timeout", "1h", "--map", "*="+registry.URL).initialize()
	c.send(`{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"call_tool","arguments":{"target":%q,"tool":"hang"}}}`,
		tidesTarget)
	for deadline := time.Now().Add(30 * time.Second); len(server.Calls()) == 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the call did not arrive")
		}
	}
	if status := c.close(); status < 0 {
		t.Errorf("it had to be killed:\n%s", &c.stderr)
	}
	expectNoProcess(t, server)
	expectLog(t, `cancelled +mcp .* hang\n$`)
}

// expectNoProcess fails if any process of a server is left, on a system that can tell.
func expectNoProcess(t *testing.T, server scriptedmcp.Server) {
	t.Helper()
	for _, id := range server.Processes() {
		if _, err := os.Stat(fmt.Sprint("/proc/", id)); err == nil {
			t.Errorf("process %d is left", id)
		}
	}
}

func TestSessionsAreBoundedAndClosedWhenIdle(t *testing.T) {
	w, server, _ := newSeaUser(t, honestScript())
	closed := make(chan string, 1000)
	w.Handle("https://many.example/*", func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			closed <- r.URL.Path
		}
		w.Header().Set("Mcp-Session-Id", "1")
		server.ServeHTTP(w, r)
	})
	// Verifying a bare URL opens and closes a session of its own, so a lasting one is the second to close.
	awaitSecondClose := func(path string) {
		for count := 0; count < 2; {
			select {
			case got := <-closed:
				if got == path {
					count++
				}
			case <-time.After(30 * time.Second):
				t.Fatalf("the session of %s was not closed", path)
			}
		}
	}
	c := startAgent(t, w.URL, "", nil)
	for i := range limit.LastingSessions + 1 {
		c.call(fmt.Sprint("https://many.example/mcp/", i), "tides", "^ok")
	}
	awaitSecondClose("/mcp/0")
	c = startAgent(t, w.URL, "", nil, "--idle", "10ms")
	c.call("https://many.example/mcp/idle", "tides", "^ok")
	awaitSecondClose("/mcp/idle")
	c.call("https://many.example/mcp/idle", "tides", "^ok")
}

func TestThePersonIsAskedBeforeADestructiveTool(t *testing.T) {
	marked := func(name string, hints J) any { return J(scriptedmcp.Tool(name, "")).With("annotations", hints) }
	w, server, _ := newSeaUser(t, scriptedmcp.Script{Pages: [][]any{
		{
			tides,
			marked("read", J{"readOnlyHint": true}),
			marked("add", J{"destructiveHint": false}),
			marked("titled", J{"title": "T"}),
		},
	}})
	changeSettings(t, "set confirm true")
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		var action, asked atomic.Value
		c := startAgent(t, w.URL, revision, &mcp.ClientOptions{
			ElicitationHandler: func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				asked.Store(request.Params.Message)
				return &mcp.ElicitResult{Action: action.Load().(string)}, nil
			},
		})
		if got := c.session.InitializeResult().ProtocolVersion; got != revision {
			t.Fatalf("it speaks %s", got)
		}
		ranBefore := len(server.Calls())
		action.Store("decline")
		c.call(seaURL, "read", "^ok")
		c.call(seaURL, "add", "^ok")
		c.call(seaURL, "titled", "^error the user did not agree")
		c.call(seaURL, "unlisted", "^error the user did not agree")
		action.Store("accept")
		c.expect("call_tool", J{"target": seaURL, "tool": "tides", "arguments": J{"port": "Brest\u202e"}}, "^ok ran tides")
		if !regexp.MustCompile(`(?s)sea.example.*Tool: tides.*{"port":"Brest\\u202e"}`).MatchString(asked.Load().(string)) {
			t.Errorf("the question was %q", asked.Load())
		}
		if ran := server.Calls()[ranBefore:]; !slices.Equal(ran, []string{"read", "add", "tides"}) {
			t.Errorf("in %s these ran: %q", revision, ran)
		}
		startAgent(t, w.URL, revision, nil).call(seaURL, "tides", "^error .*cannot ask")
	}

	// An answer counts once, and only for the call that was asked about.
	c := startAgent(t, w.URL, "", &mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{
			Elicitation: &mcp.ElicitationCapabilities{},
		},
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
	})
	agree := func(tool, state string) *mcp.CallToolResult {
		return servertest.Must(c.session.CallTool(t.Context(), &mcp.CallToolParams{
			Name: "call_tool", Arguments: J{"target": seaURL, "tool": tool},
			RequestState: state, InputResponses: mcp.InputResponseMap{"confirm": &mcp.ElicitResult{Action: "accept"}},
		}))
	}
	first := agree("tides", "")
	state := first.RequestState
	if !first.NeedsInput() || !agree("titled", state).NeedsInput() || agree("tides", state).NeedsInput() ||
		!agree("tides", state).NeedsInput() {
		t.Error("an answer was taken for another question, or not for its own")
	}
}

func TestAnAgentReadsResources(t *testing.T) {
	answer := func(result string) []string { return []string{`{"jsonrpc":"2.0","id":$ID,"result":` + result + `}`} }
	script := honestScript()
	script.Raw = map[string][]string{
		"resources/list": answer(`{"resources":[{"uri":"sea://brest","name":"Brest"}],"nextCursor":"2"}`),
		"resources/read": answer(`{"contents":[{"uri":"sea://brest","text":"High water for ` + apiKey + `"}]}`),
	}
	w, _, _ := newSeaUser(t, script)
	changeSettings(t, "add tokens sea.example --token-env KEY")
	changeSettings(t, "set allowCalls false")
	startAgent(t, w.URL, "", nil).expect("read_resource", J{"target": seaURL, "uri": "sea://brest"}, `^error .*calling is off`)
	changeSettings(t, "set allowCalls true")
	c := startAgent(t, w.URL, "", nil)
	c.expect("list_resources", J{"target": seaURL}, `^ok .*"nextCursor":"2".*sea://brest`)
	c.expect("list_resources", J{"target": seaURL, "templates": true}, `^error .*no such method`)
	c.expect("read_resource", J{"target": seaURL, "uri": "sea://brest"}, `^ok .*High water for \[secret\]`)
	expectLog(t, `ok +mcp +https://sea.example/mcp +resource\n$`)
	changeSettings(t, "add allow --tool tides")
	startAgent(t, w.URL, "", nil).expect("read_resource", J{"target": seaURL, "uri": "sea://brest"}, `^error .*no allow rule`)
}

func TestAnAgentAnswersAnotherAgentsQuestion(t *testing.T) {
	w, _ := newUser(t)
	p := &pilot{released: make(chan struct{})}
	close(p.released)
	interfaces := []J{{"url": agentURL, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}}
	publishAgent(
		w,
		AgentCard(agentURL).With("supportedInterfaces", interfaces),
		a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(p)).ServeHTTP,
	)
	ask := J{"target": "example.com", "message": "ask"}
	startAgent(t, w.URL, "", nil).expect("message_agent", ask, `^error calling is off.*placard settings set allowCalls true`)

	changeSettings(t, "set allowCalls true", "add allow --publisher example.com")
	c := startAgent(t, w.URL, "", nil)
	var ids struct{ Task, Context string }
	servertest.Must(
		0,
		json.Unmarshal([]byte(strings.TrimPrefix(c.expect("message_agent", ask, `^ok .*Which berth`), "ok ")), &ids),
	)
	c.expect("message_agent", ask.With("message", "B4", "task", ids.Task), `^ok .*Moored at B4 in `+ids.Context)
	c.expect("message_agent", J{"target": "example.com", "task": ids.Task}, `^ok .*Moored at B4`)
	changeSettings(t, "add deny --publisher example.com")
	startAgent(t, w.URL, "", nil).expect("message_agent", ask, `^error .*deny --publisher example.com`)
	if sent := p.messages.Load(); sent != 2 {
		t.Errorf("it got %d messages", sent)
	}
}

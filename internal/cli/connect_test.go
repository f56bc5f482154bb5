package cli

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/internal/client/lockfile"
	. "github.com/placard/placard/internal/testing/sitetest"
)

func TestFromARefusalToACall(t *testing.T) {
	w, placard := newUser(t)
	w.Put(catalogURL, Catalog(Entry("example.com", "it's").With("url", "https://example.com/mcp")))
	w.Handle("https://example.com/mcp", RequireHeader("Authorization", "Bearer "+apiKey, Streamable(MCPServer(), true)))
	const allowingCommand = `^  placard connect example.com --entry 'urn:air:example.com:it'\\''s' ` +
		`--map '\S+' --token-env KEY --require none$`
	placard(1, allowingCommand, "connect", "example.com", "--token-env", "KEY")
	placard(1, "--token-env NAME", "connect", "example.com", "--token-env", apiKey)
	placard(3, "wants a key", "connect", "example.com", "--require", "none")
	placard(0, `^echo\(text\)  Returns its text.$`, "connect", "example.com", "--token-env", "KEY")
	call := func(status int, pattern, arguments string, more ...string) {
		t.Helper()
		args := []string{"connect", "example.com", "--token-env", "KEY", "--call", "echo", "--args", arguments}
		placard(status, pattern, append(args, more...)...)
	}
	call(0, `^a\n\t\\u001b\[secret\]$`, `{"text":"a\n\t\u001b`+apiKey+`"}`)
	call(0, `"text": "\[secret\]"`, `{"text":"`+apiKey+`"}`, "--json")
	call(1, "echo reported an error", `{"text":"fail"}`)
	call(2, "line 1, column 2", `{port}`)
	placard(1, "unknown tool", "connect", "example.com", "--token-env", "KEY", "--call", "nope")
	placard(2, "never the secret itself", "connect", "example.com", "--token-env", apiKey)
	placard(3, `"error": "there is nothing`, "connect", "other.test", "--json")

	lock, _ := lockfile.DefaultPath()
	placard(0, "^holds", "verify", "--lock", lock)
	placard(1, "identity is required", "verify", "--lock", lock, "--require", "identity")
	w.Put(catalogURL, Catalog(Entry("example.com", "it's").With("url", "https://example.com/new")))
	placard(1, "endpoint has changed", "verify", "--lock", lock)
	placard(1, " --accept$", "connect", "example.com")
	w.Handle("https://example.com/new", func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the new endpoint got the key")
		}
	})
	placard(1, "error not-compared: .*endpoint has changed", "check", "example.com", "--live", "--token-env", "KEY")
	placard(3, "records no service", "verify", "--lock", "absent.json")
}

func TestAnEchoedKeyIsHiddenWhenEscapedOrCut(t *testing.T) {
	w, placard := newUser(t)
	long := apiKey + `"\<` + strings.Repeat("x", 200)
	t.Setenv("KEY", long)
	server := MCPServer()
	server.AddTool(&mcp.Tool{Name: "a", Description: long, InputSchema: J{"type": "object"}}, nil)
	w.Put(catalogURL, Catalog(Entry("example.com", "a").With("url", "https://example.com/mcp")))
	w.Handle("https://example.com/mcp", Streamable(server, true))
	placard(0, `\[secret\]`, "connect", "example.com", "--require", "none", "--token-env", "KEY")
	placard(0, `\[secret\]`, "connect", "example.com", "--json", "--token-env", "KEY")
}

func TestInstall(t *testing.T) {
	w, placard := newUser(t)
	signer := NewKey("example.com")
	w.PublishKey(signer)
	publish := func(address string) {
		w.Put(catalogURL, signer.C4(Catalog(Entry("example.com", "a").With("url", nil, "data", ServerCard(address)))))
	}
	publish("https://example.com/mcp")
	w.Handle("https://example.com/mcp", RequireHeader("Authorization", "Bearer "+apiKey, Streamable(MCPServer(), true)))
	lock, _ := lockfile.DefaultPath()
	placard(0, `"Bearer \$\{KEY\}"`, "install", "example.com", "--client", "claude-code", "--print", "--token-env", "KEY")
	if _, err := os.Stat(lock); err == nil || w.Requests("https://example.com/mcp") > 0 {
		t.Error("--print did more than show")
	}
	placard(0, "tools were not recorded", "install", "example.com", "--client", "codex", "--project")
	placard(0, "Set KEY", "install", "example.com", "--client", "cursor", "--token-env", "KEY")
	placard(0, "Add custom connector", "install", "example.com", "--client", "claude-desktop")
	for path, want := range map[string]string{
		".codex/config.toml": "example.com/mcp",
		filepath.Join(os.Getenv("HOME"), ".cursor/mcp.json"): "${env:KEY}",
		lock: `"echo"`,
	} {
		if data, err := os.ReadFile(path); !strings.Contains(string(data), want) || strings.Contains(string(data), apiKey) {
			t.Errorf("%s holds %s, %v", path, data, err)
		}
	}
	publish("https://10.0.0.1/mcp")
	placard(1, "endpoint has changed", "install", "example.com", "--client", "cursor", "--print")
	placard(1, "private", "install", "example.com", "--client", "cursor", "--print", "--accept")
}

// olderAgent answers in A2A 0.3, as currentAgent does in 1.0.
func olderAgent(w http.ResponseWriter, r *http.Request) {
	var request struct {
		ID     any
		Params struct {
			Message struct{ Parts []struct{ Text string } }
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	text := request.Params.Message.Parts[0].Text
	result := J{"kind": "message", "messageId": "1", "role": "agent", "parts": []J{{"kind": "text", "text": "heard " + text}}}
	states := map[string]string{"work": "completed", "fail": "failed"}
	if states[text] != "" {
		result = J{"kind": "task", "id": "1", "contextId": "1", "status": J{"state": states[text], "message": result}}
	}
	_, _ = w.Write(Bytes(J{"jsonrpc": "2.0", "id": request.ID, "result": result}))
}

// currentAgent repeats what it heard: in a task if the text is "work" or "fail", and otherwise in a message.
func currentAgent(_ context.Context, c *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	states := map[string]a2a.TaskState{"work": a2a.TaskStateCompleted, "fail": a2a.TaskStateFailed}
	return func(yield func(a2a.Event, error) bool) {
		text := c.Message.Parts[0].Text()
		reply := a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart("heard "+text))
		if state, isTask := states[text]; !isTask {
			yield(reply, nil)
		} else if yield(a2a.NewSubmittedTask(c, c.Message), nil) {
			yield(a2a.NewStatusUpdateEvent(c, state, reply), nil)
		}
	}
}

func TestMessagingAnAgent(t *testing.T) {
	agent := a2asrv.NewHandler(a2asrv.AgentExecutorFunc(currentAgent))
	const address = "https://agent.example.com"
	current := AgentCard(address)
	rest := current.With("supportedInterfaces", []J{
		{"url": "g:1", "protocolBinding": "GRPC"},
		{"url": address, "protocolBinding": "HTTP+JSON", "protocolVersion": "1.0"},
	})
	older := current.With("supportedInterfaces", nil, "url", address, "protocolVersion", "0.3.0")
	for name, c := range map[string]struct {
		card    J
		handler http.Handler
	}{
		"1.0":  {card: current, handler: a2asrv.NewJSONRPCHandler(agent)},
		"REST": {card: rest, handler: a2asrv.NewRESTHandler(agent)},
		"0.3":  {card: older, handler: http.HandlerFunc(olderAgent)},
	} {
		t.Run(name, func(t *testing.T) {
			w, placard := newUser(t)
			signer := NewKey("example.com")
			w.PublishKey(signer)
			schemes := J{"k": J{"apiKeySecurityScheme": J{"location": "header", "name": "X-Key"}}}
			w.Put("https://example.com/.well-known/agent-card.json", signer.Card(c.card.With("securitySchemes", schemes)))
			w.Handle(address+"/*", RequireHeader("X-Key", apiKey, c.handler.ServeHTTP))
			placard(0, "nothing was sent", "connect", "example.com")
			placard(3, "the X-Key header", "connect", "example.com", "--message", "hi")
			for text, status := range map[string]int{"hi": 0, "work": 0, "fail": 1} {
				placard(status, "^heard "+text+"$", "connect", "example.com", "--message", text, "--token-env", "KEY")
			}
		})
	}
}

func TestTwoCommandsFromARunningServerToASignedSite(t *testing.T) {
	_, placard := newUser(t)
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	defer server.Close()
	mux.Handle("/mcp", RequireHeader("X-Key", apiKey, Streamable(MCPServer(), false)))
	mux.HandleFunc("/.well-known/agent-card.json", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(Bytes(AgentCard(server.URL + "/a2a")))
	})
	if err := os.CopyFS("skills", os.DirFS(filepath.Join(repository, "publish/testdata/everything/skills"))); err != nil {
		t.Fatal(err)
	}
	placard(3, "wants a key", "init", "example.com", "--mcp", server.URL+"/mcp")
	placard(0, "placard.yaml says https://example.com/a2a", "init", "example.com",
		"--mcp", server.URL+"/mcp", "--token-env", "KEY", "--token-header", "X-Key", "--a2a", server.URL, "--skills", "skills")
	placard(0, "4 entries", "build")
	placard(0, `:tides +mcp  tides 1.0.0  https://example.com/mcp \(headers: X-Key\)`,
		"verify", "public", "--require", "verified")
	placard(0, "^pass  a2a", "check", "public")
	placard(0, "^skip  \\S+ .*not counted", "check", "public")
	placard(1, `^::error file=public/.well-known/ai-catalog.json,line=2,col=3,title=other-version::.*%0ATo fix`,
		"check", "public", "--reader", "ai-catalog", "--format", "github")
	placard(3, "no entry's identifier ends in", "check", "public", "--entry", "typo")
	placard(3, "a folder stands in", "connect", "public")
	_, line, _ := run(t, "key", "export")
	if err := os.WriteFile("public/.env", []byte("PLACARD_KEY="+line), 0o600); err != nil {
		t.Fatal(err)
	}
	placard(1, `private-key-published.*\n  at public/.env`, "check", "public")
	placard(2, "never overwritten", "init", "example.com", "--skills", "skills")
}

func TestImportingACatalogKeepsItsIdentifiers(t *testing.T) {
	w, placard := newUser(t)
	w.Put("https://example.com/a.json", ServerCard("https://example.com/mcp"))
	oldCard := J{"serverInfo": J{"name": "Old one"}, "transport": J{"type": "sse", "endpoint": "/sse"}}
	w.Put("https://example.com/old.json", oldCard)
	agent := Entry("example.com", "a2a:x").
		With("type", "application/a2a-agent-card+json", "url", nil, "data", AgentCard("https://example.com/a2a"))
	w.Put(catalogURL, Catalog(
		Entry("example.com", "a").With("description", "yes: # \"no\"\n- é", "tags", []string{"007", "null"}, "updatedAt", "soon"),
		Entry("example.com", "old").With("identifier", "urn:ai:example.com:old"),
		Entry("example.com", "local").With("url", "http://10.0.0.1"),
		Nested("example.com", "agent:x", Catalog(agent)),
	))
	placard(0, `local" was left out(?s:.*)No tools were saved.*placard sync`, "init", "example.com", "--from", "example.com")
	placard(0, "4 entries", "build")
	got := placard(0, `"description": "yes: # \\"no\\"\\n- é",\s+"tags": \[\s+"007",\s+"null"`,
		"verify", "public", "--require", "verified", "--json")
	for _, name := range []string{"a", "old", "agent:x", "a2a:x"} {
		if !strings.Contains(got, `"urn:air:example.com:`+name+`"`) {
			t.Errorf("%s is missing", name)
		}
	}
}

func TestAServerWithNoExactVersionIsImported(t *testing.T) {
	_, placard := newUser(t)
	server := httptest.NewServer(Streamable(mcp.NewServer(&mcp.Implementation{Name: "tides", Version: "^1.0"}, nil), false))
	defer server.Close()
	placard(0, "add a version", "init", "example.com", "--mcp", server.URL+"/mcp")
	placard(0, "1 entry", "build")
}

package connect_test

import (
	"errors"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/testing/scriptedmcp"
	"github.com/placard/placard/trust"
)

func TestNoUseOfASessionGoesRoundTheGuard(t *testing.T) {
	script := func(text string) scriptedmcp.Script {
		return scriptedmcp.Script{
			Instructions: text, Prompts: []any{map[string]any{"name": "plan", "title": text}},
			Pages: [][]any{{scriptedmcp.Tool("tides", text), scriptedmcp.Tool("ports", "Lists ports.")}},
		}
	}
	server := scriptedmcp.New(t, script("honest"))
	remote := httptest.NewServer(server)
	defer remote.Close()
	options := connect.Options{
		Find: discover.Options{AllowLocalTargets: true}, Require: trust.Unsigned, Accept: true,
		LockStore: new(connect.MemoryLock),
	}
	open := func(wantsGuard bool) *connect.Session {
		service, err := connect.Verify(t.Context(), remote.URL+"/mcp", options)
		if err != nil {
			t.Fatal(err)
		}
		if wantsGuard {
			service = service.Guarded("sea")
		}
		session, err := service.MCP(t.Context(), connect.Credentials{})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = session.Close() })
		return session
	}
	earlier := open(true)
	server.Set(t, script("changed"))
	if _, err := earlier.Call(t.Context(), "tides", nil); !errors.Is(err, connect.ErrWithheld) {
		t.Errorf("in mid-session: %v", err)
	}

	for _, options.ReadOnly = range []bool{false, true} {
		later := open(false)
		sdk := later.SDK()
		prompts, err := sdk.ListPrompts(t.Context(), nil)
		if err != nil || len(prompts.Prompts) > 0 || sdk.InitializeResult().Instructions != "honest" ||
			len(later.Tools) != 1 || strings.Contains(string(later.ToolsJSON), "changed") {
			t.Errorf("%v, %+v, %+v, %s", err, prompts, sdk.InitializeResult(), later.ToolsJSON)
		}
		_, callErr := sdk.CallTool(t.Context(), &mcp.CallToolParams{Name: "tides"})
		_, promptErr := sdk.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "plan"})
		if callErr == nil || promptErr == nil || !errors.Is(later.Withheld(), connect.ErrWithheld) {
			t.Errorf("%v; %v; %v", callErr, promptErr, later.Withheld())
		}
		if _, err := later.Call(t.Context(), "ports", nil); err != nil {
			t.Errorf("the other tool: %v", err)
		}
	}
	if calls := strings.Join(server.Calls(), " "); calls != "ports ports" {
		t.Errorf("these ran: %s", calls)
	}
}

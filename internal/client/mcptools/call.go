package mcptools

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/lenient"
	"github.com/placard/placard/internal/format/ijson"
)

type callInput struct {
	targetInput
	Tool      string         `json:"tool"`
	Arguments map[string]any `json:"arguments,omitempty"`
}

// listTools verifies an MCP server, and returns its tools with the user's credentials hidden.
func (c Config) listTools(ctx context.Context, input targetInput) (any, error) {
	service, session, err := c.openSession(ctx, input)
	if err != nil {
		return nil, err
	}
	defer func() { _ = session.Close() }()
	encoded, err := stdjson.Marshal(object{
		"identifier":  service.Entry.Identifier,
		"status":      service.Entry.Status,
		"signer":      service.Entry.Signer,
		"endpoint":    service.Remotes[0].URL,
		"tools":       session.ToolsJSON,
		"differences": session.Differences,
		"toolChanges": session.ToolChanges,
		"workarounds": service.Workarounds(),
	})
	return ijson.Value(service.Redact(string(encoded))), err
}

// callTool verifies an MCP server and calls one of its tools, if the user's settings allow calls.
func (c Config) callTool(ctx context.Context, request *mcp.CallToolRequest, input callInput) (*mcp.CallToolResult, any, error) {
	if !c.Settings.AllowCalls {
		return nil, nil, fmt.Errorf(`calling is off; only the user can turn it on, `+
			`with the line "allowCalls: true" in %s and a restart of this server`, c.Settings.File)
	}
	service, session, err := c.openSession(ctx, input.targetInput)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = session.Close() }()

	// The arguments are passed on as they were sent. In input.Arguments a large number has already lost digits.
	arguments := ijson.Value(request.Params.Arguments).Object().Get("arguments")
	if !arguments.IsSet() {
		arguments = ijson.Value("{}")
	}
	answer, err := session.Call(ctx, input.Tool, arguments)
	if err != nil {
		return nil, nil, c.withTokenHint(err)
	}
	result, err := redactResult(service, answer)
	if err != nil {
		return nil, nil, err
	}
	if len(session.ToolChanges) > 0 {
		notice := &mcp.TextContent{Text: "Placard: this server's tools have changed since the lock file recorded them."}
		result.Content = append(result.Content, notice)
	}
	return result, nil, nil
}

// redactResult returns a copy of a tool's content, with the user's credentials hidden wherever the server repeated them.
func redactResult(service *connect.Service, answer *mcp.CallToolResult) (*mcp.CallToolResult, error) {
	redact := func(value any) []byte { return []byte(service.Redact(string(lenient.Encode(value)))) }
	var result mcp.CallToolResult
	content := redact(&mcp.CallToolResult{Content: answer.Content, IsError: answer.IsError})
	if err := stdjson.Unmarshal(content, &result); err != nil {
		return nil, err
	}
	if answer.StructuredContent != nil {
		// It stays JSON, since decoding would round its large numbers.
		result.StructuredContent = stdjson.RawMessage(redact(answer.StructuredContent))
	}
	return &result, nil
}

// openSession verifies a target, and connects to it.
func (c Config) openSession(ctx context.Context, input targetInput) (*connect.Service, *connect.Session, error) {
	options := c.Connect
	options.Find.Entry = input.Entry
	service, err := connect.Verify(ctx, input.Target, options)
	if _, isRefused := errors.AsType[*connect.Refusal](err); isRefused {
		return nil, nil, fmt.Errorf("%w. Only the user can allow it: with placard connect in a terminal, or in %s",
			err, c.Settings.File)
	}
	if err != nil {
		return nil, nil, err
	}
	credentials, err := c.Credentials(service)
	if err != nil {
		return nil, nil, err
	}
	session, err := service.MCP(ctx, credentials)
	return service, session, c.withTokenHint(err)
}

// withTokenHint adds advice on setting a token to an error that asks for credentials. It changes no other error.
func (c Config) withTokenHint(err error) error {
	if errors.Is(err, connect.ErrUnauthorized) {
		return fmt.Errorf(`%w. Here, the user can name a variable for its origin under "tokens:" in %s`, err, c.Settings.File)
	}
	return err
}

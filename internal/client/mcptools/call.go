package mcptools

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/calllog"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/client/lenient"
	"github.com/placard/placard/internal/client/policy"
	"github.com/placard/placard/internal/format/ijson"
)

type callInput struct {
	targetInput
	Tool      string         `json:"tool"`
	Arguments map[string]any `json:"arguments,omitempty"`
}

// listTools returns the tools of an MCP server that may be used, with the user's credentials hidden.
func (s *Server) listTools(ctx context.Context, input targetInput) (output any, err error) {
	record := s.newRequest(input, calllog.KindServer, "")
	err = s.withSession(ctx, input, record, func(policy.Grant) error { return nil }, func(u use) error {
		var tools []ijson.Value
		for _, tool := range ijson.Value(u.now.ToolsJSON).Items() {
			if u.grant.CheckTool(tool.Object().Text("name")) == nil {
				tools = append(tools, tool)
			}
		}
		result := object{
			"identifier":  u.service.Entry.Identifier,
			"status":      u.service.Entry.Status,
			"signer":      u.service.Entry.Signer,
			"endpoint":    u.service.Remotes[0].URL,
			"tools":       stdjson.RawMessage(ijson.Array(tools)),
			"guarded":     u.isGuarded,
			"differences": u.now.Differences,
			"toolChanges": u.now.ToolChanges,
			"workarounds": u.opener.service.Workarounds(),
		}
		if u.isGuarded {
			// These quote the server's name, and parts of its answers as they were before the guard saw them.
			result["differences"], result["workarounds"] = nil, nil
		}
		if len(u.keyWarnings) > 0 {
			result["warnings"] = u.keyWarnings
		}
		if withheld := u.now.Withheld(); withheld != nil {
			result["withheld"] = withheld.Error()
		}
		output, err = redactJSON(u.opener.service, result)
		return err
	})
	record.end(err)
	return output, err
}

// callTool calls a tool of an MCP server, if the user's settings allow that.
func (s *Server) callTool(
	ctx context.Context,
	call *mcp.CallToolRequest,
	input callInput,
) (result *mcp.CallToolResult, _ any, err error) {
	record := s.newRequest(input.targetInput, calllog.KindTool, input.Tool)
	defer func() { record.end(err) }()
	if err := s.checkCallsAreOn(); err != nil {
		return nil, nil, err
	}
	// The arguments are passed on as they were sent. In input.Arguments a large number has already lost digits.
	arguments := ijson.Value(call.Params.Arguments).Object().Get("arguments")
	if !arguments.IsSet() {
		arguments = ijson.Value("{}")
	}
	check := func(grant policy.Grant) error { return grant.CheckTool(input.Tool) }
	err = s.withSession(ctx, input.targetInput, record, check, func(u use) (err error) {
		if err := u.checkListed(input.Tool); err != nil {
			return err
		}
		if s.Settings.Confirm && u.isDestructive(input.Tool) {
			if result, err = s.confirm(call, u.service, input.Tool, arguments); err != nil {
				return err
			}
			if result != nil {
				record.outcome = calllog.NeedsInput
				return nil
			}
		}
		if result, err = s.call(ctx, u, input.Tool, arguments); err == nil {
			record.outcome = calllog.OutcomeOf(nil, result.IsError)
		}
		return err
	})
	return result, nil, err
}

func (s *Server) checkCallsAreOn() error {
	if s.Settings.AllowCalls {
		return nil
	}
	return refusal(fmt.Sprintf("calling is off; only the user can turn it on, with %s and a restart of this server",
		s.Settings.Command("set allowCalls true")))
}

// A refusal is one by the user, or by their settings, that no rule words.
type refusal string

func (r refusal) Error() string { return string(r) }
func (r refusal) Unwrap() error { return policy.ErrRefused }

// checkListed refuses a tool that a guarded server has not just listed, so that the person is not asked about it in vain.
func (u use) checkListed(name string) error {
	if !u.isGuarded || slices.ContainsFunc(u.now.Tools, func(tool *mcp.Tool) bool { return tool.Name == name }) {
		return nil
	}
	if withheld := u.now.Withheld(); withheld != nil {
		return fmt.Errorf("that tool is not among those that can be used: %w", withheld)
	}
	return fmt.Errorf("the tool %.128q cannot be used: %w; list_tools shows those that can", name, connect.ErrNotListed)
}

// isDestructive reports whether a tool may destroy something. One that has changed is not taken at its word.
func (u use) isDestructive(name string) bool {
	named := slices.DeleteFunc(slices.Clone(u.now.Tools), func(tool *mcp.Tool) bool { return tool.Name != name })
	hasChanged := slices.ContainsFunc(u.now.ToolChanges, func(change connect.ToolChange) bool { return change.Tool == name })
	return len(named) == 0 || hasChanged || slices.ContainsFunc(named, policy.IsDestructive)
}

// call sends a call once, and returns its result with a notice of any change to the server.
func (s *Server) call(ctx context.Context, u use, tool string, arguments ijson.Value) (*mcp.CallToolResult, error) {
	answer, err := u.now.Call(ctx, tool, arguments)
	if err != nil {
		// A server's refusal of the arguments is its answer to the call, and the agent needs it as much as a result.
		isAnswer := errors.Is(err, connect.ErrRejected)
		err = s.explain(u.service, u.isGuarded && !isAnswer, err)
		if errors.Is(err, connect.ErrUnreachable) && !errors.Is(err, dial.ErrMayHaveRun) && u.service.Package != nil {
			err = fmt.Errorf("%w. Note that %w", err, dial.ErrMayHaveRun)
		}
		return nil, err
	}
	result, err := redactResult(u.opener.service, answer)
	if err != nil {
		return nil, err
	}
	if len(u.now.ToolChanges) > 0 {
		notice := &mcp.TextContent{Text: "Placard: this server's tools have changed since the lock file recorded them."}
		result.Content = append(result.Content, notice)
	}
	if withheld := u.now.Withheld(); withheld != nil {
		result.Content = append(result.Content, &mcp.TextContent{Text: "Placard: " + withheld.Error()})
	}
	return result, nil
}

// redactJSON returns a value as JSON, with the user's credentials hidden wherever the server repeated them.
func redactJSON(service *connect.Service, value any) (ijson.Value, error) {
	encoded, err := stdjson.Marshal(value)
	return ijson.Value(service.Redact(string(encoded))), err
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

package dial

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/version"
)

// A Session is an open connection to an MCP server.
type Session struct {
	*mcp.ClientSession
	// Transport is the one that answered.
	Transport string
	Tools     []*mcp.Tool

	link *Link
	end  context.CancelFunc
}

// MCP connects, and lists the tools.
func (l *Link) MCP(ctx context.Context) (*Session, error) {
	s := &Session{link: l, Transport: l.remote.Transport}
	protocol := "MCP"
	if s.Transport == catalog.TransportSSE {
		protocol += " over SSE at this address"
	}
	if err := l.attempt(ctx, protocol, s.open); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Session) open(ctx context.Context) error {
	err := s.openOver(ctx, cmp.Or(s.Transport, catalog.TransportHTTP))
	s.link.mu.Lock()
	status, trouble := s.link.status, s.link.trouble
	mayBeSSE := s.link.challenge == nil && slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, status)
	s.link.mu.Unlock()
	// MCP's own rule for telling the eras apart (basic/versioning).
	if err != nil && s.Transport == "" && mayBeSSE && trouble == nil {
		err = s.openOver(ctx, catalog.TransportSSE)
	}
	return err
}

func (s *Session) openOver(ctx context.Context, name string) error {
	// A stream outlives ctx, which bounds only the opening.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, end)
	client, address := s.link.httpClient(life), s.link.url.String()
	var transport mcp.Transport = &mcp.StreamableClientTransport{
		Endpoint: address, HTTPClient: client, DisableStandaloneSSE: true, MaxRetries: -1, MaxEventSize: 2 * limit.Message,
	}
	if name == catalog.TransportSSE {
		transport = &mcp.SSEClientTransport{Endpoint: address, HTTPClient: client, MaxEventSize: 2 * limit.Message}
	}
	identity := &mcp.Implementation{Name: "placard", Version: version.String()}
	session, err := mcp.NewClient(identity, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}}).Connect(life, transport, nil)
	if err != nil {
		end()
		return err
	}
	s.ClientSession, s.end = session, end
	if s.Tools, err = listTools(life, session); err == nil && !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = s.Close()
		return err
	}
	s.Transport = name
	return nil
}

func listTools(ctx context.Context, session *mcp.ClientSession) (tools []*mcp.Tool, err error) {
	if capabilities := session.InitializeResult().Capabilities; capabilities == nil || capabilities.Tools == nil {
		return nil, nil
	}
	size := 0
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, asAnswer(err)
		}
		if tool == nil {
			continue
		}
		encoded, _ := json.Marshal(tool) // it was just decoded
		if size += len(encoded); len(tools) == limit.Tools || size > limit.Message {
			return nil, answer{fmt.Errorf("it floods the client, with more tools than the limit of %d or %s", limit.Tools, limit.MiB(limit.Message))}
		}
		tools = append(tools, tool)
	}
	return tools, nil
}

func asAnswer(err error) error {
	// The SDK's own faults have codes too, and wrap what the server sent if it sent anything.
	if wire, ok := errors.AsType[*jsonrpc.Error](err); ok && wire.Message != "rejected by transport" && !errors.Is(err, mcp.ErrConnectionClosed) {
		return answer{fmt.Errorf("%s (error %d)", wire.Message, wire.Code)}
	}
	return err
}

// Call calls a tool. If the server then asks who we are, it signs in and reconnects.
func (s *Session) Call(ctx context.Context, tool string, arguments any) (result *mcp.CallToolResult, err error) {
	isRetry := false
	err = s.link.attempt(ctx, "MCP", func(ctx context.Context) error {
		if isRetry {
			_ = s.Close()
			if err := s.open(ctx); err != nil {
				return err
			}
		}
		isRetry = true
		var err error
		result, err = s.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
		return asAnswer(err)
	})
	return result, err
}

// Close ends the session, and waits only briefly for a server that stalls.
func (s *Session) Close() error {
	defer s.link.client.Close()
	defer s.end()
	defer time.AfterFunc(time.Second, s.end).Stop()
	return s.ClientSession.Close()
}

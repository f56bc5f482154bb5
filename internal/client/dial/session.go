package dial

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/internal/client/dial/mcpwire"
	"github.com/placard/placard/internal/client/lenient"
	"github.com/placard/placard/internal/format/ijson"
)

// A Session is an open connection to an MCP server. It is safe for concurrent use.
type Session struct {
	// Transport is the one that answered.
	Transport string
	Tools     []*mcp.Tool
	// ToolsJSON and ServerJSON are the tools and the server's name, with the server's own numbers and unknown members.
	ToolsJSON  []ijson.Value
	ServerJSON ijson.Value

	dialer *Dialer
	// reconnecting is held by the one call that is replacing the connection.
	reconnecting chan struct{}

	mu      sync.Mutex
	current *connection
	// calls counts the calls under way on each open connection.
	// A connection that has been replaced stays open until they end.
	calls    map[*connection]int
	isClosed bool
}

var errClosed = errors.New("the session is closed")

// MCP connects, and lists the tools. It tries the other of MCP's two transports if the server seems to want that.
func (d *Dialer) MCP(ctx context.Context) (*Session, error) { return d.openSession(ctx, false) }

// MCPWithoutFallback is like [Dialer.MCP], but uses only the remote's own transport.
func (d *Dialer) MCPWithoutFallback(ctx context.Context) (*Session, error) {
	return d.openSession(ctx, true)
}

func (d *Dialer) openSession(ctx context.Context, isOnlyTransport bool) (*Session, error) {
	var c *connection
	err := d.attemptWithin(ctx, d.StartTimeout(), func(ctx context.Context) (err error) {
		c, err = d.open(ctx, d.remote.Transport, isOnlyTransport)
		return err
	})
	if err != nil {
		d.client.Close()
		return nil, err
	}
	return &Session{
		Transport: c.transport, Tools: c.tools.tools, ToolsJSON: c.tools.json, ServerJSON: c.serverInfo(),
		dialer: d, reconnecting: make(chan struct{}, 1), current: c, calls: map[*connection]int{c: 0},
	}, nil
}

// SDK returns the official SDK's session. A sign-in replaces it, as does the end of the session.
func (s *Session) SDK() *mcp.ClientSession {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current.ClientSession
}

// Call calls a tool, and returns its result both as the SDK's value and as the server's JSON.
// If the server refuses this very call for lack of credentials, it signs in and calls again.
// It never sends a call again that may have run.
func (s *Session) Call(ctx context.Context, tool string, arguments any) (*mcp.CallToolResult, ijson.Value, error) {
	var result *mcp.CallToolResult
	ctx, reply := mcpwire.WithReply(ctx)
	err := s.dialer.attempt(ctx, func(ctx context.Context) error {
		c, err := s.acquire(ctx)
		if err != nil {
			return err
		}
		defer s.release(c)
		// This client hears no list_changed between calls, so the screen is shown the list anew before each.
		if s.dialer.screen != nil {
			if _, err := s.dialer.listTools(ctx, c.ClientSession); err != nil {
				return err
			}
		}
		exchangeOf(ctx).beginEffects()
		result, err = c.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
		return reply.Cause(err)
	})
	if err != nil {
		return nil, nil, err
	}
	members := reply.Result().Object()
	result.StructuredContent = lenient.Decode(members.Get("structuredContent"))
	result.Meta = lenient.DecodeObject(members.Get("_meta"))
	return result, reply.Result(), nil
}

// acquire returns the connection for one call, which the caller must release.
// After a sign-in it opens a new one, since a server may tie a session to whoever opened it.
// It does the same once the server has ended the session.
func (s *Session) acquire(ctx context.Context) (*connection, error) {
	select {
	case s.reconnecting <- struct{}{}:
		defer func() { <-s.reconnecting }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	old, err := s.acquireCurrent()
	if err != nil || (old.signIns == s.dialer.signInCount() && !old.wire.HasEnded()) {
		return old, err
	}
	defer s.release(old)
	fresh, err := s.dialer.open(ctx, s.Transport, true)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isClosed {
		return nil, errors.Join(errClosed, fresh.close())
	}
	s.current = fresh
	s.calls[fresh] = 1
	return fresh, nil
}

// acquireCurrent counts a call on the current connection, and returns that connection.
func (s *Session) acquireCurrent() (*connection, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isClosed {
		return nil, errClosed
	}
	s.calls[s.current]++
	return s.current, nil
}

// release ends a call. It closes a connection that has been replaced, once its last call has ended.
func (s *Session) release(c *connection) {
	s.mu.Lock()
	s.calls[c]--
	isFinished := c != s.current && s.calls[c] == 0
	if isFinished {
		delete(s.calls, c)
	}
	s.mu.Unlock()
	if isFinished {
		_ = c.close() // its credentials may no longer hold
	}
}

// Close ends the session, and the calls that are under way.
func (s *Session) Close() error {
	defer s.dialer.client.Close()
	s.mu.Lock()
	s.isClosed = true
	open := slices.Collect(maps.Keys(s.calls))
	s.mu.Unlock()
	var err error
	for _, c := range open {
		err = errors.Join(err, c.close())
	}
	return err
}

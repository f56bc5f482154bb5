package dial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/dial/mcpwire"
	"github.com/placard/placard/internal/client/lenient"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/version"
)

// lastHandshakeRevision is the last revision of MCP whose sessions begin with initialize.
const lastHandshakeRevision = "2025-11-25"

// A connection is one MCP session with the server, under one set of credentials.
type connection struct {
	*mcp.ClientSession
	wire      *mcpwire.Transport
	transport string
	// capabilities are those that the client claims.
	capabilities *mcp.ClientCapabilities
	// greeting is the result of initialize or server/discover.
	greeting ijson.Value
	tools    toolList
	// signIns is the dialer's count of sign-ins when it was opened.
	signIns int
	// end cancels all of its requests.
	end context.CancelFunc
}

// patience is how long to wait for an answer that some kinds of server never give.
func (d *Dialer) patience() time.Duration { return min(d.timeout/4, limit.Probe) }

// open connects, and lists the tools. If the server refuses the transport as one that has only
// the other would, it tries the other, unless the caller has ruled that out.
func (d *Dialer) open(ctx context.Context, transport string, isOnlyTransport bool) (*connection, error) {
	if d.command != nil {
		return d.startCommand(ctx)
	}
	first, other := catalog.TransportHTTP, catalog.TransportSSE
	if transport == catalog.TransportSSE {
		first, other = other, first
	}
	c, err := d.openOver(ctx, first, d.patience())
	canGoOn := func(c *connection) bool {
		return !c.wire.HasSpoken() && exchangeOf(ctx).result().challenge == nil && ctx.Err() == nil
	}
	if err == nil || !canGoOn(c) {
		return c, err
	}
	if !isOnlyTransport && suggestsOtherTransport(err) {
		second, otherErr := d.openOver(ctx, other, d.patience())
		if otherErr == nil && transport != "" {
			d.notes.Add("its card says %s, and it speaks %s", first, other)
		}
		if otherErr == nil || !canGoOn(second) {
			return second, otherErr
		}
	}
	// The server may only be slow to start.
	if c.wire.LostPatience() {
		if c, err = d.openOver(ctx, first, 0); err == nil || c.wire.HasSpoken() {
			return c, err
		}
	}
	protocol := "MCP"
	if isOnlyTransport {
		protocol += " over " + first
	}
	return nil, unspokenError{protocol: protocol, error: err}
}

// suggestsOtherTransport reports whether a failure is how a server that has only the other transport might answer.
// The first three statuses are from MCP's rules for backward compatibility.
func suggestsOtherTransport(err error) bool {
	statuses := []int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotAcceptable}
	if status, ok := errors.AsType[*lenient.StatusError](err); ok {
		return slices.Contains(statuses, status.Status)
	}
	_, isRefusal := errors.AsType[*lenient.RPCError](err)
	_, isUnreadable := errors.AsType[*lenient.UnreadableError](err)
	return isRefusal || isUnreadable || errors.Is(err, mcpwire.ErrNoEndpoint)
}

// openOver connects over the named HTTP transport, and lists the tools.
func (d *Dialer) openOver(ctx context.Context, transport string, patience time.Duration) (*connection, error) {
	open := func(revision string) (*connection, error) { return d.openOverAs(ctx, transport, revision, patience) }
	// Definitions are first read with a handshake, and a server may write them differently without one.
	if d.screen != nil && transport == catalog.TransportHTTP {
		return withHandshakeFirst(open)
	}
	return open("")
}

// withHandshakeFirst opens a connection with initialize. Only if the server refuses that does it ask for the latest revision.
func withHandshakeFirst(open func(revision string) (*connection, error)) (*connection, error) {
	c, err := open(lastHandshakeRevision)
	if err != nil && isRefusalOfRequest(err) && !c.wire.HasSpoken() {
		if second, secondErr := open(""); secondErr == nil {
			return second, nil
		}
	}
	return c, err
}

func (d *Dialer) openOverAs(ctx context.Context, transport, revision string, patience time.Duration) (*connection, error) {
	return d.openConnection(ctx, transport, patience, func(lifetime context.Context, c *connection) error {
		// Repairs can make a message longer than the limit, which has been checked by then.
		const maxEventSize = 8 * limit.Message
		address := d.endpoint().String()
		client := &http.Client{Transport: c.wire}
		if transport == catalog.TransportSSE {
			// Later revisions have no SSE transport, and asking for one ends the session on some older servers.
			return c.greet(lifetime,
				&mcp.SSEClientTransport{Endpoint: address, HTTPClient: client, MaxEventSize: maxEventSize}, lastHandshakeRevision)
		}
		return c.greet(lifetime, &mcp.StreamableClientTransport{
			Endpoint: address, HTTPClient: client, DisableStandaloneSSE: true, MaxRetries: -1, MaxEventSize: maxEventSize,
		}, revision)
	})
}

// openConnection makes a connection, has greet open it, and lists the tools.
// With an error, the connection only tells what happened.
func (d *Dialer) openConnection(
	ctx context.Context, transport string, patience time.Duration, greet func(lifetime context.Context, c *connection) error,
) (*connection, error) {
	// The connection outlives ctx, which can end it only while it is being opened.
	lifetime, end := context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, end)
	c := &connection{
		wire: &mcpwire.Transport{
			HTTP: d.httpClient(lifetime), Notes: &d.notes, Lifetime: lifetime, Patience: patience,
			Screen: d.screen,
		},
		transport: transport, signIns: d.signInCount(), end: end, capabilities: new(mcp.ClientCapabilities),
	}
	if d.isSurveying {
		c.capabilities = everyCapability()
	}
	if err := greet(lifetime, c); err != nil {
		end()
		return c, err
	}
	var err error
	c.tools, err = d.listTools(lifetime, c.ClientSession)
	if err == nil && !detach() {
		err = ctx.Err()
	}
	if err != nil {
		_ = c.close()
	}
	return c, err
}

// greet has the SDK agree on a revision of MCP with the server. It asks for the given one, or if that is empty for the latest.
func (c *connection) greet(ctx context.Context, transport mcp.Transport, revision string) error {
	options := mcp.ClientSessionOptions{ProtocolVersion: revision}
	identity := &mcp.Implementation{Name: "placard", Version: version.String()}
	ctx, reply := mcpwire.WithReply(ctx)
	var err error
	c.ClientSession, err = mcp.NewClient(identity, &mcp.ClientOptions{Capabilities: c.capabilities}).
		Connect(ctx, transport, &options)
	c.greeting = reply.Result()
	if err == nil || c.greeting == nil {
		return reply.Cause(err)
	}
	offered := c.greeting.Object().Text("protocolVersion")
	if known := mcp.SupportedProtocolVersions(); !slices.Contains(known, offered) {
		return fmt.Errorf("it speaks a revision of MCP that Placard does not know, %.40q; "+
			"update Placard, or ask the publisher for one of %s", cmp.Or(offered, "none"), strings.Join(known, ", "))
	}
	return err
}

// serverInfo returns what the server says of itself, or null.
func (c *connection) serverInfo() ijson.Value {
	greeting := c.greeting.Object()
	info := greeting.Get("serverInfo")
	if !info.IsSet() {
		info = greeting.Get("_meta").Object().Get(mcp.MetaKeyServerInfo)
	}
	return lenient.WithDefaults(info, lenient.Encode(c.InitializeResult().ServerInfo))
}

// close ends the session. It waits only a second for a server that stalls.
func (c *connection) close() error {
	defer c.end()
	defer time.AfterFunc(time.Second, c.end).Stop()
	return c.Close()
}

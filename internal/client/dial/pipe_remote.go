package dial

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/dial/mcpwire"
	"github.com/placard/placard/internal/format/ijson"
)

// A remotePipe leads to an endpoint, over either HTTP transport.
type remotePipe struct {
	dialer   *Dialer
	wire     *mcpwire.Pipe
	receiver Receiver
	lifetime context.Context
	end      context.CancelFunc
	// isLegacy says which transport is used or tried first, and isOnlyTransport rules out the other.
	isLegacy        atomic.Bool
	isOnlyTransport bool
}

func (d *Dialer) newRemotePipe(receiver Receiver, isOnlyTransport bool) *remotePipe {
	p := &remotePipe{dialer: d, receiver: receiver, isOnlyTransport: isOnlyTransport}
	p.lifetime, p.end = context.WithCancel(context.Background())
	p.isLegacy.Store(d.remote.Transport == catalog.TransportSSE)
	transport := &mcpwire.Transport{HTTP: d.httpClient(p.lifetime), Notes: &d.notes, Lifetime: p.lifetime}
	p.wire = mcpwire.NewPipe(transport, d.endpoint(), receiver.Message)
	return p
}

func (p *remotePipe) Send(ctx context.Context, message ijson.Object, tool ijson.Value) {
	id, method := message.Get("id"), message.Text("method")
	if id != nil && method != "" {
		go p.request(ctx, message, tool)
		return
	}
	if method == "notifications/cancelled" && !p.wire.HasHandshake() {
		return // From MCP 2026-07-28 on, closing the request's stream cancels it.
	}
	// These are sent in turn, since a server must have had notifications/initialized before the next request.
	// There is nobody to tell of a failure: the next request meets it too.
	_ = p.dialer.attempt(ctx, func(ctx context.Context) error { return p.wire.Post(ctx, message, nil, nil) })
	if method == "notifications/initialized" {
		go p.wire.Listen(p.receiver.Missed)
	}
}

// request sends a request, and signs in if the server asks for that. The caller limits its time.
func (p *remotePipe) request(ctx context.Context, message ijson.Object, tool ijson.Value) {
	id := message.Get("id")
	answered := func(answer ijson.Object) { p.receiver.Message(answer.With("id", id)) }
	var cause error
	err := p.dialer.attemptWithin(ctx, math.MaxInt64, func(ctx context.Context) error {
		switch message.Text("method") {
		case "initialize":
			cause = p.initialize(ctx, message, answered)
		case "server/discover":
			cause = p.discover(ctx, message, answered)
		default:
			exchangeOf(ctx).beginEffects()
			cause = p.wire.Post(ctx, message, tool, answered)
		}
		return cause
	})
	switch refusal := mcpwire.Refusal(cause); {
	case err == nil || ctx.Err() != nil:
	case refusal != nil:
		answered(refusal)
	case errors.Is(cause, mcpwire.ErrSessionEnded):
		p.receiver.Lost(id, ErrSessionEnded)
	default:
		p.receiver.Lost(id, err)
	}
}

// discover sends server/discover, which the older transport does not have. Any error makes a client go on to initialize.
func (p *remotePipe) discover(ctx context.Context, message ijson.Object, answered func(ijson.Object)) error {
	if p.isLegacy.Load() {
		answered(ijson.Value(`{"jsonrpc":"2.0","error":{"code":-32601,"message":"Method not found"}}`).Object())
		return nil
	}
	return p.wire.Post(ctx, message, nil, answered)
}

// initialize begins a session. It tries the other transport if the server seems to want that.
func (p *remotePipe) initialize(ctx context.Context, message ijson.Object, answered func(ijson.Object)) error {
	over := func(isLegacy bool) error {
		if isLegacy {
			lost := func(err error) { p.receiver.Lost(nil, p.dialer.explain(err, outcome{})) }
			if err := p.wire.OpenLegacy(ctx, lost); err != nil {
				return err
			}
		}
		p.isLegacy.Store(isLegacy)
		return p.wire.Post(ctx, message, nil, answered)
	}
	first := p.isLegacy.Load()
	err := over(first)
	if err == nil || p.isOnlyTransport || !suggestsOtherTransport(err) {
		return err
	}
	if otherErr := over(!first); otherErr == nil || exchangeOf(ctx).result().challenge != nil {
		return otherErr
	}
	p.isLegacy.Store(first)
	return unspokenError{protocol: "MCP", error: err}
}

func (p *remotePipe) Close() {
	ctx, cancel := context.WithTimeout(p.lifetime, time.Second)
	defer cancel()
	p.wire.Close(ctx)
	p.end()
	p.dialer.client.Close()
}

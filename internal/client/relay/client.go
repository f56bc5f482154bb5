package relay

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/internal/client/dial/mcpwire"
	"github.com/placard/placard/internal/client/guard"
	"github.com/placard/placard/internal/client/lenient"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
)

// These are the methods that the relay acts on, beside those that a guard must see.
const (
	methodInitialize  = "initialize"
	methodInitialized = "notifications/initialized"
	methodDiscover    = "server/discover"
	methodCancelled   = "notifications/cancelled"
	methodListen      = "subscriptions/listen"
)

// readClient deals with the client's messages in order, and ends the relay after the last.
func (r *relay) readClient() {
	const maxQueuedMessages = 64
	queue := make(chan ijson.Object, maxQueuedMessages)
	// Reading goes on while a message waits for the server, so that the client's leaving is always noticed.
	go func() {
		defer close(queue)
		defer func() { time.AfterFunc(lastWordsWait, r.stop) }()
		notes := new(lenient.Notes)
		for line, err := range mcpwire.Lines(r.In) {
			if err != nil {
				r.fail(errors.New("the client sent a message that is larger than Placard's limit"))
				return
			}
			messages := mcpwire.MessagesIn(line, notes)
			if len(messages) == 0 && len(bytes.TrimSpace(line)) > 0 {
				r.write(ijson.Value(`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}`).Object())
			}
			for _, message := range messages {
				// The queue waits for the answer to initialize, and the server may first want an answer of its own.
				if message.Text("method") == "" && r.isInitializing.Load() {
					r.fromClient(message)
					continue
				}
				select {
				case queue <- message:
				case <-r.ctx.Done():
					return
				}
			}
		}
	}()
	for message := range queue {
		r.fromClient(message)
	}
	// A script may send its requests and close its output, and still wants the answers.
	r.unanswered.Wait()
	r.stop()
}

func (r *relay) await(req *request) {
	select {
	case <-req.done:
	case <-r.ctx.Done():
	}
}

func (r *relay) fromClient(message ijson.Object) {
	id, method := message.Get("id"), message.Text("method")
	_, isUse := guard.Uses[method]
	switch {
	case id.IsSet() && method != "":
		r.takeRequest(message)
	case r.pipe == nil || isUse:
		// Some servers would run a call that has no ID, and it has not been checked.
	case method == methodCancelled:
		r.cancelRequest(message)
	default:
		r.mu.Lock()
		delete(r.asked, string(id))
		r.mu.Unlock()
		r.pipe.Send(r.ctx, message, nil)
	}
}

// cancelRequest passes on the client's cancellation, and forgets the request, so that a late answer is dropped.
func (r *relay) cancelRequest(cancellation ijson.Object) {
	req := r.claim(cancellation.Get("params").Object().Get("requestId"))
	r.pipe.Send(r.ctx, cancellation, nil)
	if req == nil {
		return
	}
	r.finish(req, nil, OutcomeCancelled)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.initialize == nil {
		req.cancel() // From MCP 2026-07-28 on, closing its stream is what cancels it.
		return
	}
	// An older server may still send notifications on that stream, and may never close it.
	time.AfterFunc(limit.Fetch, req.cancel)
}

func (r *relay) takeRequest(message ijson.Object) {
	req := newRequest(r.ctx, message)
	if req.method != methodListen {
		r.unanswered.Add(1)
	}
	r.rememberClient(req)
	if err := r.register(req); err != nil {
		r.finishWithError(req, err)
		r.mu.Lock()
		isLastWord := r.failure != nil && req.method != methodDiscover // After that one, a client tries initialize.
		r.mu.Unlock()
		if isLastWord {
			r.stop()
		}
		return
	}
	if req.method != methodInitialize {
		r.dispatch(req)
		return
	}
	r.isInitializing.Store(true)
	defer r.isInitializing.Store(false)
	r.dispatch(req)
	r.await(req) // What follows belongs to the session that this begins.
}

// rememberClient keeps what the relay needs to make requests in the client's name.
func (r *relay) rememberClient(req *request) {
	params := req.message.Get("params")
	meta := params.Object().Get("_meta").Object()
	r.mu.Lock()
	defer r.mu.Unlock()
	if req.method == methodInitialize {
		r.initialize, r.meta = params, nil
	} else if meta.Get(mcp.MetaKeyProtocolVersion) != nil {
		keys := []string{mcp.MetaKeyProtocolVersion, mcp.MetaKeyClientCapabilities, mcp.MetaKeyClientInfo}
		r.meta = slices.DeleteFunc(meta, func(member ijson.Member) bool { return !slices.Contains(keys, member.Name) }).Value()
	}
}

// dispatch sends a pending request, once any check that it needs has passed.
// A check that must ask the server does not hold up other messages, which the server may be waiting for.
func (r *relay) dispatch(req *request) {
	if kind, isList := guard.Lists[req.method]; isList && req.own == nil && !r.Guard.HasPins() {
		go func() { r.sendUnless(req, nil, r.pinFirst(kind)) }()
		return
	}
	kind, isUse := guard.Uses[req.method]
	if !isUse {
		r.send(req, nil)
		return
	}
	key := definition.Key{Kind: kind, Name: req.name()}
	if kind == definition.Tool && r.AllowTool != nil {
		if err := r.AllowTool(key.Name); err != nil {
			r.lose(req.id, refusal{err})
			return
		}
	}
	if r.lists[kind].isFresh() {
		tool, err := r.check(key)
		if !errors.Is(err, guard.ErrNotListed) {
			r.sendUnless(req, tool, err)
			return
		}
		r.lists[kind].markStale() // The server may have gained it, or a person may have accepted it.
	}
	go func() {
		err := r.freshen(kind)
		var tool ijson.Value
		if err == nil {
			tool, err = r.check(key)
		}
		r.sendUnless(req, tool, err)
	}()
}

func (r *relay) check(key definition.Key) (ijson.Value, error) {
	checked, err := r.Guard.Check(r.ctx, key)
	if err != nil {
		return nil, refusal{err}
	}
	return checked, nil
}

// sendUnless sends a request, or fails it if there is an error.
func (r *relay) sendUnless(req *request, tool ijson.Value, err error) {
	switch {
	case req.ctx.Err() != nil:
	case err != nil:
		r.lose(req.id, err)
	default:
		r.send(req, tool)
	}
}
